"""The first stage of a search: what its text filters by, ranks by and prefers."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date

from mailfathom.index.snapshot import Snapshot
from mailfathom.inference.engine import Engine
from mailfathom.query.alternatives import parse_alternatives
from mailfathom.query.operators import separate_operators
from mailfathom.query.parsing import Query, parse_query
from mailfathom.query.periods import Period, period_in
from mailfathom.query.rank.compounds import with_word_parts
from mailfathom.query.rank.request import SearchRequest
from mailfathom.query.rank.spelling import respell
from mailfathom.text.language import Language


@dataclass(frozen=True)
class Understood:
    query: Query
    alternatives: list[Query]
    filter: str  # These are the operators that stood in the text.
    period: Period | None
    has_ignored_operators: bool
    notices: list[str]

    @property
    def wordings(self) -> list[Query]:
        return [self.query, *self.alternatives]

    @property
    def has_words(self) -> bool:
        return any(term.is_essential for term in self.query.terms)

    @property
    def description(self) -> str:
        """Return what was taken as more than words, in the filter language."""
        preference = ""
        if self.period:
            preference = f'prefer {self.period.as_filter} ("{self.period.words}")'
        return "; ".join(filter(None, [self.filter, preference]))


def understand(snapshot: Snapshot, request: SearchRequest, embedder: Engine | None) -> Understood:
    text, operators, problems = separate_operators(snapshot, request.query_text)
    period, languages = period_in(text, date.today()), snapshot.words.languages
    query, notices = _parse(text, period, languages), list(problems)
    if request.correct_spelling:
        query, corrections = respell(snapshot, query, embedder)
        notices += _spelling_notices(corrections)
        query, parts = with_word_parts(snapshot, query)
        notices += _part_notices(parts)
    alternatives = [
        # A word or two in another language are often a part of a compound there.
        with_word_parts(snapshot, one)[0]
        if len(one.terms) <= 2 and request.correct_spelling
        else one
        for one in parse_alternatives(snapshot, request.alternatives, query, languages)
    ]
    understood = Understood(query, alternatives, operators, period, bool(problems), notices)
    if not understood.has_words and alternatives:
        notices.append("The query has no word of its own, so its alternatives were not used.")
    if not (understood.has_words or operators or period):
        notices.append("The query has no word to look for. To list mail use list_emails.")
    return understood


def _parse(text: str, period: Period | None, languages: Collection[Language]) -> Query:
    """The words of a date add to the score of a mail that has them, but no mail lacks them."""
    whole = parse_query(text, languages)
    if not period:
        return whole
    rest = parse_query(text.replace(period.words, " ", 1), languages)
    optional = [replace(term, is_essential=False) for term in whole.terms if term not in rest.terms]
    return replace(rest, terms=[*rest.terms, *optional])


def _spelling_notices(corrections: dict[str, str]) -> list[str]:
    if not corrections:
        return []
    pairs = ", ".join(f'"{word}" as "{meant}"' for word, meant in corrections.items())
    return [
        f"Spelling: few or no mails have a word as typed, so also searched for {pairs}."
        " correctSpelling false turns that off."
    ]


def _part_notices(words: list[str]) -> list[str]:
    if not words:
        return []
    listed = ", ".join(f'"{word}"' for word in words)
    return [f"No mail has {listed} as a word, so longer words, or its parts, counted instead."]
