"""Reads the parameters of an address, which a person may have edited."""

from typing import TypeVar

from starlette.requests import Request

Choice = TypeVar("Choice", bound=str)


def text(request: Request, name: str) -> str:
    return request.query_params.get(name, "")


def one_of(request: Request, name: str, choices: tuple[Choice, ...]) -> Choice:
    """Return the choice that a parameter names, or else the first."""
    return next((choice for choice in choices if choice == text(request, name)), choices[0])


def number(request: Request, name: str) -> int | None:
    value = text(request, name)
    return int(value) if value.isdecimal() and len(value) < 10 else None
