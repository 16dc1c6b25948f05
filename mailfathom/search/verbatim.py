"""The index holds stems, to which "university" is "universe". A quoted phrase is checked here."""

import re
from collections.abc import Sequence

import numpy as np

from mailfathom.library import View
from mailfathom.mail.folding import fold
from mailfathom.store.database import Integers, Mask
from mailfathom.store.words import Phrase

_LETTER = r"[a-z0-9\x80-\U0010ffff]"
_GAP = r"[^a-z0-9\x80-\U0010ffff]+"


def holds_verbatim(
    view: View, rows: Integers, phrases: Sequence[Phrase], in_subject: bool = False
) -> Mask:
    """Whether each row has one of the phrases word for word, in its folded text."""
    if not any(word.isascii() and word.isalpha() for phrase in phrases for word in phrase):
        return np.ones(len(rows), bool)  # nothing was stemmed
    # Each starts with its first word, not with a test of what is before it: that is far faster.
    patterns = [
        re.compile(
            f"{first}(?<!{_LETTER}{first}){''.join(_GAP + word for word in rest)}(?!{_LETTER})"
        )
        for first, *rest in phrases
    ]
    found = {
        row
        for row, text in view.reader.texts(rows, in_subject)
        if _matches(patterns, fold(text).lower())
    }
    for phrase in () if in_subject else phrases:
        found.update(view.words.holding(phrase, "{sender recipients file_names}").tolist())
    return np.isin(rows, list(found))


def _matches(patterns: list[re.Pattern[str]], text: str) -> bool:
    return any(pattern.search(text) for pattern in patterns)
