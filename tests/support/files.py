"""Invented files to attach."""

import io
import struct
import zipfile

from PIL import Image


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def picture(size):
    Image.new("RGBA", size, "red").save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def _attribute(level, code, data):
    checksum = struct.pack("<H", sum(data) & 0xFFFF)
    return struct.pack("<BII", level, code, len(data)) + data + checksum


def winmail(name=None, content=b"", properties=()):
    """A winmail.dat with at most one file, and binary MAPI properties by their ids."""
    data = b"\x78\x9f\x3e\x22\0\0" + _attribute(1, 0x69007, struct.pack("<II", 1252, 0))
    if properties:
        packed = b"".join(
            struct.pack("<HHII", 0x102, id_, 1, len(value)) + value + bytes(-len(value) % 4)
            for id_, value in properties.items()
        )
        data += _attribute(1, 0x69003, struct.pack("<I", len(properties)) + packed)
    if name:
        data += _attribute(2, 0x69002, bytes(14))
        data += _attribute(2, 0x18010, name + b"\0") + _attribute(2, 0x6800F, content)
    return data
