"""Turns RTF into text, or into the HTML that Outlook has wrapped in it."""

import re

# What stands between these switches is only for readers that know no HTML (MS-OXRTFEX).
_ONLY_FOR_RTF = re.compile(r"\\htmlrtf1?(?!\d).*?(?:\\htmlrtf0 ?|\Z)", re.S)
_HTML_TAG = re.compile(r"\\\*\\htmltag\d+ ?")
_BEYOND_ASCII = re.compile(r"(?:\\'[89a-fA-F][0-9a-fA-F])+")


def read_rtf(data: bytes) -> tuple[str, bool]:
    """Return the text, and whether it is HTML."""
    from striprtf.striprtf import rtf_to_text  # Most mail never needs it.

    rtf = data.decode("latin-1")
    is_html = "\\fromhtml" in rtf[:1000]
    if "\\ansicpg65001" in rtf[:1000]:  # striprtf would decode these bytes one by one.
        rtf = _BEYOND_ASCII.sub(_as_utf8, rtf)
    if is_html:
        rtf = _HTML_TAG.sub("", _ONLY_FOR_RTF.sub("", rtf))
    return str(rtf_to_text(rtf, errors="replace")), is_html


def _as_utf8(escapes: re.Match[str]) -> str:
    return bytes.fromhex(escapes[0].replace("\\'", "")).decode(errors="replace")
