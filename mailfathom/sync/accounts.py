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
    """Save the mail at each path as an account, or as one for each kind there. Returns new ids."""
    if name is not None and not re.fullmatch(r"\w[\w .@+-]{0,63}", name):
        raise Refused("An account's name is up to 64 letters, digits, spaces and . @ + - _")
    # Every path is checked before any is saved.
    found = [
        account for path in paths for account in recognise(Path(os.path.abspath(path.expanduser())))
    ]
    for one in found:
        if not saved_as(workspace, one):
            _check_overlap(workspace, one)
    if name and len(found) > 1:
        return [
            id_ for one in found if (id_ := add(workspace, one._replace(name=f"{name}-{one.name}")))
        ]
    return [id_ for one in found if (id_ := add(workspace, one, name))]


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
        name = name or free_name(
            "-".join(tokens(found.name))[:40] or "mail", workspace.config.accounts
        )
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
    new = Account.model_validate(found.keys)
    for id_, account in workspace.config.accounts.items():
        is_same_place = (account.url, account.user, account.path.resolve()) == (
            new.url,
            new.user,
            new.path.resolve(),
        )
        if is_same_place and has_format_of(account, new):
            return id_
    return None


def free_name(wanted: str, taken: Container[str]) -> str:
    names = chain([wanted], (f"{wanted}-{number}" for number in count(2)))
    return next(name for name in names if name not in taken)
