"""The base of every tool's arguments."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic.alias_generators import to_camel


class Request(BaseModel):
    """Arguments of a call. Nothing unknown is dropped, and nothing is coerced."""

    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, alias_generator=to_camel, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """Null and the empty string mean "not given"."""
        if not isinstance(given, dict):
            return given
        optional = {field.alias for field in cls.model_fields.values() if not field.is_required()}
        return {k: _whole(v) for k, v in given.items() if v not in (None, "") or k not in optional}


def _whole(value: object) -> object:
    """To JSON Schema, 5.0 is an integer."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
