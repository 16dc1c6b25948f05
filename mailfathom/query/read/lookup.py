"""From the ids that callers hold to stored mail."""

import numpy as np

from mailfathom.index.database import Integers
from mailfathom.model.errors import Refused
from mailfathom.model.ids import STORED_ID
from mailfathom.query.filter.conditions import thread_of
from mailfathom.query.filter.selection import Shown, everything
from mailfathom.workspace import View

GONE = "No mail has this id. It may have been deleted; search for it again."


def row_of(view: View, stored_id: str) -> int | None:
    if not STORED_ID.fullmatch(stored_id.lower()):
        raise Refused(
            f"{stored_id[:40]!r} is no storedEmailId. Use one from a result: 16 letters and digits."
        )
    row = view.reader.row_of(stored_id.lower())
    return row if row and everything(view).messages[row] else None


def find(view: View, stored_id: str) -> Shown:
    if not (row := row_of(view, stored_id)):
        raise Refused(f"storedEmailId {stored_id}: {GONE}")
    return everything(view).show(view, [row])[0]


def thread_rows(view: View, thread_id: str) -> Integers:
    """The mail of a thread, oldest first, and of each set of copies one."""
    catalog = view.catalog
    rows = np.flatnonzero(
        (catalog.messages("thread") == thread_of(view, thread_id)) & everything(view).messages
    )
    if not len(rows):
        raise Refused(f"No thread has the threadId {thread_id}. Its mail may have been deleted.")
    rows = rows[np.argsort(catalog.messages("received_at")[rows], kind="stable")]
    return rows[np.sort(np.unique(catalog.messages("copy_key")[rows], return_index=True)[1])]
