"""Finds a word that the mailbox lacks inside longer words, or as several shorter ones."""

from dataclasses import replace

from mailfathom.index.snapshot import Snapshot
from mailfathom.query.filter.selection import everything
from mailfathom.query.parsing import Query, QueryTerm
from mailfathom.text.stems import forms_of, forms_starting_with, stems_of_word
from mailfathom.text.words import WILDCARD, Phrase

_SHORTEST_PART = 4
_LONGEST_COMPOUND = 60
_MOST_COMPOUNDS = 20
# Listing the vocabulary takes 10 ms for each 1,000 mails. A larger mailbox seldom lacks a word
# that is common enough to be a part of others.
_MOST_MAILS_FOR_VOCABULARY = 50_000
_JOINTS = ("", "s", "n", "en", "e", "es")  # German and its relatives put these between the parts.


def with_word_parts(snapshot: Snapshot, query: Query) -> tuple[Query, list[str]]:
    """Return the query with further spellings or terms, and the words that have got them."""
    terms, widened = [], []
    for term in query.terms:
        found = _instead_of(snapshot, term) if _is_lacking(snapshot, term) else []
        if found:
            widened.append(term.word)
        terms += found or [term]
    return replace(query, terms=terms), widened


def _is_lacking(snapshot: Snapshot, term: QueryTerm) -> bool:
    word = term.spellings[0][0]
    is_plain = word.isalpha() and _SHORTEST_PART <= len(word) <= _LONGEST_COMPOUND
    if term.is_literal or not term.is_essential or not is_plain:
        return False
    typed = forms_of(term.word, snapshot.words.languages)
    return not _is_held(snapshot, typed)


def _instead_of(snapshot: Snapshot, term: QueryTerm) -> list[QueryTerm]:
    word = term.spellings[0][0]
    longer = [*forms_starting_with(word), *_compounds_with(snapshot, word)]
    if held := [phrase for phrase in longer if _is_held(snapshot, [phrase])]:
        return [replace(term, spellings=[*term.spellings, *held], is_guessed=True)]
    return [] if term.correction else _parts_of(snapshot, term)


def _compounds_with(snapshot: Snapshot, word: str) -> list[Phrase]:
    """Return the longer words in which this one follows another, as in "Stromrechnung"."""
    # In English, four letters at the end of a word are mostly chance, as "rent" is in "current".
    is_chance = len(word) == _SHORTEST_PART and not snapshot.words.languages
    if is_chance or snapshot.message_count > _MOST_MAILS_FOR_VOCABULARY:
        return []
    stem = stems_of_word(word)[0]
    part = stem if len(stem) >= _SHORTEST_PART else word
    found = [other for other in snapshot.words.long_words() if part in other[3:]]
    # The vocabulary holds stems, which FTS5 might shorten again, so each is asked for as a start.
    return [(other + WILDCARD,) for other in sorted(found, key=len)[:_MOST_COMPOUNDS]]


def _parts_of(snapshot: Snapshot, term: QueryTerm) -> list[QueryTerm]:
    """Split a compound into two words of the mailbox, of which the last is as long as can be."""
    word, languages = term.spellings[0][0], snapshot.words.languages
    for cut in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1):
        for joint in _JOINTS:
            if not word[cut:].startswith(joint):
                continue
            parts = [word[:cut], word[cut + len(joint) :]]
            forms = [forms_of(part, languages) for part in parts]
            if len(parts[1]) >= _SHORTEST_PART and all(_is_held(snapshot, one) for one in forms):
                return [QueryTerm(term.word, one, is_guessed=True) for one in forms]
    return []


def _is_held(snapshot: Snapshot, phrases: list[Phrase]) -> bool:
    """The index spans all accounts, and the words of one that is not served must not count."""
    return bool(everything(snapshot).messages[snapshot.words.holding_any(phrases)].any())
