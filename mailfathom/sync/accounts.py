"""Adds accounts to the config."""

import os
import re
from collections.abc import Container
from itertools import chain, count
from pathlib import Path

from mailfathom.backends.recognition import Found, recognise
from mailfathom.config import file as config_file
from mailfathom.config.settings import Account
from mailfathom.model.errors import Refused
from mailfathom.system.locks import job_lock
from mailfathom.text.words import tokens
from mailfathom.workspace import Library


def add_paths(library: Library, paths: list[Path], name: str | None = None) -> list[str]:
    """Save the mail at each path as an account, or as one for each kind there. Returns new ids."""
    if name is not None and not re.fullmatch(r"\w[\w .@+-]{0,63}", name):
        raise Refused("An account's name is up to 64 letters, digits, spaces and . @ + - _")
    # Every path is checked before any is saved.
    found = [
        account for path in paths for account in recognise(Path(os.path.abspath(path.expanduser())))
    ]
    for one in found:
        if not saved_as(library, one):
            _check_overlap(library, one)
    if name and len(found) > 1:
        return [
            id_ for one in found if (id_ := add(library, one._replace(name=f"{name}-{one.name}")))
        ]
    return [id_ for one in found if (id_ := add(library, one, name))]


def add(library: Library, found: Found, name: str | None = None) -> str | None:
    """Write an account to the config and return its id, unless it is there already."""
    with job_lock(library.home, "config"):
        saved = saved_as(library, found)
        if name and saved not in (None, name):
            raise Refused(f"That mail is already the account {saved!r}.")
        if saved:
            return None
        if name in library.config.accounts:
            raise Refused(
                f"The account {name!r} is other mail. Choose another name, or remove it first."
            )
        name = name or free_name(
            "-".join(tokens(found.name))[:40] or "mail", library.config.accounts
        )
        config_file.add_account(library.home.config_file, name, found.keys)
    return name


def _check_overlap(library: Library, found: Found) -> None:
    new = Account.model_validate(found.keys)
    for name, account in library.config.accounts.items():
        if exposed := new.exposes(account):
            raise Refused(
                f"{new.path} holds the account {name!r}, and would serve its excluded folder"
                f" {exposed!r}. Name the other folders in it one by one instead."
            )


def saved_as(library: Library, found: Found) -> str | None:
    new = Account.model_validate(found.keys)
    for id_, account in library.config.accounts.items():
        is_same_place = (account.url, account.user, account.path.resolve()) == (
            new.url,
            new.user,
            new.path.resolve(),
        )
        if is_same_place and account.reads_like(new):
            return id_
    return None


def free_name(wanted: str, taken: Container[str]) -> str:
    names = chain([wanted], (f"{wanted}-{number}" for number in count(2)))
    return next(name for name in names if name not in taken)
