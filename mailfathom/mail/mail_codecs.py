"""Two kinds of codec that mail needs and Python lacks. Importing this module registers them."""

import codecs
import re
from collections.abc import Callable
from functools import partial

# Windows writes ISO-2022-JP with ①, ㈱, 髙 and half-width kana, which the standard lacks.
WINDOWS_JIS = "cp50221"

_TOLERANT = re.compile(r"tolerant_(\d+)_(.+)")
_ESCAPE = re.compile(rb"\x1b(\$[@B]|\$\(D|\([BJI])")
_JIS_PAIR = re.compile(rb"[!-~]{2}")


def tolerant(codec: str, sound_per_damaged: int = 10) -> str:
    """Return the name of a codec that reads as `codec` does but accepts a few damaged characters.

    A list's footer in another charset, or a line that was cut in the middle of a character, must
    not garble all the rest.
    """
    return f"tolerant_{sound_per_damaged}_{codec}"


def _decode_tolerantly(codec: str, sound_per_damaged: int, data: bytes) -> str:
    text = data.decode(codec, "replace")
    damaged = text.count("\ufffd")
    sound = len(text) - len(text.encode("ascii", "ignore")) - damaged
    if sound <= damaged * sound_per_damaged:
        raise UnicodeError(f"too much of it is not {codec}")
    return text


def _decode_windows_jis(data: bytes) -> str:
    first, *rest = _ESCAPE.split(data)
    # The text starts in ASCII, and each escape sequence names the character set of the next run.
    character_sets = [b"(B", *rest[::2]]
    contents = [first, *rest[1::2]]
    runs = zip(character_sets, contents, strict=True)
    return "".join(_decode_run(character_set, content) for character_set, content in runs)


def _decode_run(character_set: bytes, content: bytes) -> str:
    """Decode a run by way of Shift JIS, in which Python knows Windows' extra characters."""
    if character_set == b"$(D":
        return (b"\x1b$(D" + content).decode("iso2022_jp_1", "replace")
    if character_set.startswith(b"$"):
        content = _JIS_PAIR.sub(_pair_in_shift_jis, content)
    elif character_set == b"(I":
        content = bytes(byte | 0x80 if byte > 0x20 else byte for byte in content)
    return content.decode("cp932", "replace")


def _pair_in_shift_jis(pair: re.Match[bytes]) -> bytes:
    """Return a JIS character in Shift JIS, where each first byte covers two rows of 94 cells."""
    row, cell = pair[0][0] - 0x21, pair[0][1] - 0x21
    first = row // 2 + (0x81 if row < 62 else 0xC1)
    place = row % 2 * 94 + cell
    return bytes((first, place + (0x40 if place < 63 else 0x41)))


def _find_codec(name: str) -> codecs.CodecInfo | None:
    read: Callable[[bytes], str]
    if name == WINDOWS_JIS:
        read = _decode_windows_jis
    elif found := _TOLERANT.fullmatch(name):
        read = partial(_decode_tolerantly, found[2], int(found[1]))
    else:
        return None

    def decode(data: bytes, errors: str = "strict") -> tuple[str, int]:
        return read(bytes(data)), len(data)

    return codecs.CodecInfo(None, decode, name=name)  # type: ignore[arg-type]


codecs.register(_find_codec)
