"""Tells whether one account would serve the files that another excludes."""

from collections.abc import Mapping
from pathlib import Path

from mailfathom.backends.registry import backend_for, open_local
from mailfathom.model.account import Account
from mailfathom.model.errors import SourceUnavailable


def conflict_of(name: str, accounts: Mapping[str, Account]) -> str | None:
    """Return why an account cannot be served, if it would undo another's exclusion."""
    for other, account in accounts.items():
        if other != name and (exposed := exposed_folder(accounts[name], account)):
            return (
                f"The account {name} holds the mail of {other}, which excludes {exposed!r}."
                f" Exclude that folder in {name} too, or remove one of the two."
            )
    return None


def has_format_of(one: Account, other: Account) -> bool:
    """Tell whether one account would read all the mail of another that had the same path."""
    is_same_format = backend_for(one).file_format == backend_for(other).file_format
    return is_same_format and one.mail_account in ("", other.mail_account)


def exposed_folder(reader: Account, owner: Account) -> str | None:
    """Return a folder that the owner excludes, and that the reader would serve."""
    if reader.is_remote or not owner.exclude_folders:
        return None
    if not (has_format_of(reader, owner) or has_format_of(owner, reader)):
        return _in_excluded_directory(reader, owner)
    root = reader.path.resolve()
    if root == owner.path.resolve() and reader.mail_account == owner.mail_account:
        # The names are compared here, since a label in Takeout's mbox is no file of its own.
        return next((name for name in owner.exclude_folders if not reader.excludes(name)), None)
    served = {path for path, name in _folders(reader).items() if not reader.excludes(name)}
    if root.is_file():
        served.add(root.parent)
    for path, name in _folders(owner).items():
        if owner.excludes(name) and path in served:
            return name
    return None


def _in_excluded_directory(reader: Account, owner: Account) -> str | None:
    """A directory may hold mail in several formats, and excluding it means all of them."""
    if not all(getattr(backend_for(one), "reads_loose_files", False) for one in (reader, owner)):
        return None
    root = owner.path.resolve()
    for path, name in _folders(reader).items():
        if path.is_relative_to(root) and not reader.excludes(name):
            inside = path.relative_to(root).as_posix()
            if owner.excludes(inside):
                return inside
    return None


def _folders(account: Account) -> dict[Path, str]:
    try:
        return open_local(account).real_folders()
    except (SourceUnavailable, OSError):
        return {}  # The account's own sync reports that it cannot be read.
