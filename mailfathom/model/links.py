"""The markers that stand in cleaned text for a long link or a picture.

"[link 2: example.org]" is the body's second link, and "[picture 3]" the attachment at position 3.
"""

import re

MARKER = re.compile(r" ?\[link (\d{1,6})(?:: [^\]\s]*)?\]")
_PICTURE = re.compile(r"\[picture \d{1,6}\]")


def picture_marker(position: int) -> str:
    return f"[picture {position}]"


def without_markers(text: str) -> str:
    """Return the text as it is searched, since nobody has written the markers."""
    if "[" not in text:
        return text
    if "[link " in text:
        text = MARKER.sub("", text)
    return _PICTURE.sub("", text) if "[picture " in text else text


def restored(text: str, targets: list[str]) -> str:
    """Return the text with its links in full again, for quoting it to a person."""

    def in_full(marker: re.Match[str]) -> str:
        number = int(marker[1])
        return f" {targets[number - 1]}" if 0 < number <= len(targets) else marker[0]

    return _PICTURE.sub("[picture]", MARKER.sub(in_full, text))


def numbers_in(text: str) -> set[int]:
    return set(map(int, MARKER.findall(text)))
