"""Finds stored mail by the ids that callers hold."""

import numpy as np

from mailfathom.index.snapshot import Snapshot
from mailfathom.model.arrays import Integers
from mailfathom.model.errors import NO_SUCH_MAIL, Refused
from mailfathom.model.ids import STORED_ID, THREAD_ID
from mailfathom.query.filter.selection import everything
from mailfathom.query.filter.terms import in_thread
from mailfathom.query.located import LocatedMail, locate
from mailfathom.query.rank.shortlist import first_of_each


def row_of(snapshot: Snapshot, stored_id: str) -> int | None:
    if THREAD_ID.fullmatch(stored_id.lower()):
        raise Refused(f"{stored_id} is a threadId, but this needs the storedEmailId of one mail.")
    if not STORED_ID.fullmatch(stored_id.lower()):
        raise Refused(
            f"{stored_id[:40]!r} is no storedEmailId. Use one from a result: 16 letters and digits."
        )
    row = snapshot.messages.row_of(stored_id.lower())
    return row if row and everything(snapshot).messages[row] else None


def find(snapshot: Snapshot, stored_id: str) -> LocatedMail:
    if not (row := row_of(snapshot, stored_id)):
        raise Refused(f"storedEmailId {stored_id}: {NO_SUCH_MAIL}")
    return locate(snapshot, everything(snapshot), [row])[0]


def thread_rows(snapshot: Snapshot, thread_id: str) -> Integers:
    """Return the mail of a thread, the oldest first, and one of each set of copies."""
    messages = snapshot.messages
    rows = np.flatnonzero(in_thread(snapshot, thread_id) & everything(snapshot).messages)
    if not len(rows):
        raise Refused(f"No thread has the threadId {thread_id}. Its mail may have been deleted.")
    return first_of_each(
        rows[np.argsort(messages.received_at[rows], kind="stable")], messages.copy_key
    )
