"""Runs syncs and rebuilds: one account after another, and then the work on the whole index."""

import time
from collections.abc import Iterable
from contextlib import closing

from mailfathom.backends import registry as kinds
from mailfathom.backends.common.remote import Unreachable
from mailfathom.backends.common.source import Source
from mailfathom.config.settings import Account
from mailfathom.index import boilerplate
from mailfathom.index.database import Database
from mailfathom.index.messages import Reader
from mailfathom.index.mirror import store as mirror_store
from mailfathom.index.writing import messages, upkeep
from mailfathom.index.writing.sync_state import SyncState
from mailfathom.model.errors import Interrupted, Refused
from mailfathom.model.progress import Progress, unwatched
from mailfathom.sync.exclusions import Exclusions
from mailfathom.sync.indexer import Indexer, Report
from mailfathom.sync.merging import merge_copies
from mailfathom.sync.mirror import Mirror, Session
from mailfathom.system.locks import job_lock
from mailfathom.workspace import Library

_PAUSES = (0.5, 1, 2, 4)  # These are the seconds between tries after an interruption.
_COMPACT_AFTER = 2000  # So many new mails are compacted, if they are also a fifth of the index.


class AccountSync:
    """Syncs one account as often as it is asked to, over one connection to its server."""

    def __init__(self, library: Library, name: str, account: Account) -> None:
        self._library, self.name, self.account = library, name, account
        self.session = Session(kinds.open_remote(name, account)) if account.is_remote else None

    def close(self) -> None:
        if self.session:
            self.session.remote.close()

    def run(self, db: Database, progress: Progress = unwatched, offline: bool = False) -> Report:
        """After an interruption, go on where it stopped, for as long as mail keeps coming."""
        report, pauses = Report(self.name), None
        while True:
            read_before = report.read
            with job_lock(self._library.home, f"sync {self.name}"):
                if not self._is_listed():  # It was removed or changed while we waited.
                    return report
                indexer = Indexer(db, self.account, report, self._is_listed)
                indexer.run(lambda exclusions: self._open(exclusions, offline), progress)
            if report.fault:
                self.close()
            if isinstance(report.fault, Interrupted) and (not pauses or report.read > read_before):
                pauses = iter(_PAUSES)
            may_pass = isinstance(report.fault, (Interrupted, Unreachable))
            if not (may_pass and pauses and (pause := next(pauses, 0))):
                return report
            time.sleep(pause)

    def _is_listed(self) -> bool:
        return self._library.config.accounts.get(self.name) == self.account

    def _open(self, exclusions: Exclusions, offline: bool) -> Source:
        if conflict := self._library.config.conflict_of(self.name):
            raise Refused(conflict)
        if not self.session:
            return kinds.open_local(self.account)
        session = None if offline else self.session
        return Mirror(self._library.home, self.name, self.account, session, exclusions)


def sync(
    library: Library,
    names: Iterable[str] | None = None,
    progress: Progress = unwatched,
    offline: bool = False,
) -> list[Report]:
    """Make the mail of these accounts, or of all, searchable."""
    wanted = set(library.config.accounts if names is None else names)
    accounts = {name: a for name, a in library.config.accounts.items() if name in wanted}
    reports = []
    with library.writer() as db:
        # A server may take days, so the mail on this machine goes first.
        for name in sorted(accounts, key=lambda name: accounts[name].is_remote):
            if account := library.config.accounts.get(name):
                with closing(AccountSync(library, name, account)) as account_sync:
                    reports.append(run_one(db, account_sync, progress, offline))
        tidy(library, db, sum(report.read for report in reports))
    return reports


def run_one(
    db: Database, account_sync: AccountSync, progress: Progress = unwatched, offline: bool = False
) -> Report:
    # An upgrade derives downloaded mail from its copy, whether or not the server answers.
    if account_sync.session and not offline and account_sync.name in Reader(db).outdated_accounts():
        account_sync.run(db, progress, offline=True)
    return account_sync.run(db, progress, offline)


def tidy(library: Library, db: Database, added: int = 0) -> None:
    """Run this after all accounts have synced, so that mail that moved keeps its vectors."""
    asked_to_purge = db.meta("must_purge")
    merge_copies(library, db)
    if messages.collect(db):
        upkeep.note_traces(db)
    boilerplate.learn(db)
    if added >= max(_COMPACT_AFTER, db.next_id("messages") / 5) or upkeep.has_old_traces(db):
        upkeep.compact(db)
    if asked_to_purge:
        upkeep.purge(db, asked_to_purge)


def outdate(library: Library, names: Iterable[str]) -> None:
    """Have the next sync derive these accounts again, in place. Only a damaged index is emptied."""
    upkeep.reset_if_damaged(library.home.index_file)
    with library.writer() as db:
        for name in names:
            with job_lock(library.home, f"sync {name}"), db.writing():
                SyncState(db, name).outdate()
        with db.writing():
            db.set_meta("chosen_at_count", None)  # The model is chosen again too.


def rebuild(
    library: Library, progress: Progress = unwatched, download: bool = False
) -> list[Report]:
    """Derive everything again. Remote mail is read from its copy, unless `download` is set."""
    names = list(library.config.accounts)
    outdate(library, names)
    if download:
        mirror_store.discard_downloads(library.home, names)
    return sync(library, names, progress, offline=not download)
