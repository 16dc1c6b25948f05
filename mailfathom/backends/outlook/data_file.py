"""Reads a .pst or an .ost file through libpff, one item at a time."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import pypff

from mailfathom.backends.common.roles import with_roles
from mailfathom.backends.common.source import too_large
from mailfathom.mail.containers.mapi import Attached, Item, Properties, Tag, as_mail
from mailfathom.model.errors import SourceUnavailable, UnreadableMail
from mailfathom.model.location import Entry, Flag, Folder
from mailfathom.text.invisible import one_line

_TOP_FOLDER, _TRASH_FOLDER, _SENT_FOLDER = 0x35E0, 0x35E3, 0x35E4
_TOP_IN_OST = "IPM_SUBTREE"
_FOLDER_CLASS = 0x3613
_OTHER_THAN_MAIL = ("IPF.Contact", "IPF.Appointment", "IPF.Task", "IPF.StickyNote", "IPF.Journal")
_LISTED = {
    Tag.CLASS,
    Tag.FLAGS,
    Tag.SIZE,
    Tag.FLAG_STATUS,
    Tag.LAST_VERB,
    Tag.SUBMIT_TIME,
    Tag.DELIVERY_TIME,
}
_SEARCH_FOLDER, _KIND_BITS = 3, 0x1F  # The lowest bits of an identifier give its kind.
_DEEPEST = 50


class DataFile:
    def __init__(self, path: Path) -> None:
        try:
            self._file = pypff.open(str(path))
            self._folders = dict(self._walk(self._top(), ""))
        except OSError:
            raise SourceUnavailable(
                f"{path} is damaged, or Outlook has it open. Close Outlook, or index a copy."
            ) from None
        self._positions: dict[int, int] = {}

    def close(self) -> None:
        self._file.close()

    def folders(self) -> list[Folder]:
        """The file names its own Trash and Sent folders. The others are known by their names."""
        by_name = with_roles(self._folders)
        roles = {self._named(_TRASH_FOLDER): "Trash", self._named(_SENT_FOLDER): "Sent"}
        return [
            Folder(path, roles.get(folder.identifier) or by_name[path].role)
            for path, folder in self._folders.items()
        ]

    def identifier(self, path: str) -> int:
        return int(self._folders[path].identifier)

    def count(self, path: str) -> int:
        return int(self._folders[path].number_of_sub_messages)

    def entries(self, path: str, shown_as: Folder) -> Iterator[Entry]:
        for position in range(self.count(path)):
            try:
                message = self._folders[path].get_sub_message(position)
                properties = _properties(message, _LISTED)
            except OSError:  # It is listed all the same, so that reading it fails by name.
                yield Entry(f"damaged item {position}", "damaged", (shown_as,), 0)
                continue
            if properties.is_mail:
                self._positions[message.identifier] = position
                arrived_at, size = properties.time(Tag.DELIVERY_TIME), properties.number(Tag.SIZE)
                # Mail that was imported is marked as unsent too.
                is_in_drafts = shown_as.role == "Drafts"
                yield Entry(
                    key=str(message.identifier),
                    stamp=f"{size:x}.{properties.data(Tag.SUBMIT_TIME).hex()}",
                    folders=(shown_as,),
                    size=size,
                    flags=properties.flags
                    if is_in_drafts
                    else properties.flags & ~Flag.DRAFT.value,
                    arrived_at=int(arrived_at.timestamp()) if arrived_at else None,
                )

    def read(self, path: str, key: str) -> bytes | Exception:
        damage = UnreadableMail("it is damaged in Outlook's file")
        if not key.isdecimal():
            return damage
        try:
            if not (message := self._message(path, int(key))):
                return FileNotFoundError()
            size = _properties(message, {Tag.SIZE}).number(Tag.SIZE)
            return too_large(size) or as_mail(_item(message))
        except (OSError, AttributeError):
            return damage

    def _message(self, path: str, identifier: int) -> Any:
        """libpff finds an item only by its position. They are mostly in the order of their ids."""
        folder, positions = self._folders[path], range(self.count(path))

        def identifier_at(position: int) -> int:
            with suppress(OSError):
                return int(folder.get_sub_message(position).identifier)
            return 0

        likely = self._positions.get(identifier)
        if likely is None:
            likely = bisect_left(positions, identifier, key=identifier_at)
        for position in chain(positions[likely : likely + 1], positions):
            if identifier_at(position) == identifier:
                return folder.get_sub_message(position)
        return None

    def _named(self, tag: int) -> int:
        """Return the identifier of a folder that the store names. It ends the folder's entry id."""
        return int.from_bytes(_properties(self._file.message_store).data(tag)[-4:], "little")

    def _top(self) -> Any:
        """Return the folder that Outlook shows as the account. What is beside it is internal."""
        level, wanted = [self._file.root_folder], self._named(_TOP_FOLDER)
        for _ in range(2):
            level = [child for folder in level for child in folder.sub_folders]
            tops = [one for one in level if one.identifier == wanted or one.name == _TOP_IN_OST]
            if tops:  # An .ost has an empty one for public folders too.
                return max(tops, key=lambda folder: folder.number_of_sub_folders)
        return self._file.root_folder

    def _walk(self, folder: Any, path: str) -> Iterator[tuple[str, Any]]:
        holds_other = _properties(folder).text(_FOLDER_CLASS).startswith(_OTHER_THAN_MAIL)
        if not holds_other and (path or folder.number_of_sub_messages):
            yield path or _name_of(folder), folder
        names = set()
        for child in folder.sub_folders if path.count("/") < _DEEPEST else ():
            if child.identifier & _KIND_BITS != _SEARCH_FOLDER:
                name = _name_of(child)
                name = f"{name} {child.identifier}" if name in names else name
                names.add(name)
                yield from self._walk(child, f"{path}/{name}" if path else name)


def _name_of(folder: Any) -> str:
    return one_line(folder.name or "Unnamed").replace("/", "∕")


def _item(message: Any) -> Item:
    """libpff cannot give an attached mail, so that becomes an empty file with its name."""
    table = message.recipients
    return Item(
        _properties(message),
        [_of_record_set(row) for row in table.record_sets] if table else [],
        [Attached(_properties(attachment)) for attachment in message.attachments],
    )


def _properties(item: Any, tags: set[Tag] | None = None) -> Properties:
    has_some = item is not None and item.number_of_record_sets
    return _of_record_set(item.get_record_set(0), tags) if has_some else Properties()


def _of_record_set(record_set: Any, tags: set[Tag] | None = None) -> Properties:
    return Properties(
        (entry.entry_type, (entry.value_type, entry.data or b""))
        for entry in record_set.entries
        if tags is None or entry.entry_type in tags
    )
