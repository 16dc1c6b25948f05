"""Finds a query's words in a text, and cuts out the stretches that hold most of them."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, compress, islice
from typing import NamedTuple

from mailfathom.model.message import Body, Voice
from mailfathom.model.snippet import Snippet
from mailfathom.query.parsing import QueryTerm
from mailfathom.text.stems import WordTest, word_test
from mailfathom.text.words import UNSPACED, WordsOfText

WORDS = 24
_LONGEST_WORD = 64
_SPAN = 110  # At most so many characters lie between the first and the last hit of a snippet.
_MOST_HITS = 8  # Only so many hits of one term are looked for in one text.
_MOST_MARKED = 200  # So many hits of one term are marked in a text that is shown whole.
_MOST_CHARACTERS = 300_000
_EDGE = "\0"  # It marks a highlight while white space is tidied. Cleaned text never has it.
_CLUTTER = re.compile(r"(?:^|[ \n])>[> ]*|([-_=*~#])\1\1+")


class Hit(NamedTuple):
    start: int
    end: int
    term: int


class Highlighter:
    def __init__(self, terms: Sequence[QueryTerm], weights: Sequence[float] = ()) -> None:
        self._weights = weights or [1] * len(terms)
        numbered = [(n, phrase) for n, term in enumerate(terms) for phrase in term.spellings]
        self.phrases = [phrase for _, phrase in numbered]
        self._tests = [(term, list(map(word_test, phrase))) for term, phrase in numbered]

    def limited_to(self, is_held: Sequence[bool]) -> "Highlighter":
        """Return one that is faster, since it knows which of the `phrases` a text can hold."""
        limited = Highlighter([], self._weights)
        limited._tests = list(compress(self._tests, is_held))
        return limited

    def hits(self, text: str, most_of_a_term: int = _MOST_HITS) -> list[Hit]:
        if not self._tests:
            return []
        words = WordsOfText(text[:_MOST_CHARACTERS])
        found = {
            Hit(start, end, term)
            for term, tests in self._tests
            for start, end in islice(_occurrences(words, tests), most_of_a_term)
        }
        return sorted(found)

    def marked(self, text: str) -> Snippet:
        """Return a whole text with its highlights."""
        return Snippet(text, list(_joined(self.hits(text, _MOST_MARKED))))

    def densest(self, hits: list[Hit], span: int) -> list[Hit]:
        """Return the earliest run of hits within `span` whose distinct terms weigh most."""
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

    def snippets_of_body(self, body: Body, most: int, headers: str) -> list[Snippet]:
        """Cut from the sender's own words first."""
        found: list[Snippet] = []
        shown: set[int] = set()
        for voice in (Voice.OWN, Voice.QUOTED, Voice.SIGNATURE, Voice.BOILERPLATE):
            if len(found) == most or all(term in shown for term, _ in self._tests):
                break
            # A signature or a footer is shown only if nothing else explains the match.
            if voice > Voice.QUOTED and (found or self.hits(headers)):
                break
            text = " … ".join(text.strip() for own, text in body.stretches() if own == voice)
            found += self.snippets(text, most - len(found), shown, is_quoted=voice == Voice.QUOTED)
        return found

    def snippets(
        self, text: str, most: int, shown: set[int] | None = None, is_quoted: bool = False
    ) -> list[Snippet]:
        """A further snippet is cut only if it shows a further term. `shown` gains those terms."""
        shown = set() if shown is None else shown
        hits, found = self.hits(text), list[Snippet]()
        while len(found) < most and (rest := [hit for hit in hits if hit.term not in shown]):
            run = self.densest(rest, _SPAN)
            start, end = _window(text, run[0].start)
            inside = [hit for hit in hits if start <= hit.start and hit.end <= end] or run[:1]
            shown.update(hit.term for hit in (*inside, run[0]))
            end = max(end, min(inside[-1].end, start + WORDS * _LONGEST_WORD))
            found.append(_snippet(text, start, end, inside, is_quoted))
        return found

    def opening(self, text: str, is_quoted: bool = False) -> list[Snippet]:
        """Return the start of a text, for a match whose words are elsewhere or other words."""
        start, end = _window(text, 0)
        return [_snippet(text, start, end, self.hits(text[:end]), is_quoted)] if text else []


def _occurrences(words: WordsOfText, tests: list[WordTest]) -> Iterator[tuple[int, int]]:
    """Yield where words that pass the tests stand in a row."""
    for start in words.starting_with(tests[0].start):
        end = start
        for test in tests:
            if not (word := words.next_from(end)) or not test.matches(word[0]):
                break
            end = word.end()
        else:
            yield start, end


def _window(text: str, position: int) -> tuple[int, int]:
    """Return the range of 24 words that starts just before `position`.

    In a script without spaces, two characters count as a word.
    """
    words = _WORDS if text[position : position + 1].isascii() else _MIXED_WORDS
    before = text[max(0, position - 45) : position]
    lead = list(words.finditer(before))
    if len(before) < position:  # The first of these words may have been cut.
        lead = lead[1:]
    lead = lead[-5:]
    start = position - len(before) + lead[0].start() if lead else position
    return start, _END.match(text, start).end()  # type: ignore[union-attr]


_WORDS = re.compile(r"\S+")
_MIXED_WORDS = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]+")
_END = re.compile(
    rf"(?:[\s>]*+(?:[{UNSPACED}]{{1,2}}+|[^\s{UNSPACED}]{{1,{_LONGEST_WORD}}}+)){{0,{WORDS}}}"
)


def _snippet(text: str, start: int, end: int, hits: list[Hit], is_quoted: bool) -> Snippet:
    """Cut out a stretch on one line, without quote marks and rules."""
    pieces, position = ["…" if text[max(0, start - 80) : start].strip() else ""], start
    for first, last in _joined(hits):
        pieces += [
            _CLUTTER.sub(" ", text[position:first]),
            _EDGE,
            text[first : min(last, end)],
            _EDGE,
        ]
        position = min(last, end)
    pieces += [_CLUTTER.sub(" ", text[position:end]).rstrip(), "…" if end < len(text) else ""]
    tidied = " ".join("".join(pieces).split()).split(_EDGE)
    edges = list(accumulate(map(len, tidied)))
    return Snippet("".join(tidied), list(zip(edges[::2], edges[1::2], strict=False)), is_quoted)


def _joined(hits: list[Hit]) -> Iterator[tuple[int, int]]:
    """Yield the range of each hit, joining those that touch or overlap."""
    first = last = -1
    for hit in hits:
        if hit.start > last:
            if first >= 0:
                yield first, last
            first = hit.start
        last = max(last, hit.end)
    if first >= 0:
        yield first, last
