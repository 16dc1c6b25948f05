"""The stage of a search that runs its two legs, by words and by meaning."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mailfathom.index.snapshot import Snapshot
from mailfathom.inference.engines import Engines
from mailfathom.model.arrays import Integers, Mask
from mailfathom.query.located import MailLoader
from mailfathom.query.parsing import Query
from mailfathom.query.rank.lexical import Postings
from mailfathom.query.rank.ranking import Ranking
from mailfathom.query.rank.semantic import Nearness, is_gibberish, nearness_to
from mailfathom.query.rank.shortlist import DEPTH, Shortlister
from mailfathom.query.read.attachment_words import count_holding_all
from mailfathom.query.snippets import Highlighter
from mailfathom.text.language import is_foreign, is_foreign_query

_SOME_COVERAGE = 0.3
_TRUSTED_ROWS = 5
_EMBEDDING_THREADS = ThreadPoolExecutor(4)


@dataclass(frozen=True)
class ByWords:
    postings: Postings
    allowed: Mask  # This is the selection, less what the phrases and exclusions rule out.
    rows: Integers  # These are the best rows, in order.
    bm25: NDArray[np.float32]  # This is each message's score as a share of the best, by row.


@dataclass(frozen=True)
class ByMeaning:
    nearness: Nearness
    rows: Integers


@dataclass(frozen=True)
class Retrieved:
    snapshot: Snapshot
    query: Query
    ranking: Ranking  # It suits the query's language.
    shortlister: Shortlister
    highlighter: Highlighter
    by_words: ByWords
    by_meaning: ByMeaning | None
    is_english: bool
    used_vectors: bool
    trust: float  # It is 1 if some mail holds most of the query, whose words are then the writer's.
    notices: list[str]


def retrieve(
    mails: MailLoader, query: Query, engines: Engines, ranking: Ranking, by_thread: bool
) -> Retrieved:
    snapshot, embedder, notices = mails.snapshot, engines.embedder, []
    vectors = snapshot.vectors if ranking.semantic and embedder else None
    if vectors and embedder:  # The query is embedded on another core while the words are looked up.
        embedding = _EMBEDDING_THREADS.submit(
            embedder.run, [snapshot.embedder.query_prefix + query.text]
        )
    shortlister = Shortlister(snapshot, query, by_thread)
    by_words = _by_words(snapshot, query, mails.selection.messages, shortlister, ranking)
    is_english = _is_english(query, by_words, mails)
    can_read = is_english or snapshot.embedder.multilingual or not len(by_words.rows)
    by_meaning = None
    if vectors and not can_read:
        notices.append("The model reads only English, so this search is by words only.")
    elif (
        vectors
        and embedder
        and not (by_words.postings.are_empty and is_gibberish(embedder, query.text))
    ):
        wanted = by_words.rows[: ranking.final_depth]
        nearness = nearness_to(
            embedding.result()[0], vectors, by_words.allowed, wanted, ranking.best_passage_share
        )
        related = np.flatnonzero(
            by_words.allowed & (nearness.best_cosines >= snapshot.embedder.related)
        )
        by_meaning = ByMeaning(nearness, shortlister.best(related, nearness.cosines[related]))
    if count := count_holding_all(snapshot, query, mails.selection.messages):
        notices.append(f"{count} attachments hold these words; find_attachments shows them.")
    ranking = ranking if is_english else ranking.for_other_languages()
    best_coverage = by_words.postings.coverage(by_words.rows[:_TRUSTED_ROWS]).max(initial=0)
    return Retrieved(
        *(snapshot, query, ranking, shortlister),
        highlighter=Highlighter(query.terms, by_words.postings.idf.tolist()),
        by_words=by_words,
        by_meaning=by_meaning,
        is_english=is_english,
        used_vectors=bool(vectors) and can_read,
        trust=float(np.interp(best_coverage, ranking.coverage_range, (0, 1))),
        notices=notices,
    )


def _by_words(
    snapshot: Snapshot, query: Query, selected: Mask, shortlister: Shortlister, ranking: Ranking
) -> ByWords:
    postings = Postings(snapshot, query.terms)

    def among(allowed: Mask) -> ByWords:
        rows, scores = postings.scores(allowed & ranking.lexical, ranking)
        bm25 = np.zeros(len(allowed), np.float32)
        bm25[rows] = scores / (scores.max(initial=0) or 1)
        return ByWords(postings, allowed, shortlister.best(rows, scores), bm25)

    found = among(query.restrict(selected, snapshot.words))
    # Mail that has only the stems of a phrase may have crowded out the mail that has the phrase.
    if query.required and len(found.rows) < min(DEPTH, int(found.allowed.sum())):
        return among(
            snapshot.messages.mask(shortlister.with_phrases(np.flatnonzero(found.allowed)))
        )
    return found


def _is_english(query: Query, by_words: ByWords, mails: MailLoader) -> bool:
    """A few words say little about their language, so the mail that holds them decides."""
    if is_foreign_query(query.text):
        return False
    best = by_words.rows[:3]
    if by_words.postings.coverage(best).max(initial=0) < _SOME_COVERAGE:
        return True
    texts = [found.mail.body.without_boilerplate().text for found in mails.load(best.tolist())]
    return 2 * sum(map(is_foreign, texts)) <= len(texts)
