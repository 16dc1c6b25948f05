"""Adding, syncing, rebuilding and removing accounts."""

import os
import re
from collections.abc import Container, Iterable
from itertools import chain, count
from pathlib import Path

from mailfathom.config import file as config_file
from mailfathom.config.locks import job_lock
from mailfathom.errors import Refused
from mailfathom.ingest.progress import Progress, unwatched
from mailfathom.ingest.sync import AccountSync, Report
from mailfathom.library import Library
from mailfathom.mail.folding import tokens
from mailfathom.sources.kinds import open_source, recognise
from mailfathom.store import messages, upkeep
from mailfathom.store.database import Database
from mailfathom.store.ledger import Ledger
from mailfathom.store.reader import Reader

_COMPACT_AFTER = 2000  # mails, if they are also a fifth of the index


def add_paths(library: Library, paths: list[Path], name: str | None = None) -> list[str]:
    """Save the mail at each path as an account, or as one for each kind there. Returns new ids."""
    if name is not None and not re.fullmatch(r"\w[\w .@+-]{0,63}", name):
        raise Refused("An account's name is up to 64 letters, digits, spaces and . @ + - _")
    # Every path is checked before any is saved.
    found = [pair for path in paths for pair in recognise(Path(os.path.abspath(path.expanduser())))]
    added = []
    with job_lock(library.home, "config"):
        for kind, path in found:
            wanted = (
                name or "-".join(tokens(path.stem if path.is_file() else path.name))[:40] or "mail"
            )
            if any(other == path for _, other in found[: found.index((kind, path))]):
                wanted += f"-{kind}"
            saved = account_at(library, kind, path)
            if name and saved not in (None, wanted):
                raise Refused(f"{path} is already the account {saved!r}.")
            if name and not saved and wanted in library.config.accounts:
                raise Refused(
                    f"The account {wanted!r} is other mail. Choose another name, or remove it first."
                )
            if not saved:
                added.append(free_name(wanted, library.config.accounts))
                config_file.add_account(
                    library.home.config_file, added[-1], {"kind": kind, "path": str(path)}
                )
    return added


def account_at(library: Library, kind: str, path: Path) -> str | None:
    accounts = library.config.accounts.items()
    return next(
        (
            id_
            for id_, a in accounts
            if a.kind == kind and a.path and a.path.resolve() == path.resolve()
        ),
        None,
    )


def free_name(wanted: str, taken: Container[str]) -> str:
    names = chain([wanted], (f"{wanted}-{number}" for number in count(2)))
    return next(name for name in names if name not in taken)


def sync(
    library: Library, names: Iterable[str] | None = None, progress: Progress = unwatched
) -> list[Report]:
    """Stage one: make the mail of these accounts, or of all, searchable."""
    reports = []
    with library.writer() as db:
        for name in list(library.config.accounts if names is None else names):
            with job_lock(library.home, f"sync {name}"):
                if account := library.config.accounts.get(name):  # unless removed while we waited
                    source = open_source(name, account, library.home)
                    reports.append(AccountSync(db, name, account, source).run(progress))
        tidy(db, sum(report.read for report in reports))
    return reports


def tidy(db: Database, added: int = 0) -> None:
    """After all accounts have synced, so that a mail that moved between them keeps its vectors."""
    messages.collect(db)
    if added >= max(_COMPACT_AFTER, db.next_id("messages") / 5):
        upkeep.compact(db)
    upkeep.purge(db)


def rebuild(
    library: Library, names: Iterable[str] | None = None, progress: Progress = unwatched
) -> list[Report]:
    """Derive everything again, in place. Only a damaged index is emptied first."""
    names = list(library.config.accounts if names is None else names)
    upkeep.reset_if_damaged(library.home.index_file)
    with library.writer() as db:
        for name in names:
            with job_lock(library.home, f"sync {name}"), db.writing():
                Ledger(db, name).outdate()
    return sync(library, names, progress)


def remove(library: Library, name: str) -> str:
    """Forget an account and all its text. The mail itself is not touched."""
    with library.writer() as db:
        known = {*library.config.accounts, *Reader(db).accounts()}
        name = name if name in known else library.config.account_id(name)
        with job_lock(library.home, "config"):
            if name in library.config.accounts:
                config_file.remove_account(library.home.config_file, name)
        with job_lock(library.home, f"sync {name}"), db.writing():
            Ledger(db, name).forget()
        tidy(db)
    return name
