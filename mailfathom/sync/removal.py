"""Removes an account, so that none of its text stays in MailFathom's files."""

import shutil
from typing import NamedTuple

from mailfathom.config import file as config_file
from mailfathom.index.faults import is_out_of_space
from mailfathom.index.mirror.upkeep import forget_account
from mailfathom.index.writing.writer import IndexWriter
from mailfathom.model.errors import MailFathomError, Refused
from mailfathom.sync import folder_memory
from mailfathom.sync.runs import tidy
from mailfathom.system.locks import job_lock
from mailfathom.workspace import Workspace


class Removal(NamedTuple):
    account: str | None  # This is None if only an earlier removal was finished.
    has_emptied_mirror: bool = False  # mail.db was damaged, so all downloads had to go.


def remove(workspace: Workspace, name: str) -> Removal:
    """Forget an account and all its text. The mail itself is not touched."""
    try:
        if name not in workspace.config.accounts and name not in workspace.unlisted_accounts():
            try:
                name = workspace.config.account_id(name)
            except Refused:
                if finish_purge(workspace):
                    return Removal(None)
                raise
        with workspace.index.writer() as index:
            return _remove(workspace, index, name)
    except Exception as error:
        if not is_out_of_space(error):
            raise
        raise MailFathomError(
            "The index cannot be written, so the account's text is still there. Check that its disk"
            f" is not full, then run `mailfathom remove {name}` again."
        ) from None


def finish_purge(workspace: Workspace) -> bool:
    """Finish a removal that was interrupted, and tell whether there was one."""
    with workspace.index.writer() as index:
        is_pending = bool(index.purge_request)
        if is_pending:
            tidy(workspace, index)
    return is_pending


def _remove(workspace: Workspace, index: IndexWriter, name: str) -> Removal:
    home = workspace.home
    # The config comes first, since that stops a sync of the account that is running.
    with job_lock(home, "config"):
        if name in workspace.config.accounts:
            config_file.remove_account(home.config_file, name)
    with job_lock(home, f"sync {name}"):
        # The logs and the attached files are deleted too. A log may name the account's server and
        # folders, and a forwarded mail carries the account's attachments.
        for log in home.data.glob(f"{home.log_file.name}*"):
            log.write_bytes(b"")
        shutil.rmtree(home.attached_folder, ignore_errors=True)
        folder_memory.forget(home, name, workspace.config.accounts.values())
        # The index forgets the account last, so that an interrupted removal can be repeated.
        has_emptied_mirror = forget_account(home, name)
        with index.transaction():
            index.sync_state(name).forget()
    tidy(workspace, index)
    return Removal(name, has_emptied_mirror)
