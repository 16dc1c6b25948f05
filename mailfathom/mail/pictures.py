"""Tells which of a mail's files an <img> shows, so that the text can name it where it stands."""

import binascii
from urllib.parse import unquote

from mailfathom.mail.contents import File
from mailfathom.mail.mime import Part
from mailfathom.model.links import picture_marker


class Pictures:
    def __init__(self, files: list[File]) -> None:
        self._by_id: dict[str, int] = {}
        self._by_content: dict[bytes, int] = {}
        for position, (part, *_) in enumerate(files):
            if part.media_type.startswith("image/"):
                self._by_id.setdefault(part.content_id.strip("<> ").lower(), position)
                self._by_content.setdefault(part.content, position)

    def marker_for_source(self, source: str) -> str:
        """Return the marker for a `src`. A picture on the web is no file, and gets none."""
        scheme, _, rest = source.strip().partition(":")
        position = None
        if scheme.lower() == "cid" and rest:
            position = self._by_id.get(unquote(rest).lower())
        elif scheme == "data" and self._by_content:
            try:
                position = self._by_content.get(binascii.a2b_base64(rest.partition(",")[2] + "=="))
            except ValueError:
                return ""
        return "" if position is None else picture_marker(position)

    def marker_for_part(self, part: Part) -> str:
        position = self._by_content.get(part.content)
        return "" if position is None else picture_marker(position)
