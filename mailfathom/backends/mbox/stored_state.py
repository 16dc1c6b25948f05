"""Flags, keywords and labels that mail programs write into a stored mail's headers."""

import csv
import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from mailfathom.backends.common.roles import role_named, state_named
from mailfathom.mail import headers
from mailfathom.model.location import Flag, Folder

_FIELD = re.compile(
    rb"\n(Status|X-Status|X-Keywords|X-Mozilla-(?:Status2?|Keys)|X-Gmail-Labels):(.*(?:\n["
    rb" \t].*)*)",
    re.I,
)
_STATUS_LETTERS = {
    "R": Flag.SEEN,
    "A": Flag.ANSWERED,
    "F": Flag.FLAGGED,
    "T": Flag.DRAFT,
    "D": Flag.DELETED,
}
_MOZILLA_BITS = {0x1: Flag.SEEN, 0x2: Flag.ANSWERED, 0x4: Flag.FLAGGED, 0x200000: Flag.DELETED}
MOZILLA_EXPUNGED = 0x8
_MOZILLA_TAGS = {
    f"$label{n}": tag
    for n, tag in enumerate(("Important", "Work", "Personal", "To Do", "Later"), 1)
}
_ROLE_FLAGS = {"Flagged": Flag.FLAGGED, "Drafts": Flag.DRAFT, "Junk": Flag.JUNK}


class State(NamedTuple):
    flags: int
    keywords: tuple[str, ...]
    labels: tuple[Folder, ...]
    is_expunged: bool


def stored_state(start: bytes) -> State:
    """Return the state that a mail's headers record, given the first bytes of the mail."""
    return _state(tuple(_FIELD.findall(b"\n" + headers.header_block(start))))


@lru_cache(maxsize=4096)
def _state(found: tuple[tuple[bytes, bytes], ...]) -> State:
    # The first header of each name wins, as the mail program wrote it. A later one came with the
    # mail.
    fields = {
        name.decode().lower(): headers.text(value.decode("latin-1"))
        for name, value in reversed(found)
    }
    letters = fields.get("status", "") + fields.get("x-status", "")
    flags = 0
    if re.fullmatch("[ROAFTDN]*", letters):
        flags = sum(flag for letter, flag in _STATUS_LETTERS.items() if letter in letters)
    mozilla = _hexadecimal(fields.get("x-mozilla-status", ""))
    flags |= mozilla_flags(mozilla | _hexadecimal(fields.get("x-mozilla-status2", "")))
    words = f"{fields.get('x-keywords', '')} {fields.get('x-mozilla-keys', '')}".replace(",", " ")
    keywords = list(map(mozilla_keyword, words.split()))
    labels: list[Folder] = []
    if "x-gmail-labels" in fields:
        flags |= Flag.SEEN
        cells = next(csv.reader([fields["x-gmail-labels"]]), [])
        names = [cell.strip() for cell in cells if cell.strip()]
        for name in names:
            if state := state_named(name):
                if state == "Unread":
                    flags &= ~Flag.SEEN
                continue
            role = role_named(name)
            labels.append(Folder(name, role))
            flags |= _ROLE_FLAGS.get(role, 0)
            if not role:
                keywords.append(name)
    return State(int(flags), tuple(keywords), tuple(labels), bool(mozilla & MOZILLA_EXPUNGED))


def mozilla_flags(bits: int) -> int:
    return sum(flag.value for bit, flag in _MOZILLA_BITS.items() if bits & bit)


def mozilla_keyword(word: str) -> str:
    return _MOZILLA_TAGS.get(word, word)


def _hexadecimal(value: str) -> int:
    with suppress(ValueError):
        return int(value, 16)
    return 0
