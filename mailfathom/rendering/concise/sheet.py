"""The layout that all concise results share, in which mail cannot pass for our own lines.

Our heading and our notes stand outside the fence. Inside it, each line that starts in the first
column is laid out by us, and its cells hold no separator. The text of a mail is always indented.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import singledispatch

from mailfathom.api.summaries import FolderFreshness, PagedResult, Summary
from mailfathom.rendering import budget
from mailfathom.rendering.detailed.fields import shortened
from mailfathom.rendering.fence import Fence
from mailfathom.rendering.page_urls import page_url

SEPARATOR = " | "
_LONGEST_NOTE = 600
_MOST_STALE = 5
_LOOKS_LIKE_OURS = re.compile(r"\W*(?:[a-z2-7]{16}\b.*\||thread [a-z2-7]{13}\b|note:)", re.I)


@dataclass(frozen=True)
class Sheet:
    heading: str  # It holds no text from mail, and neither do the notes.
    items: Sequence[str]  # Each has one or more lines. Those at the end are left out for length.
    notes: Sequence[str]
    way_on: Callable[[int], str] = lambda shown: ""  # It tells how to get what follows so many.
    has_mail_text: bool = True


@singledispatch
def sheet_of(result: object) -> Sheet:
    raise NotImplementedError(f"{type(result).__name__} has no concise form.")


def concise(result: object) -> str:
    sheet = sheet_of(result)
    notes = [shortened(" ".join(note.split()), _LONGEST_NOTE) for note in sheet.notes]
    items = budget.fitting(sheet.items, room_beside(sheet.heading, notes))
    if way_on := sheet.way_on(len(items)):
        notes.append(way_on)
    if items and sheet.has_mail_text and (url := page_url("ID")):
        notes.append(f"The pageUrl of a mail, for the user to read it at, is {url}")
    text = "\n".join(items)
    if items and sheet.has_mail_text:
        text = Fence().around(text)
    return "\n".join(filter(None, [sheet.heading, text, *(f"Note: {note}" for note in notes)]))


def room_beside(heading: str, notes: Sequence[str]) -> int:
    """Return the tokens that are left for the items, beside the fence and the last notes."""
    return budget.room_beside([heading, notes]) - (140 if page_url("") else 100)


def row(*cells: object) -> str:
    """Return a line of a table. Empty cells at its end are left out."""
    texts = [" ".join(str(cell).replace("|", "¦").split()) for cell in cells]
    return SEPARATOR.join(texts).rstrip(SEPARATOR)


def indented(text: str) -> str:
    lines = [line.rstrip() for line in text.splitlines() if line.strip("> \t")]
    return "\n".join(f" ¦ {line}" if _LOOKS_LIKE_OURS.match(line) else f" {line}" for line in lines)


def lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def day(moment: date | None) -> str:
    return f"{moment:%Y-%m-%d}" if moment else "undated"


def minute(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M}" if moment else "undated"


def sender(mail: Summary) -> str:
    """A name can be anything, so it comes with the domain that the mail is really from."""
    if not mail.sender_display_name or "@" not in mail.sender_address:
        return shortened(mail.sender_address or mail.sender_display_name or "unknown", 60)
    domain = mail.sender_address.rpartition("@")[2]
    return f"{plain_name(mail.sender_display_name)} @{shortened(domain, 40)}"


def plain_name(name: str) -> str:
    """Return a name that cannot be taken for an address."""
    return shortened(re.sub("[<>]", "", name).replace("@", " at "), 40)


def subject(mail: Summary) -> str:
    return shortened(mail.subject, 120) or "(no subject)"


def marks(mail: Summary) -> str:
    flags, files = mail.remote_flags, mail.attachment_names
    found = {"draft": flags.draft, "unread": not flags.seen, "flagged": flags.flagged}
    words = [word for word, holds in found.items() if holds]
    if files:
        words.append(f"files: {some(shortened(name, 40) for name in files)}")
    return ", ".join(words)


def some(items: Iterable[str], most: int = 3) -> str:
    every = list(items)
    rest = f" and {len(every) - most} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest


def size(count: int) -> str:
    if count < 1000:
        return f"{count} B"
    return f"{count / 1e3:.0f} KB" if count < 1e6 else f"{count / 1e6:.1f} MB"


def searched(folders: list[FolderFreshness], with_junk: bool) -> str:
    """Return whether junk took part, and the oldest sync among the folders."""
    times = [folder.synchronized_at for folder in folders if folder.synchronized_at]
    synced = f"synced {minute(min(times))}" if times else "never synced"
    return f"junk {'included' if with_junk else 'left out'}; {synced}"


def on_stale(folders: list[FolderFreshness]) -> list[str]:
    names = [f"{f.account_id}/{shortened(f.folder_alias, 60)}" for f in folders if f.is_stale]
    return [f"Stale folders: {some(names, _MOST_STALE)}."] if names else []


def with_cursor(page: PagedResult) -> Callable[[int], str]:
    def way_on(shown: int) -> str:
        cursor = page.cursors[shown - 1] if shown else None
        return f"For more, call again with cursor {cursor}" if cursor else ""

    return way_on
