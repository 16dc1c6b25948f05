"""Compares a source with what is stored of it. Both the index and the mirror sync through this."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol

from mailfathom.backends.common.source import Changes, Listable, Page
from mailfathom.model.errors import SourceUnavailable, reason_for
from mailfathom.model.location import Entry, Folder, Known
from mailfathom.sync.exclusions import Exclusions


class Stored(Protocol):
    """What has been stored of one account."""

    def cursors(self) -> dict[str, str | None]:
        """Return every feed that is stored, with its cursor."""

    def known(self, feed: str, keys: Sequence[str]) -> dict[str, Known]:
        """Return those of these entries that are stored."""

    def keys(self, feed: str) -> Iterable[str]: ...

    def has_mail(self, feeds: Iterable[str]) -> bool: ...


@dataclass
class Delta:
    """What has to change in one feed. It is committed as a whole, with its cursor."""

    feed: str
    new: list[Entry] = field(default_factory=list)  # The bytes of these mails have to be read.
    restated: list[Entry] = field(default_factory=list)  # These differ only in flags or folders.
    excluded: list[Entry] = field(default_factory=list)  # These are newly in an excluded folder.
    removed: list[str] = field(default_factory=list)
    cursor: str | None = None  # None leaves the cursor where it was.
    compared: int = 0  # This counts the entries that were looked at, for the progress bar.
    is_feed_gone: bool = False


class Diff:
    """One comparison. A feed that cannot be read keeps its mail, and the others go on."""

    def __init__(
        self,
        account: str,
        source: Listable,
        stored: Stored,
        exclusions: Exclusions | None,
        admit: Callable[[Entry], Entry | None] = lambda entry: entry,
    ) -> None:
        """Ask the source for the changes of each feed.

        `admit` returns an entry as it is to be stored, or None to leave it out.
        """
        self._account, self._source, self._stored = account, source, stored
        self._exclusions, self._admit = exclusions, admit
        self._has_seen_mail = False
        # This says why it is uncertain which mail is excluded. While it is set, mail is only
        # removed, and none is added.
        self.doubt: str | None = None
        self.failures: dict[str, Exception] = {}
        self._changes: dict[str, Changes] = {}
        feeds, self._cursors = source.feeds(), stored.cursors()
        for feed in feeds:
            with self.guarding(feed):
                self._changes[feed] = source.changes(feed, self._cursors.get(feed))
        for feed, error in list(self.failures.items()):
            # A broken link matters only if it once led to a folder.
            was_stored = any(_is_within(name, feed) for name in self._cursors)
            if isinstance(error, FileNotFoundError) and not was_stored:
                del self.failures[feed]
        self.folders = list(
            dict.fromkeys(
                folder for changes in self._changes.values() for folder in changes.folders
            )
        )
        self.total = sum(changes.total for changes in self._changes.values())

    @contextmanager
    def guarding(self, feed: str) -> Iterator[None]:
        """Record a failure to read this feed instead of raising it."""
        try:
            yield
        except (SourceUnavailable, OSError) as error:
            self.failures.setdefault(feed, error)

    def has_failed(self, feed: str) -> bool:
        return any(_is_within(feed, failed) for failed in self.failures)

    @property
    def problem(self) -> str | None:
        if self.doubt:
            return (
                f"{self.doubt} Until then no mail is added, as any folder may show excluded mail."
            )
        if not self.failures:
            return None
        feed, error = next(iter(self.failures.items()))
        others = f" (and {len(self.failures) - 1} more)" if len(self.failures) > 1 else ""
        return (f"{feed}{others} cannot be read. " if feed else "") + reason_for(error)

    def deltas(self) -> Iterator[Delta]:
        """Yield the changes in the order in which they are to be committed."""
        if self._exclusions is not None:
            self.doubt = self._exclusions.review(
                self.folders, self._source.identities, not self.failures
            )
        # Deltas that empty a feed wait until it is clear that the account still has mail.
        emptied: list[Delta] = []
        # Excluded folders go first, so that their mail is known when it turns up elsewhere.
        feeds = sorted(self._changes, key=lambda f: not self._exclude(self._changes[f].folders))
        for feed in feeds:
            seen: set[str] = set()
            with self.guarding(feed):
                for page in self._changes[feed].pages:
                    delta = self._compare(feed, page, seen)
                    if page.ends_listing and not seen and delta.removed:
                        emptied.append(delta)
                    else:
                        yield delta
                    if feed in self.failures:
                        break
        emptied += [
            Delta(feed, removed=list(self._stored.keys(feed)), is_feed_gone=True)
            for feed in self._cursors
            if feed not in self._changes and not self.has_failed(feed)
        ]
        self._check_that_mail_is_left({delta.feed for delta in emptied})
        yield from emptied

    def _compare(self, feed: str, page: Page, seen: set[str]) -> Delta:
        delta = Delta(feed, removed=list(page.removed), cursor=page.cursor)
        delta.compared = len(page.entries)
        self._has_seen_mail |= bool(page.entries)
        # What an earlier page said about a key may not have been committed yet.
        keys = [entry.key for entry in page.entries if entry.key not in seen or not entry.stamp]
        known = self._stored.known(feed, keys) if feed in self._cursors else {}
        for entry in page.entries:
            seen.add(entry.key)
            self._classify(entry, known.get(entry.key), delta)
        seen.update(page.unchanged)
        if page.ends_listing:
            unseen = (key for key in self._stored.keys(feed) if key not in seen)
            delta.removed += dict.fromkeys(filter(page.covers, unseen))
        if self.doubt:
            delta.new, delta.cursor = [], None
        return delta

    def _classify(self, listed: Entry, known: Known | None, delta: Delta) -> None:
        """Add an entry to the list of `delta` in which it belongs, unless it is unchanged."""
        if not listed.stamp:  # An entry without a stamp only updates the stored flags and folders.
            if not known:
                return
            listed = known.entry._replace(
                folders=listed.folders, flags=listed.flags, keywords=listed.keywords
            )
        is_excluded = self._exclude(listed.folders)
        if not (entry := self._admit(listed)):
            delta.removed.append(listed.key)
        elif not known or (known.entry.stamp, known.is_excluded) != (entry.stamp, is_excluded):
            if is_excluded:
                delta.excluded.append(entry)
            else:
                delta.new.append(entry)
        elif not known.is_skipped and _state_of(known.entry) != _state_of(entry):
            delta.restated.append(entry)

    def _exclude(self, folders: Iterable[Folder]) -> bool:
        return self._exclusions is not None and self._exclusions.exclude(folders)

    def _check_that_mail_is_left(self, emptied: set[str]) -> None:
        """Raise SourceUnavailable if all the account's mail has vanished at once.

        That is more likely to be an unmounted drive than a deletion.
        """
        if self._has_seen_mail or not self._stored.has_mail(emptied):
            return
        others = self._cursors.keys() - emptied
        if not self._stored.has_mail(others) and not self._source.holds_excluded_mail():
            raise SourceUnavailable(
                "All its mail has vanished at once, so the index keeps it. If that is right, run"
                f" `mailfathom remove {self._account}`."
            )


def _state_of(entry: Entry) -> tuple[object, ...]:
    return entry.flags, entry.keywords, set(entry.folders)


def _is_within(feed: str, other: str) -> bool:
    return f"{feed}/".startswith(f"{other}/")
