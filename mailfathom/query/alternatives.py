"""Other wordings of a query. The caller is a language model, and can guess the mail's words."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from mailfathom.index.snapshot import Snapshot
from mailfathom.query.operators import separate_operators
from mailfathom.query.parsing import Query, parse_query
from mailfathom.text.language import Language

_QUOTES_OF_A_PHRASE = re.compile(r'(?<!\S)"([^"]*)"')

Alternatives = Annotated[list[Annotated[str, Field(max_length=512)]], Field(max_length=5)]


def parse_alternatives(
    snapshot: Snapshot, texts: list[str], query: Query, languages: Collection[Language]
) -> list[Query]:
    """Alternatives only rank, so their quotation marks, exclusions and operators are dropped."""
    by_text = {query.text.casefold(): query}
    for text in texts:
        words = separate_operators(snapshot, text).text
        parsed = parse_query(_QUOTES_OF_A_PHRASE.sub(r" \1 ", words), languages)
        if parsed.terms:
            by_text.setdefault(parsed.text.casefold(), replace(parsed, required=[], excluded=[]))
    return list(by_text.values())[1:]
