"""All the mail that passes some filters, by date and in pages."""

from typing import Literal

import numpy as np
from pydantic import Field

from mailfathom.library import View
from mailfathom.mail.message import Body, Voice
from mailfathom.reading.cursors import Page, page_of
from mailfathom.search.filters import Filters
from mailfathom.search.query import parse_query
from mailfathom.search.selection import Selection, Shown
from mailfathom.search.snippets import Highlighter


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


def excerpt(body: Body, length: int, around: str = "") -> tuple[str, int, bool]:
    """Some of the sender's own text on one line, its full length, and if `around` is in it."""
    text = " ".join((body.spoken_by(Voice.OWN) or body.without_boilerplate().text).split())
    terms = parse_query(f'"{around.replace(chr(34), " ")}"').terms
    hits = Highlighter(terms, [1] * len(terms)).hits(text) if terms else []
    start = max(0, min(hits[0].start - length // 4, len(text) - length)) if hits else 0
    cut = text[start : start + length]
    return "…" * bool(start) + cut + "…" * (start + length < len(text)), len(text), bool(hits)
