"""Widens a mistyped word to its near spellings in the mailbox's own vocabulary."""

import string
from collections.abc import Callable, Iterator

import numpy as np
from rapidfuzz.distance import OSA

from mailfathom.index.database import Mask
from mailfathom.index.words import stems
from mailfathom.query.parsing import Query, Term
from mailfathom.query.rank.lexical import holding
from mailfathom.query.snippets import Highlighter
from mailfathom.text.words import fold
from mailfathom.workspace import View

_SHORTEST, _LONGEST = 4, 30  # letters
_RARE = 3  # mails; a word in no more than these may be a slip that someone else made too
_TIMES_MORE_COMMON = 30
_MOST_SPELLINGS = 3
_MAILS_READ = 8


def widen(
    view: View, query: Query, served: Mask, may_be_slip: Callable[[str], bool]
) -> dict[str, str]:
    """Add spellings to the query's terms. Returns the likeliest one for each unknown word."""
    likeliest = {}
    for term in query.terms:
        word = term.spellings[0][0]
        if term.is_literal or not word.isalpha() or not _SHORTEST <= len(word) <= _LONGEST:
            continue
        count = sum(len(holding(view, spelling)) for spelling in term.spellings)
        if count > _RARE or not may_be_slip(word):
            continue
        near = _near_spellings(view, word, least=count * _TIMES_MORE_COMMON)
        # The vocabulary spans all accounts; a word of one that is not served must not show.
        near = [spelling for spelling in near if (spelling,) not in term.spellings]
        near = [spelling for spelling in near if served[holding(view, (spelling,))].any()]
        if near := _by_context(view, query, word, near)[:_MOST_SPELLINGS]:
            term.spellings += [(spelling,) for spelling in near]
            term.correction = (near[0],)
            likeliest[term.word] = _as_written(view, served, word, near[0])
    return likeliest


def _as_written(view: View, served: Mask, typed: str, spelling: str) -> str:
    """Return a word that the mail really has. "companis" only shares its stem with one."""
    rows = holding(view, (spelling,))
    highlighter = Highlighter([Term(spelling, [(spelling,)])], [1])
    written: dict[str, None] = {}
    for mail in view.reader.mails(rows[served[rows]][-_MAILS_READ:].tolist()):
        names = [mail.sender, *mail.first_to, *mail.attachment_names]
        text = "\n".join([mail.subject, mail.body.text, *map(str, names)])
        written |= dict.fromkeys(
            text[hit.start : hit.end].lower() for hit in highlighter.hits(text)
        )
    return min(written, key=lambda word: OSA.distance(fold(word), typed), default=spelling)


def _near_spellings(view: View, word: str, least: int) -> list[str]:
    """The index holds stems, so each word that one slip leads to is stemmed and looked up."""
    words = sorted(
        set(_one_slip_away(word)) - {word}, key=lambda near: (abs(len(near) - len(word)), near)
    )
    by_stem: dict[str, str] = {}
    for near, stem in zip(words, stems(words), strict=True):
        by_stem.setdefault(stem, near)
    by_stem.pop(stems([word])[0], None)
    counts = view.words.frequencies(by_stem)
    return [
        by_stem[stem]
        for stem in sorted(counts, key=lambda stem: -counts[stem])[:8]
        if counts[stem] > least
    ]


def _one_slip_away(word: str) -> Iterator[str]:
    alphabet = (
        string.ascii_lowercase if word.isascii() else set(word) | set(_alphabet_of(max(word)))
    )
    for cut in range(len(word) + 1):
        head, tail = word[:cut], word[cut:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in alphabet:
            yield head + letter + tail
            yield head + letter + tail[1:]


def _alphabet_of(letter: str) -> str:
    if "а" <= letter <= "я":
        return "".join(map(chr, range(ord("а"), ord("я") + 1)))
    return "".join(map(chr, range(ord("α"), ord("ω") + 1))) if "α" <= letter <= "ω" else ""


def _by_context(view: View, query: Query, word: str, near: list[str]) -> list[str]:
    """The spelling that shares most mail with the query's other words comes first."""
    if len(near) < 2:
        return near
    shared = np.zeros(view.catalog.size)
    for term in query.terms:
        if term.spellings[0] != (word,) and len(rows := holding(view, term.likeliest)):
            shared[rows] += np.log(view.catalog.message_count / len(rows) + 1)
    fit = {s: (shared[rows].max(), len(rows)) for s in near if len(rows := holding(view, (s,)))}
    return sorted(fit, key=fit.__getitem__, reverse=True)
