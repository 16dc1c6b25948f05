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
from mailfathom.text.words import PLAIN_QUOTES

_PIECE = re.compile(r'"[^"]*"|[(){}]|\s+|[^\s(){}"]+|"')
_OPERATOR = re.compile(rf"(?:^|(?<=[\s({{]))-?({NAME}):(?=[^\s:/])")


class Separated(NamedTuple):
    text: str
    filter: str  # This is what was taken out, in the filter language.
    problems: list[str]  # Each tells why something that looks like an operator is still text.


def separate_operators(snapshot: Snapshot, query_text: str) -> Separated:
    """No query is an error, so an operator that cannot be applied stays text, with the reason."""
    texts, filters, problems = [], [], []
    for clause in _clauses(query_text.translate(PLAIN_QUOTES)):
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
    """Split a text at its spaces, but keep together what OR joins, as Gmail does.

    "or", "and" and "not" are ordinary words unless they stand next to operators.
    """
    items = [_without_punctuation(item) for item in _items(text) if item]
    clauses: list[str] = []
    joint = ""  # This is what joins the next item to the last clause.
    for before, item, after in zip(["", *items], items, [*items[1:], ""], strict=False):
        is_between = _has_operator(before) and _has_operator(after)
        is_beside = _has_operator(before) or _has_operator(after)
        if item == "OR" or (item in ("or", "|") and is_between):
            joint = " OR " if before and after else ""
            if not (joint or is_beside):
                clauses.append(item)
        elif item.upper() == "NOT" and _has_operator(after):
            continue
        elif not (item == "AND" and is_beside) and not (item == "and" and is_between):
            negated = f"NOT {item}" if before.upper() == "NOT" and _has_operator(item) else item
            clauses.append(clauses.pop() + joint + negated if joint and clauses else negated)
            joint = ""
    return clauses


def _without_punctuation(item: str) -> str:
    """A sentence may go on after an operator, but two dots belong to a range of dates."""
    return item.rstrip(",.;?!") if _has_operator(item) and not item.endswith("..") else item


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
    if clause.startswith(("-(", "-{")):  # Only the filter language can exclude a group.
        return True
    outside_quotes = re.sub(r'"[^"]*"', '""', clause)
    return any(name.lower() in TERMS for name in _OPERATOR.findall(outside_quotes))


def _problem_with(snapshot: Snapshot, clause: str) -> str:
    try:
        names = {term.name for term in terms_in(parse_filter(clause))}
        if "" in names and len(names) > 1:
            return "a group holds either operators or words. Use filter to mix them."
        locations_matching(Conditions(snapshot), clause)
    except Refused as error:
        return str(error).removeprefix("filter: ")
    return ""


def _with_or_for_braces(clause: str) -> str:
    if not (clause.startswith("{") and clause.endswith("}")):
        return clause
    return " OR ".join(item for item in _items(clause[1:-1]) if item not in ("", "OR"))
