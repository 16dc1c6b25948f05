"""Words in the names and the text of attachments, which `search_emails` itself never matches."""

import numpy as np
from numpy.typing import NDArray

from mailfathom.library import View
from mailfathom.search.query import Query
from mailfathom.store.database import Integers, Mask
from mailfathom.store.words import Phrase, WordIndex


def attachment_scores(
    view: View, query: Query, chosen: Mask
) -> tuple[Integers, NDArray[np.float64]]:
    """The chosen attachments that hold any word, and their scores.

    A score depends on nothing but the file and the query, so a cursor holds while mail arrives.
    """
    words = WordIndex(view.database, "attachment_words")

    def mask(phrase: Phrase, column: str = "") -> Mask:
        found = np.zeros(len(chosen), bool)
        found[words.holding(phrase, column)] = True
        return found

    scores, allowed = np.zeros(len(chosen)), chosen.copy()
    for term in query.terms:
        weight = len("".join(term.spellings[0])) ** 0.5  # longer words are rarer
        scores += weight * (mask(term.spellings[0]) * 2 + mask(term.spellings[0], "name"))
    for phrases in query.required:
        allowed &= np.any([mask(phrase) for phrase in phrases], axis=0)
    for phrase in query.excluded:
        allowed &= ~mask(phrase)
    ids = np.flatnonzero(allowed & (scores > 0) if query.terms or not query.excluded else allowed)
    return ids, scores[ids] * 10


def count_holding_all(view: View, query: Query, selected: Mask) -> int:
    """How many attachments of the selected mail have all the query's words inside."""
    owners = view.catalog.attachments("message")
    phrases = [term.spellings[0] for term in query.terms if term.is_essential]
    if len(owners) < 2 or not phrases:
        return 0
    return int(
        selected[
            owners[WordIndex(view.database, "attachment_words").holding_all(phrases, "text")]
        ].sum()
    )
