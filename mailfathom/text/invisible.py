"""Removes characters that only pad text or smuggle something past the reader.

Joiners, marks and selectors stay where they do their job, since Hindi, Thai, Persian and
emoji cannot be written without them.
"""

import re
import unicodedata

_SPACING_CONTROLS = b"\x0b\x0c\r\x1c\x1d\x1e\x1f"
_TO_SPACES = bytes.maketrans(_SPACING_CONTROLS, b" " * len(_SPACING_CONTROLS))
_OTHER_CONTROLS = bytes([*range(9), *range(14, 28), 127])
_SUSPECT = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\xa0\xad\u034f\u061c\u115f\u1160\u1680\u17b4\u17b5\u180e\u2000-\u200f\u2028-\u202f"
    r"\u205f-\u206f\u2800\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb"
    r"\U000e0000-\U000e01ef]+"
)
_SMUGGLING = re.compile(
    r"[\u202d\u202e\U000e0000-\U000e007f]|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{3}"
)
_SPACE = re.compile(
    r"[\x0b-\x0d\x1c-\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u2800]"
)
# One selector or joiner, or an emoji's selector and then its joiner.
_SHAPING = re.compile(r"[\ufe00-\ufe0f\U000e0100-\U000e01ef]?[\u200c\u200d]?")
# A terminal's colours, window titles and links, as cron and build servers put them into mail.
_ESCAPE_SEQUENCE = re.compile(
    r"\x1b(?:\[[0-?]{0,64}[ -/]?[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\(B)"
)
_KEYCAP = "\u20e3"
# The flags of England, Scotland and Wales are a black flag followed by tag characters.
_FLAGS = tuple(
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in f"{region}\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
)


def strip_invisible(text: str) -> tuple[str, bool]:
    """The text that a reader sees, and whether anything was smuggled in it."""
    text = without_escape_sequences(text).replace("\xa0", " ")
    if text.isascii():
        return text.encode().translate(_TO_SPACES, _OTHER_CONTROLS).decode(), False
    smuggled = False

    def visible(run: re.Match[str]) -> str:
        nonlocal smuggled
        kept = _needed(run)
        smuggled = smuggled or bool(_SMUGGLING.search(run[0], len(kept)))
        return kept + " " * len(_SPACE.findall(run[0]))

    text = _SUSPECT.sub(visible, text)
    return unicodedata.normalize("NFC", text), smuggled


def without_escape_sequences(text: str) -> str:
    return _ESCAPE_SEQUENCE.sub("", text) if "\x1b" in text else text


def _needed(run: re.Match[str]) -> str:
    """The start of a run of invisible characters that belongs to the character before it."""
    text, start = run.string, run.start()
    if not start:
        return ""
    for flag in _FLAGS:
        if text.startswith(flag, start - 1):
            return flag[1:]
    if text[start - 1].isascii() and not text.startswith(_KEYCAP, run.end()):
        return ""
    shaping = _SHAPING.match(run[0])
    return shaping[0] if shaping else ""


def one_line(text: str, limit: int = 1000) -> str:
    """A subject, a name or a label, made safe to show on one line."""
    if not (text.isascii() and text.isprintable()):
        text = strip_invisible(text[: 8 * limit])[0]
    return " ".join(text.split())[:limit]
