"""Builds .msg files, which no free program writes, and stands in for the reader of .pst files."""

import email
import struct
from email import policy
from types import SimpleNamespace

_END, _FREE, _FAT = 0xFFFFFFFE, 0xFFFFFFFF, 0xFFFFFFFD


def typed(value):
    """Return the MAPI type and the bytes of a value. A bytearray stands for 8-bit text."""
    if isinstance(value, int):
        return (
            (0x40, value.to_bytes(8, "little")) if value >> 32 else (3, value.to_bytes(8, "little"))
        )
    if isinstance(value, str):
        return 0x1F, value.encode("utf-16-le")
    return (0x1E if isinstance(value, bytearray) else 0x102), bytes(value)


def storage(properties, recipients=(), attachments=(), header=32):
    """Return an item as a tree of dicts. An attached item is the value of the property 0x3701."""
    tree, table = {}, bytes(header)
    for tag, value in properties.items():
        if isinstance(value, dict):
            tree["__substg1.0_3701000D"] = value
        elif isinstance(value, int):
            table += struct.pack("<HH4x8s", typed(value)[0], tag, typed(value)[1])
        else:
            tree[f"__substg1.0_{tag:04X}{typed(value)[0]:04X}"] = typed(value)[1]
    for kind, items in (("recip", recipients), ("attach", attachments)):
        for number, item in enumerate(items):
            tree[f"__{kind}_version1.0_#{number:08X}"] = storage(item, header=8)
    return tree | {"__properties_version1.0": table}


def msg(properties, recipients=(), attachments=()):
    return _compound_file(storage(properties, recipients, attachments))


def msg_of_mail(raw, seen):
    message = email.message_from_bytes(raw, policy=policy.default)
    files = [
        {0x3705: 1, 0x3707: part.get_filename(), 0x3701: part.get_payload(decode=True)}
        for part in message.iter_attachments()
    ]
    head, text = raw.partition(b"\n\n")[0].decode(), message.get_body().get_content()
    return msg({0x1A: "IPM.Note", 0x7D: head, 0x1000: text, 0xE07: int(seen)}, (), files)


def _compound_file(tree):
    """Write MS-CFB, for streams of under 4,096 bytes. Those all lie in the mini stream."""
    entries, mini, mini_fat = [], bytearray(), []

    def add(name, value):
        entry = SimpleNamespace(name=name, right=_FREE, child=_FREE, start=_END, size=0, kind=1)
        entries.append(entry)
        number = len(entries) - 1
        if isinstance(value, dict):
            children = [add(*child) for child in value.items()]
            entry.child = children[0]
            for left, right in zip(children, children[1:], strict=False):  # noqa: RUF007
                entries[left].right = right
        else:
            assert len(value) < 4096
            entry.kind, entry.size = 2, len(value)
            entry.start = _append(mini, mini_fat, value, 64)
        return number

    add("Root Entry", tree)
    body, fat = bytearray(), []
    entries[0].kind, entries[0].size = 5, len(mini)
    entries[0].start = _append(body, fat, mini, 512)
    mini_table = _table(mini_fat)
    mini_start = _append(body, fat, mini_table, 512)
    directory = _append(body, fat, b"".join(map(_directory_entry, entries)), 512)
    places = range(len(fat), len(fat) + len(fat) // 127 + 1)
    body += _table(fat + [_FAT] * len(places))
    header = (
        bytes.fromhex("d0cf11e0a1b11ae1") + bytes(16) + struct.pack("<5H6x", 62, 3, 0xFFFE, 9, 6)
    )
    counts = (0, len(places), directory, 0, 4096, mini_start, len(mini_table) // 512, _END, 0)
    return header + struct.pack("<9I", *counts) + _table(list(places))[:436] + body


def _append(data, chain, value, size):
    count, start = -(-len(value) // size), len(chain)
    data += bytes(value).ljust(count * size, b"\0")
    chain += [*range(start + 1, start + count), _END][:count]
    return start if count else _END


def _table(numbers):
    padded = numbers + [_FREE] * (-len(numbers) % 128)
    return struct.pack(f"<{len(padded)}I", *padded)


def _directory_entry(entry):
    name = f"{entry.name}\0".encode("utf-16-le")
    links = (_FREE, entry.right, entry.child)
    return struct.pack(
        "<64sHBB3I36xIQ", name, len(name), entry.kind, 1, *links, entry.start, entry.size
    )


class PffItem:
    """A folder, a message, an attachment or a table, with the attributes that pypff gives it."""

    def __init__(self, *rows, identifier=0, name=None, folders=(), messages=(), **more):
        self.identifier, self.name, self.sub_folders = identifier, name, folders
        self.messages, self.recipients, self.attachments = list(messages), None, ()
        self.record_sets = [
            SimpleNamespace(
                entries=[
                    SimpleNamespace(entry_type=tag, value_type=typed(v)[0], data=typed(v)[1])
                    for tag, v in row.items()
                ]
            )
            for row in rows
        ]
        self.number_of_record_sets, self.number_of_sub_folders = len(rows), len(folders)
        vars(self).update(more)

    number_of_sub_messages = property(lambda self: len(self.messages))

    def get_record_set(self, index):
        return self.record_sets[index]

    def get_sub_message(self, index):
        if self.messages[index] is None:
            raise OSError("unable to retrieve sub message")
        return self.messages[index]

    def close(self):
        pass
