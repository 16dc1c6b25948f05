"""Adding, syncing, rebuilding and removing accounts."""

import os
import re
import time
from collections.abc import Container, Iterable
from contextlib import closing
from functools import partial
from itertools import chain, count
from pathlib import Path

from mailfathom.config import file as config_file
from mailfathom.config.locks import job_lock
from mailfathom.config.settings import Account
from mailfathom.errors import Interrupted, Refused
from mailfathom.ingest.mirror import open_account
from mailfathom.ingest.progress import Progress, unwatched
from mailfathom.ingest.sync import AccountSync, Report
from mailfathom.library import Library
from mailfathom.mail.folding import tokens
from mailfathom.sources.recognition import Found, recognise
from mailfathom.sources.remote import Unreachable
from mailfathom.store import boilerplate, messages, upkeep
from mailfathom.store.copies import Copy
from mailfathom.store.database import Database, open_mail_db
from mailfathom.store.ledger import Ledger
from mailfathom.store.reader import Reader

_PAUSES = (0.5, 1, 2, 4)  # seconds
_COMPACT_AFTER = 2000  # mails, if they are also a fifth of the index


def add_paths(library: Library, paths: list[Path], name: str | None = None) -> list[str]:
    """Save the mail at each path as an account, or as one for each kind there. Returns new ids."""
    if name is not None and not re.fullmatch(r"\w[\w .@+-]{0,63}", name):
        raise Refused("An account's name is up to 64 letters, digits, spaces and . @ + - _")
    # Every path is checked before any is saved.
    found = [
        account for path in paths for account in recognise(Path(os.path.abspath(path.expanduser())))
    ]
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


def saved_as(library: Library, found: Found) -> str | None:
    new = Account.model_validate(found.keys)
    for id_, account in library.config.accounts.items():
        is_same_place = (account.url, account.user, account.path.resolve()) == (
            new.url,
            new.user,
            new.path.resolve(),
        )
        is_same_kind = account.kind == new.kind or {account.kind, new.kind} == {
            "maildir",
            "notmuch",
        }
        if is_same_place and is_same_kind and account.mail_account in ("", new.mail_account):
            return id_
    return None


def free_name(wanted: str, taken: Container[str]) -> str:
    names = chain([wanted], (f"{wanted}-{number}" for number in count(2)))
    return next(name for name in names if name not in taken)


def sync(
    library: Library,
    names: Iterable[str] | None = None,
    progress: Progress = unwatched,
    offline: bool = False,
) -> list[Report]:
    """Stage one: make the mail of these accounts, or of all, searchable."""
    names = list(library.config.accounts if names is None else names)
    # A server may take days, so mail on this machine goes first.
    names.sort(
        key=lambda name: name in library.config.accounts and library.config.accounts[name].is_remote
    )
    with library.writer() as db:
        if not offline:
            # An upgrade derives downloaded mail from its copy, whether or not the server answers.
            for name in set(names).intersection(Reader(db).outdated_accounts()):
                if (account := library.config.accounts.get(name)) and account.is_remote:
                    _sync_patiently(library, db, name, progress, offline=True)
        reports = [
            report
            for name in names
            if (report := _sync_patiently(library, db, name, progress, offline))
        ]
        tidy(db, sum(report.read for report in reports))
    return reports


def _sync_patiently(
    library: Library, db: Database, name: str, progress: Progress, offline: bool
) -> Report | None:
    """After an interruption it goes on where it stopped, for as long as mail keeps coming."""
    report, pauses = Report(name), None
    while True:
        with job_lock(library.home, f"sync {name}"):
            if not (account := library.config.accounts.get(name)):
                return None  # it was removed while we waited
            read_before = report.read
            with closing(open_account(library.home, name, account, offline)) as source:
                AccountSync(
                    db, account, source, report, partial(_is_listed, library, name, account)
                ).run(progress)
        if isinstance(report.fault, Interrupted) and (pauses is None or report.read > read_before):
            pauses = iter(_PAUSES)
        if not isinstance(report.fault, (Interrupted, Unreachable)) or not (
            pause := next(pauses or iter(()), 0)
        ):
            return report
        time.sleep(pause)


def _is_listed(library: Library, name: str, account: Account) -> bool:
    return library.config.accounts.get(name) == account


def tidy(db: Database, added: int = 0) -> None:
    """After all accounts have synced, so that a mail that moved between them keeps its vectors."""
    asked_to_purge = db.meta("must_purge")
    messages.collect(db)
    boilerplate.learn(db)
    if added >= max(_COMPACT_AFTER, db.next_id("messages") / 5):
        upkeep.compact(db)
    if asked_to_purge:
        upkeep.purge(db, asked_to_purge)


def rebuild(
    library: Library, names: Iterable[str] | None = None, progress: Progress = unwatched
) -> list[Report]:
    """Derive everything again, in place. Only a damaged index is emptied first.

    Remote mail is read from its copy, without the server.
    """
    names = list(library.config.accounts if names is None else names)
    upkeep.reset_if_damaged(library.home.index_file)
    with library.writer() as db:
        for name in names:
            with job_lock(library.home, f"sync {name}"), db.writing():
                Ledger(db, name).outdate()
        with db.writing():
            db.set_meta("chosen_at_count", None)  # The model is chosen again too.
    return sync(library, names, progress, offline=True)


def remove(library: Library, name: str) -> str:
    """Forget an account and all its text. The mail itself is not touched."""
    with library.writer() as db:
        known = {*library.config.accounts, *Reader(db).accounts()}
        name = name if name in known else library.config.account_id(name)
        with job_lock(library.home, "config"):
            if name in library.config.accounts:
                config_file.remove_account(library.home.config_file, name)
        with job_lock(library.home, f"sync {name}"):
            if library.home.mail_file.exists():
                with closing(open_mail_db(library.home)) as copies:
                    with copies.writing():
                        Copy(copies, name).forget()
                    copies.scrub()
            with db.writing():
                Ledger(db, name).forget()
        tidy(db)
    return name
