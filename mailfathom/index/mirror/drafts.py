"""The drafts that we made, which are the only ones that we may replace."""

from typing import NamedTuple

from mailfathom.index.database import Database


class DraftRecord(NamedTuple):
    id: str
    account: str
    place: str
    message_id: str
    digest: str
    request: str


def find(db: Database, draft_id: str) -> DraftRecord | None:
    return next(
        (DraftRecord(*row) for row in db.rows("SELECT * FROM drafts WHERE id = ?", draft_id)), None
    )


def keep(db: Database, record: DraftRecord) -> None:
    with db.writing():
        db.rows("INSERT OR REPLACE INTO drafts VALUES (?, ?, ?, ?, ?, ?)", *record)
