"""Finds a query's words in a text, and cuts out the stretches that hold most of them."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from os.path import commonprefix
from typing import NamedTuple

from mailfathom.index.words import stems
from mailfathom.model.message import Body, Voice
from mailfathom.query.parsing import Term
from mailfathom.text.words import MARKS, UNSPACED, fold, is_unspaced, spellings

WORDS = 24
_LONGEST_WORD = 64
_SPAN = 110  # characters between the first and the last hit of a snippet
_MOST_HITS = 8  # of one term in one text
_MOST_CHARACTERS = 300_000
_ASCII_TOKEN = re.compile(r"[a-z0-9]+")
_TOKEN = re.compile(rf"[{UNSPACED}]|(?:(?![{UNSPACED}])(?:[^\W_]|[{MARKS}\u0900-\u0dff]))+")
_MARKS = re.compile(f"[{MARKS}]")
_CLUTTER = re.compile(r"(?:^|[ \n])>[> ]*|([-_=*~#])\1\1+")


class Hit(NamedTuple):
    start: int
    end: int
    term: int


class _FirstLetters(dict[int, str]):
    """Folds as the index does, but keeps one character for each, so that offsets hold."""

    def __missing__(self, code: int) -> str:
        self[code] = fold(chr(code)).strip().lower()[:1] or chr(code)
        return self[code]


_FIRST_LETTERS = _FirstLetters()


@lru_cache(maxsize=50_000)
def _stems(word: str) -> list[str]:
    """Return what the index has for a word: its stem, and the stem with umlauts spelt out."""
    return ["".join(stems(form)) for form in spellings(word)]


class Highlighter:
    def __init__(self, terms: Sequence[Term], weights: Sequence[float]) -> None:
        self._weights = weights
        self._patterns = []
        for number, term in enumerate(terms):
            for phrase in term.spellings:
                wanted = [_stems(token)[0] for token in phrase]
                # What all forms of the first word start with, for the fast str.find.
                start = (
                    commonprefix([phrase[0], wanted[0][: max(2, len(wanted[0]) - 1)]])
                    or phrase[0][0]
                )
                self._patterns.append((number, start, wanted))

    def hits(self, text: str) -> list[Hit]:
        text = text[:_MOST_CHARACTERS]
        plain = text.lower() if text.isascii() else text.translate(_FIRST_LETTERS)
        return sorted(
            Hit(start, end, number)
            for number, beginning, wanted in self._patterns
            for start, end in islice(_occurrences(text, plain, beginning, wanted), _MOST_HITS)
        )

    def densest(self, hits: list[Hit], span: int) -> list[Hit]:
        """The earliest run of hits within `span` whose distinct terms weigh most."""
        if len({hit.term for hit in hits}) < 2:
            return hits[:1]
        best, best_weight, last = [], -1.0, 0
        for first, hit in enumerate(hits):
            last = max(last, first + 1)
            while last < len(hits) and hits[last].end - hit.start <= span:
                last += 1
            weight = sum(self._weights[term] for term in {h.term for h in hits[first:last]})
            if weight > best_weight:
                best, best_weight = hits[first:last], weight
        return best

    def snippets_of_body(self, body: Body, most: int, headers: str) -> list[str]:
        """Cut from the sender's own words first. A snippet from quoted mail starts with ">"."""
        found: list[str] = []
        shown: set[int] = set()
        for voice in (Voice.OWN, Voice.QUOTED, Voice.SIGNATURE, Voice.BOILERPLATE):
            if len(found) == most:
                break
            # A signature or a footer is shown only if nothing else explains the match.
            if voice > Voice.QUOTED and (found or self.hits(headers)):
                break
            mark = "> " if voice == Voice.QUOTED else ""
            text = " … ".join(text.strip() for own, text in body.stretches() if own == voice)
            found += [mark + cut for cut in self.snippets(text, most - len(found), shown)]
        return found

    def snippets(self, text: str, most: int, shown: set[int] | None = None) -> list[str]:
        """A further snippet is cut only if it shows a further term. `shown` gains those terms."""
        shown = set() if shown is None else shown
        hits, found = self.hits(text), list[str]()
        while len(found) < most and (rest := [hit for hit in hits if hit.term not in shown]):
            run = self.densest(rest, _SPAN)
            start, end = _window(text, run[0].start)
            inside = [hit for hit in hits if start <= hit.start and hit.end <= end] or run[:1]
            shown.update(hit.term for hit in (*inside, run[0]))
            end = max(end, min(inside[-1].end, start + WORDS * _LONGEST_WORD))
            found.append(_marked(text, start, end, inside))
        return found

    def opening(self, text: str) -> list[str]:
        """The start of a text, for a match whose words are elsewhere or other words."""
        start, end = _window(text, 0)
        return [_marked(text, start, end, self.hits(text[:end]))] if text else []


def _occurrences(
    text: str, plain: str, beginning: str, wanted: list[str]
) -> Iterator[tuple[int, int]]:
    """Where words with the `wanted` stems stand in a row. `plain` is `text`, folded."""
    source, token = (plain, _ASCII_TOKEN) if text.isascii() else (text, _TOKEN)
    if not text.isascii():  # there a letter may stand for two, as in Straße
        beginning = re.split("(?<=.)ss|(?<=[aou])e|(?<=a)a", beginning)[0]
        if not beginning.isascii() and _MARKS.search(text):  # Vowel marks may part its letters.
            beginning = beginning[0]
    start = -1
    while (start := plain.find(beginning, start + 1)) >= 0:
        before = plain[start - 1] if start else " "
        if (before.isalnum() or _MARKS.match(before)) and (
            text.isascii() or not (is_unspaced(before) or is_unspaced(beginning))
        ):
            continue
        end = start
        for stem in wanted:
            if not (word := token.search(source, end)) or stem not in _stems(word[0]):
                break
            end = word.end()
        else:
            yield start, end


def _window(text: str, position: int) -> tuple[int, int]:
    """24 words, of which a few stand before `position`. Two unspaced characters count as a word."""
    words = _WORDS if text[position : position + 1].isascii() else _MIXED_WORDS
    before = text[max(0, position - 45) : position]
    lead = list(words.finditer(before))[position > 45 :][-5:]
    start = position - len(before) + lead[0].start() if lead else position
    return start, _END.match(text, start).end()  # type: ignore[union-attr]


_WORDS = re.compile(r"\S+")
_MIXED_WORDS = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]+")
_END = re.compile(
    rf"(?:[\s>]*+(?:[{UNSPACED}]{{1,2}}+|[^\s{UNSPACED}]{{1,{_LONGEST_WORD}}}+)){{0,{WORDS}}}"
)


def _marked(text: str, start: int, end: int, hits: list[Hit]) -> str:
    pieces, position = ["…" if text[:start][-80:].strip() else ""], start
    for first, last in _joined(hits):
        pieces += [
            _CLUTTER.sub(" ", text[position:first]),
            "**",
            text[first : (position := min(last, end))],
            "**",
        ]
    pieces += [_CLUTTER.sub(" ", text[position:end]).rstrip(), "…" if end < len(text) else ""]
    return " ".join("".join(pieces).split())


def _joined(hits: list[Hit]) -> Iterator[tuple[int, int]]:
    """Hits that touch or overlap, as one."""
    first = last = -1
    for hit in hits:
        if hit.start > last:
            if first >= 0:
                yield first, last
            first = hit.start
        last = max(last, hit.end)
    if first >= 0:
        yield first, last
