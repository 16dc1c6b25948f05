"""Parses query text into terms that rank, are required or exclude. No text is a syntax error."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from mailfathom.index.words import Part, WordIndex
from mailfathom.model.arrays import Mask
from mailfathom.query.phrases import ExactPhrases
from mailfathom.text.language import STOP_WORDS, Language
from mailfathom.text.stems import forms_of, forms_starting_with
from mailfathom.text.words import PLAIN_QUOTES, WILDCARD, Phrase, is_unspaced, tokens

_ITEM = re.compile(r'(?P<minus>(?<!\S)-(?=\w|"[^"]*"))?(?:"(?P<phrase>[^"]*)"|(?P<word>[^\s"]+))')
_CLITIC = re.compile(
    r"(?<=\w)['’](?:s|d|m|ll|re|ve)\b|\b\w+n['’]t\b|\b[ldjnmtsc]['’](?=[aeiouhéè])", re.I
)
_EXACT = re.compile(r"\d|@|\w[._]\w")  # It finds numbers, ids, addresses and file names.
# An asterisk before the word makes it *emphasis*, and one letter would match too many words.
_PREFIX = re.compile(r"^[^*]*[^\W_]{2}\*$")
_ROLES = {"from": Part.SENDER, "to": Part.RECIPIENTS}


@dataclass(frozen=True)
class QueryTerm:
    word: str  # This is the word as it was typed.
    spellings: list[Phrase]  # Any of them matches.
    is_essential: bool = True  # A mail without it lacks the word. Otherwise it only adds score.
    is_literal: bool = False  # It is never to be respelt.
    part: Part | None = None  # The query suggests that it stands there, as in "from karen".
    correction: Phrase | None = None  # This is the likeliest spelling of a mistyped word.
    is_guessed: bool = False  # The mailbox lacks it as typed, so further spellings were added.

    @property
    def likeliest(self) -> Phrase:
        return self.correction or self.spellings[0]


@dataclass(frozen=True)
class Query:
    text: str  # The models read this. It has no operators and no exclusions.
    terms: list[QueryTerm]
    required: list[ExactPhrases]
    excluded: list[Phrase]

    def restrict(self, selected: Mask, words: WordIndex) -> Mask:
        """Return what is left of `selected` after the exclusions and the stems of the phrases."""
        allowed = selected.copy()
        for phrases in self.required:
            has_one = np.zeros_like(allowed)
            has_one[words.holding_any(phrases.in_index)] = True
            allowed &= has_one
        for phrase in self.excluded:
            allowed[words.holding(phrase)] = False
        return allowed


class _Item(NamedTuple):
    text: str
    is_quoted: bool


def parse_query(text: str, languages: Collection[Language] = ()) -> Query:
    """Bare words also get their stems in `languages`."""
    groups: list[list[_Item]] = []  # The items of a group were joined by OR.
    excluded: list[Phrase] = []
    follows_or = False
    for found in _ITEM.finditer(text.translate(PLAIN_QUOTES)):
        item = _Item(found["phrase"] or found["word"] or "", is_quoted=found["word"] is None)
        if item == _Item("OR", is_quoted=False) and groups:
            follows_or = True
        elif tokens(item.text):
            if found["minus"]:
                excluded += ExactPhrases([item.text]).in_index + _forms(item.text, languages)
            elif follows_or:
                groups[-1].append(item)
            else:
                groups.append([item])
            follows_or = False
    items = [item for group in groups for item in group]
    required = [
        ExactPhrases([item.text for item in group])
        for group in groups
        if all(item.is_quoted for item in group)
    ]
    terms = _terms(items, STOP_WORDS, languages) or _terms(items, frozenset(), languages)
    plain_text = " ".join(item.text.rstrip(WILDCARD) for item in items)
    return Query(plain_text, terms, required, list(dict.fromkeys(excluded)))


def _terms(
    items: list[_Item], ignored: frozenset[str], languages: Collection[Language]
) -> list[QueryTerm]:
    terms: dict[Phrase, QueryTerm] = {}
    is_shouted = not any(letter.islower() for item in items for letter in item.text)
    for before, item in pairwise([_Item("", False), *items]):
        if item.is_quoted:
            found = [QueryTerm(item.text, ExactPhrases([item.text]).in_index, is_literal=True)]
        elif _PREFIX.search(item.text):
            found = [QueryTerm(item.text, forms_starting_with(item.text), is_literal=True)]
        else:
            found = _terms_of_word(item.text, languages)
        for term in found:
            # In capitals, a stop word such as "IT" or "WHO" is meant as a name.
            is_acronym = len(item.text) > 1 and term.word.isupper() and not is_shouted
            if item.is_quoted or is_acronym or not ignored.issuperset(term.spellings[0]):
                part = _ROLES.get(before.text.lower())
                terms.setdefault(term.spellings[0], replace(term, part=part) if part else term)
    return list(terms.values())


def _forms(text: str, languages: Collection[Language]) -> list[Phrase]:
    return forms_starting_with(text) if _PREFIX.search(text) else forms_of(text, languages)


def _terms_of_word(word: str, languages: Collection[Language]) -> list[QueryTerm]:
    """A word with punctuation inside counts as a whole and in parts, and unspaced text in pairs."""
    label = re.sub(r"^\W+|\W+$", "", word) or word
    is_exact = bool(_EXACT.search(label)) and label.isascii()
    forms = forms_of(_CLITIC.sub("", word), languages)
    words = forms[0]
    if len(words) < 2:
        return [QueryTerm(label, forms, is_literal=is_exact)] if words else []
    spelt_out = dict(zip(words, forms[-1], strict=False))
    terms = []
    for unspaced, group in groupby(words, is_unspaced):
        run = tuple(group)
        parts: list[Phrase] = list(pairwise(run)) or [run] if unspaced else [(one,) for one in run]
        for part in parts:
            both = list(dict.fromkeys([part, tuple(spelt_out.get(one, one) for one in part)]))
            terms.append(
                QueryTerm("".join(part), both, not is_exact, is_literal=is_exact or unspaced)
            )
    return [*terms, QueryTerm(label, forms, is_essential=is_exact, is_literal=True)]
