"""Archives as they are downloaded: Takeout's .zip and .tgz, a list's .mbox.gz, a zip of .eml files.

A compressed file can only be read from its start, so its mail is copied into the mirror, like a
server's. Reading one mail afterwards does not touch the archive.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from mailfathom.backends.common.backend import LocalBackend
from mailfathom.model.account import Account, Found

if TYPE_CHECKING:
    from mailfathom.backends.archive.source import Archives


class ArchiveBackend(LocalBackend):
    kind, precedence = "archive", 70
    is_mirrored = reads_loose_files = marks_drafts_by_flag = True

    def open(self, account: Account) -> "Archives":
        from mailfathom.backends.archive.source import Archives

        return Archives(account.path)

    def open_origin(self, name: str, account: Account) -> "Archives":
        return self.open(account)

    def recognise_file(self, path: Path) -> list[Found]:
        from mailfathom.backends.archive.members import holds_mail, without_endings

        return [self.found(without_endings(path.name), path)] if holds_mail(path) else []

    def has_mail_in(self, folder: Path, children: list[os.DirEntry[str]]) -> bool:
        from mailfathom.backends.archive.members import holds_mail, is_archive

        return any(holds_mail(Path(child)) for child in children if is_archive(child))


BACKEND = ArchiveBackend()
