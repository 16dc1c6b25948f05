"""Makes the index agree with one source: it reads, parses and commits what the diff finds."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field

from mailfathom.backends.common.roles import has_views
from mailfathom.backends.common.source import Source
from mailfathom.backends.registry import backend_for
from mailfathom.index.records import Record
from mailfathom.index.writing.writer import IndexWriter
from mailfathom.model.account import Account
from mailfathom.model.errors import (
    Interrupted,
    MailFathomError,
    NotDownloaded,
    SourceUnavailable,
    reason_for,
)
from mailfathom.model.location import Entry
from mailfathom.model.progress import Advance, Progress
from mailfathom.sync.diff import Delta, Diff
from mailfathom.sync.exclusions import Exclusions
from mailfathom.sync.folder_memory import FolderMemory
from mailfathom.sync.parsing import Parsed, Parser, Raw

_BATCH_MAILS, _BATCH_BYTES = 200, 2 * 1024 * 1024
_COMMIT_MAILS, _COMMIT_SECONDS = 3000, 1.0
_LONG_SYNC_MAILS, _LARGEST_SCALE = 50_000, 4


@dataclass
class Report:
    account: str
    read: int = 0  # This counts the mails that were new or changed.
    removed: int = 0
    failed: int = 0
    problem: str | None = None
    # This is set if an error stopped the whole account, rather than one folder.
    fault: Exception | None = None


@dataclass
class _Step:
    """A batch of one feed's mails, or the rest of a delta. Steps are committed in order."""

    delta: Delta
    fetched: list[Entry] = field(default_factory=list)
    unreadable: list[tuple[Entry, Exception]] = field(default_factory=list)
    is_excluded: bool = False


class Indexer:
    """One sync of one account. The caller holds that account's lock."""

    def __init__(
        self, index: IndexWriter, account: Account, report: Report, is_wanted: Callable[[], bool]
    ) -> None:
        """Prepare a sync. `is_wanted` turns false when the account is changed or removed."""
        self._index, self._account, self._report = index, account, report
        self._is_wanted = is_wanted
        self._state = index.sync_state(report.account)
        self._must_retry: set[str] = set()
        self._fault: MailFathomError | None = None

    def run(
        self, open_source: Callable[[Exclusions], Source], memory: FolderMemory, progress: Progress
    ) -> None:
        self._report.problem = self._report.fault = None
        with self._index.transaction():
            is_reconfigured = self._state.begin(self._account.what_is_indexed())
            if is_reconfigured and self._account.exclude_folders:
                # Drop excluded mail first, so that it goes even when the source is unreachable.
                self._report.removed += self._state.drop_excluded(self._account.excludes)
        try:
            exclusions = Exclusions(self._account, self._state, memory)
            with closing(open_source(exclusions)) as source:
                self._sync(source, exclusions, progress)
                # Mail has left an excluded folder, so a second pass indexes its other copies.
                if self._state.has_released:
                    self._state.has_released = False
                    self._sync(source, exclusions, progress)
        except (MailFathomError, OSError) as error:
            self._report.problem, self._report.fault = reason_for(error), error
            with self._index.transaction():
                self._state.give_up(self._report.problem)

    def _sync(self, source: Source, exclusions: Exclusions, progress: Progress) -> None:
        # The mirror of a remote account has left out its excluded mail already.
        to_apply = None if backend_for(self._account).is_mirrored else exclusions
        diff = Diff(self._report.account, source, self._state, to_apply)
        exclusions.check_spelling(diff.folders, diff.failures.values())
        with (
            progress(f"Indexing {self._report.account}", diff.total) as advance,
            closing(Parser()) as parser,
        ):
            views_repeat_excluded = bool(to_apply) and has_views(diff.folders)
            steps = self._steps(source, diff, views_repeat_excluded)
            self._commit_in_groups(source, parser.in_order(steps), advance)
        if self._fault:
            raise self._fault
        self._report.problem = diff.problem or exclusions.problem
        with self._index.transaction():
            self._state.finish(
                [folder for folder in diff.folders if not exclusions.exclude([folder])],
                filter(diff.has_failed, self._state.cursors()),
                self._report.problem,
                source.reach(),
            )

    def _steps(
        self, source: Source, diff: Diff, views_repeat_excluded: bool
    ) -> Iterator[tuple[_Step, list[Raw]]]:
        """Yield the steps to commit, each with the raw mail that has to be parsed for it.

        Where a view such as All Mail repeats excluded mail, that mail is read too, but only to
        learn its id.
        """
        try:
            for delta in diff.deltas():
                if views_repeat_excluded:
                    yield from self._excluded_steps(source, diff, delta)
                else:
                    delta.removed += [entry.key for entry in delta.excluded]
                # No mail is added while the exclusions are uncertain. The empty cursor has the
                # whole feed compared again afterwards.
                if diff.doubt:
                    delta.new, delta.cursor = [], ""
                with diff.guarding(delta.feed):
                    yield from self._fetch(source, delta.feed, delta.new)
                    delta.compared -= len(delta.new)
                    yield _Step(delta), []
        except MailFathomError as error:
            self._fault = error  # `_sync` raises this once the mail before it is committed.

    def _excluded_steps(
        self, source: Source, diff: Diff, delta: Delta
    ) -> Iterator[tuple[_Step, list[Raw]]]:
        """Yield steps that read a delta's excluded mail, so that its copies can be kept out."""
        with diff.guarding(delta.feed):
            for step, batch in self._fetch(source, delta.feed, delta.excluded):
                step.is_excluded = True
                yield step, batch
                for _, error in step.unreadable:
                    if _may_be_readable_later(error) or isinstance(error, NotDownloaded):
                        raise SourceUnavailable(
                            f"Of one of its mails: {reason_for(error).rstrip('.')}. Open that"
                            " folder in your mail program, so that all of it is on disk."
                        )
        delta.compared -= len(delta.excluded)
        if diff.failures and not diff.doubt:
            diff.doubt = diff.problem

    def _fetch(
        self, source: Source, feed: str, entries: list[Entry]
    ) -> Iterator[tuple[_Step, list[Raw]]]:
        batch: list[Raw] = []
        step, size = _Step(Delta(feed)), 0
        mails = source.fetch(feed, [entry.key for entry in entries]) if entries else ()
        for entry, mail in zip(entries, mails, strict=True):
            step.delta.compared += 1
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
                step = _Step(Delta(feed))
                batch = []
                size = 0

    def _commit_in_groups(
        self, source: Source, results: Iterable[tuple[_Step, list[Parsed]]], advance: Advance
    ) -> None:
        """Commit many steps at a time, since FTS5 writes a segment for each transaction."""
        group: list[tuple[_Step, list[Parsed]]] = []
        mails, started = 0, time.monotonic()
        for step, parsed in results:
            group.append((step, parsed))
            advance(step.delta.compared)
            mails += len(parsed)
            # A commit rewrites pages all over a large index, so a long sync commits less often.
            scale = min(1 + self._report.read / _LONG_SYNC_MAILS, _LARGEST_SCALE)
            if max(mails / _COMMIT_MAILS, (time.monotonic() - started) / _COMMIT_SECONDS) >= scale:
                self._commit(source, group)
                if not self._is_wanted():
                    raise Interrupted("Its settings changed during the sync.")
                group = []
                mails = 0
                started = time.monotonic()
        if group:
            self._commit(source, group)

    def _commit(self, source: Source, group: list[tuple[_Step, list[Parsed]]]) -> None:
        with self._index.transaction():
            # Excluded mail is noted first, since a copy of it may stand earlier in the group.
            for step, parsed in group:
                if step.is_excluded:
                    for entry, record in zip(step.fetched, parsed, strict=True):
                        stored_id = "" if isinstance(record, str) else record.stored_id
                        self._state.exclude(step.delta.feed, entry, stored_id)
            admitted = [list(self._admitted(step, parsed)) for step, parsed in group]
            records = [record for pairs in admitted for _, record in pairs]
            rows = iter(self._index.messages.add(records))
            for (step, _), pairs in zip(group, admitted, strict=True):
                self._report.read += len(pairs)
                self._state.place(step.delta.feed, [(entry, next(rows)) for entry, _ in pairs])
                self._apply(step.delta)
            self._state.set_complete_since(source.reach().complete_since)

    def _apply(self, delta: Delta) -> None:
        self._report.removed += self._state.remove(delta.feed, delta.removed)
        self._state.restate(delta.feed, delta.restated)
        if delta.is_feed_gone:
            self._state.drop_feed(delta.feed)
        elif delta.cursor is not None and delta.feed not in self._must_retry:
            self._state.set_cursor(delta.feed, delta.cursor)

    def _admitted(self, step: _Step, parsed: list[Parsed]) -> Iterator[tuple[Entry, Record]]:
        """Yield the mails of a step that go into the index, and note the others as skipped."""
        if step.is_excluded:
            return
        feed = step.delta.feed
        for entry, error in step.unreadable:
            if not isinstance(error, FileNotFoundError):
                stamp = "" if _may_be_readable_later(error) else entry.stamp
                self._fail(feed, entry.key, stamp, reason_for(error))
        for entry, record in zip(step.fetched, parsed, strict=True):
            if isinstance(record, str):
                self._fail(feed, entry.key, entry.stamp, record)
                continue
            is_withheld = self._account.exclude_folders and self._state.withhold(
                feed, entry, record.stored_id
            )
            if not is_withheld:
                yield entry, record

    def _fail(self, feed: str, key: str, stamp: str, problem: str) -> None:
        self._state.fail(feed, key, stamp, problem)
        self._report.failed += 1


def _may_be_readable_later(error: Exception) -> bool:
    return isinstance(error, OSError) and not isinstance(error, FileNotFoundError)
