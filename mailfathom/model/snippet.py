"""A short stretch of a text, with the places where the query's words stand."""

from collections.abc import Iterator, Sequence
from typing import Self


class Snippet(str):
    """Plain text with the ranges to highlight, which each front end marks in its own way."""

    highlights: tuple[tuple[int, int], ...]  # Each is a start and an exclusive end.
    is_quoted: bool  # The sender has quoted these words from another mail.

    def __new__(
        cls, text: str, highlights: Sequence[tuple[int, int]] = (), is_quoted: bool = False
    ) -> Self:
        snippet = super().__new__(cls, text)
        snippet.highlights = tuple(highlights)
        snippet.is_quoted = is_quoted
        return snippet

    def pieces(self) -> Iterator[tuple[str, bool]]:
        """Yield the whole text in pieces, and for each whether it is highlighted."""
        position = 0
        for start, end in self.highlights:
            yield self[position:start], False
            yield self[start:end], True
            position = end
        yield self[position:], False

    def between(self, start: int, end: int) -> "Snippet":
        """Return a part of the snippet, with the highlights that fall into it."""
        clipped = ((max(first, start), min(last, end)) for first, last in self.highlights)
        highlights = [(first - start, last - start) for first, last in clipped if first < last]
        return Snippet(self[start:end], highlights, self.is_quoted)
