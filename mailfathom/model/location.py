"""Where a mail is kept, and in what state."""

from collections.abc import Sequence
from enum import IntFlag
from typing import NamedTuple

ROLES = (
    "Inbox",
    "Archive",
    "Drafts",
    "Sent",
    "Junk",
    "Trash",
    "All",
    "Flagged",
    "Important",
    "Outbox",
)


class Flag(IntFlag):
    SEEN = 1
    FLAGGED = 2
    ANSWERED = 4
    DRAFT = 8
    DELETED = 16
    JUNK = 32
    PARTIAL = 64  # Only the mail's headers and text were downloaded.


# These map our names, and then notmuch's tags, to the flags that a person sets.
# notmuch has no tag for "seen".
FLAG_NAMES = {
    "seen": Flag.SEEN,
    "flagged": Flag.FLAGGED,
    "answered": Flag.ANSWERED,
    "draft": Flag.DRAFT,
}
FLAG_TAGS = {"flagged": Flag.FLAGGED, "replied": Flag.ANSWERED, "draft": Flag.DRAFT}


class Folder(NamedTuple):
    path: str  # Its levels are separated by "/".
    role: str = ""


class Entry(NamedTuple):
    """What a source can say about a mail without reading it."""

    key: str  # It is unique in its feed, and stays the same when flags change.
    stamp: str  # It changes when the mail's bytes do.
    folders: tuple[Folder, ...]
    size: int
    flags: int = 0
    keywords: tuple[str, ...] = ()
    arrived_at: int | None = None  # This is never the time at which a file was copied.
    remote_id: str = ""


class Known(NamedTuple):
    """An entry as it was when it was last seen."""

    entry: Entry
    is_skipped: bool = False  # The mail could not be read, or it or a copy of it is excluded.
    is_excluded: bool = False


class Location(NamedTuple):
    """One place that holds a message, as the index has it."""

    id: int
    folder: int
    flags: int
    keywords: list[str]
    account: str
    feed: str
    key: str
    size: int
    remote_id: str


class Reach(NamedTuple):
    """How fresh and how complete a source is, when it is a copy of mail that is kept elsewhere."""

    as_of: int | None = None  # The copy was last current then. None means now, and 0 never.
    complete_since: int | None = None
    is_live: bool = True  # The original was asked in this sync.
    notices: Sequence[str] = ()  # These sentences say what the source is known not to show.
