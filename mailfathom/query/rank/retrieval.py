"""The stage of a search that runs its legs, by words and by meaning, for each wording."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mailfathom.index.snapshot import Snapshot
from mailfathom.inference.engine import Engine
from mailfathom.model.arrays import Integers, Mask
from mailfathom.model.wording import counted
from mailfathom.query.located import MailLoader
from mailfathom.query.rank.lexical import Postings
from mailfathom.query.rank.ranking import Ranking
from mailfathom.query.rank.semantic import Meanings, embed_and_scan, is_gibberish
from mailfathom.query.rank.shortlist import DEPTH, Shortlister
from mailfathom.query.rank.understanding import Understood
from mailfathom.query.read.attachment_words import count_holding_all
from mailfathom.text.language import is_foreign, is_foreign_query

_SOME_COVERAGE = 0.3
_TRUSTED_ROWS = 5
# As the best mail's coverage of the query crosses this range, the leg by words gains weight.
_COVERAGE_RANGE = (0.5, 0.8)
_WEIGHTS_OF_WORDS = (0.4, 2.0)
_WEIGHT_OF_MEANING = 1.0
_WEIGHT_OF_ALTERNATIVES = 2.0  # Their legs by words share it, and their blend has as much again.
_EMBEDDING_THREADS = ThreadPoolExecutor(4)


class Leg(NamedTuple):
    rows: Integers  # These are the best rows, in order.
    weight: float
    is_by_meaning: bool = False


@dataclass(frozen=True)
class Retrieved:
    snapshot: Snapshot
    understood: Understood
    shortlister: Shortlister
    allowed: Mask  # This is the selection, less what the phrases and exclusions rule out.
    postings: list[Postings]  # There is one for each wording, and the query's is the first.
    meanings: Meanings | None
    legs: list[Leg]
    is_english: bool
    used_vectors: bool
    notices: list[str]

    def by_words_alone(self) -> "Retrieved":
        legs = [leg for leg in self.legs if not leg.is_by_meaning]
        return replace(self, meanings=None, legs=legs)


def retrieve(
    mails: MailLoader,
    understood: Understood,
    embedder: Engine | None,
    ranking: Ranking,
    by_thread: bool = False,
) -> Retrieved:
    snapshot, query, notices = mails.snapshot, understood.query, []
    texts = [wording.text for wording in understood.wordings]
    vectors = snapshot.vectors if ranking.semantic and embedder else None
    if vectors and embedder:  # The texts are embedded on other cores while the words are looked up.
        prefixed = [snapshot.embedder.query_prefix + text for text in texts]
        embedding = _EMBEDDING_THREADS.submit(embed_and_scan, embedder, prefixed, vectors)

    shortlister = Shortlister(snapshot, query, by_thread)
    postings = [Postings(snapshot, wording.terms) for wording in understood.wordings]
    allowed = query.restrict(mails.selection.messages, snapshot.words)
    by_words = _legs_by_words(postings, allowed & ranking.lexical, shortlister)
    # Mail that has only the stems of a phrase may have crowded out the mail that has the phrase.
    if query.required and len(by_words[0].rows) < min(DEPTH, int(allowed.sum())):
        allowed = snapshot.messages.mask(shortlister.with_phrases(np.flatnonzero(allowed)))
        by_words = _legs_by_words(postings, allowed & ranking.lexical, shortlister)

    is_english = _is_english(query.text, postings[0], by_words[0].rows, mails)
    is_readable = [is_english, *(not is_foreign_query(text) for text in texts[1:])]
    if snapshot.embedder.multilingual or not any(len(leg.rows) for leg in by_words):
        is_readable = [True] * len(texts)
    meanings = None
    if vectors and not any(is_readable):
        notices.append("The model reads only English, so this search is by words only.")
    elif vectors and embedder:
        is_known = any(one.used for one in postings) or not is_gibberish(embedder, " ".join(texts))
        meanings = Meanings.of(vectors, embedding.result()[is_readable]) if is_known else None

    legs = [*by_words, *_legs_by_meaning(snapshot, meanings, allowed, shortlister)]
    if understood.period:  # The mail from then competes among itself too, so that some is seen.
        then = allowed & (understood.period.nearness(snapshot.messages.received_at) == 1)
        legs += _legs_by_words(postings, then & ranking.lexical, shortlister)
        legs += _legs_by_meaning(snapshot, meanings, then, shortlister)
    if count := count_holding_all(snapshot, query, mails.selection.messages):
        holders = counted(count, "attachment holds", "attachments hold")
        notices.append(f"{holders} these words; use find_attachments.")
    return Retrieved(
        snapshot=snapshot,
        understood=understood,
        shortlister=shortlister,
        allowed=allowed,
        postings=postings,
        meanings=meanings,
        legs=legs,
        is_english=is_english,
        used_vectors=bool(vectors) and any(is_readable),
        notices=notices,
    )


def _legs_by_words(postings: list[Postings], allowed: Mask, shortlister: Shortlister) -> list[Leg]:
    """The more of the query some mail holds, the likelier it is that its words are the writer's."""
    rows, *others = (shortlister.best(*one.scores(allowed)) for one in postings)
    coverage = postings[0].coverage(rows[:_TRUSTED_ROWS]).max(initial=0)
    weight = float(np.interp(coverage, _COVERAGE_RANGE, _WEIGHTS_OF_WORDS))
    return [Leg(rows, weight), *(Leg(one, _WEIGHT_OF_ALTERNATIVES / len(others)) for one in others)]


def _legs_by_meaning(
    snapshot: Snapshot, meanings: Meanings | None, allowed: Mask, shortlister: Shortlister
) -> list[Leg]:
    if not meanings:
        return []
    weighted = [(meanings.wordings[0], _WEIGHT_OF_MEANING)]
    if len(meanings.wordings) > 1:
        weighted.append((meanings.blend, _WEIGHT_OF_ALTERNATIVES))
    least = snapshot.embedder.related
    return [
        Leg(shortlister.best(*meanings.nearest(vector, allowed, least)), weight, True)
        for vector, weight in weighted
    ]


def _is_english(text: str, postings: Postings, rows: Integers, mails: MailLoader) -> bool:
    """A few words say little about their language, so the mail that holds them decides."""
    if is_foreign_query(text):
        return False
    best = rows[:3]
    if postings.coverage(best).max(initial=0) < _SOME_COVERAGE:
        return True
    texts = [found.mail.body.without_boilerplate().text for found in mails.load(best.tolist())]
    return 2 * sum(map(is_foreign, texts)) <= len(texts)
