"""Splits a list into pages.

A cursor names the last item shown rather than an offset, so new mail cannot make a later page skip
or repeat an item.
"""

import struct
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from mailfathom.model.arrays import Integers
from mailfathom.model.errors import Refused
from mailfathom.model.request import request
from mailfathom.query.filter.filters import Filters

_LAYOUT = struct.Struct("<Hqq")
_MAY_CHANGE = {"cursor", "page_size", "head_chars", "around"}


@request
class Paged(Filters):
    page_size: Annotated[int, Field(ge=1, le=100)] = 25
    cursor: str = ""


class Page(NamedTuple):
    """Positions in a list, each with the cursor that continues after it."""

    positions: list[int]
    cursors: list[str | None]
    total: int


def page_of(request: Paged, first: Integers, second: Integers) -> Page:
    """Return the next items in ascending order of two keys, which together must be unique."""
    cursor, size = request.cursor, request.page_size
    # The fingerprint ties a cursor to the arguments that it was made for.
    fixed = [(name, value) for name, value in vars(request).items() if name not in _MAY_CHANGE]
    fingerprint = zlib.crc32(repr(sorted(fixed)).encode()) & 0xFFFF
    left = np.arange(len(first))
    if cursor:
        last_first, last_second = _decode(cursor, fingerprint)
        left = np.flatnonzero(
            (first > last_first) | ((first == last_first) & (second > last_second))
        )
    has_more = len(left) > size
    if has_more:
        # Drop the items that cannot be on this page, so that only a few need sorting.
        left = left[first[left] <= np.partition(first[left], size)[size]]
    positions = left[np.lexsort((second[left], first[left]))][:size].tolist()
    cursors: list[str | None] = [
        urlsafe_b64encode(_LAYOUT.pack(fingerprint, first[p], second[p])).decode()
        for p in positions
    ]
    if positions and not has_more:
        cursors[-1] = None
    return Page(positions, cursors, len(first))


def _decode(cursor: str, fingerprint: int) -> tuple[int, int]:
    try:
        made_for, first, second = _LAYOUT.unpack(urlsafe_b64decode(cursor))
    except (ValueError, struct.error):
        raise Refused(
            "Invalid argument 'cursor': pass a nextCursor unchanged, or none to start over."
        ) from None
    if made_for != fingerprint:
        raise Refused(
            "This cursor belongs to other filters or another order. Repeat those, or leave the"
            " cursor out."
        )
    return first, second
