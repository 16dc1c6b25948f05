"""Turns pydantic's findings into one sentence that names the key and the fix."""

from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from mailfathom.model.errors import nearest


def explain(error: ValidationError, model: type[BaseModel], noun: str) -> str:
    """Values are never repeated: one of them may be a password in the wrong place."""
    problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    location, kind = problems[0]["loc"], problems[0]["type"]
    name = ".".join(str(step)[:60] for step in location)
    if kind == "extra_forbidden":
        known = nearest(str(location[-1])[:60], _keys(model, location[:-1]))
        return f"Unknown {noun} {name!r}. The nearest known {noun} is {known}."
    if kind == "missing":
        return f"The {noun} {name!r} is required."
    reason = problems[0]["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"Invalid {noun} {name!r}: {reason}." if name else f"{reason}."


def _keys(model: Any, location: tuple[int | str, ...]) -> list[str]:
    """The keys of the table that `location` leads to."""
    if not (isinstance(model, type) and issubclass(model, BaseModel)):
        return [key for inner in get_args(model) for key in _keys(inner, location[1:])]
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    if location and location[0] in fields:
        return _keys(fields[str(location[0])].annotation, location[1:])
    return list(fields)
