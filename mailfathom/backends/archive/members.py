"""Streams the files in an archive. Their names are only labels, and never become paths."""

import bz2
import gzip
import io
import lzma
import os
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

from mailfathom.backends.eml.source import has_eml_name, is_start_of_mail
from mailfathom.backends.mbox.mbox_file import is_start_of_mbox
from mailfathom.mail import compression
from mailfathom.model.errors import SourceUnavailable

MOST_RATIO = 100  # Mail shrinks to a third or a tenth of its size.
MOST_BYTES = 200 * 2**30
_ALWAYS_ALLOWED = 64 * 2**20
_LEAST_SIZE = 512  # An empty member counts for so much, or there could be no end to them.
_TAR_MARK_END = 262
_START, _CHUNK = 16_384, 1 << 20
_OPENERS: dict[str, Callable[[Path, str], Any]] = {
    ".gz": gzip.open,
    ".tgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".tar": open,
}
_ENDINGS = re.compile(r"(\.(zip|tgz|tar|gz|bz2|xz|mbox|mbx|txt|eml))+$", re.I)
# zipfile raises the last three for a bad name, for a password, and for a method that it lacks.
_DAMAGE = (
    *compression.DAMAGE,
    tarfile.TarError,
    zipfile.BadZipFile,
    ValueError,
    RuntimeError,
    NotImplementedError,
)

Kind = Literal["mbox", "eml", "msg", "unread"]  # The last may hold mail, but is not opened.


class Member(NamedTuple):
    name: str
    kind: Kind
    chunks: Iterator[bytes]  # They must be read before the next member is asked for.


class TooLarge(SourceUnavailable):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path.name} unpacks to more than {MOST_RATIO} times its size, or more than"
            f" {MOST_BYTES >> 30} GB. If it really is mail, unpack it and index that."
        )


def is_archive(path: Path | os.DirEntry[str]) -> bool:
    ending = os.path.splitext(path.name)[1].lower()
    return ending in (".zip", *_OPENERS) and not path.name.startswith(".") and os.path.isfile(path)


def without_endings(name: str) -> str:
    return _ENDINGS.sub("", name) or name


def holds_mail(path: Path) -> bool:
    """An archive that is too large counts, so that its account says why it cannot be read."""
    try:
        return is_archive(path) and any(member.kind != "unread" for member in mail_in(path))
    except SourceUnavailable as error:
        return isinstance(error, TooLarge)


def mail_in(path: Path) -> Iterator[Member]:
    """Yield the members that hold mail, or raise SourceUnavailable."""
    room = min(MOST_BYTES, max(_ALWAYS_ALLOWED, MOST_RATIO * path.stat().st_size))

    def take(size: int) -> None:
        nonlocal room
        room -= size
        if room < 0:
            raise TooLarge(path)

    def chunks_of(start: bytes, stream: IO[bytes], is_counted: bool) -> Iterator[bytes]:
        yield start
        with _explained(path):
            while chunk := stream.read(_CHUNK):
                take(0 if is_counted else len(chunk))
                yield chunk

    with _explained(path):
        for name, size, stream in _files_in(path):
            # A zip or a tar gives no more of a member than it declares, so it is refused unread.
            take(max(size or 0, _LEAST_SIZE))
            start = stream.read(_START) if stream else b""
            kind = _kind_of(name, start) if stream else "unread"
            if kind:
                rest = stream or io.BytesIO()
                yield Member(name, kind, chunks_of(start, rest, size is not None))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise
    except _DAMAGE:
        raise SourceUnavailable(
            f"{path.name} is damaged, incomplete or locked with a password."
        ) from None


def _files_in(path: Path) -> Iterator[tuple[str, int | None, IO[bytes] | None]]:
    """Yield each file's name, its size if that is declared, and its content if that can be read."""
    ending = path.suffix.lower()
    if ending == ".zip":
        with zipfile.ZipFile(path) as archive:
            for info in archive.infolist():
                if not info.is_dir():
                    yield info.filename, info.file_size, _opened(archive, info)
        return
    with _OPENERS[ending](path, "rb") as stream:
        is_tar = stream.read(_TAR_MARK_END).endswith(b"ustar")
        stream.seek(0)
        if not is_tar:
            yield path.stem, None, stream
            return
        with tarfile.open(fileobj=stream, mode="r|", bufsize=_START) as tar:
            for member in tar:
                if member.isfile() and (content := tar.extractfile(member)):
                    yield member.name, member.size, content
            # tarfile takes a damaged header for the end, after which only zeros may follow.
            if tar.fileobj.read(_CHUNK).strip(b"\0"):
                raise tarfile.ReadError


def _opened(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes] | None:
    """Each file of a zip stands by itself, so a damaged one need not stop the others."""
    with suppress(*_DAMAGE):
        stream = archive.open(info)
        stream.read(_START)
        stream.seek(0)
        return stream
    return None


def _kind_of(name: str, start: bytes) -> Kind | None:
    if name.rpartition("/")[2].startswith("._"):  # macOS adds such a file for each real one.
        return None
    if has_eml_name(name) or is_start_of_mail(start):
        return "eml"
    if is_start_of_mbox(start):
        return "mbox"
    if name.lower().endswith((".pst", ".ost", ".zip", ".7z", *_OPENERS)):
        return "unread"
    return "msg" if name.lower().endswith(".msg") else None
