"""One search, from the request to the matches. The server, the CLI and the harness all call it."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from mailfathom.inference.engine import Engine
from mailfathom.inference.engines import Engines
from mailfathom.query.filter.expression import operators_in
from mailfathom.query.filter.filters import Filters
from mailfathom.query.filter.selection import Selection, everything, select
from mailfathom.query.parsing import Query, parse_query
from mailfathom.query.rank import match_quality as verdict
from mailfathom.query.rank import ordering, spelling
from mailfathom.query.rank.fusion import Candidate
from mailfathom.query.rank.matches import Match, Presenter
from mailfathom.query.rank.ranking import Ranking
from mailfathom.query.rank.retrieval import Retrieval
from mailfathom.query.rank.semantic import Semantic, embed_aside, is_gibberish, usable_vectors
from mailfathom.query.read.attachment_words import count_holding_all
from mailfathom.text.language import is_foreign, is_foreign_query
from mailfathom.workspace import View

_DEFAULT = Ranking()
_SOME_COVERAGE, _FULL_COVERAGE = 0.3, 0.9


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


@dataclass
class Results:
    selection: Selection
    matches: list[Match] = field(default_factory=list)
    quality: verdict.Quality = "none"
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
    respelt = _respell(view, query, engines.embedder) if request.correct_spelling else []
    results.notices += respelt
    if count := count_holding_all(view, query, selection.messages):
        results.notices.append(
            f"{count} attachments hold these words; find_attachments shows them."
        )

    vectors = usable_vectors(view) if ranking.semantic and engines.embedder else None
    embedding = (
        embed_aside(engines.embedder, view.embedder.query_prefix + query.text)
        if vectors and engines.embedder
        else None
    )
    retrieval = Retrieval(view, query, selection.messages, ranking, request.group_by_thread)
    presenter = Presenter(view, selection, retrieval.lexical)

    semantic, is_english = None, _is_english(query, retrieval, presenter)
    if vectors and embedding and engines.embedder:
        if is_english or view.embedder.multilingual or not len(retrieval.lexical_rows):
            results.used_vectors = True
            if not (retrieval.lexical.knows_no_word and is_gibberish(engines.embedder, query.text)):
                wanted = retrieval.lexical_rows[: ranking.final_depth]
                semantic = Semantic(
                    vectors, embedding.result()[0], retrieval.allowed, wanted, ranking
                )
        else:
            results.notices.append("The model reads only English, so this search is by words only.")
    if not is_english:
        retrieval.ranking = ranking.for_other_languages()
    candidates = retrieval.candidates(semantic)
    if semantic and is_english and ranking.rerank and engines.reranker:
        candidates = _reranked(
            candidates, engines.reranker, query, retrieval.trust, presenter, ranking
        )
    results.quality = verdict.quality(candidates, is_english, bool(respelt))
    if operators := operators_in(request.query_text):
        results.notices.append(
            f"In queryText, {' '.join(operators)} counted only as words. To narrow the search, use"
            " filter, as in from:ana and tag:attachment and date:7d.."
        )
        results.quality = "weak" if candidates else "none"

    arranged = _arranged(view, request, candidates, retrieval, has_vectors=semantic is not None)
    results.matches = presenter.matches(
        arranged[: request.result_limit], retrieval.allowed, semantic
    )
    return results


def _respell(view: View, query: Query, embedder: Engine | None) -> list[str]:
    def may_be_slip(word: str) -> bool:
        """A word that the model knows is none, however rare it is in this mail."""
        return not embedder or embedder.count_tokens(word) > 1

    likeliest = spelling.widen(view, query, everything(view).messages, may_be_slip)
    for word, meant in likeliest.items():
        query.text = re.sub(rf"\b{re.escape(word)}\b", meant, query.text)
    pairs = ", ".join(f'"{word}" as "{meant}"' for word, meant in likeliest.items())
    notice = f"Spelling: few or no mails have a word as typed, so also searched for {pairs}."
    return [f"{notice} correctSpelling false turns that off."] if pairs else []


def _is_english(query: Query, retrieval: Retrieval, presenter: Presenter) -> bool:
    """A few words say little about their language, so the mail that holds them decides."""
    best = presenter.show(retrieval.lexical_rows[:3].tolist())
    if is_foreign_query(query.text):
        return False
    holds_little = (
        retrieval.lexical.coverage(retrieval.lexical_rows[:3]).max(initial=0) < _SOME_COVERAGE
    )
    texts = [shown.mail.body.without_boilerplate().text for shown in best]
    return holds_little or 2 * sum(map(is_foreign, texts)) <= len(best)


def _reranked(
    candidates: list[Candidate],
    reranker: Engine,
    query: Query,
    trust: float,
    presenter: Presenter,
    ranking: Ranking,
) -> list[Candidate]:
    doubtful = ordering.in_doubt(candidates, trust, ranking)
    # A clear winner is still read if only the reranker can tell whether it is an answer.
    if not doubtful or (len(doubtful) == 1 and doubtful[0].coverage >= _FULL_COVERAGE):
        return candidates
    mails = presenter.show([candidate.row for candidate in doubtful])
    texts = [ordering.reranker_text(shown.mail, presenter.highlighter) for shown in mails]
    return (
        ordering.rerank(reranker, query.text, texts, doubtful, trust, ranking)
        + candidates[len(doubtful) :]
    )


def _arranged(
    view: View,
    request: SearchRequest,
    candidates: list[Candidate],
    retrieval: Retrieval,
    has_vectors: bool,
) -> list[Candidate]:
    # The order comes from several scales. The fused scores, sorted, are one that falls with it.
    for candidate, fused in zip(
        candidates, sorted((c.fused for c in candidates), reverse=True), strict=True
    ):
        candidate.relevance = fused
    if request.sort == "newest":
        if least := verdict.good_coverage(candidates, has_vectors):
            candidates = retrieval.newest_covering(least, candidates)
        else:
            candidates = sorted(verdict.good_by_meaning(candidates), key=lambda c: -c.received_at)
    if request.group_by_thread:  # the two legs may each have chosen another mail of a thread
        threads = view.catalog.messages("thread")
        best = {threads[c.row]: c for c in reversed(candidates)}
        candidates = [c for c in candidates if best[threads[c.row]] is c]
    return candidates
