"""Bytes to text."""

import logging
from functools import lru_cache

import webencodings

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)

# Mailers write these labels on text in the superset, and "us-ascii" on anything at all.
_MEANT = {"gbk": "gb18030", "euc-cn": "gb18030", "us-ascii": "", "ascii": "", "utf-7": "utf-7"}
# Guesses that fit a short text by chance, in code pages that mail is not written in.
_UNLIKELY = [
    *(f"cp{page}" for page in (437, 720, 737, 775, 850, 852, 855, 857, 858, 860, 865, 866, 1006)),
    *("ibm855", "iso8859-3", "iso8859-10", "iso8859-14", "maclatin2", "macroman", "maciceland"),
]


def decode(data: bytes, charset: str = "") -> str:
    """The text in `data`, whose declared charset may be missing or wrong."""
    declared = _codec(charset)
    if data.isascii() and not declared.startswith(
        ("iso2022", "iso-2022", "utf-7", "utf-16", "utf-32", "hz")
    ):
        return data.decode("ascii")
    # Valid UTF-8 beyond ASCII is no accident, whatever the label. And a list's footer in another
    # charset must not garble all the rest.
    if _is_mostly_utf8(text := data.decode("utf-8-sig", "replace"), declared == "utf-8"):
        return text
    from bs4 import UnicodeDammit  # slow to import, and most mail never needs it

    guess = UnicodeDammit(data, [declared] if declared else [], exclude_encodings=_UNLIKELY)
    return guess.unicode_markup or ""


def _is_mostly_utf8(text: str, is_declared: bool) -> bool:
    damaged = text.count("\ufffd")
    sound = len(text) - len(text.encode("ascii", "ignore")) - damaged
    return sound > damaged * (1 if is_declared else 10)


@lru_cache(maxsize=256)
def _codec(label: str) -> str:
    label = label.partition("*")[0].strip().lower()  # RFC 2231 appends a language: utf-8*fr
    if label not in _MEANT:
        known = webencodings.lookup(label)
        label = known.codec_info.name if known and known.name != "replacement" else label
    return _MEANT.get(label, label)
