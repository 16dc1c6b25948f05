"""A notmuch database, which is read and tagged through the notmuch command."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from mailfathom.backends.common.backend import LocalBackend
from mailfathom.model.account import Account, Found

if TYPE_CHECKING:
    from mailfathom.backends.common.files import FileSource
    from mailfathom.backends.common.writer import Writer


class NotmuchBackend(LocalBackend):
    # notmuch is tried before the Maildir backend, since it knows more about the same mail.
    kind, precedence = "notmuch", 10
    file_format = "maildir"
    optional_keys = ("notmuch_config",)
    can_save_drafts = can_update_drafts = can_tag = has_role_tags = True

    def open(self, account: Account) -> "FileSource":
        from mailfathom.backends.notmuch.source import Notmuch

        return Notmuch(account.path, account.notmuch_config)

    def open_writer(self, name: str, account: Account) -> "Writer":
        from mailfathom.backends.notmuch.writer import NotmuchWriter

        return NotmuchWriter(account.path, account.notmuch_config)

    def recognise_file(self, path: Path) -> list[Found]:
        from mailfathom.backends.notmuch.source import configured_root

        with path.open("rb") as file:
            is_config = re.search(rb"(?m)^\W*\[database\]", file.read(65_536))
        root = configured_root(path) if is_config else None
        return [self.found(root.name, root, notmuch_config=str(path))] if root else []

    def recognise_store(self, path: Path) -> list[Found]:
        from mailfathom.backends.notmuch.source import configured_root, program

        if not program():
            return []
        if not (path / ".notmuch").is_dir() and configured_root() != path.resolve():
            return []
        # The path is saved, since a server that an MCP client starts does not inherit the variable.
        config = os.environ.get("NOTMUCH_CONFIG", "")
        return [self.found(path.name, path, notmuch_config=config and os.path.abspath(config))]

    def usual_places(self) -> Iterable[Path]:
        from mailfathom.backends.notmuch.source import configured_root

        root = configured_root()
        return [root] if root else []


BACKEND = NotmuchBackend()
