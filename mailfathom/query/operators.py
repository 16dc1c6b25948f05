"""Takes the operators out of a query's text, so that they filter and the rest ranks."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mailfathom.index.snapshot import Snapshot
from mailfathom.model.errors import Refused
from mailfathom.query.filter.conditions import Conditions
from mailfathom.query.filter.expression import NAME, parse_filter, terms_in
from mailfathom.query.filter.selection import locations_matching
from mailfathom.query.filter.terms import TERMS

_QUOTES = str.maketrans("“”„«»", '"""""')
_PIECE = re.compile(r'"[^"]*"|[(){}]|\s+|[^\s(){}"]+|"')
_OPERATOR = re.compile(rf"(?:^|(?<=[\s({{]))-?({NAME}):(?=[^\s:/])")
_CONNECTIVES = ("OR", "AND", "NOT")


class Separated(NamedTuple):
    text: str
    filter: str  # This is what was taken out, in the filter language.
    problems: list[str]  # Each tells why something that looks like an operator is still text.


def separate_operators(snapshot: Snapshot, query_text: str) -> Separated:
    """No query is an error, so an operator that cannot be applied stays text, with the reason."""
    texts, filters, problems = [], [], []
    for clause in _clauses(query_text.translate(_QUOTES)):
        if not _has_operator(clause):
            texts.append(_with_or_for_braces(clause))
        elif problem := _problem_with(snapshot, clause):
            texts.append(clause)
            problems.append(f"In queryText, {clause[:80]} counted only as words: {problem}")
        else:
            filters.append(clause)
    if len(filters) > 1:
        filters = [f"({clause})" if " OR " in clause else clause for clause in filters]
    return Separated(" ".join(texts), " ".join(filters), problems)


def _clauses(text: str) -> list[str]:
    """Split a text at its spaces, but keep together what OR joins, and what NOT negates."""
    clauses: list[str] = []
    previous = ""
    for item in _items(text):
        word = item.upper() if item.upper() in _CONNECTIVES else ""
        clauses.append(item)
        if _has_operator(item) and previous == "NOT":
            clauses[-2:] = [f"NOT {item}"]
        before = clauses[-2] if len(clauses) > 2 and not word else ""
        is_between_operators = bool(before) and all(map(_has_operator, clauses[-3::2]))
        # In lower case these are ordinary words, unless they stand between two operators.
        if before == "OR" or (before == "or" and is_between_operators):
            clauses[-3:] = [f"{clauses[-3]} OR {clauses[-1]}"]
        elif before == "AND" or (before == "and" and is_between_operators):
            del clauses[-2]
        previous = word
    return clauses


def _items(text: str) -> Iterator[str]:
    """Yield what stands between spaces. Quotes and brackets hold their content together."""
    item, depth = "", 0
    for piece in _PIECE.findall(text):
        if piece.isspace() and not depth:
            yield item
            item = ""
            continue
        item += piece
        if piece in "({":
            depth += 1
        elif piece in ")}":
            depth = max(depth - 1, 0)
    if depth:  # A bracket that is never closed is only punctuation.
        yield from _items(re.sub(r"[({]", " ", item, count=1))
    else:
        yield item


def _has_operator(clause: str) -> bool:
    outside_quotes = re.sub(r'"[^"]*"', '""', clause)
    return any(name.lower() in TERMS for name in _OPERATOR.findall(outside_quotes))


def _problem_with(snapshot: Snapshot, clause: str) -> str:
    try:
        if any(not term.name for term in terms_in(parse_filter(clause))) and " OR " in clause:
            return "OR joins either operators or words. Use filter to mix them."
        locations_matching(Conditions(snapshot), clause)
    except Refused as error:
        return str(error).removeprefix("filter: ")
    return ""


def _with_or_for_braces(clause: str) -> str:
    if not (clause.startswith("{") and clause.endswith("}")):
        return clause
    return " OR ".join(item for item in _items(clause[1:-1]) if item not in ("", "OR"))
