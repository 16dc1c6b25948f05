"""An mbox file or a tree of them: list archives, Google Takeout and Apple's export."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from mailfathom.backends.common.backend import LocalBackend
from mailfathom.model.account import Account, Found

if TYPE_CHECKING:
    from mailfathom.backends.common.files import FileSource


class MboxBackend(LocalBackend):
    kind, precedence = "mbox", 50
    reads_loose_files = marks_drafts_by_flag = True

    def open(self, account: Account) -> "FileSource":
        from mailfathom.backends.mbox.source import Mbox

        return Mbox(account.path)

    def recognise_file(self, path: Path) -> list[Found]:
        from mailfathom.backends.mbox.mbox_file import is_mbox

        return [self.found(path.stem, path)] if is_mbox(path) else []

    def has_mail_in(self, folder: Path, children: list[os.DirEntry[str]]) -> bool:
        from mailfathom.backends.mbox.source import is_mailbox

        return any(is_mailbox(child) for child in children if not child.name.endswith(".emlx"))


BACKEND = MboxBackend()
