"""Maintains mail.db as a whole: deletes accounts, and empties the file if it is damaged."""

from collections.abc import Iterable
from contextlib import closing, suppress

from mailfathom.index import damage
from mailfathom.index.mirror.database import MailDatabase
from mailfathom.model.errors import DamagedMirror
from mailfathom.system.home import Home


def stored_accounts(home: Home) -> set[str]:
    """Return the accounts of which mail.db holds something."""
    names: set[str] = set()
    if home.mail_file.exists():
        with suppress(DamagedMirror), closing(MailDatabase(home)) as db:
            names.update(db.values("SELECT id FROM accounts UNION SELECT account FROM drafts"))
    return names


def discard_downloads(home: Home, names: Iterable[str]) -> bool:
    """Delete these accounts' copies. Return true if the file was damaged, and all had to go."""
    if not home.mail_file.exists():
        return False
    if not damage.is_sound(home.mail_file):
        _start_afresh(home)
        return True
    with closing(MailDatabase(home)) as db, db.writing():
        for name in names:
            for table in ("cursors", "entries", "mails"):
                db.rows(f"DELETE FROM {table} WHERE account = ?", name)
            db.rows("DELETE FROM accounts WHERE id = ?", name)
    return False


def forget_account(home: Home, name: str) -> bool:
    """Leave no trace of an account. Return true if the file was damaged, and all had to go."""
    was_damaged = discard_downloads(home, [name])
    if home.mail_file.exists():
        with closing(MailDatabase(home)) as db:
            with db.writing():
                for table in ("drafts", "downloads"):
                    db.rows(f"DELETE FROM {table} WHERE account = ?", name)
            db.scrub()
    return was_damaged


def _start_afresh(home: Home) -> None:
    """Empty the file, but keep the records of drafts if they can still be read."""
    drafts = []
    with suppress(DamagedMirror), closing(MailDatabase(home)) as db:
        drafts = db.rows("SELECT * FROM drafts")
    damage.reset(home.mail_file)
    with closing(MailDatabase(home)) as db, db.writing():
        db.executemany("INSERT INTO drafts VALUES (?, ?, ?, ?, ?, ?)", drafts)
