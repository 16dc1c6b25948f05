"""Runs syncs and rebuilds: one account after another, and then the work on the whole index."""

import time
from collections.abc import Iterable
from contextlib import closing

from mailfathom.backends.common.remote import Unreachable
from mailfathom.backends.common.source import Source
from mailfathom.backends.overlap import conflict_of
from mailfathom.backends.registry import backend_for, open_local
from mailfathom.index import damage
from mailfathom.index.mirror.upkeep import discard_downloads
from mailfathom.index.writing.writer import IndexWriter
from mailfathom.model.account import Account
from mailfathom.model.errors import Interrupted, Refused
from mailfathom.model.progress import Progress, unwatched
from mailfathom.sync.exclusions import Exclusions
from mailfathom.sync.folder_memory import FolderMemory
from mailfathom.sync.indexer import Indexer, Report
from mailfathom.sync.merging import merge_copies
from mailfathom.sync.mirror import Mirror, Session
from mailfathom.system.locks import job_lock
from mailfathom.workspace import Workspace

_PAUSES = (0.5, 1, 2, 4)  # These are the seconds between tries after an interruption.


class AccountSync:
    """Syncs one account as often as it is asked to, over one connection to its server."""

    def __init__(self, workspace: Workspace, name: str, account: Account) -> None:
        self._workspace, self.name, self.account = workspace, name, account
        self.session = (
            Session(backend_for(account).open_origin(name, account))
            if backend_for(account).is_mirrored
            else None
        )

    def close(self) -> None:
        if self.session:
            self.session.remote.close()

    def run(
        self, index: IndexWriter, progress: Progress = unwatched, offline: bool = False
    ) -> Report:
        if self.session and not offline:
            with self._workspace.snapshot() as snapshot:
                is_outdated = self.name in snapshot.accounts.outdated
            # An upgrade derives downloaded mail from its copy, whether or not the server answers.
            if is_outdated:
                self._run_with_retries(index, progress, offline=True)
        return self._run_with_retries(index, progress, offline)

    def _run_with_retries(self, index: IndexWriter, progress: Progress, offline: bool) -> Report:
        """Sync, and resume after an interruption for as long as the retries bring in mail."""
        report, pauses = Report(self.name), None
        while True:
            read_before = report.read
            with job_lock(self._workspace.home, f"sync {self.name}"):
                # The account was removed or changed while we waited for the lock.
                if not self._is_configured():
                    return report
                indexer = Indexer(index, self.account, report, self._is_configured)
                memory = FolderMemory(self._workspace.home, self.name, self.account)
                indexer.run(lambda exclusions: self._open(exclusions, offline), memory, progress)
            if report.fault:
                self.close()
            if isinstance(report.fault, Interrupted) and (not pauses or report.read > read_before):
                pauses = iter(_PAUSES)
            is_temporary = isinstance(report.fault, (Interrupted, Unreachable))
            pause = next(pauses, 0) if is_temporary and pauses else 0
            if not pause:
                return report
            time.sleep(pause)

    def _is_configured(self) -> bool:
        """Tell whether the config still has this account with the same settings."""
        return self._workspace.config.accounts.get(self.name) == self.account

    def _open(self, exclusions: Exclusions, offline: bool) -> Source:
        if conflict := conflict_of(self.name, self._workspace.config.accounts):
            raise Refused(conflict)
        if not self.session:
            return open_local(self.account)
        session = None if offline else self.session
        return Mirror(self._workspace.home, self.name, self.account, session, exclusions)


def sync(
    workspace: Workspace,
    names: Iterable[str] | None = None,
    progress: Progress = unwatched,
    offline: bool = False,
) -> list[Report]:
    """Make the mail of these accounts, or of all, searchable."""
    wanted = set(workspace.config.accounts if names is None else names)
    accounts = {name: a for name, a in workspace.config.accounts.items() if name in wanted}
    reports = []
    with workspace.index.writer() as index:
        # A server may take days, so the mail on this machine goes first.
        for name in sorted(accounts, key=lambda name: accounts[name].is_remote):
            if account := workspace.config.accounts.get(name):
                with closing(AccountSync(workspace, name, account)) as account_sync:
                    reports.append(account_sync.run(index, progress, offline))
        tidy(workspace, index, sum(report.read for report in reports))
    return reports


def tidy(workspace: Workspace, index: IndexWriter, added: int = 0) -> None:
    """Merge copies, tidy the index and finish a pending purge.

    Run this after all accounts have synced, so that mail that moved keeps its vectors.
    """
    purge_request = index.purge_request
    merge_copies(workspace, index)
    index.tidy(added)
    if purge_request:
        index.purge(purge_request)


def outdate(workspace: Workspace, names: Iterable[str]) -> None:
    """Have the next sync derive these accounts again, in place. Only a damaged index is emptied."""
    damage.reset_if_damaged(workspace.index.path)
    with workspace.index.writer() as index:
        for name in names:
            with job_lock(workspace.home, f"sync {name}"), index.transaction():
                index.sync_state(name).outdate()
        index.backlog.forget_choice()


def rebuild(
    workspace: Workspace, progress: Progress = unwatched, download: bool = False
) -> list[Report]:
    """Derive everything again. Remote mail is read from its copy, unless `download` is set."""
    names = list(workspace.config.accounts)
    outdate(workspace, names)
    if download:
        discard_downloads(workspace.home, names)
    return sync(workspace, names, progress, offline=not download)
