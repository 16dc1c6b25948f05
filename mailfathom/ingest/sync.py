"""The one loop that makes the index agree with a source, whatever its kind."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field

from mailfathom.config.settings import Account
from mailfathom.errors import (
    Interrupted,
    MailFathomError,
    Refused,
    SourceUnavailable,
    nearest,
    reason_for,
)
from mailfathom.ingest.parsing import Parsed, Parser, Raw
from mailfathom.ingest.progress import Advance, Progress
from mailfathom.sources.source import Changes, Entry, Folder, Page, Source, vanished_at_once
from mailfathom.store.database import Database
from mailfathom.store.ledger import Feed, Ledger
from mailfathom.store.messages import MessageWriter
from mailfathom.store.records import Record

_BATCH_MAILS, _BATCH_BYTES = 200, 2 * 1024 * 1024
_COMMIT_MAILS, _COMMIT_SECONDS = 3000, 1.0


@dataclass
class Report:
    account: str
    read: int = 0  # mails that were new or changed
    removed: int = 0
    failed: int = 0
    problem: str | None = None
    fault: Exception | None = None  # what stopped the whole account, rather than a folder


@dataclass
class _Step:
    """Something to write to one feed. Steps are committed in order."""

    feed: Feed
    entries: int = 0  # how many it settles, for progress
    fetched: list[Entry] = field(default_factory=list)
    unreadable: list[tuple[Entry, Exception]] = field(default_factory=list)
    restated: list[tuple[Entry, int]] = field(default_factory=list)  # same message, new state
    removed: list[str] = field(default_factory=list)
    cursor: str | None = None


class AccountSync:
    """One sync of one account. The caller holds that account's lock."""

    def __init__(
        self,
        db: Database,
        account: Account,
        source: Source,
        report: Report,
        is_wanted: Callable[[], bool],
    ) -> None:
        """`is_wanted` turns false when the config no longer has the account as it was."""
        self._is_wanted = is_wanted
        self._db, self._account, self._source = db, account, source
        self._ledger, self._messages = Ledger(db, report.account), MessageWriter(db)
        self._report = report
        self._failed: dict[Feed, Exception] = {}
        self._emptied: list[_Step] = []
        self._must_retry: set[Feed] = set()
        self._has_all_mail = self._has_seen_mail = False
        self._fault: MailFathomError | None = None

    def run(self, progress: Progress) -> None:
        self._report.problem = self._report.fault = None
        with self._db.writing():
            if self._ledger.begin(self._account.what_is_indexed()):
                # Before the source is asked, which may be away.
                self._report.removed += self._ledger.drop_excluded(self._account.excludes)
        try:
            self._sync(progress)
            if self._ledger.has_released:
                self._ledger.has_released, self._emptied = False, []
                self._sync(progress)
        except (MailFathomError, OSError) as error:
            self._report.problem, self._report.fault = reason_for(error), error
            with self._db.writing():
                self._ledger.give_up(self._report.problem)

    def _sync(self, progress: Progress) -> None:
        names = self._source.feeds()
        with self._db.writing():
            feeds = self._ledger.feeds(names)
        changes = dict(self._changes(feeds[name] for name in names))
        folders = [folder for change in changes.values() for folder in change.folders]
        self._check_exclusions(folders)
        self._has_all_mail = any(folder.role == "All" for folder in folders)
        total = sum(change.total for change in changes.values())
        with (
            progress(f"Indexing {self._report.account}", total) as advance,
            closing(Parser()) as parser,
        ):
            self._commit_in_groups(parser.in_order(self._steps(changes)), advance)
        if self._fault:
            raise self._fault
        gone = [feeds[name] for name in feeds.keys() - names if not self._is_under_failure(name)]
        self._finish(feeds.values(), gone, [f for f in folders if not self._is_excluded([f])])

    def _changes(self, feeds: Iterable[Feed]) -> Iterator[tuple[Feed, Changes]]:
        for feed in feeds:
            try:
                yield feed, self._source.changes(feed.name, feed.cursor)
            except (SourceUnavailable, OSError) as error:
                self._failed[feed] = error

    def _check_exclusions(self, folders: list[Folder]) -> None:
        """A misspelt exclusion would expose the folder that it was meant to hide."""
        covered = {
            e
            for e in self._account.exclude_folders
            if any(Account.covers(e, f.path) for f in folders)
        }
        with self._db.writing():
            matched = self._ledger.matched_exclusions(covered)
        for name in set(self._account.exclude_folders) - matched:
            if self._failed:
                raise next(iter(self._failed.values()))
            similar = nearest(name, {folder.path for folder in folders})
            raise Refused(
                f"exclude_folders names {name!r}, which is no folder. The nearest is {similar}."
            )

    def _is_excluded(self, folders: Iterable[Folder]) -> bool:
        return bool(self._account.exclude_folders) and any(
            self._account.excludes(f.path) for f in folders
        )

    def _is_under_failure(self, name: str) -> bool:
        return any(name.startswith(f"{feed.name}/") for feed in self._failed)

    def _steps(self, changes: dict[Feed, Changes]) -> Iterator[tuple[_Step, list[Raw]]]:
        # Excluded folders go first, so that their mail is known when it turns up elsewhere.
        for feed in sorted(changes, key=lambda feed: not self._is_excluded(changes[feed].folders)):
            seen: set[str] = set()
            try:
                for page in changes[feed].pages:
                    yield from self._steps_of_page(feed, page, seen)
            except (SourceUnavailable, OSError) as error:
                self._failed[feed] = error
            except MailFathomError as error:
                self._fault = error  # raised once the mail that came before it is written
                return

    def _steps_of_page(
        self, feed: Feed, page: Page, seen: set[str]
    ) -> Iterator[tuple[_Step, list[Raw]]]:
        # What an earlier page said of a key may not be written yet.
        known = self._ledger.known(feed, [e.key for e in page.entries if e.key not in seen])
        last = _Step(feed, removed=list(page.removed), cursor=page.cursor)
        unread = []
        self._has_seen_mail |= bool(page.entries)
        for entry in page.entries:
            seen.add(entry.key)
            was, is_excluded = known.get(entry.key), self._is_excluded(entry.folders)
            # An excluded mail is read only to learn its id, and only if All Mail may repeat it.
            if is_excluded and not self._has_all_mail:
                last.removed.append(entry.key)
            elif not was or (was.stamp, was.is_excluded) != (entry.stamp, is_excluded):
                unread.append(entry)
            elif was.message and not self._ledger.is_current(entry, was):
                last.restated.append((entry, was.message))
        seen.update(page.unchanged)
        yield from self._fetch(feed, unread)
        last.entries = len(page.entries) - len(unread)
        if page.ends_listing:
            last.removed += {key for key in self._ledger.keys(feed) if key not in seen}
        if page.ends_listing and not seen and last.removed:
            self._emptied.append(last)
        else:
            yield last, []

    def _fetch(self, feed: Feed, entries: list[Entry]) -> Iterator[tuple[_Step, list[Raw]]]:
        batch: list[Raw] = []
        step, size = _Step(feed), 0
        mails = self._source.fetch(feed.name, [entry.key for entry in entries]) if entries else ()
        for entry, mail in zip(entries, mails, strict=True):
            step.entries += 1
            if isinstance(mail, Exception):
                step.unreadable.append((entry, mail))
                if isinstance(mail, OSError):
                    self._must_retry.add(feed)
            else:
                step.fetched.append(entry)
                batch.append((mail, entry.arrived_at))
                size += len(mail)
            if len(batch) == _BATCH_MAILS or size > _BATCH_BYTES or entry is entries[-1]:
                yield step, batch
                step, batch, size = _Step(feed), [], 0

    def _commit_in_groups(
        self, results: Iterable[tuple[_Step, list[Parsed]]], advance: Advance
    ) -> None:
        """FTS5 writes a segment for each transaction, so they are as large as patience allows."""
        group: list[tuple[_Step, list[Parsed]]] = []
        mails, started = 0, time.monotonic()
        for step, parsed in results:
            group.append((step, parsed))
            advance(step.entries)
            mails += len(parsed)
            if mails >= _COMMIT_MAILS or time.monotonic() - started > _COMMIT_SECONDS:
                self._commit(group)
                if not self._is_wanted():
                    raise Interrupted("Its settings changed during the sync.")
                group, mails, started = [], 0, time.monotonic()
        self._commit(group)

    def _commit(self, group: list[tuple[_Step, list[Parsed]]]) -> None:
        if not group:
            return
        with self._db.writing():
            for step, parsed in group:  # first, since a twin may be earlier in the group
                self._note_excluded(step, parsed)
            admitted = [list(self._admitted(step, parsed)) for step, parsed in group]
            rows = iter(self._messages.add([record for pairs in admitted for _, record in pairs]))
            for (step, _), pairs in zip(group, admitted, strict=True):
                placed = [(entry, next(rows)) for entry, _ in pairs]
                self._report.read += len(placed)
                self._report.removed += self._ledger.remove(step.feed, step.removed)
                self._ledger.place(step.feed, placed)
                self._ledger.restate(step.feed, step.restated)
                if step.cursor is not None and step.feed not in self._must_retry:
                    self._ledger.set_cursor(step.feed, step.cursor)
            self._ledger.set_complete_since(self._source.horizon().complete_since)

    def _note_excluded(self, step: _Step, parsed: list[Parsed]) -> None:
        for entry, record in zip(step.fetched, parsed, strict=True):
            if self._is_excluded(entry.folders):
                self._ledger.exclude(
                    step.feed, entry, "" if isinstance(record, str) else record.stored_id
                )

    def _admitted(self, step: _Step, parsed: list[Parsed]) -> Iterator[tuple[Entry, Record]]:
        """The mails of a step that go into the index. The others are noted as skipped."""
        for entry, error in step.unreadable:
            if not isinstance(error, FileNotFoundError):
                self._fail(
                    step.feed,
                    entry.key,
                    "" if isinstance(error, OSError) else entry.stamp,
                    reason_for(error),
                )
        for entry, record in zip(step.fetched, parsed, strict=True):
            if self._is_excluded(entry.folders):
                continue
            if isinstance(record, str):
                self._fail(step.feed, entry.key, entry.stamp, record)
            elif not (
                self._account.exclude_folders
                and self._ledger.withhold(step.feed, entry, record.stored_id)
            ):
                yield entry, record

    def _fail(self, feed: Feed, key: str, stamp: str, problem: str) -> None:
        self._ledger.fail(feed, key, stamp, problem)
        self._report.failed += 1

    def _finish(self, feeds: Iterable[Feed], gone: list[Feed], folders: list[Folder]) -> None:
        vanished = {*gone, *(step.feed for step in self._emptied)}
        is_any_left = self._has_seen_mail or self._ledger.has_mail(set(feeds) - vanished)
        if self._ledger.has_mail(vanished) and not is_any_left:
            raise vanished_at_once(self._report.account)
        self._commit([(step, []) for step in self._emptied])
        if self._failed:
            feed, error = next(iter(self._failed.items()))
            others = f" (and {len(self._failed) - 1} more)" if len(self._failed) > 1 else ""
            place = f"{feed.name}{others} cannot be read. " if feed.name else ""
            self._report.problem = place + reason_for(error)
        stale = [
            feed for feed in feeds if feed in self._failed or self._is_under_failure(feed.name)
        ]
        with self._db.writing():
            self._report.removed += sum(map(self._ledger.drop_feed, gone))
            self._ledger.finish(folders, stale, self._report.problem, self._source.horizon())
