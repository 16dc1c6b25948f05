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
    """Saves drafts and tags. A backend implements what its `can_…` attributes promise."""

    def save_draft(self, composed: ComposedDraft, scratch: Path) -> DraftPlace:
        """Return where the draft was saved. Files for another program to read go in `scratch`."""
        raise NotImplementedError

    def read_draft(self, key: str, message_id: str) -> list[bytes]:
        """Return every version of a draft that is still a draft in the account."""
        raise NotImplementedError

    def delete_draft(self, key: str, message_id: str) -> None:
        raise NotImplementedError

    def check(self, change: Change) -> None:
        """Raise Refused for a change that cannot or must not be made."""
        change.check_atoms()

    def after(self, change: Change, location: Location) -> tuple[int, list[str]]:
        """Return the flags and keywords that a location will have. Keywords ignore case."""
        removed = {keyword.lower() for keyword in change.remove}
        present = {keyword.lower() for keyword in location.keywords}
        kept = [keyword for keyword in location.keywords if keyword.lower() not in removed]
        added = [keyword for keyword in change.add if keyword.lower() not in present]
        return change.flags(location.flags), kept + added

    def retag(self, locations: Sequence[Location], change: Change) -> dict[int, str]:
        """Change the locations, and return the reason for each one that failed, by its id.

        Each location has the source's own feed and key, even if the account is remote.
        """
        raise NotImplementedError

    def close(self) -> None:
        return None


def saved_in(folder: str, key: str, is_on_server: bool) -> DraftPlace:
    if is_on_server:
        upload = "It is on the server now."
    else:
        upload = "If a program syncs this folder, it will upload the draft."
    notice = f"Saved, not sent: the user sends it from their mail program. {upload}"
    return DraftPlace(folder, key, [notice])
