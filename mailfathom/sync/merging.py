"""Derives a message from all its copies, where these differ in their files or recipients."""

from contextlib import closing

from mailfathom.index.records import Record, merged_record
from mailfathom.index.writing.writer import IndexWriter
from mailfathom.model.stored import StoredMail
from mailfathom.sync.originals import Originals
from mailfathom.sync.parsing import Parser
from mailfathom.workspace import Workspace

_COMMIT_MAILS = 200


def merge_copies(workspace: Workspace, index: IndexWriter) -> None:
    """Derive again each merged message that has gained or lost a copy."""
    with workspace.snapshot() as snapshot:
        accounts = snapshot.config.accounts
        folders = snapshot.accounts.all_folders
        unlisted = [folder.id for folder in folders if folder.account not in accounts]
        affected = snapshot.messages.merged_from(unlisted).tolist() if unlisted else []
    if affected:
        index.merged.outdate(affected)
    requests = index.merged.requests()
    rows = list(requests)
    with closing(Parser()) as parser, closing(Originals(workspace)) as originals:
        for start in range(0, len(rows), _COMMIT_MAILS):
            with workspace.snapshot() as snapshot:
                mails = snapshot.messages.load_existing(rows[start : start + _COMMIT_MAILS])
            copies = [_read_copies(mail, originals, parser) for mail in mails]
            with index.transaction():
                for mail, records in zip(mails, copies, strict=True):
                    _replace(index, mail, requests[mail.row], records)


def _read_copies(mail: StoredMail, originals: Originals, parser: Parser) -> dict[int, Record]:
    """Return a record for each location that can be read, by the location's id."""
    jobs = (
        (location.id, [(raw, mail.received_at or None)]) for location, raw in originals.copies(mail)
    )
    return {id_: record for id_, (record,) in parser.in_order(jobs) if isinstance(record, Record)}


def _replace(
    index: IndexWriter, mail: StoredMail, request: int, records: dict[int, Record]
) -> None:
    # If no copy can be read, the message normally waits. During a purge, after `remove` or a new
    # exclusion, the text of a deleted copy must go even if the whole message goes with it.
    if not records and not index.purge_request:
        return
    differ = len({(r.parts, tuple(r.people), r.fields) for r in records.values()}) > 1
    if index.merged.finish(mail.row, request, is_merged=differ):
        index.merged.read_again(
            location.id for location in mail.locations if location.id not in records
        )
        if records:
            index.messages.replace(mail.row, mail.stored_id, merged_record(list(records.values())))
        else:
            index.merged.drop(mail.row)
