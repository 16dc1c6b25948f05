"""Turns a pydantic validation error into one sentence that names the key and the fix."""

from collections.abc import Iterable, Mapping
from typing import Any, get_args

from pydantic import ValidationError

from mailfathom.model.errors import suggestion


def explain(error: ValidationError, model: type, noun: str, names: Mapping[Any, str] = {}) -> str:
    """Describe the first problem. `names` says what the caller calls each field, if not its name.

    Values are never repeated, since one of them may be a password in the wrong place.
    """
    # An unknown key is reported first, because a misspelt key also makes the right one go missing.
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    location, kind = problem["loc"], problem["type"]
    steps = [names.get(step, step) if depth == 0 else step for depth, step in enumerate(location)]
    name = ".".join(str(step)[:60] for step in steps)
    if kind == "extra_forbidden":
        return unknown(name, _keys(model, location[:-1]), noun)
    if kind == "missing":
        return f"The {noun} {name!r} is required."
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"Invalid {noun} {name!r}: {reason}." if name else f"{reason}."


def unknown(name: str, known: Iterable[str], noun: str) -> str:
    hint = suggestion(name.rpartition(".")[2][:60], known, noun)
    return f"Unknown {noun} {name[:200]!r}. {hint}"


def _keys(model: Any, location: tuple[int | str, ...]) -> list[str]:
    """Return the keys of the table that `location` leads to."""
    if not hasattr(model, "__pydantic_fields__") or get_args(model):
        return [key for inner in get_args(model) for key in _keys(inner, location[1:])]
    fields = {field.alias or name: field for name, field in model.__pydantic_fields__.items()}
    if location and location[0] in fields:
        return _keys(fields[str(location[0])].annotation, location[1:])
    return list(fields)
