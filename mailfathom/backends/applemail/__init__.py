"""Apple Mail's store under ~/Library/Mail, or any tree of .emlx files."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from mailfathom.backends.common.backend import LocalBackend
from mailfathom.model.account import Account, Found

if TYPE_CHECKING:
    from mailfathom.backends.common.files import FileSource
    from mailfathom.backends.common.writer import Writer


class AppleMailBackend(LocalBackend):
    kind = "applemail"
    precedence = 30
    optional_keys = ("mail_account",)
    can_save_drafts = True
    picks_account_by_sender = True

    def open(self, account: Account) -> "FileSource":
        from mailfathom.backends.applemail.source import AppleMail

        return AppleMail(account.path, account.mail_account)

    def open_writer(self, name: str, account: Account) -> "Writer":
        from mailfathom.backends.applemail.writer import MailAppWriter

        return MailAppWriter()

    def recognise_file(self, path: Path) -> list[Found]:
        return [self.found(path.stem, path)] if path.suffix == ".emlx" else []

    def recognise_store(self, path: Path) -> list[Found]:
        from mailfathom.backends.applemail.source import accounts_in

        return [
            self.found(name or "apple-mail", path, mail_account=uuid, display_name=name)
            for uuid, name in accounts_in(path).items()
        ]

    def has_mail_in(self, folder: Path, children: list[os.DirEntry[str]]) -> bool:
        from mailfathom.backends.common.files import is_visible_file

        return any(child.name.endswith(".emlx") and is_visible_file(child) for child in children)

    def usual_places(self) -> Iterable[Path]:
        return [Path.home() / "Library" / "Mail"]

    def explain_denial(self, path: Path) -> Exception | None:
        from mailfathom.backends.applemail.source import needs_full_disk_access

        return needs_full_disk_access(path) if "/Library/Mail" in str(path) else None

    def login_of(self, account: Account) -> str:
        from mailfathom.backends.applemail.source import login_of

        return login_of(account.path, account.mail_account)

    def link_to(self, message_id: str) -> str | None:
        return f"message://%3C{quote(message_id, safe='@')}%3E"


BACKEND = AppleMailBackend()
