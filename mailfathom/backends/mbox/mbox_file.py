"""Finds the mails in one mbox file, whichever dialect it is in, without holding it in memory."""

import os
import re
import zlib
from bisect import bisect_left
from collections.abc import Iterator
from typing import BinaryIO

from mailfathom.backends.mbox.stored_state import stored_state
from mailfathom.mail.headers import Headers, header_block, timestamp
from mailfathom.system.platforms import read_at

_CHUNK = 1 << 22
_LONGEST_SEPARATOR = 1024  # This length includes the start of the line after the separator.
# A body line may start with "From " too, so a separator needs a header after it, and a date or a
# lone sender. Thunderbird writes neither.
_DATED = rb"[^\r\n]{0,400}?\d\d?:\d\d[^\r\n]{0,40}|-? ?"
_UNDATED = rb"[^\s:]{1,300} *|[^\s:]{0,200}@[^\r\n:]{1,200}|[^\r\n:<]{1,200}<\S{1,200}>"
_SEPARATOR = rb"From (?:%s|(?P<undated>%s))\r?\n(?=>From |[!-9;-~]{1,80}:)" % (_DATED, _UNDATED)
_AT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,20}(" + _SEPARATOR + rb")")
_AFTER_LINE = re.compile(rb"\n" + _SEPARATOR)
_YEAR = re.compile(rb"\b(?:19|20)\d\d\b|^From -? ?\r?\n")
_FIELD_LINES = re.compile(rb"From .*\n(?:(?:[!-9;-~]+:|[ \t]|>From ).*\n)++\r?\n")
_BLANK_LINE = (b"\n\n", b"\n\r\n")
_CONTENT_LENGTH = re.compile(rb"\nContent-Length:[ \t]*(\d{1,12})", re.I)
_SEPARATOR_DATE = re.compile(rb"\w{3} \w{3} +\d+ \d+:\d\d.*")
_ESCAPED = re.compile(rb"\n>(>*From )")


def is_mbox(path: str | os.PathLike[str]) -> bool:
    with open(path, "rb") as file:
        found = _AT_START.match(file.read(_LONGEST_SEPARATOR))
        if found and found["undated"]:
            return _opens_a_mail(file, found.start(1), os.fstat(file.fileno()).st_size)
        return bool(found)


def is_start_of_mbox(data: bytes) -> bool:
    return bool(_AT_START.match(data))


def is_takeout(start: bytes) -> bool:
    """Gmail's labels count only in Takeout. Elsewhere they are the sender's, or from an import."""
    has_labels = b"\nX-GM-THRID:" in start or stored_state(start).labels
    return bool(has_labels) and b"\nX-Mozilla-Status:" not in start


def separator_time(head: bytes) -> int | None:
    date = _SEPARATOR_DATE.search(head, 0, head.find(b"\n"))
    return timestamp(date[0].decode("latin-1").strip()) if date else None


def extents(file: BinaryIO, separators: list[int], end: int) -> Iterator[tuple[int, int, bytes]]:
    """Yield each mail's start, end and head, which is its separator line and its headers."""
    starts = [*separators, end]
    index = 0
    while index < len(starts) - 1:
        first = starts[index]
        index += 1
        head = _head(file, first, starts[index])
        # The mboxcl2 dialect does not escape "From " in a body, and gives a Content-Length instead.
        # That length is trusted only if it ends at a separator.
        if length := _CONTENT_LENGTH.search(head):
            claimed = first + len(head) + int(length[1])
            after = bisect_left(starts, claimed)
            if index < after < len(starts) and starts[after] - claimed <= 2:
                index = after
        yield first, starts[index], head


def separators(file: BinaryIO, start: int, end: int) -> Iterator[int]:
    """Yield the offset of each "From " line that starts a mail between `start` and `end`."""
    if first := _AT_START.match(read(file, start, start + _LONGEST_SEPARATOR)):
        yield start + first.start(1)
        start += first.start(1)
    for offset in range(start, end, _CHUNK):
        chunk = read(file, offset, min(end, offset + _CHUNK + _LONGEST_SEPARATOR))
        for found in _AFTER_LINE.finditer(chunk):
            position = offset + found.start() + 1
            if found.start() >= _CHUNK:  # Chunks overlap, and the next one has this match too.
                continue
            if found["undated"]:
                follows_blank_line = read(file, max(position - 3, 0), position).endswith(
                    _BLANK_LINE
                )
                if follows_blank_line and _opens_a_mail(file, position, end):
                    yield position
            elif _YEAR.search(found[0][1:]):
                yield position


def _opens_a_mail(file: BinaryIO, start: int, end: int) -> bool:
    """Tell whether a whole header block follows the "From " line at `start`.

    Without a date, nothing else tells a separator from a line of text.
    """
    head = _head(file, start, end)
    names = Headers(head).names
    has_more = not names.isdisjoint(("date", "subject", "message-id", "to"))
    return "from" in names and has_more and bool(_FIELD_LINES.fullmatch(head))


def _head(file: BinaryIO, start: int, end: int) -> bytes:
    """Return the separator line and the headers. A larger read is made only for long headers."""
    for size in (8192, 1 << 20):
        head = header_block(read(file, start, min(end, start + size)))
        if len(head) < size:
            break
    return head


def read(file: BinaryIO, start: int, end: int) -> bytes:
    return read_at(file, start, end - start)


def checksum(file: BinaryIO, start: int, end: int) -> str:
    total = 0
    for offset in range(start, end, _CHUNK):
        total = zlib.crc32(read(file, offset, min(end, offset + _CHUNK)), total)
    return f"{total:x}"


def unframe(entry: bytes) -> bytes:
    """Return the mail in an entry, without the separator, the escaping and the last blank line."""
    mail = _ESCAPED.sub(rb"\n\1", entry).partition(b"\n")[2]
    if mail.endswith(_BLANK_LINE):
        return mail.removesuffix(b"\n").removesuffix(b"\r")
    return mail
