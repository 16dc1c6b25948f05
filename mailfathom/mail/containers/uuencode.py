"""Extracts the files that `uuencode` and old mailers embed in the text of a mail."""

import binascii
import mimetypes
import re
from dataclasses import replace

from mailfathom.mail.charsets import decode
from mailfathom.mail.mime import Part, file_name

_FILE = re.compile(
    rb"^begin [0-7]{3,4} +([^\r\n]{1,255})\r?\n((?:[ -`]{0,86}+\r?\n)++)end[ \t]*+(?:\r?\n|\Z)"
    rb"|^begin-base64 [0-7]{3,4} +([^\r\n]{1,255})\r?\n((?:[\w+/]++=?=?\r?\n)++)====(?:\r?\n|\Z)",
    re.M,
)


def split_files(text: Part) -> tuple[Part, list[Part]]:
    """Return a text part without its encoded files, and those files."""
    if b"\nend" not in text.content and b"\n====" not in text.content:
        return text, []
    files = []

    def take_out(found: re.Match[bytes]) -> bytes:
        uu_name, uu_lines, base64_name, base64_lines = found.groups()
        content = _decode_lines(uu_lines) if uu_name else _decode_base64(base64_lines)
        if not content:
            return found[0]
        name = file_name(decode(uu_name or base64_name, text.parameter("charset")))
        media_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
        files.append(Part(media_type, name=name, content=content))
        return b""

    return replace(text, content=_FILE.sub(take_out, text.content)), files


def _decode_lines(lines: bytes) -> bytes | None:
    """Decode uuencoded lines, or return None if they only look so, as text in capitals may."""
    rows = [line for line in lines.splitlines() if line.strip(b" `")]
    # Each line starts with its length. All but the last are full, and an empty one ends the file.
    if len({line[0] for line in rows[:-1]}) > 1 or lines.splitlines()[-1].strip(b" `"):
        return None
    pieces = []
    for line in rows:
        byte_count = (line[0] - 32) % 64
        length = 1 + (byte_count + 2) // 3 * 4  # Four characters encode three bytes.
        if length > 61:
            return None
        try:
            pieces.append(binascii.a2b_uu(line[:length]))  # Some encoders append a checksum.
        except binascii.Error:
            return None
    return b"".join(pieces)


def _decode_base64(lines: bytes) -> bytes | None:
    try:
        return binascii.a2b_base64(lines)
    except binascii.Error:
        return None
