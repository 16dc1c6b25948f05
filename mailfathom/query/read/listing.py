"""Lists the selected mail by date and in pages, and cuts excerpts from it."""

import numpy as np

from mailfathom.index.snapshot import Snapshot
from mailfathom.model.message import Body, Voice
from mailfathom.query.filter.selection import Selection
from mailfathom.query.located import LocatedMail, locate
from mailfathom.query.parsing import parse_query
from mailfathom.query.read.cursors import Page, Paged, page_of
from mailfathom.query.snippets import Highlighter


def list_mail(
    snapshot: Snapshot, selection: Selection, request: Paged, oldest_first: bool = False
) -> tuple[list[LocatedMail], Page]:
    rows = np.flatnonzero(selection.messages)
    sign = 1 if oldest_first else -1
    page = page_of(request, sign * snapshot.messages.received_at[rows], sign * rows)
    return locate(snapshot, selection, rows[page.positions].tolist()), page


class Excerpts:
    """The sender's own text on one line, to be cut at its start or around a word."""

    def __init__(self, body: Body, around: str = "") -> None:
        self.whole = " ".join(
            (body.spoken_by(Voice.OWN) or body.without_boilerplate().text).split()
        )
        phrase = around.replace('"', " ")
        terms = parse_query(f'"{phrase}"').terms if around else []
        hits = Highlighter(terms, [1] * len(terms)).hits(self.whole) if terms else []
        self.has_word = bool(hits)
        self._centre = hits[0].start if hits else 0

    def of_length(self, length: int) -> str:
        start = max(0, min(self._centre - length // 4, len(self.whole) - length))
        before = "…" if start else ""
        after = "…" if start + length < len(self.whole) else ""
        return before + self.whole[start : start + length] + after
