"""One search, from the request to the matches. The server, the CLI and the harness all call it."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import AfterValidator, Field

from mailfathom.library import View
from mailfathom.mail.language import is_foreign
from mailfathom.mail.passages import passages
from mailfathom.search import ordering, spelling
from mailfathom.search.engines import Engines
from mailfathom.search.filters import Filters
from mailfathom.search.fusion import Candidate
from mailfathom.search.in_attachments import count_holding_all
from mailfathom.search.lexical import Lexical, allowed_by
from mailfathom.search.query import Query, parse_query
from mailfathom.search.ranking import Ranking
from mailfathom.search.retrieval import Retrieval, is_gibberish
from mailfathom.search.selection import Selection, Shown, everything, select
from mailfathom.search.semantic import Semantic, embed_aside, usable_vectors
from mailfathom.search.snippets import Highlighter
from mailfathom.store.database import Mask

Quality = Literal["strong", "weak", "none"]

_DEFAULT = Ranking()
_MOST_SNIPPETS = 3
_WITH_ALL_SNIPPETS = 5  # matches; those after them have one
_ENOUGH_COVERAGE, _FULL_COVERAGE = 0.65, 0.9
_ANSWERS, _DOES_NOT_ANSWER = 0, -7  # the reranker's logits
_NEARLY_AS_GOOD, _NEARLY_AS_NEAR = 0.85, 0.2


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it must not be blank; to list mail use list_emails")
    return text


class SearchRequest(Filters):
    query_text: Annotated[str, Field(max_length=512), AfterValidator(_not_blank)]
    result_limit: int = Field(20, ge=1, le=50)
    group_by_thread: bool = Field(False, description="Only each thread's best mail")
    correct_spelling: bool = True
    sort: Literal["relevance", "newest"] = Field(
        "relevance", description="newest: the good matches by date"
    )


class Match(NamedTuple):
    shown: Shown
    relevance: float
    snippets: list[str]
    missing_words: list[str]
    copies: int  # how many messages it stands for


@dataclass
class Results:
    selection: Selection
    matches: list[Match] = field(default_factory=list)
    quality: Quality = "none"
    used_vectors: bool = False
    notices: list[str] = field(default_factory=list)


def search(
    view: View, request: SearchRequest, engines: Engines, ranking: Ranking = _DEFAULT
) -> Results:
    selection, query = select(view, request), parse_query(request.query_text)
    results = Results(selection, notices=list(engines.notices))
    if not query.terms:
        results.notices.append("The query has no word to look for. To list mail use list_emails.")
        return results
    if request.correct_spelling:
        results.notices += _respell(view, query, engines)
    if count := count_holding_all(view, query, selection.messages):
        results.notices.append(
            f"{count} attachments hold these words; find_attachments shows them."
        )
    run = _Search(view, query, selection, engines, ranking)
    candidates = run.ranked()
    # The order comes from several scales. The fused scores, sorted, are one that falls with it.
    for candidate, fused in zip(
        candidates, sorted((c.fused for c in candidates), reverse=True), strict=True
    ):
        candidate.fused = fused
    results.used_vectors = run.semantic is not None
    if candidates:
        results.quality = "strong" if any(map(run.is_answer, candidates[:5])) else "weak"
    if request.sort == "newest":
        candidates = sorted(run.good(candidates), key=lambda candidate: -candidate.received_at)
    if request.group_by_thread:
        threads = view.catalog.messages("thread")
        best = {threads[c.row]: c for c in reversed(candidates)}
        candidates = [c for c in candidates if best[threads[c.row]] is c]
    results.matches = run.matches(candidates[: request.result_limit])
    return results


def _respell(view: View, query: Query, engines: Engines) -> list[str]:
    likeliest = spelling.widen(view, query, everything(view).messages)
    for word, meant in likeliest.items():
        # A word that the model knows is no slip, however rare it is in this mail.
        if engines.embedder and engines.embedder.count_tokens(word) > 1:
            query.text = re.sub(rf"\b{re.escape(word)}\b", meant, query.text)
    pairs = ", ".join(f'"{word}" as "{meant}"' for word, meant in likeliest.items())
    return [f"Spelling: also searched for {pairs}. correctSpelling false turns that off."] * bool(
        pairs
    )


class _Search:
    def __init__(
        self, view: View, query: Query, selection: Selection, engines: Engines, ranking: Ranking
    ) -> None:
        self._view, self._query, self._selection = view, query, selection
        self._engines, self._ranking = engines, ranking
        self._allowed: Mask = allowed_by(view, query, selection.messages)
        self._lexical = Lexical(view, query.terms)
        self._highlighter = Highlighter(query.terms, self._lexical.idf.tolist())
        self._shown: dict[int, Shown] = {}
        self.semantic: Semantic | None = None

    def ranked(self) -> list[Candidate]:
        view, engines, ranking, text = self._view, self._engines, self._ranking, self._query.text
        model, embedder = view.embedder, engines.embedder
        vectors = usable_vectors(view) if ranking.semantic else None
        embedding = (
            embed_aside(embedder, model.query_prefix + text) if vectors and embedder else None
        )
        retrieval = Retrieval(view, self._lexical, self._allowed, self._query.required, ranking)
        if not (vectors and embedder and embedding):
            return retrieval.candidates(None, 0)
        best = self._show(retrieval.lexical_rows[:3].tolist())
        is_english = not is_foreign(text) and sum(
            is_foreign(s.mail.body.text) for s in best
        ) * 2 <= len(best)
        if not is_english and not model.multilingual and best:
            return retrieval.candidates(
                None, 0
            )  # this model cannot read them, so its opinion is noise
        wanted = retrieval.lexical_rows[: ranking.final_depth]
        self.semantic = Semantic(vectors, embedding.result()[0], self._allowed, wanted, ranking)
        is_noise = self._lexical.knows_no_word and is_gibberish(embedder, text)
        candidates = retrieval.candidates(self.semantic, 2 if is_noise else model.related)
        if not (candidates and is_english and ranking.rerank and engines.reranker):
            return candidates
        doubtful = ordering.in_doubt(candidates, retrieval.trust, ranking)
        if len(doubtful) == 1 and doubtful[0].coverage >= _FULL_COVERAGE:
            return candidates
        texts = [
            ordering.reranker_text(s.mail, self._highlighter)
            for s in self._show([c.row for c in doubtful])
        ]
        return (
            ordering.rerank(engines.reranker, text, texts, doubtful, retrieval.trust, ranking)
            + candidates[len(doubtful) :]
        )

    def is_answer(self, candidate: Candidate) -> bool:
        has_the_words = candidate.coverage >= _ENOUGH_COVERAGE
        if candidate.answers is None:
            return has_the_words or candidate.nearness >= 1
        return candidate.answers > (_DOES_NOT_ANSWER if has_the_words else _ANSWERS)

    def good(self, candidates: list[Candidate]) -> list[Candidate]:
        """Those about as good as the best, by their words or by their meaning."""
        coverage = max((c.coverage for c in candidates), default=0) * _NEARLY_AS_GOOD
        nearness = max((c.nearness for c in candidates), default=0) - _NEARLY_AS_NEAR
        by_words = coverage >= _ENOUGH_COVERAGE * _NEARLY_AS_GOOD or not self.semantic
        return [
            c
            for c in candidates
            if (c.coverage >= coverage if by_words else c.nearness >= nearness)
        ]

    def _show(self, rows: list[int]) -> list[Shown]:
        new = [row for row in rows if row not in self._shown]
        self._shown.update(
            zip(new, self._selection.show(self._view, new) if new else (), strict=True)
        )
        return [self._shown[row] for row in rows]

    def matches(self, candidates: list[Candidate]) -> list[Match]:
        rows = [candidate.row for candidate in candidates]
        copy_keys = self._view.catalog.messages("copy_key")
        copies = Counter(copy_keys[np.isin(copy_keys, copy_keys[rows]) & self._allowed].tolist())
        shown, missing = self._show(rows), self._lexical.missing_words(np.array(rows, np.int64))
        snippets = [
            self._highlighter.snippets(
                s.mail.body.text, _MOST_SNIPPETS if i < _WITH_ALL_SNIPPETS else 1
            )
            for i, s in enumerate(shown)
        ]
        by_meaning = [
            c.row for c, found in zip(candidates, snippets, strict=True) if not found or not c.bm25
        ]
        positions = self.semantic.best_passages(by_meaning) if self.semantic and by_meaning else {}
        for i, s in enumerate(shown):
            if not snippets[i] or s.mail.row in positions:
                cut = passages(s.mail.body, positions.get(s.mail.row, 0) + 1)[-1]
                snippets[i] = self._highlighter.opening(cut)
        return [
            Match(s, c.fused, found, lacking, copies[int(copy_keys[c.row])])
            for s, c, found, lacking in zip(shown, candidates, snippets, missing, strict=True)
        ]
