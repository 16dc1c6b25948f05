"""How the arguments of a call are declared. Nothing unknown is dropped, and nothing is coerced."""

from dataclasses import field
from typing import TypeVar, dataclass_transform

from pydantic import ConfigDict
from pydantic.dataclasses import dataclass

T = TypeVar("T")

_CONFIG = ConfigDict(extra="forbid", strict=True, defer_build=True)


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
def request(cls: type[T]) -> type[T]:
    """Make a class a frozen dataclass that checks its fields when it is created."""
    dataclass(cls, config=_CONFIG, frozen=True, kw_only=True)
    return cls
