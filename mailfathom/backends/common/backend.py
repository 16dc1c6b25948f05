"""What a backend declares about itself. Each backend's package has one as `BACKEND`.

These classes are imported whenever the config is read, so their methods import the rest of their
package only when they are called.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from mailfathom.model.account import Account, Found, is_loopback

if TYPE_CHECKING:
    from mailfathom.backends.common.files import FileSource
    from mailfathom.backends.common.remote import Remote
    from mailfathom.backends.common.writer import Writer

_KEYS_OF_ANY_ACCOUNT = {"kind", "display_name", "exclude_folders", "allow_folders"}


class Backend:
    kind: str
    required_keys: tuple[str, ...]
    optional_keys: tuple[str, ...] = ()

    is_mirrored = False  # Its mail is copied into mail.db, and the index reads that copy.
    can_save_drafts = False
    can_update_drafts = False
    can_tag = False
    picks_account_by_sender = False  # A draft goes to whichever account has its sender's address.
    has_role_tags = False  # Tags such as "inbox" are stored, and do not follow from the folder.
    # In a folder where any mail has the draft flag, the flag marks drafts and the folder does not.
    marks_drafts_by_flag = False

    @property
    def file_format(self) -> str:
        """Return a name that is the same for all backends that read the same files."""
        return self.kind

    def check(self, account: Account) -> None:
        """Raise ValueError for settings that do not suit this kind of account."""
        allowed = _KEYS_OF_ANY_ACCOUNT.union(self.required_keys, self.optional_keys)
        if unknown := account.model_fields_set - allowed:
            raise ValueError(f"{min(unknown)} is no key of an account of kind {self.kind}")
        if missing := set(self.required_keys) - account.model_fields_set:
            raise ValueError(f"an account of kind {self.kind} needs {min(missing)}")

    def open_origin(self, name: str, account: Account) -> "Remote":
        """Return what the mirror copies from. Only a backend that is mirrored is asked."""
        raise NotImplementedError

    def open_writer(self, name: str, account: Account) -> "Writer":
        """Return the writer of drafts and tags. Only a backend that supports either is asked."""
        raise NotImplementedError

    def login_of(self, account: Account) -> str:
        """Return the name with which the user logs in, which is often their address."""
        return account.user

    def link_to(self, message_id: str) -> str | None:
        """Return a URL that opens a mail in the user's mail program, if there is one."""
        return None


class LocalBackend(Backend):
    """A backend for mail in files on this machine."""

    required_keys = ("path",)
    precedence: int  # Where several backends recognise the same path, the lowest comes first.
    reads_loose_files = False  # Its folders may hold other files, such as archives, by mistake.

    def open(self, account: Account) -> "FileSource":
        raise NotImplementedError

    def recognise_file(self, path: Path) -> list[Found]:
        """Return the account that a single file is, or that it describes."""
        return []

    def recognise_store(self, path: Path) -> list[Found]:
        """Return the accounts in a folder that belongs to one mail program as a whole."""
        return []

    def has_mail_in(self, folder: Path, children: list[os.DirEntry[str]]) -> bool:
        """Tell whether one folder of a tree has mail of this kind."""
        return False

    def owns_tree_of(self, folder: Path, children: list[os.DirEntry[str]]) -> bool:
        """Tell whether one folder shows that no other backend should read the tree."""
        return False

    def usual_places(self) -> Iterable[Path]:
        """Return where `init` looks for such mail."""
        return ()

    def explain_denial(self, path: Path) -> Exception | None:
        """Return an error with the remedy, if this backend knows why a path may not be read."""
        return None

    def found(self, name: str, path: Path, **keys: str) -> Found:
        given = {key: value for key, value in keys.items() if value}
        return Found(name, {"kind": self.kind, "path": str(path), **given})


class RemoteBackend(Backend):
    """A backend for mail on a server. The mirror downloads it, and is read like a local source."""

    optional_keys: tuple[str, ...] = (
        "user",
        "secret_env",
        "secret_command",
        "ca_file",
        "since",
        "max_message_mb",
    )
    url_schemes: tuple[str, ...]
    is_mirrored = can_save_drafts = can_update_drafts = can_tag = True

    def check_login(self, name: str, account: Account, secret: str) -> None:
        """Raise an error if the server does not accept the secret."""
        raise NotImplementedError

    def check(self, account: Account) -> None:
        super().check(account)
        if account.secret_env and account.secret_command:
            raise ValueError("give secret_env or secret_command, not both")
        url = urlsplit(account.url)
        if url.scheme not in self.url_schemes or not url.hostname or url.port == 0:
            raise ValueError(f"url must look like {self.url_schemes[0]}://mail.example.org")
        if url.username or url.password:
            raise ValueError("url must hold no user and no password; use user and secret_env")
        if url.scheme == "http" and not is_loopback(url.hostname):
            raise ValueError("url must use https, except on this machine")
