"""Derives a message from all its copies, where these differ in their files or recipients."""

from contextlib import closing

from mailfathom.index.database import Database
from mailfathom.index.messages import Reader, StoredMail
from mailfathom.index.records import Record, merged_record
from mailfathom.index.writing import merged
from mailfathom.index.writing.messages import MessageWriter
from mailfathom.sync.originals import Originals
from mailfathom.sync.parsing import Parser
from mailfathom.workspace import Library

_COMMIT_MAILS = 200


def merge_copies(library: Library, db: Database) -> None:
    """Derive again each merged message that has gained or lost a copy."""
    unlisted = [f.id for f in Reader(db).folders() if f.account not in library.config.accounts]
    if unlisted:
        with db.writing():
            merged.outdate(db, merged.with_copy_in(db, unlisted).tolist())
    requests = merged.requests(db)
    rows, writer = list(requests), MessageWriter(db)
    with closing(Parser()) as parser, closing(Originals(library)) as originals:
        for start in range(0, len(rows), _COMMIT_MAILS):
            with db.reading():
                mails = Reader(db).mails(merged.among_them(db, rows[start : start + _COMMIT_MAILS]))
            copies = [_read_copies(mail, originals, parser) for mail in mails]
            with db.writing():
                for mail, records in zip(mails, copies, strict=True):
                    _replace(db, writer, mail, requests[mail.row], records)


def _read_copies(mail: StoredMail, originals: Originals, parser: Parser) -> dict[int, Record]:
    """Return a record for each location that can be read, by the location's id."""
    jobs = (
        (location.id, [(raw, mail.received_at or None)]) for location, raw in originals.copies(mail)
    )
    return {id_: record for id_, (record,) in parser.in_order(jobs) if isinstance(record, Record)}


def _replace(
    db: Database, writer: MessageWriter, mail: StoredMail, request: int, records: dict[int, Record]
) -> None:
    # After `remove` or a new exclusion, what a deleted copy gave must go, whatever the price.
    if not records and not db.meta("must_purge"):
        return
    differ = len({(r.parts, tuple(r.people), r.fields) for r in records.values()}) > 1
    if merged.finish(db, mail.row, request, is_merged=differ):
        merged.read_again(db, (place.id for place in mail.locations if place.id not in records))
        if records:
            writer.replace(mail.row, mail.stored_id, merged_record(list(records.values())))
        else:
            merged.drop(db, mail.row)
