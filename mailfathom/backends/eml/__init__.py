"""A tree of .eml files, or a single one."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from mailfathom.backends.common.backend import LocalBackend
from mailfathom.model.account import Account, Found

if TYPE_CHECKING:
    from mailfathom.backends.common.files import FileSource


class EmlBackend(LocalBackend):
    kind = "eml"
    precedence = 60
    reads_loose_files = True

    def open(self, account: Account) -> "FileSource":
        from mailfathom.backends.eml.source import EmlFolder

        return EmlFolder(account.path)

    def recognise_file(self, path: Path) -> list[Found]:
        from mailfathom.backends.eml.source import has_eml_name, starts_like_mail

        is_mail = has_eml_name(path.name) or starts_like_mail(path)
        return [self.found(path.stem, path)] if is_mail else []

    def has_mail_in(self, folder: Path, children: list[os.DirEntry[str]]) -> bool:
        from mailfathom.backends.eml.source import is_mail_file

        return any(map(is_mail_file, children))


BACKEND = EmlBackend()
