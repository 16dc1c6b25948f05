"""Reduces words to the stems under which the index has them.

FTS5 stems every word as if it were English. Text in another language is indexed with its stems in
that language as well. Those carry the language's code, as in "§de§haus", so that one mailbox can
mix languages, and no language's stemmer changes what is found in another.
"""

import string
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from os.path import commonprefix
from typing import NamedTuple, cast

import apsw
from Stemmer import Stemmer

from mailfathom.text.language import LANGUAGES, Language
from mailfathom.text.words import WILDCARD, Phrase, is_unspaced, spellings, tokens, written_words

_MARK = "§"  # Folding removes this character, so no mail and no query can hold such a token.
_SHORTEST_STEMMED = 3
# FTS5's stemmer cuts these off, so the stem of a word may be shorter than the start of the word.
_ENGLISH_ENDINGS = (
    "ability able ably al alism ality alize ally ance ancy ant ate ation ational ative ator e ed"
    " ement ence ency ent ently er ful fulness ibility ible ibly ic ical ically icate icity ies ing"
    " ion ism ity ive iveness ivity ization ize izer ment ness ous ously ousness y".split()
)


@cache
def _tokenizer() -> apsw.FTS5Tokenizer:
    return apsw.Connection(":memory:").fts5_tokenizer("porter", ["ascii"])


def stems(tokens: Sequence[str]) -> list[str]:
    """Return the English stem of each token. FTS5's own stemmer is asked, so that the two agree."""
    text, reason = " ".join(tokens).encode(), apsw.FTS5_TOKENIZE_QUERY
    return cast(
        list[str], _tokenizer()(text, reason, None, include_offsets=False, include_colocated=False)
    )


@lru_cache(maxsize=50_000)
def stems_of_word(word: str) -> list[str]:
    """Return the stem of a word as it is written, and its stem with the umlauts spelt out."""
    return ["".join(stems(form)) for form in spellings(word)]


def language_token(language: Language) -> str:
    """Return the token that every text in a language has, and that its stems start with."""
    return f"{_MARK}{language.code}{_MARK}"


def foreign_tokens(text: str, languages: Sequence[Language]) -> str:
    """Return what is indexed besides the words of a text that is in these languages."""
    found = [language_token(language) for language in languages]
    for language in languages:
        if language.stemmer:
            words = dict.fromkeys(written_words(text.lower()))
            found += [stem for word in words for stem in _foreign_stems(word, language)]
    return " ".join(dict.fromkeys(found))


@lru_cache(maxsize=50_000)
def _foreign_stems(word: str, language: Language) -> list[str]:
    """A stemmer needs the accents, but people also type without them, so both forms are stemmed."""
    if not language.stemmer or len(word) < _SHORTEST_STEMMED or not word.isalpha():
        return []
    forms = [unicodedata.normalize("NFC", word.lower()), "".join(tokens(word))]
    found = Stemmer(language.stemmer, 0).stemWords(list(dict.fromkeys(forms)))
    return list(dict.fromkeys(language_token(language) + "".join(tokens(stem)) for stem in found))


def forms_of(text: str, languages: Iterable[Language]) -> list[Phrase]:
    """Return what the index has for a word or a phrase, in a mailbox with these languages."""
    forms = spellings(text)
    if len(forms[0]) == 1:
        (word, *_) = written_words(text) or forms[0]
        forms += [(stem,) for language in languages for stem in _foreign_stems(word, language)]
    return forms


def forms_starting_with(text: str) -> list[Phrase]:
    """Return phrases that together find every word that starts so, and those words' other forms."""
    forms: list[Phrase] = []
    for *before, start in spellings(text):
        words = [start] if is_unspaced(start) else _starting_with(start)
        forms += [(*before, word) for word in words]
    return forms


def _starting_with(start: str, depth: int = 2) -> list[str]:
    """The index has stems, and FTS5 stems a prefix too. That takes two remedies.

    A word's stem may be shorter than its start, as "organ" is for "organiz", so the start is also
    completed with each English ending. And "computer*" would match "computation", so a prefix that
    has an ending is asked for with each letter that can follow it.
    """
    completed = [
        start + ending[overlap:]
        for ending in _ENGLISH_ENDINGS
        for overlap in range(len(ending) + 1)
        if start.endswith(ending[:overlap])
    ]
    by_stem = dict(zip(stems([*completed, start]), [*completed, start], strict=True))
    if stems([start]) == [start]:
        shortened = [word for stem, word in by_stem.items() if not stem.startswith(start)]
        return [start + WILDCARD, *shortened]
    found = list(by_stem.values())
    for longer in (start + letter for letter in string.ascii_lowercase if depth):
        is_kept_whole = stems([longer]) == [longer]
        found += [longer + WILDCARD] if is_kept_whole else _starting_with(longer, depth - 1)
    return list(dict.fromkeys(found))


class WordTest(NamedTuple):
    """Finds in a text the words that a token of a phrase stands for."""

    start: str  # All those words start so, once they are folded.
    matches: Callable[[str], bool]


@lru_cache(maxsize=1000)
def word_test(token: str) -> WordTest:
    if token.endswith(WILDCARD):
        start = token.removesuffix(WILDCARD)
        return WordTest(start, lambda word: any(s[0].startswith(start) for s in spellings(word)))
    if token.startswith(_MARK):
        _, code, stem = token.split(_MARK)
        return WordTest(stem[:-1] or stem, lambda w: token in _foreign_stems(w, LANGUAGES[code]))
    stem = stems_of_word(token)[0]
    start = commonprefix([token, stem[: max(2, len(stem) - 1)]]) or token[0]
    return WordTest(start, lambda word: stem in stems_of_word(word))
