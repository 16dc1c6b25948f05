"""Parses the `filter` language, which joins notmuch's terms and Gmail's in one grammar."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from mailfathom.model.errors import Refused, nearest
from mailfathom.query.filter.terms import TERMS, Term
from mailfathom.text.words import PLAIN_QUOTES

MAX_NESTING = 30
NAME = r"[^\W\d][\w.-]*+"
_AS_TYPED = PLAIN_QUOTES | {ord("："): ":"}
_TOKEN = re.compile(
    r"\s*(?:(?P<closing>[)}])|(?P<minus>-)(?=[^\s)}])"
    rf"|(?:(?P<field>{NAME}):)?"
    r'(?:(?P<opening>[({])|"(?P<quoted>(?:[^"]|"")*)"|(?P<bare>[^\s(){}"]+)))'
)


class Group(NamedTuple):
    operator: Literal["and", "or", "not"]
    members: list["Expression"]


Expression = Term | Group


class _Token(NamedTuple):
    kind: str  # It is a bracket, "and", "or", "not" or "term".
    field: str = ""
    value: str = ""
    is_quoted: bool = False


def parse_filter(text: str) -> Expression:
    tokens = _tokens(text.translate(_AS_TYPED).strip())[::-1]
    expression = _either(tokens, "", 0)
    if tokens:
        raise Refused(f"filter: a {tokens[-1].kind} has no opening bracket before it.")
    return expression


def terms_in(expression: Expression) -> Iterator[Term]:
    if isinstance(expression, Term):
        yield expression
    else:
        for member in expression.members:
            yield from terms_in(member)


def _tokens(text: str) -> list[_Token]:
    tokens, position = [], 0
    while position < len(text):
        if not (found := _TOKEN.match(text, position)):
            raise Refused("filter: a quotation mark is not closed.")
        position = found.end()
        closing, minus, field, opening, quoted, bare = found.groups()
        field = (field or "").lower()
        if field not in TERMS:
            raise _unknown(field)
        if closing or minus or opening:
            tokens.append(_Token(closing or opening or "not", field))
        elif quoted is not None:
            tokens.append(_Token("term", field, quoted.replace('""', '"'), is_quoted=True))
        elif not field and bare.lower() in ("and", "or", "not"):
            tokens.append(_Token(bare.lower()))
        else:
            _check_bare(field, bare)
            tokens.append(_Token("term", field, bare))
    return tokens


def _unknown(field: str) -> Refused:
    return Refused(
        f"filter: {field[:40]}: is not supported; the nearest is"
        f" {nearest(field, filter(None, TERMS))}. To look for that text, put it in quotation marks."
    )


def _check_bare(field: str, word: str) -> None:
    if not field and re.fullmatch(f"{NAME}:", word):
        if word[:-1].lower() not in TERMS:
            raise _unknown(word[:-1].lower())
        raise Refused(f"filter: {word} needs a value right after the colon.")
    if not field and re.fullmatch(r"(?i:xor)|(NEAR|ADJ)(/\d+)?", word):
        raise Refused(f"filter: {word} is not supported. Use and, or, not, or a phrase.")
    has_wildcard = word.endswith("*") and word != "*"
    if word.startswith("/") or (has_wildcard and not TERMS[field].takes_wildcard):
        raise Refused(f"filter: {word[:60]} is a pattern, which is not supported. Use whole words.")


def _either(tokens: list[_Token], field: str, depth: int) -> Expression:
    members = [_all(tokens, field, depth)]
    while tokens and tokens[-1].kind == "or":
        tokens.pop()
        members.append(_all(tokens, field, depth))
    return Group("or", members)


def _all(tokens: list[_Token], field: str, depth: int) -> Expression:
    members: list[Expression] = []
    alternatives: dict[str, Group] = {}
    while not members or (tokens and tokens[-1].kind not in ("or", ")", "}")):
        if members and tokens[-1].kind == "and":
            tokens.pop()
            alternatives = {}
        member = _one(tokens, field, depth)
        if not (isinstance(member, Term) and TERMS[member.name].repeats_mean_or):
            members.append(member)
        elif member.name in alternatives:
            alternatives[member.name].members.append(member)
        else:
            members.append(alternatives.setdefault(member.name, Group("or", [member])))
    return Group("and", members)


def _one(tokens: list[_Token], field: str, depth: int) -> Expression:
    if depth > MAX_NESTING:
        raise Refused(f"filter: it is nested more than {MAX_NESTING} deep.")
    token = tokens.pop() if tokens else _Token("end")
    match token.kind:
        case "term":
            return Term(token.field or field, token.value, token.is_quoted)
        case "not":
            return Group("not", [_one(tokens, field, depth + 1)])
        case "(":
            inner = _either(tokens, token.field or field, depth + 1)
            _close(tokens, "(", ")")
            return inner
        case "{":
            members = [_one(tokens, token.field or field, depth + 1)]
            while tokens and tokens[-1].kind not in ("}", ")"):
                if tokens[-1].kind == "or":
                    tokens.pop()
                members.append(_one(tokens, token.field or field, depth + 1))
            _close(tokens, "{", "}")
            return Group("or", members)
    raise Refused(
        f"filter: a term is missing before {'the end' if token.kind == 'end' else token.kind}."
    )


def _close(tokens: list[_Token], opening: str, closing: str) -> None:
    if not tokens or tokens.pop().kind != closing:
        raise Refused(f"filter: a {opening} is not closed.")
