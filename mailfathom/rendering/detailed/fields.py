"""Writes a dataclass as JSON: with its names in camel case, and without what says nothing."""

from dataclasses import fields, is_dataclass
from datetime import date, datetime
from functools import cache, singledispatch
from pathlib import Path
from typing import Any

from pydantic.alias_generators import to_camel
from pydantic_core import to_json

from mailfathom.api.summaries import PagedResult
from mailfathom.model.snippet import Snippet
from mailfathom.model.wording import counted
from mailfathom.rendering import budget
from mailfathom.rendering.fence import THIRD_PARTY
from mailfathom.rendering.page_urls import page_url

Json = dict[str, Any]

_MOST_NAMES = 20
_LONGEST_NOTICE = 600
_SIMPLE = (str, int, float, bool, type(None))


def to_text(value: object) -> str:
    return to_json(value).decode()


@singledispatch
def detailed(result: Any) -> Json:
    """Return a tool's whole result. Unlike the items in it, it keeps its empty fields."""
    return all_fields(result)


def all_fields(result: Any, **instead: object) -> Json:
    """Return every field, with the values in `instead` in place of some."""
    return {
        json_name: instead[name] if name in instead else plain(getattr(result, name))
        for name, json_name, _ in _fields_of(result.__class__)
    }


def item(value: Any, **instead: object) -> Json:
    """Return the fields that are neither empty nor at their default, which would cost tokens."""
    found = {}
    for name, json_name, default in _fields_of(value.__class__):
        given = instead[name] if name in instead else plain(getattr(value, name))
        if (given or given == 0) and given != default:
            found[json_name] = given
    return with_page_url(found)


def filled(values: Json) -> Json:
    return with_page_url({name: value for name, value in values.items() if value or value == 0})


def with_page_url(values: Json) -> Json:
    if "storedEmailId" in values and (url := page_url(values["storedEmailId"])):
        values["pageUrl"] = url
    return values


def plain(value: Any) -> Any:
    if type(value) in _SIMPLE:
        return value
    if isinstance(value, list):
        return list(map(plain, value))
    if isinstance(value, datetime):
        return iso(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Snippet):
        text = "".join(f"**{piece}**" if is_hit else piece for piece, is_hit in value.pieces())
        return f"> {text}" if value.is_quoted else text
    if isinstance(value, Path):
        return str(value)
    return item(value) if is_dataclass(value) else value


@cache
def _fields_of(kind: type) -> list[tuple[str, str, object]]:
    """Return the name, the name in JSON and the default of each field that has a repr."""
    return [
        (field.name, to_camel(field.name), field.default) for field in fields(kind) if field.repr
    ]


def iso(moment: datetime | None, timespec: str = "seconds") -> str | None:
    return moment.isoformat(timespec=timespec).replace("+00:00", "Z") if moment else None


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def some(name: str, items: list[str], count_name: str, tokens: int = 200) -> Json:
    """Return the start of a list and, if that is not all of it, its length."""
    if not items:
        return {}
    shown = budget.fitting(items[:_MOST_NAMES], tokens)
    return {name: shown, count_name: len(items)} if len(shown) < len(items) else {name: shown}


def notices(sentences: list[str], has_mail_text: object = False) -> list[str]:
    found = [shortened(sentence, _LONGEST_NOTICE) for sentence in sentences]
    return [*found, THIRD_PARTY] if has_mail_text else found


def more(reached: int, total: int, noun: str) -> list[str]:
    """Return the notice for a list that `startAt` continues, given how far it has come."""
    if reached > total:
        return [f"The list has only {counted(total, noun)}."]
    if reached < total:
        return [
            f"For {counted(total - reached, 'more ' + noun)}, call again with startAt {reached}."
        ]
    return []


def paged(name: str, items: list[Json], page: PagedResult, rest: Json) -> Json:
    """Return a result with the items that fit, and the cursor that goes on after the last."""
    items = budget.fitting(items, budget.room_beside(rest))
    cursor = page.cursors[len(items) - 1] if items else None
    return {name: items, "totalCount": page.total_count, **filled({"nextCursor": cursor}), **rest}
