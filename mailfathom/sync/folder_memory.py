"""Remembers the folders of an account that has exclusions, to notice when one is renamed.

This cannot be derived from the mail again, so it is kept outside the index. The file is named after
the mail's path or server, so it also survives a renaming of the account.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from mailfathom.model.account import Account
from mailfathom.model.errors import Refused
from mailfathom.system.files import write_privately
from mailfathom.system.home import Home


class Remembered(NamedTuple):
    identities: dict[str, str]  # This is each folder's inode, UIDVALIDITY or JMAP id.
    held_back: dict[str, str]  # This maps a folder to the exclusion whose mail it may hold.


class FolderMemory:
    def __init__(self, home: Home, name: str, account: Account) -> None:
        self._file, self._name = _file_of(home, account), name

    def load(self) -> Remembered:
        try:
            stored = json.loads(self._file.read_bytes())
            return Remembered(stored["identities"], stored["held_back"])
        except FileNotFoundError:
            return Remembered({}, {})
        except (ValueError, KeyError, TypeError):
            raise Refused(
                f"{self._file} is damaged. Check that exclude_folders names your folders as they"
                " are called now, then delete that file."
            ) from None

    def save(self, remembered: Remembered) -> None:
        if not remembered.identities and not remembered.held_back:
            self._file.unlink(missing_ok=True)
            return
        content = json.dumps({"account": self._name, **remembered._asdict()}).encode()
        if not self._file.exists() or self._file.read_bytes() != content:
            write_privately(self._file, content)


def forget(home: Home, name: str, listed: Iterable[Account]) -> None:
    """Delete what was remembered under a name, unless an account has taken its place."""
    in_use = {_file_of(home, account) for account in listed}
    for file in set(home.folder_memories.glob("*.json")) - in_use:
        with suppress(ValueError, KeyError, TypeError):
            if json.loads(file.read_bytes())["account"] != name:
                continue
        file.unlink()


def _file_of(home: Home, account: Account) -> Path:
    place = repr((str(account.path), account.mail_account, account.url, account.user))
    return home.folder_memories / f"{sha256(place.encode()).hexdigest()[:16]}.json"
