"""The stage of a search that judges whether its matches are answers."""

from typing import Literal

import numpy as np

from mailfathom.query.rank.fusion import Candidate, chances_of, rows_of
from mailfathom.query.rank.matches import Found
from mailfathom.query.rank.retrieval import Retrieved
from mailfathom.query.rank.understanding import Understood

MatchQuality = Literal["strong", "weak", "none"]

_LIKELY, _LIKELY_AFTER_GUESSING = 0.65, 0.8  # These are chances that there is an answer.
_PLAUSIBLE = 0.4
_FEW_WORDS, _LONG_WORD = 2, 6
_JUDGED = 5
_SOME_OF_THE_MAIL = 0.02


def judge(ordered: list[Candidate], retrieved: Retrieved) -> MatchQuality:
    if not ordered:
        return "none"
    if retrieved.understood.has_ignored_operators:
        return "weak"
    postings, chances = retrieved.postings[0], chances_of(ordered)
    was_guessed = any(term.is_guessed for term in postings.terms)
    # A short word is one slip from many others, so a guess at it proves nothing by itself.
    if all(term.is_guessed and len(term.word) < _LONG_WORD for term in postings.terms):
        return "weak"
    if chances[:_JUDGED].sum() > (_LIKELY_AFTER_GUESSING if was_guessed else _LIKELY):
        return "strong"
    # The network looks for one mail, and is never sure of it if many have a query's few words.
    is_short = postings.essential.sum() <= _FEW_WORDS
    has_all_words = postings.coverage(rows_of(ordered[:_JUDGED])).max() > 0.99
    is_plausible = chances.sum() > _PLAUSIBLE and not was_guessed
    return "strong" if has_all_words and (is_short or is_plausible) else "weak"


def judge_newest(matches: list[Found], understood: Understood) -> MatchQuality:
    """Mail that passes the operators is what was asked for, unless it is from another time."""
    if not matches:
        return "none"
    moment = np.array([matches[0].located.mail.received_at])
    return "weak" if understood.period and not understood.period.nearness(moment)[0] else "strong"


def advice(quality: MatchQuality, retrieved: Retrieved) -> list[str]:
    """A caller cannot know which languages to write alternatives in, so a failed search says."""
    snapshot, understood = retrieved.snapshot, retrieved.understood
    if quality == "strong" or understood.alternatives or not retrieved.allowed.any():
        return []
    names = [
        language.name
        for language, rows in snapshot.words.languages.items()
        if retrieved.allowed[rows].sum() >= _SOME_OF_THE_MAIL * retrieved.allowed.sum()
    ]
    if not names:
        return []
    return [f"There is mail in {', '.join(names)}. Alternatives in its language may find more."]
