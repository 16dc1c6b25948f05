"""One .emlx file: a byte count, the mail, and a property list."""

import base64
import codecs
import email
import os
import quopri
import re
from collections.abc import Iterator
from contextlib import suppress
from email.message import Message
from pathlib import Path
from typing import cast

from mailfathom.backends.common import files
from mailfathom.backends.common.source import too_large
from mailfathom.model.errors import UnreadableMail
from mailfathom.model.location import Flag
from mailfathom.system.platforms import read_at

_BYTE_COUNT = re.compile(rb"\s*(\d{1,12})[ \t]*\r?\n")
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
    """Return the flags and the time of arrival that the file itself records."""
    found: dict[bytes, bytes] = {}
    # An unreadable file is reported later, by `read`.
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        found = dict(_PROPERTY.findall(read_at(file, max(0, size - 4096), 4096)))
    return flags_of(int(found.get(b"flags", 0))), int(found.get(b"date-received", 0)) or None


def read(stem: str) -> bytes | Exception:
    """Return the mail in STEM.emlx, or else in STEM.partial.emlx with its attachments put back."""
    data = files.read_mail(f"{stem}.emlx")
    is_partial = isinstance(data, FileNotFoundError)
    if is_partial:
        data = files.read_mail(f"{stem}.partial.emlx")
    if isinstance(data, Exception):
        return data
    data = data.removeprefix(codecs.BOM_UTF8)
    if not (byte_count := _BYTE_COUNT.match(data)):
        return UnreadableMail("it does not start with a byte count, as an .emlx file does")
    data = data[byte_count.end() :]
    # A copy with other line ends has a wrong count, so the property list itself marks the end.
    plist = _PLIST_START.match(data, data.rfind(b"<?xml "))
    mail = data[: plist.start()] if plist else data
    if not is_partial:
        return mail
    path = Path(stem)
    return _with_attachments(mail, path.parent.parent / "Attachments" / path.name)


def _with_attachments(mail: bytes, folder: Path) -> bytes | Exception:
    if not folder.is_dir():
        return mail
    try:
        parts = list(_detached(email.message_from_bytes(mail), ()))
    except RecursionError:
        return mail
    found = [(_only_file(folder / number), encoding) for number, encoding in parts]
    if len(found) != len(_DETACHED.findall(mail)):
        return mail
    if too_large(sum(path.stat().st_size for path, _ in found if path)):
        return mail  # The text is still worth having without the attachments.
    contents = (_encoded(path.read_bytes(), encoding) if path else b"" for path, encoding in found)
    try:
        return _DETACHED.sub(lambda head: head[0] + next(contents), mail)
    except OSError as error:
        return error


def _detached(part: Message, number: tuple[int, ...]) -> Iterator[tuple[str, str]]:
    """Yield the number and transfer encoding of each part whose content is in a separate file."""
    if "x-apple-content-length" in part:
        encoding = str(part.get("content-transfer-encoding", "")).strip().lower()
        yield ".".join(map(str, number or (1,))), encoding
        return
    children = cast(list[Message], part.get_payload()) if part.is_multipart() else []
    for index, child in enumerate(children, 1):
        # The multipart body of an attached mail has the same number as that mail.
        shares_number = part.get_content_maintype() == "message" and child.is_multipart()
        yield from _detached(child, number if shares_number else (*number, index))


def _only_file(folder: Path) -> Path | None:
    for path in sorted(folder.glob("*")):
        if path.name != ".DS_Store" and path.is_file():
            return path
    return None


def _encoded(content: bytes, encoding: str) -> bytes:
    encoding = encoding.strip()
    if encoding == "base64":
        return base64.encodebytes(content)
    if encoding == "quoted-printable":
        return quopri.encodestring(content)
    return content
