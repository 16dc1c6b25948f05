"""Bytes to text."""

import logging

import webencodings
from bs4 import UnicodeDammit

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
    # Valid UTF-8 beyond ASCII is no accident, but ASCII may be ISO-2022 or UTF-16 in disguise.
    order = [declared, "utf-8"] if data.isascii() else ["utf-8", declared]
    guess = UnicodeDammit(data, [name for name in order if name], exclude_encodings=_UNLIKELY)
    return guess.unicode_markup or ""


def _codec(label: str) -> str:
    label = label.partition("*")[0].strip().lower()  # RFC 2231 appends a language: utf-8*fr
    if label not in _MEANT:
        known = webencodings.lookup(label)
        label = known.codec_info.name if known and known.name != "replacement" else label
    return _MEANT.get(label, label)
