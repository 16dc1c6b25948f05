"""The files in a zip or tar archive, or in one compressed file."""

import io
import mimetypes
import tarfile
import zipfile
from collections.abc import Iterator
from typing import IO

from mailfathom.mail.compression import opened
from mailfathom.mail.documents.office import MAX_UNPACKED_BYTES
from mailfathom.mail.mime import Part
from mailfathom.model.errors import UnreadableMail
from mailfathom.text.invisible import one_line

MAX_MEMBERS = 5000
_IS_ENCRYPTED = 0x1  # a bit of a zip member's flags


class Unpacker:
    """Unpacks the archives in one attachment under shared limits, which nesting cannot evade."""

    def __init__(self) -> None:
        self._bytes_left, self._members_left = MAX_UNPACKED_BYTES, MAX_MEMBERS

    def members(self, archive: Part) -> Iterator[Part]:
        data = archive.content
        if stream := opened(data):
            inner = self._member(archive.name.rpartition(".")[0], stream)
            data = inner.content
            if not _is_tar(data):
                yield inner
                return
            self._bytes_left += len(data)  # The members of the tar are counted instead.
        if _is_tar(data):
            yield from self._tar_members(data)
        elif zipfile.is_zipfile(io.BytesIO(data)):
            yield from self._zip_members(data)
        else:
            raise UnreadableMail("of archives, only zip, tar, gz, bz2, xz and zst can be read")

    def _zip_members(self, data: bytes) -> Iterator[Part]:
        archive = zipfile.ZipFile(io.BytesIO(data))
        for member in archive.infolist():
            if member.flag_bits & _IS_ENCRYPTED:
                raise UnreadableMail("it is protected by a password")
            if not member.is_dir() and not member.filename.startswith("__MACOSX/"):
                yield self._member(member.filename, archive.open(member))

    def _tar_members(self, data: bytes) -> Iterator[Part]:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:", errors="replace") as archive:
            for member in archive:
                if member.isfile() and (stream := archive.extractfile(member)):
                    yield self._member(member.name, stream)

    def _member(self, name: str, stream: IO[bytes]) -> Part:
        content = stream.read(max(self._bytes_left, 0) + 1)
        self._bytes_left -= len(content)
        self._members_left -= 1
        if self._bytes_left < 0:
            raise UnreadableMail(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB")
        if self._members_left < 0:
            raise UnreadableMail(f"it holds more than {MAX_MEMBERS:,} files")
        media_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
        return Part(media_type, name=one_line(name, 255), content=content)


def _is_tar(data: bytes) -> bool:
    return data[257:262] == b"ustar"
