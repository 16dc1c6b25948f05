"""Outlook's data files (.pst and .ost) and saved mails (.msg), alone or in a tree."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from mailfathom.backends.common.backend import LocalBackend
from mailfathom.model.account import Account, Found
from mailfathom.system.platforms import outlook_folders

if TYPE_CHECKING:
    from mailfathom.backends.common.files import FileSource


class OutlookBackend(LocalBackend):
    kind, precedence = "outlook", 55
    reads_loose_files = marks_drafts_by_flag = True

    def open(self, account: Account) -> "FileSource":
        from mailfathom.backends.outlook.source import Outlook

        return Outlook(account.path)

    def recognise_file(self, path: Path) -> list[Found]:
        from mailfathom.backends.outlook.source import is_data_file, is_msg

        return [self.found(path.stem, path)] if is_data_file(path) or is_msg(path) else []

    def has_mail_in(self, folder: Path, children: list[os.DirEntry[str]]) -> bool:
        from mailfathom.backends.outlook.source import is_data_file, is_msg

        return any(is_data_file(child) or is_msg(child) for child in children)

    def usual_places(self) -> list[Path]:
        return [path for folder in outlook_folders() for path in sorted(folder.glob("*.[op]st"))]


BACKEND = OutlookBackend()
