"""The blocks at the start and the end of a sender's text, which may prove to be boilerplate.

A single mail does not show whether a block is boilerplate. The index therefore stores a key for
each block, and learns which keys recur across the mailbox.
"""

import re
import zlib
from collections.abc import Mapping
from typing import NamedTuple

from mailfathom.mail.boilerplate.lines import RULE
from mailfathom.model.message import Body, Voice

# A key packs a block's checksum, its length and four flag bits. These flags describe the block.
IS_TAIL, IS_RULED, IS_PROSE = 2, 4, 8
# This bit describes the mail instead, so it is left out when keys are compared.
FOLLOWS_REAL_TEXT = 1

_SHORTEST, _LONGEST = 50, 2500  # characters of a block
_REAL_TEXT = 80  # A text of this many characters is more than a greeting.
_MOST_HEADS, _MOST_TAILS, _MOST_LINES = 2, 4, 40
_LEAST_SPACES_IN_SENTENCE = 5
_SENTENCE_ENDS = ".!?。！]*"
# Addresses are left out of the checksum, because a footer may name each mail's reader or sender.
_ADDRESS = re.compile(r"(?<!\S)[^\s@]*+@\S++")
# A block never includes a price, which may recur every month and still be the point of the mail.
# Starting with one set of characters makes this pattern several times faster.
_AMOUNT = re.compile(r"[$€£¥₹0-9](?:(?<=\D) ?\d|(?<=\d) ?(?:[$€£¥元円]|[A-Z]{3}\b))")


class Block(NamedTuple):
    key: int
    start: int
    end: int


def edge_blocks(body: Body) -> list[Block]:
    """Return blocks of growing length from the start and the end of the sender's own text.

    No block covers everything that the sender wrote.
    """
    own, start = [], 0
    for voice, end in body.spans:
        if voice == Voice.OWN:
            own.append((start, end))
        start = end
    if not own:
        return []
    length = sum(end - start for start, end in own)
    start, end = own[0]
    lines = body.text[start : min(end, start + _LONGEST)].split("\n", _MOST_LINES)[:-1]
    blocks = [
        Block(key, start, start + size)
        for key, size in _growing_blocks(lines, is_tail=False)
        if len(own) > 1 or body.text[start + size : end].strip()
    ]
    # A signature stands above the quoted mail, and a footer below it.
    for start, end in dict.fromkeys((own[0], own[-1])):
        lines = body.text[max(start, end - _LONGEST) : end].rsplit("\n", _MOST_LINES)
        is_whole = len(own) > 1 and end - start <= _LONGEST and len(lines) <= _MOST_LINES
        # The top line may have been cut short, so it counts only when the stretch is whole.
        bottom_up = lines[::-1] if is_whole else lines[:0:-1]
        for key, size in _growing_blocks(bottom_up, is_tail=True):
            if len(own) == 1 and not body.text[start : end - size + 1].strip():
                break
            flag = FOLLOWS_REAL_TEXT if length - size >= _REAL_TEXT else 0
            blocks.append(Block(key | flag, end - size + 1, end))
    return blocks


def _growing_blocks(lines: list[str], is_tail: bool) -> list[tuple[int, int]]:
    """Return the key and the size of each block, given the lines from the edge inwards.

    A block stops at a blank line, at the end of a sentence, or with a horizontal rule.
    """
    found: list[tuple[int, int]] = []
    most = _MOST_TAILS if is_tail else _MOST_HEADS
    flags = IS_TAIL if is_tail else 0
    checksum = length = size = 0
    open_line = ""  # This is the last line read, or "" if a block has just ended with that line.
    for line in (*lines, ""):
        words = line.strip()
        upper = words if is_tail else open_line
        if open_line and length >= _SHORTEST and (not words or upper[-1] in _SENTENCE_ENDS):
            found.append((_key(checksum, length, flags), size))
            open_line = ""
        size += len(line) + 1
        # A link marker ends the search, because its number means a different target in each mail.
        if len(found) >= most or "[link " in words or _AMOUNT.search(words):
            break
        if words:
            open_line = words
            if words[-1] in _SENTENCE_ENDS and words.count(" ") >= _LEAST_SPACES_IN_SENTENCE:
                flags |= IS_PROSE
            if "@" in words:
                words = _ADDRESS.sub("", words)
            checksum = zlib.crc32(words.encode(), checksum)
            length += len(words)
            if length - len(words) >= _SHORTEST and RULE.fullmatch(words):
                found.append((_key(checksum, length, flags | IS_RULED), size))
                open_line = ""
    return found


def _key(checksum: int, length: int, flags: int) -> int:
    return checksum << 20 | length << 4 | flags


def length_of(key: int) -> int:
    """Return the length of the block's text, which is packed into its key."""
    return key >> 4 & 0xFFFF


def with_learnt(body: Body, voices: Mapping[int, Voice]) -> Body:
    """Return the body with each block whose key is in `voices` marked as that voice."""
    blocks = edge_blocks(body)
    for voice in (Voice.SIGNATURE, Voice.BOILERPLATE):
        ranges = [
            (start, end)
            for key, start, end in blocks
            if voices.get(key & ~FOLLOWS_REAL_TEXT) == voice
        ]
        body = body.with_voice(voice, ranges)
    return body
