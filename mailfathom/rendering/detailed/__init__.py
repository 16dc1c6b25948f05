"""The detailed JSON of each result, which fits into the budget of one response.

A result is written field by field, unless one of these modules registers another way for its type.
"""

from mailfathom.rendering.detailed import attachments, content, lists, search, status, writing
from mailfathom.rendering.detailed.fields import Json, detailed, to_text

__all__ = [
    "Json",
    "attachments",
    "content",
    "detailed",
    "lists",
    "search",
    "status",
    "to_text",
    "writing",
]
