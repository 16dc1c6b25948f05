"""A search or a list, together with the facets that narrow it."""

from dataclasses import dataclass, field, fields
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from mailfathom.api.browsing.unfinished import completed
from mailfathom.api.context import Context
from mailfathom.api.notices import notices_for
from mailfathom.api.summaries import PagedResult, summary_of
from mailfathom.api.tool import tool
from mailfathom.api.tools.search import Match, SearchResult, search_result
from mailfathom.index.snapshot import Snapshot
from mailfathom.model.arrays import Mask
from mailfathom.model.request import request
from mailfathom.model.snippet import Snippet
from mailfathom.query.filter.filters import Filters
from mailfathom.query.filter.selection import Selection, select
from mailfathom.query.located import locate
from mailfathom.query.rank.matches import opening_of
from mailfathom.query.rank.request import SearchRequest
from mailfathom.query.rank.search import search
from mailfathom.query.rank.shortlist import Shortlister
from mailfathom.query.rank.understanding import Understood, understand
from mailfathom.query.read.cursors import Paged, page_of
from mailfathom.query.read.facets import Facets, facets_of
from mailfathom.query.snippets import Highlighter

_ANY_MAIL = "*"  # As a query, it has neither words nor operators.


@request
class FindRequest(Paged):
    query_text: Annotated[str, Field(max_length=512)] = field(default="", kw_only=False)
    order: Literal["best", "newest"] = "best"
    page_size: Annotated[int, Field(ge=1, le=50)] = 40


@dataclass(frozen=True, kw_only=True)
class Found(PagedResult):
    """`total_count` is of the mail that has every word. The facets count that mail and, if
    it is too little to fill the page, the other matches too.
    """

    matches: list[Match]
    subjects: list[Snippet]  # These are the matches' subjects, with their highlights.
    facets: Facets
    has_words: bool
    understood: str
    ranked: SearchResult | None  # It is None where the mail is listed by date.
    scopes: list[str]


@tool(FindRequest)
def find(context: Context, request: FindRequest) -> Found:
    """Give the best matches, or page through all mail that has every word, the newest first."""
    text = request.query_text.strip()
    given = {one.name: getattr(request, one.name) for one in fields(Filters)}
    filters = {name: value for name, value in given.items() if value != ""}
    engines = context.engines() if text else None
    with context.snapshot() as snapshot:
        query = completed(snapshot, request.query_text) if text else _ANY_MAIL
        as_search = SearchRequest(query, limit=request.page_size, **filters)
        understood = understand(snapshot, as_search, engines.embedder if engines else None)
        selection = select(snapshot, request, understood.filter)
        counted = _with_every_word(snapshot, selection, understood)
        total, ranked = int(np.count_nonzero(counted)), None
        cursors: list[str | None] = []
        if engines and understood.has_words and request.order == "best":
            outcome = search(snapshot, as_search, engines, context.ranking)
            ranked = search_result(context, snapshot, as_search, engines, outcome)
            matches, notices = ranked.matches, ranked.notices
            if total < len(matches):
                counted[[found.located.mail.row for found in outcome.matches]] = True
        else:
            matches, cursors = _by_date(snapshot, selection, counted, understood, request)
            notices = notices_for(context, snapshot, selection, understood.notices if text else [])
        highlighter = Highlighter(understood.query.terms)
        return Found(
            matches=matches,
            subjects=[highlighter.marked(match.summary.subject) for match in matches],
            facets=facets_of(snapshot, selection, counted),
            has_words=understood.has_words,
            understood=understood.description,
            ranked=ranked,
            scopes=list(snapshot.config.scopes),
            total_count=total,
            cursors=cursors,
            notices=notices,
        )


def _with_every_word(snapshot: Snapshot, selection: Selection, understood: Understood) -> Mask:
    query, messages = understood.query, snapshot.messages
    chosen = query.restrict(selection.messages, snapshot.words)
    for term in query.terms:
        if term.is_essential:
            chosen &= messages.mask(snapshot.words.holding_any(term.spellings))
    if query.required:
        shortlister = Shortlister(snapshot, query, by_thread=False)
        chosen = messages.mask(shortlister.with_phrases(np.flatnonzero(chosen)))
    # With no words to rank by, a date in words is all that was asked for.
    if understood.period and not understood.has_words:
        chosen &= understood.period.nearness(messages.received_at) == 1
    return chosen


def _by_date(
    snapshot: Snapshot, selection: Selection, chosen: Mask, understood: Understood, request: Paged
) -> tuple[list[Match], list[str | None]]:
    rows = np.flatnonzero(chosen)
    page = page_of(request, -snapshot.messages.received_at[rows], -rows)
    highlighter = Highlighter(understood.query.terms)
    matches = []
    for located in locate(snapshot, selection, rows[page.positions].tolist()):
        mail = located.mail
        snippets = highlighter.snippets_of_body(mail.body, 1, f"{mail.subject} {mail.sender}")
        matches.append(Match(summary_of(snapshot, located), 1, snippets or opening_of(mail), []))
    return matches, page.cursors
