"""The first stage of a search: what the text asks for, and which of its words are mistyped."""

from dataclasses import dataclass

from mailfathom.index.snapshot import Snapshot
from mailfathom.inference.engines import Engines
from mailfathom.query.filter.expression import operators_in
from mailfathom.query.parsing import Query, parse_query
from mailfathom.query.rank.request import SearchRequest
from mailfathom.query.rank.spelling import respell


@dataclass(frozen=True)
class Understood:
    query: Query
    notices: list[str]
    was_respelt: bool = False
    has_ignored_operators: bool = False


def understand(snapshot: Snapshot, request: SearchRequest, engines: Engines) -> Understood:
    query, notices = parse_query(request.query_text), []
    if not query.terms:
        return Understood(
            query, ["The query has no word to look for. To list mail use list_emails."]
        )
    corrections: dict[str, str] = {}
    if request.correct_spelling:
        query, corrections = respell(snapshot, query, engines.embedder)
    if corrections:
        pairs = ", ".join(f'"{word}" as "{meant}"' for word, meant in corrections.items())
        notices.append(
            f"Spelling: few or no mails have a word as typed, so also searched for {pairs}."
            " correctSpelling false turns that off."
        )
    if operators := operators_in(request.query_text):
        notices.append(
            f"In queryText, {' '.join(operators)} counted only as words. To narrow the search, use"
            " filter, as in from:ana and tag:attachment and date:7d.."
        )
    return Understood(query, notices, bool(corrections), bool(operators))
