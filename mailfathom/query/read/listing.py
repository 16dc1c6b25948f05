"""All the mail that passes some filters, by date and in pages."""

from typing import Literal

import numpy as np
from pydantic import Field

from mailfathom.model.message import Body, Voice
from mailfathom.query.filter.filters import Filters
from mailfathom.query.filter.selection import Selection, Shown
from mailfathom.query.parsing import parse_query
from mailfathom.query.read.cursors import Page, page_of
from mailfathom.query.snippets import Highlighter
from mailfathom.workspace import View


class Paged(Filters):
    page_size: int = Field(25, ge=1, le=100)
    cursor: str = ""


class ListRequest(Paged):
    direction: Literal["newestFirst", "oldestFirst"] = "newestFirst"


class TriageRequest(Paged):
    page_size: int = Field(50, ge=1, le=100)
    head_chars: int = Field(600, ge=0, le=10_000)
    around: str = Field("", max_length=100, description="Take the text at this word, such as Total")


def list_mail(
    view: View, selection: Selection, request: Paged, oldest_first: bool = False
) -> tuple[list[Shown], Page]:
    rows, sign = np.flatnonzero(selection.messages), 1 if oldest_first else -1
    page = page_of(
        request,
        request.cursor,
        request.page_size,
        sign * view.catalog.messages("received_at")[rows],
        sign * rows,
    )
    return selection.show(view, rows[page.positions].tolist()), page


class Excerpts:
    """The sender's own text on one line, to be cut at its start or around a word."""

    def __init__(self, body: Body, around: str = "") -> None:
        self.whole = " ".join(
            (body.spoken_by(Voice.OWN) or body.without_boilerplate().text).split()
        )
        terms = parse_query(f'"{around.replace(chr(34), " ")}"').terms if around else []
        hits = Highlighter(terms, [1] * len(terms)).hits(self.whole) if terms else []
        self.has_word = bool(hits)
        self._centre = hits[0].start if hits else 0

    def of_length(self, length: int) -> str:
        start = max(0, min(self._centre - length // 4, len(self.whole) - length))
        before, after = "…" if start else "", "…" if start + length < len(self.whole) else ""
        return before + self.whole[start : start + length] + after
