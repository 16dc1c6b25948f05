"""The conditions that filters are made of. Each gives a mask over a snapshot's locations."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mailfathom.backends.common.backend import Backend
from mailfathom.backends.registry import backend_for
from mailfathom.index.snapshot import Snapshot
from mailfathom.mail.documents.kinds import KINDS, kind_of
from mailfathom.model.arrays import Integers, Mask
from mailfathom.model.errors import Refused, nearest
from mailfathom.model.location import ROLES, Flag
from mailfathom.model.message import Field, Trait


class Conditions:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.notices: list[str] = []
        self._locations = snapshot.locations

    def served(self) -> Mask:
        """Return what may be shown at all."""
        return self.snapshot.until_mail_changes("served", self._served)

    def _served(self) -> Mask:
        snapshot = self.snapshot
        served = self.in_folders(snapshot.folders) & ~self.flagged(Flag.DELETED)
        hidden = [f for f in snapshot.accounts.all_folders if f.id not in snapshot.folders]
        # A folder that has just been excluded is still here until a sync, and so are its copies.
        for account in snapshot.config.accounts.keys() & {folder.account for folder in hidden}:
            excluded = self.in_folders(folder.id for folder in hidden if folder.account == account)
            served &= ~(
                self.of_same_messages(excluded) & self.in_folders(self.folders_of([account]))
            )
        # Until then, a mail may also hold a file or a recipient that only the hidden copy has.
        if hidden:
            served &= ~self.of_rows(snapshot.messages.merged_from(folder.id for folder in hidden))
        return served

    def junk(self) -> Mask:
        return self.with_role("Junk") | self.flagged(Flag.JUNK)

    def drafts(self) -> Mask:
        """Some mail programs set the flag, and some only use the folder."""
        return self.snapshot.until_mail_changes("drafts", self._drafts)

    def _drafts(self) -> Mask:
        flagged = self.flagged(Flag.DRAFT)
        by_flag = self.folders_of_backends(lambda backend: backend.marks_drafts_by_flag)
        by_flag &= set(self._locations.folder[flagged].tolist())
        return flagged | (self.with_role("Drafts") & ~self.in_folders(by_flag))

    def flagged(self, flag: Flag) -> Mask:
        return np.asarray(self._locations.flags & int(flag) != 0)

    def with_trait(self, trait: Trait) -> Mask:
        return self.of_messages(self.snapshot.messages.having(trait))

    def with_role(self, *roles: str) -> Mask:
        return self.in_folders(f.id for f in self.snapshot.folders.values() if f.role in roles)

    def with_keyword(self, keyword: str) -> Mask:
        return _among(self._locations.id, self.snapshot.locations_with_keyword(keyword.strip()))

    def larger_than(self, size: float) -> Mask:
        return np.isin(self._locations.id, self.snapshot.locations_larger_than(size), kind="table")

    def file_kinds(self) -> Integers:
        """Return for each attachment its position in KINDS, or -1 if it is part of the text."""
        return self.snapshot.until_mail_changes("file kinds", self._file_kinds)

    def _file_kinds(self) -> Integers:
        kinds = np.full(len(self.snapshot.attachments), -1)
        for row, name, media_type, is_inline in self.snapshot.attachments.names_and_types():
            if not is_inline:
                kinds[row] = KINDS.index(kind_of(name, media_type))
        return kinds

    def in_folders(self, folders: Iterable[int]) -> Mask:
        return _among(self._locations.folder, list(folders))

    def received(self, start: float | None, end: float | None) -> Mask:
        moments = self.snapshot.messages.received_at
        is_within = (moments >= (start or 0)) & (moments < (np.inf if end is None else end))
        return self.of_messages((moments > 0) & is_within)

    def sent_by(self, people: Mask) -> Mask:
        return self.of_messages(people[self.snapshot.messages.sender])

    def sent_to(self, people: Mask, *fields: Field) -> Mask:
        recipients = self.snapshot.recipients
        return self.of_rows(recipients.message[recipients.naming(people, *fields)])

    def of_messages(self, messages: Mask) -> Mask:
        """Return the locations of the messages in a mask."""
        return messages[self._locations.message]

    def of_rows(self, rows: NDArray[np.integer[Any]]) -> Mask:
        return self.of_messages(self.snapshot.messages.mask(rows))

    def of_same_messages(self, locations: Mask) -> Mask:
        """Return these locations, and all others that hold the same messages."""
        return self.of_rows(self._locations.message[locations])

    def messages_in(self, locations: Mask) -> Mask:
        """Return, as a mask over messages, those that these locations hold."""
        return self.snapshot.messages.mask(self._locations.message[locations])

    def folders_of(self, accounts: Iterable[str]) -> set[int]:
        wanted = set(map(self.snapshot.config.account_id, accounts))
        return {folder.id for folder in self.snapshot.folders.values() if folder.account in wanted}

    def folders_of_backends(self, is_wanted: Callable[[Backend], bool]) -> set[int]:
        accounts = self.snapshot.config.accounts
        return self.folders_of(name for name in accounts if is_wanted(backend_for(accounts[name])))

    def folders_named(self, name: str) -> set[int]:
        """Return the folders with this path, in the tree "Path/**", or of a "role:X"."""
        folders, wanted = self.snapshot.folders.values(), name.strip().casefold()
        if not folders:
            raise Refused(
                "The index has no folders yet. Run `mailfathom index`, or wait for the first sync."
            )
        if wanted.startswith("role:"):
            role = wanted.removeprefix("role:").title()
            if role not in ROLES:
                raise _no_folder(name, {f"role:{f.role}" for f in folders if f.role})
            if not (found := {folder.id for folder in folders if folder.role == role}):
                self.notices.append(f"No folder has the {name.strip()}.")
            return found
        found = {folder.id for folder in folders if folder.path.casefold() == wanted}
        if wanted.endswith("/**"):
            tree = wanted.removesuffix("**")
            found |= {f.id for f in folders if f"{f.path.casefold()}/".startswith(tree)}
        if not found:
            raise _no_folder(name, [folder.path for folder in folders])
        return found


def _no_folder(name: str, known: Iterable[str]) -> Refused:
    return Refused(
        f"There is no folder {name[:80]!r}. The nearest: {nearest(name[:80], known, 5)}."
        " list_accounts has all."
    )


def _among(values: Integers, wanted: list[int]) -> Mask:
    return np.isin(values, np.asarray(wanted, np.int64), kind="table")
