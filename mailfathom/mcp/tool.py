"""What a tool is, and how a call to one is checked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from mailfathom.model.errors import Refused
from mailfathom.model.request import Request
from mailfathom.model.validation import explain
from mailfathom.rendering.detailed.common import Json
from mailfathom.workspace import Library

IMAGE = "_image"  # a result's JPEG, which is sent beside it rather than in it


@dataclass(frozen=True)
class Tool:
    """Made from a function: its name, its docstring and the type of its `request`."""

    function: Callable[[Library, Any], Json]
    is_read_only: bool = True
    may_reach_server: bool = False
    is_destructive: bool = False
    is_idempotent: bool = False

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @property
    def request_type(self) -> type[Request]:
        found: type[Request] = self.function.__annotations__["request"]
        return found

    @property
    def input_schema(self) -> Json:
        schema = self.request_type.model_json_schema()
        schema.pop("description", None)
        properties = {
            name: _lean(value, schema.get("$defs", {}))
            for name, value in schema["properties"].items()
        }
        required = schema.get("required", [])
        ordered = dict(sorted(properties.items(), key=lambda item: item[0] not in required))
        return {"type": "object", "properties": ordered, "additionalProperties": False} | (
            {"required": required} if required else {}
        )

    def call(self, library: Library, arguments: Json) -> Json:
        try:
            request = self.request_type.model_validate(arguments)
        except ValidationError as error:
            raise Refused(explain(error, self.request_type, "argument")) from None
        return self.function(library, request)


def _lean(schema: Json, definitions: Json) -> Json:
    """Every request carries the tool list, so it says only what a model needs."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    choices = [
        _lean(choice, definitions)
        for choice in schema.get("anyOf", [])
        if choice != {"type": "null"}
    ]
    lean = {
        k: v
        for k, v in schema.items()
        if k not in ("title", "anyOf", "minLength")
        and (v or k == "minimum" or k == "additionalProperties")
    }
    if "items" in lean:
        lean["items"] = _lean(lean["items"], definitions)
    if "properties" in lean:
        lean["properties"] = {
            name: _lean(value, definitions) for name, value in lean["properties"].items()
        }
    return (choices[0] if len(choices) == 1 else {"anyOf": choices} if choices else {}) | lean
