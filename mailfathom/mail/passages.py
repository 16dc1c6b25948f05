"""Cuts a body into the passages that get a vector each."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from mailfathom.model import links
from mailfathom.model.message import Body, Voice

MOST_PASSAGES = 6
_PASSAGE_BYTES = 420  # This is about 100 tokens, in English and in Chinese alike.
_MOST_CHARACTERS_READ = 3 * MOST_PASSAGES * _PASSAGE_BYTES
# Quote marks, header lines, addresses, URLs and rules say nothing about the subject.
_NOISE = re.compile(
    r"^[ \t>]*+(?:(?:from|to|cc|bcc|sent|date|sent by):.*|-{2,}.{0,120}-{2,}$)"
    r"|^[ \t>]++|https?://\S++|(?<!\S)[^\s@]++@\S++|([^\w\s])\1{2,}|_{3,}",
    re.I | re.M,
)
_SENTENCE_END = re.compile(r".*(?:[.!?](?= )|[。！？])")


class Passage(NamedTuple):
    text: str
    own_text: str  # This is the start of the text, as far as it is the sender's own.


def passages(body: Body, most: int = MOST_PASSAGES) -> list[str]:
    return [passage.text for passage in islice(passages_of(body), most)] or [""]


def passages_of(body: Body) -> Iterator[Passage]:
    """Yield the sender's own words first, since the first passage stands for the mail.

    A reply that names its parent does not run on into its quotation, or it would pass for the
    mail that it answers. In other mail the quotation is often the only copy of those words.
    """
    own = gist(body.spoken_by(Voice.OWN)[:_MOST_CHARACTERS_READ])
    quoted = gist(body.spoken_by(Voice.QUOTED)[:_MOST_CHARACTERS_READ])
    runs = [own, quoted] if body.names_its_parent else [f"{own} {quoted}".strip()]
    for text in chain.from_iterable(map(_cut, runs)):
        yield Passage(text, own[: len(text)])
        own = own[len(text) :].lstrip()


def gist(text: str) -> str:
    """Return the text as a model should read it: without noise, and on one line."""
    return " ".join(_NOISE.sub(" ", links.without_markers(text)).split())


def with_subject(subject: str, passage: str) -> str:
    return f"{subject[:150]}\n{passage}".strip()


def _cut(text: str) -> Iterator[str]:
    while text:
        piece = text[:_PASSAGE_BYTES].encode()[:_PASSAGE_BYTES].decode(errors="ignore")
        if len(text) < len(piece) * 1.2:  # A short remainder is not worth a passage of its own.
            piece = text
        elif sentences := _SENTENCE_END.match(piece, len(piece) // 2):
            piece = piece[: sentences.end()]
        elif (space := piece.rfind(" ")) > len(piece) // 2:
            piece = piece[:space]
        yield piece
        text = text[len(piece) :].lstrip()
