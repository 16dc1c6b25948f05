"""Reduces words to the stems under which the index has them."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import cast

import apsw

from mailfathom.text.words import spellings


@cache
def _tokenizer() -> apsw.FTS5Tokenizer:
    return apsw.Connection(":memory:").fts5_tokenizer("porter", ["ascii"])


def stems(tokens: Sequence[str]) -> list[str]:
    """Return the stem of each token. FTS5's own stemmer is asked, so that the two agree."""
    text, reason = " ".join(tokens).encode(), apsw.FTS5_TOKENIZE_QUERY
    return cast(
        list[str], _tokenizer()(text, reason, None, include_offsets=False, include_colocated=False)
    )


@lru_cache(maxsize=50_000)
def stems_of_word(word: str) -> list[str]:
    """Return the stem of a word as it is written, and its stem with the umlauts spelt out."""
    return ["".join(stems(form)) for form in spellings(word)]
