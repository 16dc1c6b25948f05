"""Puts a copy in mail.db between a server and the index.

The mirror lists the server first, and then downloads the newest mail of all folders first. To the
index it is a source with one feed, which can be read again without the server.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain

from mailfathom.backends.common.remote import Remote, Throttled
from mailfathom.backends.common.source import ABSENT, Changes, Page, Source, listing
from mailfathom.index.mirror.store import Filed, MirrorStore, key_of, place_of
from mailfathom.model.account import Account
from mailfathom.model.errors import (
    MailFathomError,
    NotDownloaded,
    ServerUnavailable,
    SourceUnavailable,
)
from mailfathom.model.location import Entry, Flag, Reach
from mailfathom.sync.diff import Delta, Diff
from mailfathom.sync.exclusions import Exclusions
from mailfathom.system.home import Home

_BATCH_MAILS, _BATCH_BYTES = 4000, 16 * 1024 * 1024
_COMMIT_SECONDS = 1.0
_RECENT_SECONDS = 30 * 86_400  # Mail this recent is downloaded before the listing has ended.
_SHARE_FOR_OLD_MAIL = 0.85  # The rest of a daily limit is kept for the mail that arrives.
_RETRY_SECONDS = 3600


@dataclass
class Session:
    """The state that lasts from one sync of a followed account to the next."""

    remote: Remote
    # This holds the time of each stamp's last failed download. Failed downloads are not retried at
    # once, since each try may cost several logins.
    undelivered: dict[str, float] = field(default_factory=dict)


class Mirror(Source):
    def __init__(
        self,
        home: Home,
        name: str,
        account: Account,
        session: Session | None = None,
        exclusions: Exclusions | None = None,
    ) -> None:
        """Open an account's mirror. Without a session, it reads only what has been downloaded."""
        self._store = MirrorStore(home, name)
        self._name, self._account = name, account
        self._session, self._exclusions = session, exclusions
        self._since = int(time.mktime(account.since.timetuple())) if account.since else 0
        undelivered = session.undelivered if session else {}
        retry_before = time.time() - _RETRY_SECONDS
        # These stamps are not asked for again in this sync.
        self._skipped_stamps = {stamp for stamp, when in undelivered.items() if when > retry_before}
        self._is_index_behind = False

    def close(self) -> None:
        self._store.close()

    def feeds(self) -> list[str]:
        return [""]

    def fetch(self, feed: str, keys: Sequence[str]) -> Iterator[bytes | Exception]:
        for key in keys:
            server_feed, server_key = place_of(key)
            raw = self._store.read(server_feed, server_key)
            if raw is not None:
                yield raw
            elif self._store.known(server_feed, [server_key]):
                yield NotDownloaded("the server did not deliver it; it is asked for again")
            else:
                yield FileNotFoundError()

    def holds_excluded_mail(self) -> bool:
        return bool(self._session and self._session.remote.holds_excluded_mail())

    def reach(self) -> Reach:
        state = self._store.state()
        wanted = self._store.wanted(1, but=self._skipped_stamps)
        # The mirror is complete from a day after the newest mail that is still to be downloaded.
        since = (wanted[0][1].arrived_at or 0) + 86_400 if wanted else self._since
        return Reach(
            state.synced_at,
            min(since, int(time.time())) if since and state.is_listed else None,
            is_live=bool(self._session),
            notices=self._session.remote.notices() if self._session else (),
        )

    def changes(self, feed: str, cursor: str | None) -> Changes:
        with self._store.transaction():
            is_reconfigured = self._store.begin(self._account.what_is_indexed())
            if is_reconfigured:
                self._store.drop_excluded(self._account.excludes)
        if is_reconfigured:
            self._store.erase_deleted()
        state = self._store.state()
        # The index is behind the copy after a rebuild or a kill.
        self._is_index_behind = cursor != str(state.revision)
        replay = self._replay(state.is_listed) if self._is_index_behind else iter(())
        total = self._store.count(is_held=True) if self._is_index_behind else 0
        if not self._session:
            return Changes(state.folders, replay, total)
        if state.paused_until > time.time():
            raise Throttled(state.paused_until - time.time(), state.pause_reason)
        with self._obeying_pauses():
            diff = Diff(
                self._name, self._session.remote, self._store, self._exclusions, self._admit
            )
        total += self._store.count(is_held=False) + diff.total
        return Changes(diff.folders, chain(replay, self._pull(self._session, diff)), total)

    @contextmanager
    def _obeying_pauses(self) -> Iterator[None]:
        """Store a pause that the server asks for, so that later syncs respect it too."""
        try:
            yield
        except Throttled as error:
            with self._store.transaction():
                until = int(time.time() + error.seconds)
                self._store.note(paused_until=until, pause_reason=str(error))
            raise

    def _replay(self, is_listed: bool) -> Iterator[Page]:
        """Yield all downloaded mail again, for an index that is behind the mirror."""
        for page in listing(map(_index_entry, self._store.held())):
            yield Page(page.entries)
        if is_listed:
            yield self._end_of_listing()

    def _end_of_listing(self) -> Page:
        """Return the page after which the index has caught up with the mirror.

        It names the mail that is still to be downloaded too, so that this does not count as gone.
        """
        self._is_index_behind = False
        keys = [
            key_of(feed, key) for feed in self._store.cursors() for key in self._store.keys(feed)
        ]
        return Page(cursor=str(self._store.state().revision), unchanged=keys, ends_listing=True)

    def _page(self, held: list[Filed], removed: Sequence[str] = ()) -> Page:
        """Return a change of the mirror as a page. Call this in the transaction that makes it."""
        revision = self._store.revise()
        return Page(
            list(map(_index_entry, held)), removed, None if self._is_index_behind else revision
        )

    def _pull(self, session: Session, diff: Diff) -> Iterator[Page]:
        """Bring the mirror up to date with the server, and yield each change for the index."""
        with self._store.transaction():
            self._store.note_folders(diff.folders)
        with self._obeying_pauses():
            for delta in diff.deltas():
                yield from self._apply(delta)
                if delta.new:
                    yield from self._download(session, diff, int(time.time()) - _RECENT_SECONDS)
            with self._store.transaction():
                self._store.note(is_listed=True)
                self._store.collect()
            if self._is_index_behind:
                yield self._end_of_listing()
            yield from self._download(session, diff, since=0)
        if undelivered := self._store.not_held(session.undelivered):
            yield Page([_index_entry(filed)._replace(stamp=ABSENT) for filed in undelivered])
        if diff.problem:
            raise SourceUnavailable(diff.problem)
        with self._store.transaction():
            self._store.note(synced_at=int(time.time()))

    def _admit(self, entry: Entry) -> Entry | None:
        """Return the entry as it is to be stored, or None if the mail is too old to be mirrored."""
        arrived_at = max(entry.arrived_at or 0, 0)
        flags = int(entry.flags)
        if self._account.is_remote and entry.size > self._account.max_message_mb * 1024 * 1024:
            flags |= Flag.PARTIAL.value
        if arrived_at < self._since:
            return None
        return entry._replace(flags=flags, arrived_at=arrived_at)

    def _apply(self, delta: Delta) -> Iterator[Page]:
        """Commit a delta with its cursor, and pass on what needs no download."""
        page = None
        with self._store.transaction():
            unwanted = [*delta.removed, *(entry.key for entry in delta.excluded)]
            removed = self._store.remove(delta.feed, unwanted)
            held = self._store.put(delta.feed, [*delta.new, *delta.restated])
            if delta.is_feed_gone:
                self._store.drop_cursor(delta.feed)
            else:
                self._store.set_cursor(delta.feed, delta.cursor)
            if held or removed:
                page = self._page(held, [key_of(delta.feed, key) for key in removed])
        if page:
            yield page

    def _download(self, session: Session, diff: Diff, since: int) -> Iterator[Page]:
        while wanted := self._store.wanted(_BATCH_MAILS, since, self._skipped_stamps):
            budget = self._byte_budget(session.remote, newest=wanted[0][1])
            by_feed: dict[str, dict[str, Entry]] = defaultdict(dict)
            stamps = set()
            for feed, entry in wanted:
                if entry.stamp not in stamps and budget > 0:
                    stamps.add(entry.stamp)
                    by_feed[feed][entry.stamp] = entry
                    budget -= entry.size
            for feed, entries in by_feed.items():
                with diff.guarding(feed):
                    yield from self._store_downloads(
                        session.remote.download(feed, list(entries.values()))
                    )
                missing = [entry.stamp for _, entry in self._store.not_held(entries)]
                self._skipped_stamps.update(missing)
                if not diff.has_failed(feed):
                    session.undelivered |= dict.fromkeys(missing, time.time())

    def _byte_budget(self, remote: Remote, newest: Entry) -> int:
        """Return how many bytes the next batch may have."""
        if not remote.daily_bytes:
            return _BATCH_BYTES
        is_recent = (newest.arrived_at or 0) > time.time() - _RECENT_SECONDS
        allowed = int(remote.daily_bytes * (1 if is_recent else _SHARE_FOR_OLD_MAIL))
        left = allowed - self._store.bytes_in_last_day()
        if left <= 0:
            raise ServerUnavailable(
                "The provider's daily download limit is near, so older mail follows tomorrow."
            )
        return min(left, _BATCH_BYTES)

    def _store_downloads(self, downloads: Iterable[tuple[Entry, bytes]]) -> Iterator[Page]:
        for group in _each_second(downloads):
            with self._store.transaction():
                page = self._page(self._store.keep(group))
            yield page


def _each_second(downloads: Iterable[tuple[Entry, bytes]]) -> Iterator[list[tuple[Entry, bytes]]]:
    """Yield the downloads in groups of about a second's worth, which are committed together."""
    group, started = [], time.monotonic()
    fault = None
    try:
        for download in downloads:
            group.append(download)
            if time.monotonic() - started > _COMMIT_SECONDS:
                yield group
                group, started = [], time.monotonic()
    except MailFathomError as error:
        fault = error  # The error is raised after the mail that has arrived is yielded.
    if group:
        yield group
    if fault:
        raise fault


def _index_entry(filed: Filed) -> Entry:
    """Return a mirrored entry as an entry of the single feed that the index sees.

    A partial download gets another stamp, so that the whole mail is indexed if it follows later.
    """
    feed, entry = filed
    stamp = f"{entry.stamp}-" if entry.flags & Flag.PARTIAL.value else entry.stamp
    return entry._replace(key=key_of(feed, entry.key), stamp=stamp)
