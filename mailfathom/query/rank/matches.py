"""Ranked candidates as matches: with snippets, missing words and their number of copies."""

from collections import Counter
from itertools import islice
from typing import NamedTuple

import numpy as np

from mailfathom.index.database import Mask
from mailfathom.mail.passages import passages_of
from mailfathom.model.message import Body
from mailfathom.query.filter.selection import Selection, Shown
from mailfathom.query.rank.fusion import Candidate
from mailfathom.query.rank.lexical import Lexical
from mailfathom.query.rank.semantic import Semantic
from mailfathom.query.snippets import Highlighter
from mailfathom.workspace import View

_MOST_SNIPPETS = 3
_WITH_ALL_SNIPPETS = 5  # matches; those after them have one


class Match(NamedTuple):
    shown: Shown
    relevance: float
    snippets: list[str]
    missing_words: list[str]
    copies: int  # how many messages it stands for


class Presenter:
    """Loads each mail once, whether for the reranker or for the result."""

    def __init__(self, view: View, selection: Selection, lexical: Lexical) -> None:
        self._view, self._selection, self._lexical = view, selection, lexical
        self._shown: dict[int, Shown] = {}
        self.highlighter = Highlighter(lexical.terms, lexical.idf.tolist())

    def show(self, rows: list[int]) -> list[Shown]:
        if new := [row for row in rows if row not in self._shown]:
            self._shown.update(zip(new, self._selection.show(self._view, new), strict=True))
        return [self._shown[row] for row in rows]

    def matches(
        self, candidates: list[Candidate], allowed: Mask, semantic: Semantic | None
    ) -> list[Match]:
        rows = [candidate.row for candidate in candidates]
        copy_keys = self._view.catalog.messages("copy_key")
        copies = Counter(copy_keys[np.isin(copy_keys, copy_keys[rows]) & allowed].tolist())
        missing = self._lexical.missing_words(np.array(rows, np.int64))
        columns = candidates, self.show(rows), self._snippets(candidates, semantic), missing
        return [
            Match(
                shown, candidate.relevance, snippets, words, copies[int(copy_keys[candidate.row])]
            )
            for candidate, shown, snippets, words in zip(*columns, strict=True)
        ]

    def _snippets(self, candidates: list[Candidate], semantic: Semantic | None) -> list[list[str]]:
        """Where the query's words stand or, in a match by meaning, its nearest passage."""
        mails = {s.mail.row: s.mail for s in self.show([c.row for c in candidates])}
        found = {
            row: self.highlighter.snippets_of_body(
                mail.body,
                _MOST_SNIPPETS if i < _WITH_ALL_SNIPPETS else 1,
                f"{mail.subject} {mail.sender}",
            )
            for i, (row, mail) in enumerate(mails.items())
        }
        # A hit in the sender's own words says more than any passage.
        by_meaning = [
            c.row
            for c in candidates
            if not found[c.row] or (semantic and not c.bm25 and found[c.row][0].startswith(">"))
        ]
        positions = semantic.best_passages(by_meaning) if semantic and by_meaning else {}
        for row in by_meaning:
            found[row] = self._passage(mails[row].body, positions.get(row, 0))
        return list(found.values())

    def _passage(self, body: Body, position: int) -> list[str]:
        found = list(islice(passages_of(body), position + 1))
        if not found:
            return []
        if found[-1].own_text:
            return self.highlighter.opening(found[-1].own_text)
        return [f"> {snippet}" for snippet in self.highlighter.opening(found[-1].text)]
