"""Puts a copy in mail.db between a server and the index.

The mirror lists the server first, and then downloads the newest mail of all folders first. To
the sync loop it is a source with one feed, which can be read again without the server.
"""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from itertools import chain

from mailfathom.config.home import Home
from mailfathom.config.settings import Account
from mailfathom.errors import MailFathomError, ServerUnavailable, SourceUnavailable
from mailfathom.sources import kinds
from mailfathom.sources.remote import Remote, Throttled
from mailfathom.sources.source import (
    Changes,
    Entry,
    Flag,
    Folder,
    Horizon,
    Page,
    Source,
    listing,
    vanished_at_once,
)
from mailfathom.store.copies import Copy, Filed
from mailfathom.store.database import Database, open_mail_db

_BATCH_MAILS, _BATCH_BYTES = 4000, 16 * 1024 * 1024
_COMMIT_SECONDS = 1.0
_RECENT_SECONDS = 30 * 86_400  # such mail is downloaded before the listing has ended
_SHARE_FOR_OLD_MAIL = 0.85  # of a daily limit; the rest is kept for what arrives


def open_account(home: Home, name: str, account: Account, offline: bool = False) -> Source:
    """The source from which an account is indexed."""
    if account.is_remote:
        return Mirror(
            open_mail_db(home), name, account, None if offline else kinds.open_remote(name, account)
        )
    return kinds.open_local(account)


def key_of(feed: str, key: str) -> str:
    return f"{key} {feed}"


def place_of(key: str) -> tuple[str, str]:
    """The feed and the key on the server."""
    key, _, feed = key.partition(" ")
    return feed, key


class Mirror(Source):
    def __init__(self, db: Database, name: str, account: Account, remote: Remote | None) -> None:
        self._db, self._copy = db, Copy(db, name)
        self._name, self._account, self._remote = name, account, remote
        self._since = (
            int(datetime.combine(account.since, datetime.min.time()).timestamp())
            if account.since
            else 0
        )
        self._missing: set[str] = set()  # stamps that the server did not deliver
        self._problems: list[Exception] = []
        self.poll_seconds = remote.poll_seconds if remote else 0

    def close(self) -> None:
        if self._remote:
            self._remote.close()
        self._db.close()

    def watch(self, wake: Callable[[], None]) -> AbstractContextManager[object]:
        assert self._remote
        return self._remote.watch(wake)

    def feeds(self) -> list[str]:
        return [""]

    def fetch(self, feed: str, keys: Sequence[str]) -> Iterator[bytes | Exception]:
        for key in keys:
            raw = self._copy.read(*place_of(key))
            yield FileNotFoundError() if raw is None else raw

    def horizon(self) -> Horizon:
        state, wanted = self._copy.state(), self._copy.wanted(1, but=self._missing)
        since = (wanted[0][1].arrived_at or 0) + 86_400 if wanted else self._since
        return Horizon(
            state.synced_at,
            min(since, int(time.time())) if since and state.is_listed else None,
            bool(self._remote),
        )

    def changes(self, feed: str, cursor: str | None) -> Changes:
        with self._db.writing():
            is_reconfigured = self._copy.begin(self._account.what_is_indexed())
            if is_reconfigured:
                self._copy.drop_excluded(self._account.excludes)
        if is_reconfigured:
            self._db.checkpoint()
        state = self._copy.state()
        # The index is behind the copy after a rebuild or a kill.
        is_behind = cursor != str(state.revision)
        replay = self._replay(str(state.revision)) if is_behind and state.folders else iter(())
        total = self._copy.count(is_held=True) if is_behind else 0
        if not self._remote:
            return Changes(state.folders, replay, total)
        if state.paused_until > time.time():
            raise Throttled(state.paused_until - time.time())
        with self._obeying_pauses():
            names, cursors = self._remote.feeds(), self._copy.cursors()
            changes = dict(self._changes(self._remote, {name: cursors.get(name) for name in names}))
        total += self._copy.count(is_held=False) + sum(change.total for change in changes.values())
        folders = sorted({folder for change in changes.values() for folder in change.folders})
        pages = chain(replay, self._pull(self._remote, changes, cursors.keys() - names, folders))
        return Changes(folders, pages, total)

    def _changes(
        self, remote: Remote, cursors: dict[str, str | None]
    ) -> Iterator[tuple[str, Changes]]:
        for feed, cursor in cursors.items():
            with self._noting_problems():
                yield feed, remote.changes(feed, cursor)

    @contextmanager
    def _noting_problems(self) -> Iterator[None]:
        """A folder that cannot be read keeps its mail, and the others go on."""
        try:
            yield
        except SourceUnavailable as error:
            self._problems.append(error)

    @contextmanager
    def _obeying_pauses(self) -> Iterator[None]:
        try:
            yield
        except Throttled as error:
            with self._db.writing():
                self._copy.note(paused_until=int(time.time() + error.seconds))
            raise

    def _replay(self, revision: str) -> Iterator[Page]:
        yield from listing(map(_flattened, self._copy.held()), revision)

    def _pull(
        self, remote: Remote, changes: dict[str, Changes], gone: set[str], folders: list[Folder]
    ) -> Iterator[Page]:
        with self._db.writing():
            self._copy.note(folders=json.dumps(folders))
        emptied = {feed: Page(ends_listing=True) for feed in gone}
        with self._obeying_pauses():
            for feed, change in changes.items():
                with self._noting_problems():
                    seen: set[str] = set()
                    for page in change.pages:
                        seen.update(page.unchanged, (entry.key for entry in page.entries))
                        if page.ends_listing and not seen:
                            emptied[feed] = page
                        else:
                            yield from self._file(feed, page, seen)
                            yield from self._download(
                                remote, since=int(time.time()) - _RECENT_SECONDS
                            )
            if self._copy.has_entries() and not self._copy.has_entries(outside=emptied):
                raise vanished_at_once(self._name)
            for feed, page in emptied.items():
                yield from self._file(feed, page, set())
            with self._db.writing():
                self._copy.note(is_listed=True)
                for feed in gone:
                    self._copy.drop_cursor(feed)
                self._copy.collect()
            yield from self._download(remote, since=0)
        if self._missing:
            self._problems.append(
                SourceUnavailable(
                    f"The server did not deliver {len(self._missing)} mails; they are asked for"
                    " again."
                )
            )
        if self._problems:
            raise self._problems[0]
        with self._db.writing():
            self._copy.note(synced_at=int(time.time()))

    def _file(self, feed: str, page: Page, seen: set[str]) -> Iterator[Page]:
        """Commit a page of the server's with its cursor, and pass on what needs no download."""
        with self._db.writing():
            known = self._copy.entries(feed, (entry.key for entry in page.entries))
            removed = {
                *page.removed,
                *(set(self._copy.keys(feed)) - seen if page.ends_listing else ()),
            }
            changed = []
            for entry in page.entries:
                if any(self._account.excludes(folder.path) for folder in entry.folders):
                    removed.add(entry.key)
                elif (whole := self._completed(entry, known.get(entry.key))) != known.get(
                    entry.key
                ):
                    changed += [whole] if whole else []
                    removed |= set() if whole else {entry.key}
            self._copy.remove(feed, removed)
            held = self._copy.put(feed, changed)
            self._copy.set_cursor(feed, page.cursor or self._copy.cursors().get(feed))
            revision = self._copy.revise() if held or removed else None
        if revision:
            yield Page(
                list(map(_flattened, held)), [key_of(feed, key) for key in removed], revision
            )

    def _completed(self, entry: Entry, known: Entry | None) -> Entry | None:
        """The entry as it is kept, or None if it is too old to be."""
        if not entry.stamp:  # it only restates flags and folders
            if not known:
                return None
            entry = known._replace(
                folders=entry.folders, flags=entry.flags, keywords=entry.keywords
            )
        is_partial = entry.size > self._account.max_message_mb * 1024 * 1024
        entry = entry._replace(
            flags=int(entry.flags) | Flag.PARTIAL.value * is_partial,
            arrived_at=max(entry.arrived_at or 0, 0),
        )
        return entry if (entry.arrived_at or 0) >= self._since else None

    def _download(self, remote: Remote, since: int) -> Iterator[Page]:
        while wanted := self._copy.wanted(_BATCH_MAILS, since, self._missing):
            room = _BATCH_BYTES
            if remote.daily_bytes:
                is_recent = (wanted[0][1].arrived_at or 0) > time.time() - _RECENT_SECONDS
                room = min(
                    room,
                    int(remote.daily_bytes * (1 if is_recent else _SHARE_FOR_OLD_MAIL))
                    - self._copy.bytes_in_last_day(),
                )
                if room <= 0:
                    raise ServerUnavailable(
                        "The provider's daily download limit is near, so older mail follows"
                        " tomorrow."
                    )
            by_feed: dict[str, dict[str, Entry]] = defaultdict(dict)
            stamps = set()
            for feed, entry in wanted:
                if entry.stamp not in stamps and room > 0:
                    stamps.add(entry.stamp)
                    by_feed[feed][entry.stamp] = entry
                    room -= entry.size
            for feed, entries in by_feed.items():
                with self._noting_problems():
                    yield from self._keep(remote.download(feed, list(entries.values())))
                self._missing.update(self._copy.not_held(entries))

    def _keep(self, downloads: Iterable[tuple[Entry, bytes]]) -> Iterator[Page]:
        for group in _each_second(downloads):
            with self._db.writing():
                held, revision = self._copy.keep(group), self._copy.revise()
            yield Page(list(map(_flattened, held)), cursor=revision)


def _each_second(downloads: Iterable[tuple[Entry, bytes]]) -> Iterator[list[tuple[Entry, bytes]]]:
    group, started = [], time.monotonic()
    fault = None
    try:
        for download in downloads:
            group.append(download)
            if time.monotonic() - started > _COMMIT_SECONDS:
                yield group
                group, started = [], time.monotonic()
    except MailFathomError as error:
        fault = error  # what has come is kept first
    if group:
        yield group
    if fault:
        raise fault


def _flattened(filed: Filed) -> Entry:
    """As an entry of the one feed. A whole mail is other bytes than its outline."""
    feed, entry = filed
    return entry._replace(
        key=key_of(feed, entry.key),
        stamp=entry.stamp + "-" * bool(entry.flags & Flag.PARTIAL.value),
    )
