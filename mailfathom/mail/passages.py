"""Cuts a body into the passages that get a vector each."""

import re
from collections.abc import Iterator
from itertools import islice

from mailfathom.mail import links
from mailfathom.mail.message import Body, Voice

MOST_PASSAGES = 6
_BYTES = 420  # about 100 tokens, in English and in Chinese alike
_LOOKED_AT = 3 * MOST_PASSAGES * _BYTES  # characters
# What says nothing about the subject: quote marks, header lines, addresses, URLs and rules.
_NOISE = re.compile(
    r"^[ \t>]*+(?:(?:from|to|cc|bcc|sent|date|sent by):.*|-{2,}.{0,120}-{2,}$)|^[ \t>]++|https?://\S++"
    r"|(?<!\S)[^\s@]++@\S++|([^\w\s])\1{2,}|_{3,}",
    re.I | re.M,
)
_SENTENCE_END = re.compile(r".*(?:[.!?](?= )|[。！？])")


def passages(body: Body, most: int = MOST_PASSAGES) -> list[str]:
    return [passage for _, passage in islice(voiced_passages(body), most)] or [""]


def voiced_passages(body: Body) -> Iterator[tuple[Voice, str]]:
    """The sender's own words come first, since the first passage stands for the mail.

    They do not run on into quoted ones, or a short reply would pass for the mail that it answers.
    """
    for voice in (Voice.OWN, Voice.QUOTED):
        yield from ((voice, passage) for passage in _cut(gist(body.spoken_by(voice)[:_LOOKED_AT])))


def gist(text: str) -> str:
    """Text for a model, on one line."""
    return " ".join(_NOISE.sub(" ", links.MARKER.sub("", text)).split())


def with_subject(subject: str, passage: str) -> str:
    return f"{subject[:150]}\n{passage}".strip()


def _cut(text: str) -> Iterator[str]:
    while text:
        piece = text[:_BYTES].encode()[:_BYTES].decode(errors="ignore")
        if len(text) < len(piece) * 1.2:  # a short rest is not worth a passage of its own
            piece = text
        elif sentences := _SENTENCE_END.match(piece, len(piece) // 2):
            piece = piece[: sentences.end()]
        elif (space := piece.rfind(" ")) > len(piece) // 2:
            piece = piece[:space]
        yield piece
        text = text[len(piece) :].lstrip()
