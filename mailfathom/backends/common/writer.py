"""The protocol by which drafts and tags reach an account."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mailfathom.model.draft import ComposedDraft, DraftPlace
from mailfathom.model.errors import Refused
from mailfathom.model.location import Location

GONE = "It has been moved or deleted since the last sync."
_ATOM = re.compile(r'[^(){%*"\\\] ]+')


class Change(NamedTuple):
    """The flags and keywords that are to be added to some mail, and removed from it."""

    set_flags: int
    clear_flags: int
    add: list[str]
    remove: list[str]

    def flags(self, before: int) -> int:
        return (before | self.set_flags) & ~self.clear_flags

    def check_atoms(self) -> None:
        """Refuse a keyword that IMAP and JMAP do not take."""
        for keyword in (*self.add, *self.remove):
            if not (keyword.isascii() and _ATOM.fullmatch(keyword)):
                raise Refused(
                    f"{keyword!r} is no keyword for a server: use ASCII without spaces or ( )"
                    f' {{ ] % * ".'
                )


class Writer:
    """A backend implements those of these methods that its `can_…` attributes promise."""

    def save_draft(self, composed: ComposedDraft, scratch: Path) -> DraftPlace:
        """`scratch` is a folder for files that another program has to pick up."""
        raise NotImplementedError

    def read_draft(self, key: str, message_id: str) -> list[bytes]:
        """Return every version of a draft that is still a draft there."""
        raise NotImplementedError

    def delete_draft(self, key: str, message_id: str) -> None:
        raise NotImplementedError

    def check(self, change: Change) -> None:
        """Raise Refused for a change that cannot or must not be made."""
        change.check_atoms()

    def after(self, change: Change, location: Location) -> tuple[int, list[str]]:
        """Return the flags and keywords that a location will have. Servers ignore their case."""
        removed = {keyword.lower() for keyword in change.remove}
        held = {keyword.lower() for keyword in location.keywords}
        kept = [keyword for keyword in location.keywords if keyword.lower() not in removed]
        added = [keyword for keyword in change.add if keyword.lower() not in held]
        return change.flags(location.flags), kept + added

    def retag(self, locations: Sequence[Location], change: Change) -> dict[int, str]:
        """Change the locations, and return by their ids why some did not change.

        The feed and the key of each are the source's own, also for a remote account.
        """
        raise NotImplementedError

    def close(self) -> None:
        return None


def saved_in(folder: str, key: str, is_on_server: bool) -> DraftPlace:
    upload = (
        "It is on the server now."
        if is_on_server
        else "If a program syncs this folder, it will upload the draft."
    )
    return DraftPlace(
        folder, key, [f"Saved, not sent: the user sends it from their mail program. {upload}"]
    )
