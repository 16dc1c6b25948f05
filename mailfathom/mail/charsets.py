"""Decodes bytes to text, by choosing the codecs to try for a charset label and their order."""

import logging
import re
from functools import lru_cache

import webencodings

from mailfathom.mail.mail_codecs import WINDOWS_JIS, tolerant

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)

# Mailers write these labels on text in a superset, and "us-ascii" on anything at all.
_CODEC_FOR_LABEL = {
    "gbk": "gb18030",
    "euc-cn": "gb18030",
    "euc_jp": "euc_jis_2004",
    "iso2022_jp": WINDOWS_JIS,
    "cp50220": WINDOWS_JIS,
    "iso-2022-jp-ms": WINDOWS_JIS,
    "us-ascii": "",
    "ascii": "",
    "utf-7": "utf-7",
}
# In these codecs, bytes that look like ASCII may stand for other characters.
_SEVEN_BIT = (WINDOWS_JIS, "iso2022", "iso-2022", "utf-7", "utf-16", "utf-32", "hz")
_JIS_ESCAPE = re.compile(rb"\x1b(?:\$[@B]|\$\(D|\([JI])")
_DOUBLE_BYTE = ("gb18030", "big5hkscs", "cp950", "cp932", "euc_jis_2004", "cp949")
# These guesses fit a short text by chance, in code pages that mail is not written in.
_UNLIKELY_GUESSES = [
    *(f"cp{page}" for page in (437, 720, 737, 775, 850, 852, 855, 857, 858, 860, 865, 866, 1006)),
    *("ibm855", "iso8859-3", "iso8859-10", "iso8859-14", "maclatin2", "macroman", "maciceland"),
]

# A few characters of another charset can be valid UTF-8 by chance: 谢谢 in GB2312, or "ß…" in
# Windows-1252. The patterns below do not arise by chance, so they show that a text is UTF-8.
# A character of three bytes counts under any declared charset, except where it could be an
# accented letter with two punctuation marks after it.
_THREE_BYTES = rb"(?:(?<![a-z])[\xe0-\xf4]|[\xe1\xe2])[\x80-\xbf]{2}"
# Characters of two bytes count as accented letters in a Latin word, or when several are in a row.
_IN_WORD = rb"[a-z](?:[\xc3-\xc5][\x80-\xbf]){1,2}[a-z]|[a-z]\xc3[\xa0\xa9]"
_TWO_BYTES = rb"[\xc2-\xdf][\x80-\xbf]"
_UTF8_UNDER_DOUBLE_BYTE = re.compile(rb"%s|%s|(?:%s ?){6}" % (_THREE_BYTES, _IN_WORD, _TWO_BYTES))
_UTF8_UNDER_SINGLE_BYTE = re.compile(
    rb"%s|[A-Za-z][\xc3-\xc8]|[\xc3-\xc8].[a-z]|(?:%s){2}" % (_THREE_BYTES, _TWO_BYTES)
)
# In a Latin charset, these two bytes are Â and Ã, which never stand before a symbol.
_UTF8_UNDER_LATIN = re.compile(_UTF8_UNDER_SINGLE_BYTE.pattern + rb"|[\xc2\xc3]")
_LATIN = ("cp1250", "cp1252", "cp1254", "iso8859-2", "iso8859-15")
_SIGNS_OF_UTF8 = {
    **dict.fromkeys(_DOUBLE_BYTE, _UTF8_UNDER_DOUBLE_BYTE),
    **dict.fromkeys(_LATIN, _UTF8_UNDER_LATIN),
}


def decode(data: bytes, charset: str = "") -> str:
    """Return the text in `data`, whose declared charset may be missing or wrong."""
    declared = codec_for(charset)
    if declared in ("", WINDOWS_JIS):  # ISO-2022-JP is recognised by its escape sequences.
        declared = WINDOWS_JIS if _JIS_ESCAPE.search(data) else ""
    if data.isascii() and not declared.startswith(_SEVEN_BIT):
        return data.decode("ascii")
    from bs4 import UnicodeDammit  # It is slow to import, and much mail never needs it.

    candidates = _candidates(data, declared)
    found = UnicodeDammit(data, user_encodings=candidates, exclude_encodings=_UNLIKELY_GUESSES)
    return found.unicode_markup or ""


def _candidates(data: bytes, declared: str) -> list[str]:
    """Return the codecs to try before guessing. A few damaged bytes do not rule a codec out."""
    if not declared:
        return ["utf-8", tolerant("utf-8")]
    if declared == "utf-8":
        return [declared, tolerant(declared, sound_per_damaged=1)]
    if data.isascii():
        return [declared]
    if not _SIGNS_OF_UTF8.get(declared, _UTF8_UNDER_SINGLE_BYTE).search(data):
        return [declared, "utf-8", tolerant(declared, sound_per_damaged=3)]
    if declared in _DOUBLE_BYTE:
        return ["utf-8", declared, tolerant("utf-8"), tolerant(declared, sound_per_damaged=3)]
    # Any bytes are valid in a single-byte codec, so no codec after it would get a turn.
    return ["utf-8", tolerant("utf-8"), declared]


@lru_cache(maxsize=256)
def codec_for(label: str) -> str:
    """Return the name of the codec that mailers mean by a label, or "" if it tells nothing."""
    label = label.partition("*")[0].strip().lower()  # RFC 2231 may append a language: "utf-8*fr".
    if label not in _CODEC_FOR_LABEL:
        known = webencodings.lookup(label)
        if known and known.name != "replacement":
            label = known.codec_info.name
    return _CODEC_FOR_LABEL.get(label, label)
