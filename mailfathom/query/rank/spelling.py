"""Widens a mistyped word to its near spellings in the mailbox's own vocabulary."""

import re
import string
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from rapidfuzz.distance import OSA

from mailfathom.index.snapshot import Snapshot
from mailfathom.inference.engine import Engine
from mailfathom.query.filter.selection import everything
from mailfathom.query.parsing import Query, QueryTerm
from mailfathom.query.snippets import Highlighter
from mailfathom.text.language import STOP_WORDS
from mailfathom.text.stems import stems
from mailfathom.text.words import fold

_FEWEST_LETTERS, _MOST_LETTERS = 4, 30
_RARE = 3  # A word in no more mails than this may be a slip that someone else has made too.
_TIMES_MORE_COMMON = 30
_MOST_SPELLINGS = 3
_MAILS_READ = 8
_LEAST_OF_LENGTH = 0.5


def respell(
    snapshot: Snapshot, query: Query, embedder: Engine | None
) -> tuple[Query, dict[str, str]]:
    """Return the query with further spellings, and for each mistyped word the likeliest one."""
    terms, text, corrections = list(query.terms), query.text, {}
    for number, term in enumerate(terms):
        near = _likely_spellings(snapshot, term, terms, embedder)
        written = {
            spelling: _as_written(snapshot, term.spellings[0][0], spelling) for spelling in near
        }
        # "overeating" is one slip from "overheating", but its stem only finds "over".
        near = [one for one in near if len(written[one]) > _LEAST_OF_LENGTH * len(term.word)]
        if near:
            spellings = [*term.spellings, *((spelling,) for spelling in near)]
            terms[number] = replace(
                term, spellings=spellings, correction=(near[0],), is_guessed=True
            )
            corrections[term.word] = written[near[0]]
            text = re.sub(rf"\b{re.escape(term.word)}\b", corrections[term.word], text)
    return replace(query, text=text, terms=terms), corrections


def _likely_spellings(
    snapshot: Snapshot, term: QueryTerm, terms: list[QueryTerm], embedder: Engine | None
) -> list[str]:
    word, words = term.spellings[0][0], snapshot.words
    if term.is_literal or not word.isalpha() or not _FEWEST_LETTERS <= len(word) <= _MOST_LETTERS:
        return []
    count = len(words.holding_any(term.spellings))
    # A word that the model knows is no slip, however rare it is in this mail.
    if count > _RARE or (embedder and embedder.count_tokens(word) <= 1):
        return []
    # The vocabulary spans all accounts, and a word of one that is not served must not show.
    served = everything(snapshot).messages
    near = [
        spelling
        for spelling in _near_spellings(snapshot, word, least=count * _TIMES_MORE_COMMON)
        if (spelling,) not in term.spellings
        and spelling not in STOP_WORDS
        and served[words.holding((spelling,))].any()
    ]
    return _by_context(snapshot, terms, word, near)[:_MOST_SPELLINGS]


def _as_written(snapshot: Snapshot, typed: str, spelling: str) -> str:
    """Return a word that the mail really has. "companis" only shares its stem with one."""
    rows = snapshot.words.holding((spelling,))
    rows = rows[everything(snapshot).messages[rows]]
    highlighter = Highlighter([QueryTerm(spelling, [(spelling,)])], [1])
    written: dict[str, None] = {}
    for mail in snapshot.messages.load(rows[-_MAILS_READ:].tolist()):
        names = [mail.sender, *mail.first_to, *mail.attachment_names]
        text = "\n".join([mail.subject, mail.body.text, *map(str, names)])
        written |= dict.fromkeys(
            text[hit.start : hit.end].lower() for hit in highlighter.hits(text)
        )
    return min(written, key=lambda word: OSA.distance(fold(word), typed), default=spelling)


def _near_spellings(snapshot: Snapshot, word: str, least: int) -> list[str]:
    """The index holds stems, so each word that one slip leads to is stemmed and looked up."""
    words = sorted(
        set(_one_slip_away(word)) - {word}, key=lambda near: (abs(len(near) - len(word)), near)
    )
    by_stem: dict[str, str] = {}
    for near, stem in zip(words, stems(words), strict=True):
        by_stem.setdefault(stem, near)
    by_stem.pop(stems([word])[0], None)
    counts = snapshot.words.frequencies(by_stem)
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


def _by_context(
    snapshot: Snapshot, terms: list[QueryTerm], word: str, near: list[str]
) -> list[str]:
    """Put first the spelling that shares most mail with the query's other words."""
    if len(near) < 2:
        return near
    shared = np.zeros(len(snapshot.messages))
    for term in terms:
        if term.spellings[0] != (word,) and len(rows := snapshot.words.holding(term.likeliest)):
            shared[rows] += np.log(snapshot.message_count / len(rows) + 1)

    def fit(spelling: str) -> tuple[float, int]:
        rows = snapshot.words.holding((spelling,))
        return shared[rows].max(), len(rows)

    return sorted(near, key=fit, reverse=True)
