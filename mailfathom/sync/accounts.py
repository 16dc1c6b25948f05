"""Adds accounts to the config."""

import os
import re
from collections.abc import Container
from itertools import chain, count
from pathlib import Path

from mailfathom.backends.overlap import exposed_folder, has_format_of
from mailfathom.backends.recognition import recognise
from mailfathom.config import file as config_file
from mailfathom.model.account import Account, Found
from mailfathom.model.errors import Refused
from mailfathom.system.locks import job_lock
from mailfathom.text.words import tokens
from mailfathom.workspace import Workspace


def add_paths(workspace: Workspace, paths: list[Path], name: str | None = None) -> list[str]:
    """Save the mail at each path as one account for each kind there, and return the new ids."""
    if name is not None and not re.fullmatch(r"\w[\w .@+-]{0,63}", name):
        raise Refused("An account's name is up to 64 letters, digits, spaces and . @ + - _")
    # Every path is checked before any is saved.
    found = [
        account for path in paths for account in recognise(Path(os.path.abspath(path.expanduser())))
    ]
    for one in found:
        if not saved_as(workspace, one):
            _check_overlap(workspace, one)
    new_ids = []
    for one in found:
        if name and len(found) > 1:  # Several accounts cannot share a name, so it is a prefix.
            id_ = add(workspace, one._replace(name=f"{name}-{one.name}"))
        else:
            id_ = add(workspace, one, name)
        if id_:
            new_ids.append(id_)
    return new_ids


def add(workspace: Workspace, found: Found, name: str | None = None) -> str | None:
    """Write an account to the config and return its id, unless it is there already."""
    with job_lock(workspace.home, "config"):
        saved = saved_as(workspace, found)
        if name and saved not in (None, name):
            raise Refused(f"That mail is already the account {saved!r}.")
        if saved:
            return None
        if name in workspace.config.accounts:
            raise Refused(
                f"The account {name!r} is other mail. Choose another name, or remove it first."
            )
        if not name:
            wanted = "-".join(tokens(found.name))[:40] or "mail"
            name = free_name(wanted, workspace.config.accounts)
        config_file.add_account(workspace.home.config_file, name, found.keys)
    return name


def _check_overlap(workspace: Workspace, found: Found) -> None:
    new = Account.model_validate(found.keys)
    for name, account in workspace.config.accounts.items():
        if exposed := exposed_folder(new, account):
            raise Refused(
                f"{new.path} shares mail with the account {name!r}, and would serve its excluded"
                f" folder {exposed!r}. Name only the folders that the account lacks."
            )


def saved_as(workspace: Workspace, found: Found) -> str | None:
    """Return the id of the account that already stands for this mail, if there is one."""
    new = Account.model_validate(found.keys)
    for id_, account in workspace.config.accounts.items():
        is_same_server = account.url == new.url and account.user == new.user
        is_same_path = account.path.resolve() == new.path.resolve()
        if is_same_server and is_same_path and has_format_of(account, new):
            return id_
    return None


def free_name(wanted: str, taken: Container[str]) -> str:
    names = chain([wanted], (f"{wanted}-{number}" for number in count(2)))
    return next(name for name in names if name not in taken)
