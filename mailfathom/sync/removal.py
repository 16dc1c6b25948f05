"""Removes an account, so that no file in the home holds a word of it."""

import shutil
from typing import NamedTuple

import apsw

from mailfathom.config import file as config_file
from mailfathom.index.database import Database
from mailfathom.index.mirror import store as mirror_store
from mailfathom.index.writing.sync_state import SyncState
from mailfathom.model.errors import MailFathomError, Refused
from mailfathom.sync.runs import tidy
from mailfathom.system.locks import job_lock
from mailfathom.workspace import Library


class Removal(NamedTuple):
    account: str | None  # It is None if only an earlier removal was finished.
    has_emptied_mirror: bool = False  # mail.db was damaged, so all downloads had to go.


def remove(library: Library, name: str) -> Removal:
    """Forget an account and all its text. The mail itself is not touched."""
    try:
        with library.writer() as db:
            if name not in {
                *library.config.accounts,
                *mirror_store.stored_accounts(library.home, db),
            }:
                try:
                    name = library.config.account_id(name)
                except Refused:
                    if finish_purge(library):
                        return Removal(None)
                    raise
            return _remove(library, db, name)
    except (apsw.FullError, apsw.IOError):
        raise MailFathomError(
            "The index cannot be written, so the account's text is still there. Check that its disk"
            f" is not full, then run `mailfathom remove {name}` again."
        ) from None


def finish_purge(library: Library) -> bool:
    """Finish a removal that was interrupted, and tell whether there was one."""
    with library.writer() as db:
        if is_pending := bool(db.meta("must_purge")):
            tidy(library, db)
    return is_pending


def _remove(library: Library, db: Database, name: str) -> Removal:
    home = library.home
    # The config comes first, since that stops a sync of the account that is running.
    with job_lock(home, "config"):
        if name in library.config.accounts:
            config_file.remove_account(home.config_file, name)
    with job_lock(home, f"sync {name}"):
        # The log may name the account's server and folders, and a forward carries its files.
        for log in home.data.glob(f"{home.log_file.name}*"):
            log.write_bytes(b"")
        shutil.rmtree(home.data / "attached", ignore_errors=True)
        # While the index knows the account, an interrupted removal can be repeated.
        has_emptied_mirror = mirror_store.forget_account(home, name)
        with db.writing():
            SyncState(db, name).forget()
    tidy(library, db)
    return Removal(name, has_emptied_mirror)
