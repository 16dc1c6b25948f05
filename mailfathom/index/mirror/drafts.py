"""The records of the drafts that we made."""

from contextlib import closing

from mailfathom.index.mirror.database import MailDatabase
from mailfathom.model.draft import DraftRecord
from mailfathom.system.home import Home


def find_draft(home: Home, draft_id: str) -> DraftRecord | None:
    with closing(MailDatabase(home)) as db:
        rows = db.rows("SELECT * FROM drafts WHERE id = ?", draft_id)
    return DraftRecord(*rows[0]) if rows else None


def record_draft(home: Home, record: DraftRecord) -> None:
    with closing(MailDatabase(home)) as db, db.writing():
        db.rows("INSERT OR REPLACE INTO drafts VALUES (?, ?, ?, ?, ?, ?)", *record)
