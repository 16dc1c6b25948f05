"""Maildir, as Dovecot (Maildir++), mbsync and offlineimap lay it out."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mailfathom.backends.common.backend import LocalBackend
from mailfathom.model.account import Account

if TYPE_CHECKING:
    from mailfathom.backends.common.files import FileSource
    from mailfathom.backends.common.writer import Writer


_MBSYNC_CONFIGS = (".mbsyncrc", ".config/isyncrc")
_MBSYNC_STORE = r"(?im)^\s*MaildirStore\b"
_MBSYNC_PATH = r'(?im)^\s*(?:Path|Inbox)\s+"?([^"\n]*[^"\s])'


class MaildirBackend(LocalBackend):
    kind, precedence = "maildir", 20
    can_save_drafts = can_update_drafts = can_tag = True

    def open(self, account: Account) -> "FileSource":
        from mailfathom.backends.maildir.source import Maildir

        return Maildir(account.path)

    def open_writer(self, name: str, account: Account) -> "Writer":
        from mailfathom.backends.maildir.writer import MaildirWriter

        return MaildirWriter(account.path)

    def has_mail_in(self, folder: Path, children: list[os.DirEntry[str]]) -> bool:
        from mailfathom.backends.common.files import is_maildir

        return is_maildir(children)

    def usual_places(self) -> Iterable[Path]:
        """Return the stores in mbsync's config, outer ones first, and then ~/Maildir."""
        named: list[str] = []
        for name in _MBSYNC_CONFIGS:
            with suppress(OSError):
                text = (Path.home() / name).read_text("utf-8-sig", "replace")
                for section in re.split(r"\n\s*\n", text):
                    if re.search(_MBSYNC_STORE, section):
                        named += re.findall(_MBSYNC_PATH, section)
        stores = [Path.home() / Path(path).expanduser() for path in named]
        return [*sorted(stores, key=lambda path: len(path.parts)), Path.home() / "Maildir"]


BACKEND = MaildirBackend()
