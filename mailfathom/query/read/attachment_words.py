"""Words in the names and the text of attachments, which `search_emails` itself never matches."""

import numpy as np
from numpy.typing import NDArray

from mailfathom.index import attachments
from mailfathom.index.database import Integers, Mask
from mailfathom.index.words import WordIndex
from mailfathom.query.parsing import Query
from mailfathom.query.rank.lexical import allowed_by
from mailfathom.workspace import View


def attachment_scores(
    view: View, query: Query, chosen: Mask
) -> tuple[Integers, NDArray[np.float64]]:
    """The chosen attachments that hold any word, and their scores.

    A score depends on nothing but the file and the query, so a cursor holds while mail arrives.
    """
    words = WordIndex(view.database, "attachment_words")
    scores, allowed = np.zeros(len(chosen)), allowed_by(query, chosen, words.holding)
    for term in query.terms:
        weight = len("".join(term.spellings[0])) ** 0.5  # longer words are rarer
        for column, factor in (("", 2), ("name", 1)):
            holders = np.concatenate([words.holding(phrase, column) for phrase in term.spellings])
            scores[holders] += factor * weight
    ids = np.flatnonzero(allowed & (scores > 0) if query.terms or not query.excluded else allowed)
    ids = _with_phrases(view, query, ids)
    return ids, scores[ids] * 10


def _with_phrases(view: View, query: Query, ids: Integers) -> Integers:
    """Return the attachments that have the required phrases word for word."""
    if not (required := [phrases for phrases in query.required if phrases.needs_check]):
        return ids
    kept = [
        id_
        for id_, name, text in attachments.names_and_texts(view.database, ids)
        if all(phrases.are_in(name) or phrases.are_in(text) for phrases in required)
    ]
    return np.array(kept, np.int64)


def count_holding_all(view: View, query: Query, selected: Mask) -> int:
    """How many attachments of the selected mail have all the query's words inside."""
    owners = view.catalog.attachments("message")
    phrases = [term.spellings[0] for term in query.terms if term.is_essential]
    if len(owners) < 2 or not phrases:
        return 0
    ids = WordIndex(view.database, "attachment_words").holding_all(phrases, "text")
    return len(_with_phrases(view, query, ids[selected[owners[ids]]]))
