"""Adds, indexes, checks and removes accounts, in the caller's own process."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from mailfathom.api.context import Context
from mailfathom.api.errors import plain_errors
from mailfathom.api.setup import discovery, doctor
from mailfathom.api.tools.status import AccountReport, account_report
from mailfathom.backends import recognition
from mailfathom.backends.common import remote
from mailfathom.backends.registry import remote_backend_for
from mailfathom.jobs.background import Mode
from mailfathom.jobs.scheduler import Scheduler
from mailfathom.model.account import Account, Found
from mailfathom.model.errors import Refused, SourceUnavailable
from mailfathom.model.progress import Progress, unwatched
from mailfathom.sync import accounts, embedding, extraction, removal, runs
from mailfathom.system.files import write_privately

if TYPE_CHECKING:
    from mailfathom.backends.imap.oauth import Invitation


class Admin:
    def __init__(self, context: Context) -> None:
        self._context = context

    @property
    def accounts(self) -> dict[str, Account]:
        """Return the accounts that the config lists."""
        return self._context.config.accounts

    @property
    def message_count(self) -> int:
        with self._context.snapshot() as snapshot:
            return snapshot.message_count

    def account_id(self, name: str) -> str:
        """Return the id of the account that has this id or display name."""
        return self._context.config.account_id(name)

    @plain_errors()
    def add(self, *paths: str | os.PathLike[str], name: str | None = None) -> list[str]:
        """Save the mail at each path as one or more accounts, and return the ids that are new."""
        return accounts.add_paths(self._context, list(map(Path, paths)), name)

    def skipped_files(self, path: str | os.PathLike[str]) -> list[str]:
        """Return a sentence on each file under a path that may hold mail, and is not read."""
        return recognition.passed_over(Path(path).expanduser())

    def discover(self) -> Iterator[Found | SourceUnavailable]:
        """Yield the mail in the usual places that is no account yet, or why it cannot be read."""
        for found in (*recognition.discover(), discovery.from_environment()):
            if not found:
                continue
            if isinstance(found, Exception) or not accounts.saved_as(self._context, found):
                yield found

    @plain_errors()
    def add_found(self, found: Found) -> tuple[str, bool]:
        """Save an account unless it is there. Return its id, and whether it is new."""
        self.create_config()
        is_new = bool(accounts.add(self._context, found))
        return accounts.saved_as(self._context, found) or "", is_new

    def create_config(self) -> None:
        """Write the commented example, unless there is a config."""
        if not self._context.home.config_file.exists():
            write_privately(self._context.home.config_file, discovery.EXAMPLE_CONFIG.read_bytes())

    @plain_errors()
    def log_in(self, name: str, secret: str | None) -> None:
        """Check a secret and keep it in the keyring. Without one, check what the config names."""
        account = self.accounts[name]
        if not account.is_remote:
            raise Refused(f"{name} is mail on this machine, and needs no login.")
        if account.auth == "oauth":
            raise Refused(f"{name} signs in with OAuth, and takes no password.")
        used = remote.secret_of(name, account) if secret is None else remote.checked(secret)
        remote_backend_for(account).check_login(name, account, used)
        if secret is not None:
            remote.store_secret(account, secret)
        self._context.home.config_file.touch()  # A running server then tries the account again.

    @plain_errors()
    def sign_in(
        self, name: str, invite: Callable[["Invitation"], None], device: bool = False
    ) -> None:
        """Sign in with OAuth, and keep the grant if the mail server accepts it.

        `invite` is given the address that the user must open and, with `device`, a code.
        """
        from mailfathom.backends.imap import oauth  # Its library loads slowly.

        account = self.accounts[name]
        flow = oauth.sign_in_with_code if device else oauth.sign_in_with_browser
        tokens = flow(name, account, invite)
        remote_backend_for(account).check_login(name, account, tokens.access)
        oauth.keep(account, tokens)
        self._context.home.config_file.touch()

    def index(self, progress: Progress = unwatched) -> list[AccountReport]:
        """Do all that `mailfathom index` does: sync, read the attachments, and embed."""
        reports = self.sync(progress)
        self.read_attachments(progress)
        self.embed(progress)
        return reports

    @plain_errors()
    def sync(self, progress: Progress = unwatched) -> list[AccountReport]:
        """Make the mail of every account searchable by its words."""
        discovery.adopt_token(self._context)
        return list(map(account_report, runs.sync(self._context, progress=progress)))

    @plain_errors()
    def rebuild(
        self, progress: Progress = unwatched, download: bool = False
    ) -> list[AccountReport]:
        """Derive everything again. Remote mail is read from its copy, unless `download` is set."""
        return list(map(account_report, runs.rebuild(self._context, progress, download)))

    @plain_errors()
    def read_attachments(self, progress: Progress = unwatched) -> None:
        extraction.index_attachments(self._context, progress)

    @plain_errors()
    def embed(self, progress: Progress = unwatched) -> None:
        embedding.embed(self._context, progress)

    def watch(self) -> None:
        """Follow every account until the process is interrupted."""
        scheduler = Scheduler(self._context, Mode.WATCH)
        scheduler.start()
        try:
            threading.Event().wait()
        finally:
            scheduler.stop()

    @plain_errors()
    def remove(self, name: str) -> removal.Removal:
        """Forget an account and all its text. The mail itself is not touched."""
        return removal.remove(self._context, name)

    @plain_errors()
    def finish_removal(self) -> bool:
        """Finish a removal that was interrupted, and tell whether there was one."""
        return removal.finish_purge(self._context)

    def examine(self) -> Iterable[doctor.Finding]:
        """Check everything that can be wrong, and name the fix."""
        return doctor.examine(self._context)
