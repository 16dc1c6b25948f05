"""Words in the names and the text of attachments, which `search_emails` itself never matches."""

import numpy as np
from numpy.typing import NDArray

from mailfathom.index.snapshot import Snapshot
from mailfathom.index.words import Part
from mailfathom.model.arrays import Integers, Mask
from mailfathom.query.parsing import Query


def attachment_scores(
    snapshot: Snapshot, query: Query, chosen: Mask
) -> tuple[Integers, NDArray[np.float64]]:
    """The chosen attachments that hold any word, and their scores.

    A score depends on nothing but the file and the query, so a cursor holds while mail arrives.
    """
    words = snapshot.attachment_words
    scores, allowed = np.zeros(len(chosen)), query.restrict(chosen, words)
    for term in query.terms:
        weight = len("".join(term.spellings[0])) ** 0.5  # longer words are rarer
        for part, factor in ((Part.ANYWHERE, 2), (Part.NAME_OF_FILE, 1)):
            holders = np.concatenate([words.holding(phrase, part) for phrase in term.spellings])
            scores[holders] += factor * weight
    ids = np.flatnonzero(allowed & (scores > 0) if query.terms or not query.excluded else allowed)
    ids = _with_phrases(snapshot, query, ids)
    return ids, scores[ids] * 10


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
    """How many attachments of the selected mail have all the query's words inside."""
    owners = snapshot.attachments.message
    phrases = [term.spellings[0] for term in query.terms if term.is_essential]
    if len(owners) < 2 or not phrases:
        return 0
    ids = snapshot.attachment_words.holding_all(phrases, Part.TEXT_OF_FILE)
    return len(_with_phrases(snapshot, query, ids[selected[owners[ids]]]))
