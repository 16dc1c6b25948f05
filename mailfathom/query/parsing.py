"""Query text to the terms that rank, are required, or exclude. No text is a syntax error."""

import re
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from mailfathom.index.words import Phrase
from mailfathom.query.phrases import ExactPhrases
from mailfathom.text.language import STOP_WORDS
from mailfathom.text.words import is_unspaced, spellings, tokens

_ITEM = re.compile(r'(?<!\S)(-)?"([^"]*)"|"([^"]*)"|(?<!\S)(-(?=\w))?([^\s"]+)|([^\s"]+)')
_QUOTES = dict.fromkeys(map(ord, "“”„«»"), '"')
_CLITIC = re.compile(
    r"(?<=\w)['’](?:s|d|m|ll|re|ve)\b|\b\w+n['’]t\b|\b[ldjnmtsc]['’](?=[aeiouhéè])", re.I
)
_EXACT = re.compile(r"\d|@|\w[._]\w")  # numbers, ids, addresses and file names
_ROLES = {"from": "sender", "to": "recipients"}


@dataclass
class Term:
    word: str  # as it was typed
    spellings: list[Phrase]  # any of them matches
    is_essential: bool = True  # a mail without it lacks the word; else it only adds to the score
    is_literal: bool = False  # never to be respelt
    column: str = ""  # where the query suggests that it stands, as in "from karen"
    correction: Phrase | None = None  # the likeliest spelling of a word that was mistyped

    @property
    def likeliest(self) -> Phrase:
        return self.correction or self.spellings[0]


@dataclass
class Query:
    text: str  # without operators and exclusions, for the models
    terms: list[Term] = field(default_factory=list)
    required: list[ExactPhrases] = field(default_factory=list)
    excluded: list[Phrase] = field(default_factory=list)


def parse_query(text: str) -> Query:
    query = Query("")
    groups: list[list[tuple[str, bool]]] = []  # items joined by OR, and whether each is quoted
    joins = False
    for found in _ITEM.finditer(text.translate(_QUOTES)):
        is_quoted = found[2] is not None or found[3] is not None
        item = found[2] or found[3] or found[5] or found[6] or ""
        if item == "OR" and not is_quoted and groups:
            joins = True
        elif tokens(item):
            if found[1] or found[4]:
                query.excluded += ExactPhrases([item]).in_index
            else:
                groups += [] if joins else [[]]
                groups[-1].append((item, is_quoted))
            joins = False
    items = [item for group in groups for item in group]
    query.text = " ".join(item for item, _ in items)
    query.required = [
        ExactPhrases([item for item, _ in group])
        for group in groups
        if all(quoted for _, quoted in group)
    ]
    query.terms = _terms(items, STOP_WORDS) or _terms(items, frozenset())
    return query


def _terms(items: list[tuple[str, bool]], ignored: frozenset[str]) -> list[Term]:
    terms: dict[Phrase, Term] = {}
    is_shouted = not any(letter.islower() for item, _ in items for letter in item)
    for (before, _), (item, is_quoted) in pairwise([("", False), *items]):
        for term in (
            [Term(item, ExactPhrases([item]).in_index, is_literal=True)]
            if is_quoted
            else _terms_of_word(item)
        ):
            is_acronym = len(item) > 1 and term.word.isupper() and not is_shouted  # "IT", "WHO"
            if is_quoted or is_acronym or not ignored.issuperset(term.spellings[0]):
                term.column = _ROLES.get(before.lower(), "")
                terms.setdefault(term.spellings[0], term)
    return list(terms.values())


def _terms_of_word(word: str) -> list[Term]:
    """A word with punctuation inside counts as a whole and in parts; unspaced text in pairs."""
    forms, label = spellings(_CLITIC.sub("", word)), re.sub(r"^\W+|\W+$", "", word) or word
    words, is_exact = forms[0], bool(_EXACT.search(label)) and label.isascii()
    if len(words) < 2:
        return [Term(label, forms, is_literal=is_exact)] if words else []
    spelt_out = dict(zip(words, forms[-1], strict=False))
    terms = []
    for unspaced, run in ((key, tuple(group)) for key, group in groupby(words, is_unspaced)):
        parts: list[Phrase] = [*pairwise(run)] or [run] if unspaced else [(part,) for part in run]
        for part in parts:
            both = list(dict.fromkeys([part, tuple(spelt_out.get(w, w) for w in part)]))
            terms.append(Term("".join(part), both, not is_exact, is_literal=is_exact or unspaced))
    return [*terms, Term(label, forms, is_essential=is_exact, is_literal=True)]
