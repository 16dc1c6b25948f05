"""An IMAP account's folders, and what its flags mean."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from imapclient import IMAPClient

from mailfathom.backends.common.roles import proton_labels, with_roles
from mailfathom.backends.imap import protocol
from mailfathom.model.location import Flag, Folder
from mailfathom.text.invisible import one_line

SYSTEM_FLAGS = {
    "\\seen": Flag.SEEN,
    "\\flagged": Flag.FLAGGED,
    "\\answered": Flag.ANSWERED,
    "\\draft": Flag.DRAFT,
    "\\deleted": Flag.DELETED,
}
_SPECIAL_USE = {
    f"\\{role.lower()}".encode(): role
    for role in ("All", "Archive", "Drafts", "Flagged", "Junk", "Sent", "Trash", "Important")
}


class Mailbox(NamedTuple):
    name: str  # This is the name by which the server knows the mailbox.
    folder: Folder
    is_view: bool  # A view only shows mail that other folders hold.
    is_label: bool  # A label is a view of the mail that has one of Proton's labels.

    @property
    def can_be_opened(self) -> bool:
        """Tell whether the name is free of control characters.

        Exchange lists a name with a tab in it, but refuses to open it however it is spelt.
        """
        return not re.search(r"[\x00-\x1f]", self.name)


def list_mailboxes(client: IMAPClient) -> list[Mailbox]:
    """Return the selectable mailboxes, with the inbox first.

    A role comes from SPECIAL-USE or, where no folder claims that role, from the folder's name.
    """
    listed = list(protocol.list_folders(client))
    paths = {name: one_line(name.replace(delimiter, "/")) for name, delimiter, _ in listed}
    declared = {
        paths[name]: role
        for name, _, attributes in listed
        for use, role in _SPECIAL_USE.items()
        if use in attributes
    }
    folders = with_roles(paths.values(), declared)
    labels = proton_labels(paths.values())
    mailboxes = []
    for name, _, attributes in listed:
        if attributes.isdisjoint((b"\\noselect", b"\\nonexistent")):
            folder, is_label = folders[paths[name]], paths[name] in labels
            is_view = folder.role == "All" or declared.get(folder.path) in ("Flagged", "Important")
            mailboxes.append(Mailbox(name, folder, is_view or is_label, is_label))
    return sorted(mailboxes, key=lambda mailbox: mailbox.folder.role != "Inbox")


def meaning(flags: Iterable[object]) -> tuple[int, tuple[str, ...]]:
    """Return the system flags as `Flag` bits, and the keywords in sorted order."""
    names = [
        one_line(flag.decode("utf-8", "replace") if isinstance(flag, bytes) else str(flag))
        for flag in flags
    ]
    bits = sum(SYSTEM_FLAGS.get(name.lower(), 0) for name in set(names))
    keywords = sorted(name for name in names if not name.startswith("\\"))
    return bits, tuple(keywords)
