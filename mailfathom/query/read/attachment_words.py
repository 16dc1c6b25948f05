"""Words in the names and the text of attachments, which `search_emails` itself never matches."""

import numpy as np

from mailfathom.index.snapshot import Snapshot
from mailfathom.index.words import Part, WordIndex
from mailfathom.model.arrays import Floats, Integers, Mask
from mailfathom.query.parsing import Query

_STEPS = 10_000  # A cursor holds a score as a whole number.


def attachment_scores(
    snapshot: Snapshot, query: Query, alternatives: list[Query], chosen: Mask
) -> tuple[Integers, Floats]:
    """Return the chosen attachments that hold any word, and their scores.

    A score depends on nothing but the file and the query, so a cursor holds while mail arrives.
    """
    words = snapshot.attachment_words
    scores, allowed = _scores(words, query, len(chosen)), query.restrict(chosen, words)
    # A file with all the words of the query goes before one with those of every alternative.
    for wording in alternatives:
        scores += _scores(words, wording, len(chosen)) / (len(alternatives) + 1)
    only_excludes = query.excluded and not (query.terms or alternatives)
    ids = np.flatnonzero(allowed if only_excludes else allowed & (scores > 0))
    ids = _with_phrases(snapshot, query, ids)
    return ids, scores[ids] * _STEPS


def _scores(words: WordIndex, wording: Query, size: int) -> Floats:
    """Return the share of a wording that each attachment holds. Its name counts for more."""
    scores = np.zeros(size)
    weights = [len(term.word) ** 0.5 for term in wording.terms]  # Longer words are rarer.
    for term, weight in zip(wording.terms, weights, strict=True):
        scores[words.holding_any(term.spellings)] += weight
        scores[words.holding_any(term.spellings, Part.NAME_OF_FILE)] += weight / 2
    return scores / (sum(weights) or 1)


def _with_phrases(snapshot: Snapshot, query: Query, ids: Integers) -> Integers:
    """Return the attachments that have the required phrases word for word."""
    if not (required := [phrases for phrases in query.required if phrases.needs_check]):
        return ids
    kept = [
        id_
        for id_, name, text in snapshot.attachments.names_and_texts(ids)
        if all(phrases.are_in(name) or phrases.are_in(text) for phrases in required)
    ]
    return np.array(kept, np.int64)


def count_holding_all(snapshot: Snapshot, query: Query, selected: Mask) -> int:
    """Return how many attachments of the selected mail have all the query's words inside."""
    owners = snapshot.attachments.message
    phrases = [term.spellings[0] for term in query.terms if term.is_essential]
    if len(owners) < 2 or not phrases:
        return 0
    ids = snapshot.attachment_words.holding_all(phrases, Part.TEXT_OF_FILE)
    return len(_with_phrases(snapshot, query, ids[selected[owners[ids]]]))
