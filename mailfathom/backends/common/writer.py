"""What an account that can be written to offers."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from mailfathom.index.messages import Location
from mailfathom.model.errors import Refused

GONE = "It has been moved or deleted since the last sync."
_ATOM = re.compile(r'[^(){%*"\\\] ]+')


class Change(NamedTuple):
    set_flags: int
    clear_flags: int
    add: list[str]  # keywords
    remove: list[str]

    def flags(self, before: int) -> int:
        return (before | self.set_flags) & ~self.clear_flags

    def check_atoms(self) -> None:
        """IMAP and JMAP take the same keywords."""
        for keyword in (*self.add, *self.remove):
            if not (keyword.isascii() and _ATOM.fullmatch(keyword)):
                raise Refused(
                    f"{keyword!r} is no keyword for a server: use ASCII without spaces or ( )"
                    f' {{ ] % * ".'
                )


class Place(Protocol):
    def save_draft(self, raw: bytes) -> tuple[str, str]:
        """Returns the folder's path, and how to find the draft again."""

    def read_draft(self, where: str, message_id: str) -> list[bytes]:
        """Every version of it that is still a draft there."""

    def delete_draft(self, where: str, message_id: str) -> None: ...

    def check(self, change: Change) -> None:
        """Raises Refused for a change that it cannot or must not make."""
        change.check_atoms()

    def after(self, change: Change, location: Location) -> tuple[int, list[str]]:
        """The flags and keywords that a location will have. Servers ignore a keyword's case."""
        removed, held = (
            {keyword.lower() for keyword in listed} for listed in (change.remove, location.keywords)
        )
        kept = [keyword for keyword in location.keywords if keyword.lower() not in removed]
        return change.flags(location.flags), kept + [k for k in change.add if k.lower() not in held]

    def retag(self, locations: Sequence[Location], change: Change) -> dict[str, str]:
        """Returns, by key, why some did not change."""

    def close(self) -> None:
        return None
