"""The protocol between a mail store and the sync.

A source is read in *feeds*, which are the units that it can list and keep a cursor for. A feed is
one folder of a Maildir or of an IMAP account. It can also be a whole JMAP account, Gmail's All Mail
or a Takeout file, where each entry names the folders that it is in.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from threading import Event
from typing import NamedTuple, Protocol

from mailfathom.model.errors import UnreadableMail
from mailfathom.model.location import Entry, Folder, Reach

MAX_MAIL_BYTES = 100 * 1024 * 1024
PAGE_SIZE = 1000
ABSENT = "absent"  # This is the stamp of a mail that is listed, but has not been downloaded.


class Page(NamedTuple):
    """A part of a feed's changes. It is committed as a whole, with its cursor."""

    entries: Sequence[Entry] = ()  # These are new or changed. A listing names all entries.
    removed: Sequence[str] = ()
    cursor: str | None = None  # None leaves the cursor where it was.
    unchanged: Sequence[str] = ()  # These keys are still there.
    ends_listing: bool = False  # Every key that no page of these changes has named is gone.
    covers: Callable[[str], bool] | None = None  # If it is set, only such keys can be gone.


class Changes(NamedTuple):
    folders: Sequence[Folder]  # These are all the feed's folders, even if nothing has changed.
    pages: Iterable[Page] = ()
    total: int = 0  # The pages hold about this many entries.


class Listable(Protocol):
    """A mail store. It raises SourceUnavailable or OSError when it cannot tell what is there."""

    def feeds(self) -> list[str]:
        """Return the feeds' names, with "/" between levels. An unreadable level is listed too."""

    def changes(self, feed: str, cursor: str | None) -> Changes:
        """Return what has happened since `cursor`, or else a listing. The pages may be lazy."""

    def identities(self) -> dict[str, str]:
        """Return for each folder's path a text that changes if another folder takes its name."""
        return {}

    def holds_excluded_mail(self) -> bool:
        """Tell whether there is mail in an excluded folder that no feed shows."""
        return False

    def close(self) -> None:
        return None


class Watchable(Listable, Protocol):
    def watch(self, wake: Callable[[], None]) -> AbstractContextManager[object]:
        """Call `wake` when something may have changed. The call is only a hint."""
        return nullcontext()

    def wait(self, woken: Event) -> None:
        """Return when `woken` is set, or when it is time to look for changes again."""


class Source(Listable, Protocol):
    """Mail on this machine. A server becomes one through sync/mirror.py."""

    def fetch(self, feed: str, keys: Sequence[str]) -> Iterator[bytes | Exception]:
        """Yield each key's mail, or the error. FileNotFoundError means that it has just gone."""

    def reach(self) -> Reach:
        return Reach()


def listing(
    entries: Iterable[Entry], cursor: str | None = None, unchanged: Sequence[str] = ()
) -> Iterator[Page]:
    """Yield all the entries of a feed as pages."""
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
