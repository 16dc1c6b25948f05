"""An IMAP account's folders, and what its flags mean."""

from collections.abc import Iterable
from typing import NamedTuple

from imapclient import IMAPClient

from mailfathom.mail.invisible import one_line
from mailfathom.sources.roles import with_roles
from mailfathom.sources.source import Flag, Folder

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
    name: str  # as the server knows it
    folder: Folder
    is_view: bool  # it only shows mail that other folders hold


def list_mailboxes(client: IMAPClient) -> list[Mailbox]:
    """A role comes from SPECIAL-USE or, where no folder claims it, from the name."""
    listed = [
        (
            str(name),
            one_line(str(name).replace((delimiter or b"/").decode(), "/")),
            {flag.lower() for flag in flags},
        )
        for flags, delimiter, name in client.list_folders()
    ]
    declared = {
        path: role
        for _, path, flags in listed
        for use, role in _SPECIAL_USE.items()
        if use in flags
    }
    folders = with_roles((path for _, path, _ in listed), declared)
    mailboxes = [
        Mailbox(name, folders[path], declared.get(path) in ("All", "Flagged", "Important"))
        for name, path, flags in listed
        if not flags & {b"\\noselect", b"\\nonexistent"}
    ]
    return sorted(mailboxes, key=lambda mailbox: mailbox.folder.role != "Inbox")


def meaning(flags: Iterable[object]) -> tuple[int, tuple[str, ...]]:
    """Our flags, and the keywords."""
    names = [
        one_line(flag.decode("utf-8", "replace") if isinstance(flag, bytes) else str(flag))
        for flag in flags
    ]
    return sum(SYSTEM_FLAGS.get(name.lower(), 0) for name in set(names)), tuple(
        sorted(n for n in names if not n.startswith("\\"))
    )
