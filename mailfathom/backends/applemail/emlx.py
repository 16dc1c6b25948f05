"""One .emlx file: a byte count, the mail, and a property list."""

import base64
import os
import quopri
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import fast_mail_parser

from mailfathom.backends.common import files
from mailfathom.backends.common.source import too_large
from mailfathom.model.errors import UnreadableMail
from mailfathom.model.location import Flag

_FRAME = re.compile(rb"\s*(\d{1,12})[ \t]*\r?\n")
_PROPERTY = re.compile(rb"<key>(flags|date-received)</key>\s*<(?:integer|real)>(\d+)")
_PLIST_START = re.compile(rb"<\?xml [^>]*>\s*<!DOCTYPE plist")
_DETACHED = re.compile(rb"^X-Apple-Content-Length:.*\n(?:[^\r\n].*\n)*\r?\n", re.M | re.I)
_BITS = {
    0: Flag.SEEN,
    1: Flag.DELETED,
    2: Flag.ANSWERED,
    4: Flag.FLAGGED,
    6: Flag.DRAFT,
    24: Flag.JUNK,
}
_NOT_JUNK = 1 << 25


def flags_of(bits: int) -> int:
    flags = sum(flag.value for bit, flag in _BITS.items() if bits >> bit & 1)
    return flags & ~Flag.JUNK.value if bits & _NOT_JUNK else flags


def properties(path: str) -> tuple[int, int | None]:
    """The flags and the time of arrival that the file itself records."""
    found: dict[bytes, bytes] = {}
    with suppress(OSError), open(path, "rb", buffering=0) as file:  # `read` reports the fault
        size = os.fstat(file.fileno()).st_size
        found = dict(_PROPERTY.findall(os.pread(file.fileno(), 4096, max(0, size - 4096))))
    return flags_of(int(found.get(b"flags", 0))), int(found.get(b"date-received", 0)) or None


def read(stem: str) -> bytes | Exception:
    """The mail in STEM.emlx, or else in STEM.partial.emlx with its attachments put back."""
    data = files.read_mail(f"{stem}.emlx")
    if is_partial := isinstance(data, FileNotFoundError):
        data = files.read_mail(f"{stem}.partial.emlx")
    if isinstance(data, Exception):
        return data
    if not (frame := _FRAME.match(data.removeprefix(b"\xef\xbb\xbf"))):
        return UnreadableMail("it does not start with a byte count, as an .emlx file does")
    data = data.removeprefix(b"\xef\xbb\xbf")[frame.end() :]
    # A copy with other line ends has a wrong count, so the property list itself marks the end.
    plist = _PLIST_START.match(data, data.rfind(b"<?xml "))
    mail = data[: plist.start() if plist else None]
    path = Path(stem)
    return (
        _with_attachments(mail, path.parent.parent / "Attachments" / path.name)
        if is_partial
        else mail
    )


def _with_attachments(mail: bytes, folder: Path) -> bytes | Exception:
    try:
        parts = (
            list(_detached(fast_mail_parser.parse_email_tree(mail, mode="metadata"), ()))
            if folder.is_dir()
            else []
        )
    except fast_mail_parser.ParseError:
        return mail
    found = [(_only_file(folder / number), encoding) for number, encoding in parts]
    # Past the limit the text is still worth having.
    if len(found) != len(_DETACHED.findall(mail)) or too_large(
        sum(p.stat().st_size for p, _ in found if p)
    ):
        return mail
    contents = (_encoded(path.read_bytes(), encoding) if path else b"" for path, encoding in found)
    try:
        return _DETACHED.sub(lambda head: head[0] + next(contents), mail)
    except OSError as error:
        return error


def _detached(
    part: fast_mail_parser.PyMimePartMetadata, number: tuple[int, ...]
) -> Iterator[tuple[str, str]]:
    """The number and the transfer encoding of each part whose content is in a file of its own."""
    headers = {name.lower(): values[0].lower() for name, values in part.headers.items()}
    if "x-apple-content-length" in headers:
        yield ".".join(map(str, number or (1,))), headers.get("content-transfer-encoding", "")
    for index, child in enumerate(part.children, 1):
        yield from _detached(
            child, number if part.is_message and child.children else (*number, index)
        )


def _only_file(folder: Path) -> Path | None:
    return next(
        (p for p in sorted(folder.glob("*")) if p.name != ".DS_Store" and p.is_file()), None
    )


def _encoded(content: bytes, encoding: str) -> bytes:
    encode = {"base64": base64.encodebytes, "quoted-printable": quopri.encodestring}.get(
        encoding.strip()
    )
    return encode(content) if encode else content
