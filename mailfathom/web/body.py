"""Divides the text of a mail into what a template shows: words, links and pictures."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from mailfathom.api.browsing.conversations import Stretch, Turn
from mailfathom.api.tools.content import AttachedFile
from mailfathom.model.snippet import Snippet
from mailfathom.web.media import picture_type

_SPECIAL = re.compile(
    r"\[picture (?P<picture>\d{1,6})\]"
    r"|\[link (?P<link>\d{1,6})(?:: [^\]\s]*)?\]"
    r"|(?P<address>\bhttps?://(?:[^\s<>\"\]()]|\([^\s<>\"()]{0,100}\)){1,2000}(?<![.,;:!?']))"
)
_HOST = re.compile(r"https?://(?:[^/?#\\]*@)?([^/?#\\\s]+)", re.I)


class Piece(NamedTuple):
    text: Snippet
    target: str = ""
    picture: AttachedFile | None = None


class Block(NamedTuple):
    """Stretches that are all folded, or all in view."""

    stretches: list[tuple[str, list[Piece]]]
    is_folded: bool
    is_open: bool  # A fold starts open if the query's words are nowhere else in the mail.
    has_quotation: bool


def blocks_of(turn: Turn) -> list[Block]:
    has_hit_in_view = _has_hit([one for one in turn.stretches if not one.is_folded])
    has_hit_in_view |= bool(turn.subject.highlights)
    blocks = []
    for is_folded, group in groupby(turn.stretches, lambda stretch: stretch.is_folded):
        stretches = list(group)
        blocks.append(
            Block(
                [(one.kind, list(_pieces(one.text, turn))) for one in stretches],
                is_folded,
                is_open=_has_hit(stretches) and not has_hit_in_view,
                has_quotation=any(one.kind == "quoted" for one in stretches),
            )
        )
    return blocks


def files_beside(turn: Turn, blocks: list[Block]) -> list[AttachedFile]:
    """Return the files to list under the text: all but the pictures that stand in it."""
    shown = {p.picture for block in blocks for _, pieces in block.stretches for p in pieces}
    return [file for file in turn.email.attachments if not (file.is_inline and file in shown)]


def _has_hit(stretches: list[Stretch]) -> bool:
    return any(stretch.text.highlights for stretch in stretches)


def _pieces(text: Snippet, turn: Turn) -> Iterator[Piece]:
    position = 0
    for found in _SPECIAL.finditer(text):
        if piece := _special(found, text, turn):
            yield Piece(text.between(position, found.start()))
            yield piece
            position = found.end()
    yield Piece(text.between(position, len(text)))


def _special(found: re.Match[str], text: Snippet, turn: Turn) -> Piece | None:
    """A sender can type a marker too, so one that names nothing stays text."""
    if found["address"]:
        return Piece(text.between(*found.span()), target=found["address"])
    if found["link"]:
        target = dict(enumerate(turn.email.body.links, 1)).get(int(found["link"]), "")
        host = _HOST.match(target)
        return Piece(Snippet(f"{host[1]}/…"), target=target) if host else None
    for file in turn.email.attachments:
        if file.position == int(found["picture"]) and picture_type(file.file_name, file.media_type):
            return Piece(Snippet(""), picture=file)
    return None
