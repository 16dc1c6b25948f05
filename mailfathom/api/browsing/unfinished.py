"""A page searches after each key, so the last word of its query may be unfinished."""

import re

from mailfathom.index.snapshot import Snapshot
from mailfathom.query.filter.selection import everything
from mailfathom.text.stems import forms_of, forms_starting_with
from mailfathom.text.words import WILDCARD, Phrase, is_unspaced

_LAST_WORD = re.compile(r"(?<!\S)[^\W_]{3,40}\Z")
_RARE = 3  # A word in no more mails than this may be someone's slip.
_TIMES_MORE_COMMON = 10


def completed(snapshot: Snapshot, text: str) -> str:
    """Make a prefix of the last word, if little mail has it and much has words that start so."""
    word = _LAST_WORD.search(text)
    if not word or is_unspaced(word[0]) or text.count('"') % 2 or len(text) >= 512:
        return text

    def count(phrases: list[Phrase]) -> int:
        return int(everything(snapshot).messages[snapshot.words.holding_any(phrases)].sum())

    as_typed = count(forms_of(word[0], snapshot.words.languages))
    if as_typed <= _RARE and count(forms_starting_with(word[0])) > _TIMES_MORE_COMMON * as_typed:
        return text + WILDCARD
    return text
