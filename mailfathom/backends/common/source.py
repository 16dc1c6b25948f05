"""The protocol between a mail store and the sync loop.

A source is read in *feeds*: the units that it can list and keep a cursor for. A feed is one
folder of a Maildir or an IMAP account, but a whole JMAP account, Gmail's All Mail or a Takeout
file, where each entry names the folders that it is in.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from enum import IntFlag
from threading import Event
from typing import NamedTuple, Protocol

from mailfathom.model.errors import UnreadableMail

MAX_MAIL_BYTES = 100 * 1024 * 1024
PAGE_SIZE = 1000
ABSENT = "absent"  # This is the stamp of a mail that is listed, but has not been downloaded.


class Flag(IntFlag):
    SEEN = 1
    FLAGGED = 2
    ANSWERED = 4
    DRAFT = 8
    DELETED = 16
    JUNK = 32
    PARTIAL = 64  # only its headers and text were downloaded


# The flags that a person sets, by our names and by notmuch's tags, which have none for "seen".
FLAG_NAMES = {
    "seen": Flag.SEEN,
    "flagged": Flag.FLAGGED,
    "answered": Flag.ANSWERED,
    "draft": Flag.DRAFT,
}
FLAG_TAGS = {"flagged": Flag.FLAGGED, "replied": Flag.ANSWERED, "draft": Flag.DRAFT}


class Folder(NamedTuple):
    path: str  # with "/" between the levels
    role: str = ""


class Entry(NamedTuple):
    """What a source can say about a mail without reading it."""

    key: str  # unique in its feed; it stays when flags change
    stamp: str  # changes when the bytes do
    folders: tuple[Folder, ...]
    size: int
    flags: int = 0
    keywords: tuple[str, ...] = ()
    arrived_at: int | None = None  # never the time of copying a file
    remote_id: str = ""


class Known(NamedTuple):
    """An entry as it was when it was last seen."""

    entry: Entry
    is_skipped: bool = False  # It has failed, or it or a copy of it is excluded.
    is_excluded: bool = False


class Page(NamedTuple):
    """Is committed as a whole, with its cursor."""

    entries: Sequence[Entry] = ()  # new or changed, or in a listing all of them
    removed: Sequence[str] = ()
    cursor: str | None = None  # None leaves the cursor where it was
    unchanged: Sequence[str] = ()  # keys that are still there
    ends_listing: bool = False  # every key that no page of these Changes named is gone
    covers: Callable[[str], bool] | None = None  # If it is set, only such keys can be gone.


class Changes(NamedTuple):
    folders: Sequence[Folder]  # those known before any page is read, empty ones too
    pages: Iterable[Page] = ()
    total: int = 0  # about how many entries the pages hold


class Horizon(NamedTuple):
    """How far a source reaches, if it is a copy."""

    as_of: int | None = None  # when it last agreed with the original: None for now, 0 for never
    complete_since: int | None = None
    is_live: bool = True  # whether the original was asked
    notices: Sequence[str] = ()  # These sentences say what the source is known not to show.


class Listed(Protocol):
    """Raises SourceUnavailable or OSError when it cannot tell what is there."""

    def feeds(self) -> list[str]:
        """Names with "/" between levels. A level that cannot be entered is listed too."""

    def changes(self, feed: str, cursor: str | None) -> Changes:
        """What happened since `cursor`, or else a full listing. The pages may be lazy."""

    def identities(self) -> dict[str, str]:
        """Return for each folder's path a text that changes if another folder takes its name."""
        return {}

    def holds_excluded_mail(self) -> bool:
        """Tell whether there is mail in an excluded folder that no feed shows."""
        return False

    def close(self) -> None:
        return None


class Watched(Listed, Protocol):
    def watch(self, wake: Callable[[], None]) -> AbstractContextManager[object]:
        """Call `wake` when something may have changed. It is only a hint."""
        return nullcontext()

    def wait(self, woken: Event) -> None:
        """Return when `woken` is set, or when it is time to look for changes again."""


class Source(Listed, Protocol):
    """Mail on this machine. A server becomes one through ingest/mirror.py."""

    def fetch(self, feed: str, keys: Sequence[str]) -> Iterator[bytes | Exception]:
        """For each key its mail, or why not: FileNotFoundError says that it has just gone."""

    def horizon(self) -> Horizon:
        return Horizon()


def listing(
    entries: Iterable[Entry], cursor: str | None = None, unchanged: Sequence[str] = ()
) -> Iterator[Page]:
    """All the entries of a feed, as pages."""
    page: list[Entry] = []
    for entry in entries:
        page.append(entry)
        if len(page) == PAGE_SIZE:
            yield Page(page)
            page = []
    yield Page(page, cursor=cursor, unchanged=unchanged, ends_listing=True)


def too_large(size: int) -> UnreadableMail | None:
    if size <= MAX_MAIL_BYTES:
        return None
    return UnreadableMail(f"it is {size >> 20} MB, over the limit of {MAX_MAIL_BYTES >> 20} MB")
