"""Function words: what a query can do without, and what tells one language from another.

A library would tell languages apart more surely, but the accurate ones that install everywhere
take a second and 100 MB to load, in each worker. A wrong guess costs only a few useless stems.
"""

import re
import tomllib
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mailfathom.text.words import tokens


class Language(NamedTuple):
    code: str
    name: str
    stemmer: str = ""
    letters: str = ""
    words: str = ""


_TABLE = tomllib.loads(Path(__file__).with_name("languages.toml").read_text("utf-8"))
LANGUAGES = {code: Language(code, **fields) for code, fields in _TABLE.items()}

STOP_WORDS = frozenset(
    "a about after all also am an and any are as at be been before being but by can could d did do"
    " does doing for from had has have he her here him his how i if in into is it its ll m me my"
    " of on or our re s shall she should so some t than that the their them then there these"
    " they this those to ve was we were what when where which who whom whose why will with would"
    " you your".split()
)
_ENGLISH = frozenset(word for word in STOP_WORDS if len(word) > 1)
_FOREIGN = frozenset(word for language in LANGUAGES.values() for word in language.words.split())
# These also stand in the names of people and places, in any language.
_NAME_PARTICLES = frozenset("da de del della der des di du el la las le les los van von y".split())
_DECIDING_CHARACTERS = 600
_MOST_TIED = 3


def languages_of(text: str) -> list[Language]:
    """Return the language of a text, several if it could be either, and none if it is English."""
    start = text[:_DECIDING_CHARACTERS]
    words = set(tokens(start))
    signs = words & _FOREIGN
    if not start.isascii():
        signs |= {letter for letter in set(start.lower()) if not letter.isascii()}
    if len(signs) <= len(words & _ENGLISH) or signs <= _NAME_PARTICLES:
        return []
    votes = Counter(language for sign in signs for language in _languages_with(sign))
    most = max(votes.values(), default=0)
    if most <= len(words & _ENGLISH):
        return []
    return sorted(language for language in votes if votes[language] == most)[:_MOST_TIED]


@cache
def _languages_with(sign: str) -> list[Language]:
    """Return the languages that have this function word or this letter."""
    return [
        language
        for language in LANGUAGES.values()
        if sign in language.words.split()
        or (language.letters and re.fullmatch(f"[{language.letters}]", sign))
    ]


def is_foreign(text: str) -> bool:
    """Tell whether a text looks like another language than English. Its start decides."""
    return _looks_foreign(tokens(text[:_DECIDING_CHARACTERS]), least=1)


def is_foreign_query(text: str) -> bool:
    """Tell whether a few words are surely not English, which "van der Berg invoice" is."""
    return _looks_foreign([word for word in tokens(text) if word not in _NAME_PARTICLES], least=2)


def _looks_foreign(words: list[str], least: int) -> bool:
    foreign = sum(word in _FOREIGN or not word.isascii() for word in words)
    english = sum(word in _ENGLISH for word in words)
    has_only_names = _NAME_PARTICLES.issuperset(_FOREIGN.intersection(words))
    if english and has_only_names and all(word.isascii() for word in words):
        return foreign > 2 * english
    return foreign >= least and foreign > english and foreign * 12 > len(words)
