"""Adding, syncing, rebuilding and removing accounts."""

import os
import re
from collections.abc import Container, Iterable
from itertools import chain, count
from pathlib import Path

from mailfathom.config import file as config_file
from mailfathom.errors import Refused
from mailfathom.ingest.progress import Progress, unwatched
from mailfathom.ingest.sync import AccountSync, Report
from mailfathom.ingest.workers import job_lock
from mailfathom.library import Library
from mailfathom.mail.folding import tokens
from mailfathom.sources.kinds import open_source, recognise
from mailfathom.store import messages, upkeep
from mailfathom.store.database import Database
from mailfathom.store.ledger import Ledger
from mailfathom.store.reader import Reader

_COMPACT_AFTER = 2000  # mails, if they are also a fifth of the index


def add_path(library: Library, path: Path, name: str | None = None) -> list[str]:
    """Save the mail at `path` as an account, or one for each kind there. Returns the new ids."""
    path = Path(os.path.abspath(path.expanduser()))
    if name is not None and not re.fullmatch(r"\w[\w .@+-]{0,63}", name):
        raise Refused("An account's name is up to 64 letters, digits, spaces and . @ + - _")
    kinds, added = recognise(path), []
    with job_lock(library.home, "config"):
        for kind in kinds:
            accounts = library.config.accounts
            saved = [id_ for id_, a in accounts.items() if a.kind == kind and a.path and a.path.resolve() == path.resolve()]
            wanted = name or "-".join(tokens(path.stem if path.is_file() else path.name))[:40] or "mail"
            wanted += f"-{kind}" if kind != kinds[0] else ""
            if saved and name and wanted not in saved:
                raise Refused(f"{path} is already the account {saved[0]!r}.")
            if saved:
                continue
            if name and wanted in accounts:
                raise Refused(f"The account {wanted!r} is another path. Choose another name, or remove it first.")
            added.append(free_name(wanted, accounts))
            config_file.add_account(library.home.config_file, added[-1], {"kind": kind, "path": str(path)})
    return added


def free_name(wanted: str, taken: Container[str]) -> str:
    names = chain([wanted], (f"{wanted}-{number}" for number in count(2)))
    return next(name for name in names if name not in taken)


def sync(library: Library, names: Iterable[str] | None = None, progress: Progress = unwatched) -> list[Report]:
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


def rebuild(library: Library, names: Iterable[str] | None = None, progress: Progress = unwatched) -> list[Report]:
    """Derive everything again, in place. Only a damaged index is emptied first."""
    names = list(library.config.accounts if names is None else names)
    upkeep.reset_if_damaged(library.home.index_file)
    with library.writer() as db:
        for name in names:
            with job_lock(library.home, f"sync {name}"), db.writing():
                Ledger(db, name).outdate()
    return sync(library, names, progress)


def remove(library: Library, name: str) -> None:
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
