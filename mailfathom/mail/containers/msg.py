"""Reads a .msg file, which keeps each property as a stream of a compound file (MS-OXMSG)."""

import io
import re
import struct
from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import BinaryIO

import olefile

from mailfathom.mail.containers.mapi import Attached, Item, Properties, as_mail
from mailfathom.model.errors import UnreadableMail

_VALUE = re.compile(r"__substg1\.0_([0-9A-F]{4})(001[EF]|0102)", re.I)
_FIXED_VALUES, _ATTACHED_MAIL = "__properties_version1.0", "__substg1.0_3701000D"
_FIXED_VALUE = struct.Struct("<HH4x8s")
_FIXED_TYPES = (0x02, 0x03, 0x0B, 0x40)
# The table of fixed values has a header, whose size depends on whose table it is.
_HEADER_OF_FILE, _HEADER_OF_ATTACHED_MAIL, _HEADER_OF_OTHERS = 32, 24, 8

Storage = tuple[str, ...]


def msg_as_mail(data: bytes) -> bytes:
    try:
        return as_mail(_Reader(olefile.OleFileIO(io.BytesIO(data))).item((), _HEADER_OF_FILE))
    except Exception:  # olefile fails in many ways on a damaged file.
        raise UnreadableMail("it is a damaged .msg file") from None


def properties_of_file(file: str | BinaryIO) -> Properties:
    """Return the class and the flags, without reading the text. A damaged file has none."""
    with suppress(Exception), olefile.OleFileIO(file) as opened:
        return _Reader(opened).properties((), _HEADER_OF_FILE, most_bytes=200)
    return Properties()


class _Reader:
    def __init__(self, file: olefile.OleFileIO) -> None:
        self._file = file
        self._children: dict[Storage, list[str]] = defaultdict(list)
        for *storage, name in file.listdir(streams=True, storages=True):
            self._children[tuple(storage)].append(name)
        if _FIXED_VALUES not in self._children[()]:
            raise ValueError("It is another kind of compound file.")

    def item(self, storage: Storage, header: int) -> Item:
        def inside(prefix: str) -> list[Storage]:
            return [(*storage, one) for one in self._children[storage] if one.startswith(prefix)]

        recipients = [self.properties(one, _HEADER_OF_OTHERS) for one in inside("__recip_")]
        attachments = list(map(self._attached, inside("__attach_")))
        return Item(self.properties(storage, header), recipients, attachments)

    def properties(self, storage: Storage, header: int, most_bytes: int = 2**31) -> Properties:
        found = Properties()
        for name in self._children[storage]:
            path = [*storage, name]
            if name == _FIXED_VALUES:
                table = self._file.openstream(path).read()[header:]
                rows = _FIXED_VALUE.iter_unpack(table[: len(table) - len(table) % 16])
                found.update(
                    {tag: (kind, data) for kind, tag, data in rows if kind in _FIXED_TYPES}
                )
            elif (value := _VALUE.fullmatch(name)) and self._file.get_size(path) <= most_bytes:
                found[int(value[1], 16)] = int(value[2], 16), self._file.openstream(path).read()
        return found

    def _attached(self, storage: Storage) -> Attached:
        inner = (*storage, _ATTACHED_MAIL)
        is_mail = _FIXED_VALUES in self._children[inner]
        read_item = partial(self.item, inner, _HEADER_OF_ATTACHED_MAIL) if is_mail else None
        return Attached(self.properties(storage, _HEADER_OF_OTHERS), read_item)
