"""A tool's input schema. Every request carries it, so it says only what a model needs."""

from typing import Any

from mailfathom.api.tool import Tool
from mailfathom.rendering.detailed import Json

FORMAT, FORMATS = "responseFormat", ["concise", "detailed"]

_COVERED_BY_FILTER = (
    "accounts folders senderAddress recipientAddress subjectFragment keyword receivedOnOrAfter"
    " receivedBefore isRemotelySeen isRemotelyFlagged hasAttachments".split()
)
_NOT_NEEDED = ("title", "anyOf", "minLength")
_NEEDED_WHEN_FALSE = ("minimum", "additionalProperties")


def input_schema(tool: Tool[..., Any], is_concise: bool = False) -> Json:
    """A concise list leaves out the arguments that `filter` covers. They are still accepted."""
    schema = tool.json_schema()
    is_short = is_concise and tool.name != "search_emails" and "filter" in schema["properties"]
    for name in _COVERED_BY_FILTER if is_short else ():
        schema["properties"].pop(name, None)
    # The required arguments come first.
    names = sorted(schema["properties"], key=lambda name: name not in schema["required"])
    properties = {
        name: _lean(schema["properties"][name], schema.get("$defs", {})) for name in names
    }
    if not tool.effects.needs:
        properties[FORMAT] = {"type": "string", "enum": FORMATS}
    found: Json = {"type": "object", "properties": properties}
    if not is_short:  # A client that checks the schema would refuse what is left out.
        found["additionalProperties"] = False
    return found | {"required": schema["required"]} if schema["required"] else found


def _lean(schema: Json, definitions: Json) -> Json:
    """Return a schema without references, titles, empty defaults and the choice of null."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    lean = {
        key: value
        for key, value in schema.items()
        if key not in _NOT_NEEDED and (value or key in _NEEDED_WHEN_FALSE)
    }
    if "items" in lean:
        lean["items"] = _lean(lean["items"], definitions)
    if "properties" in lean:
        lean["properties"] = {
            name: _lean(one, definitions) for name, one in lean["properties"].items()
        }
    choices = [
        _lean(one, definitions) for one in schema.get("anyOf", ()) if one != {"type": "null"}
    ]
    if len(choices) > 1:
        return {"anyOf": choices, **lean}
    return {**choices[0], **lean} if choices else lean
