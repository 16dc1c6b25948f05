"""Walks a text line by line from an offset, ignoring the ">" marks of quoted lines."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# A line of dashes, underscores or the like, or the "--" above a signature.
RULE = re.compile(r"--|[-_=*~–—─][-_=*~–—─ ]{4,}")


class Line(NamedTuple):
    start: int
    end: int  # This offset is just past the line break.
    words: str  # This is the line without its leading ">" marks and outer spaces.


def line_at(text: str, offset: int) -> Line:
    start = text.rfind("\n", 0, offset) + 1
    end = text.find("\n", offset) + 1 or len(text)
    return Line(start, end, text[start:end].lstrip("> \t").rstrip())


def quote_depth(text: str, line: Line) -> int:
    return text.count(">", line.start, line.end) - line.words.count(">")


def lines_with(text: str, words: Iterable[str]) -> list[Line]:
    """Return the lines that hold any of these lower-case words, in order."""
    # Lowering the case of "İ" would make the text longer, and so shift the offsets.
    lowered = text.replace("İ", "I").lower()
    lines = set()
    for word in filter(None, words):
        offset = 0
        while (offset := lowered.find(word, offset)) >= 0:
            line = line_at(text, offset)
            lines.add(line)
            offset = line.end
    return sorted(lines)


def lines_after(text: str, offset: int) -> Iterator[Line]:
    """Yield the lines from the one that starts at `offset` downwards."""
    while offset < len(text):
        line = line_at(text, offset)
        yield line
        offset = line.end


def lines_before(text: str, offset: int) -> Iterator[Line]:
    """Yield the lines from the one that ends at `offset` upwards."""
    while offset > 0:
        line = line_at(text, offset - 1)
        yield line
        offset = line.start
