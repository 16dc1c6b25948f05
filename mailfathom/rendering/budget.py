"""Keeps every response under 40,000 bytes and about 10,000 tokens, without a tokenizer."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

T = TypeVar("T")

MAX_BYTES = 40_000  # Codex cuts the middle out of a longer result.
BUDGET = 10_500  # These are estimated tokens, of which each counts for at most 3.75 bytes.
_MOST_BYTES_IN_A_TOKEN = 3.75

# The estimate prices each pair of neighbouring bytes by how likely a token ends between them,
# for GPT-2's tokenizer, which is more wasteful than any that assistants use today.
_ENGLISH_PAIRS = (
    "th he in er an re on at en nd ti es or te of ed is it al ar st to nt ng se ha as ou io"
    " le ve co"
    " me de hi ri ro ic ne ea ra ce li ch ll be ma si om ur ca el ta la ns di fo ho pe ec pr"
    " no ct us"
    " ac ot il tr ly nc et ut ss so rs un lo wa ge ie wh ee wi em ad ol rt po we na ul ni ts"
    " mo ow pa"
    " im mi ai sh ir su id os iv ia am fi ci vi pl ig tu ev ld ry mp fe bl ab gh ty op wo sa"
    " ay ex ke"
    " fr oo av ag if ap gr od bo sp rd do uc bu ei ov by rm ep tt oc fa ef cu rn sc gi da yo"
    " cr cl du"
    " ga qu ue ff ba ey ls va um pp ua up lu go ht ru ug ds lt pi rc rr eg au ck ew mu br bi"
    " pt ak pu"
)


def _prices() -> NDArray[np.float32]:
    lower, upper, digits = slice(97, 123), slice(65, 91), slice(48, 58)
    prices = np.ones((256, 256), np.float32)
    prices[32, 33:127] = 0.2  # a space belongs to the word after it
    prices[lower, lower] = 0.95
    prices[upper, lower] = 0.6
    prices[upper, upper] = 0.62
    prices[digits, digits] = 0.45
    for pair in _ENGLISH_PAIRS.encode().split():
        prices[*pair] = prices[*pair.title()] = 0.12
    for mark in ('":', ':"', '",', ',"', '{"', '"}', "--"):
        prices[*mark.encode()] = 0.1
    return prices.ravel()


_PRICES = _prices()


def tokens_in(value: object) -> int:
    text = to_json(value)
    data = np.frombuffer(text, np.uint8)
    price = float(_PRICES.take(data[:-1].astype(np.uint16) << 8 | data[1:]).sum()) + 1
    # Those prices suit other languages. English words are mostly one token each.
    english = sum(
        map(
            text.count,
            (b" the ", b" to ", b" and ", b" of ", b" you", b" for ", b" that ", b'Id":"'),
        )
    )
    return int(max(price - 5 * english, price * 0.77, len(text) / _MOST_BYTES_IN_A_TOKEN + 1))


def room_beside(rest: object) -> int:
    """Return the tokens that are left beside the rest of a result, and a notice on paging."""
    return BUDGET - tokens_in(rest) - 100


def fitting(items: Sequence[T], budget: int) -> list[T]:
    """Return as many items from the start as fit, and at least one."""
    if len(to_json(items)) <= budget:  # No token is shorter than a byte.
        return list(items)
    return list(
        items[: max(1, largest(len(items), lambda count: tokens_in(items[:count]) <= budget))]
    )


def fitting_text(text: str, budget: int) -> str:
    return text[
        : largest(
            max(0, min(len(text), 4 * budget)), lambda length: tokens_in(text[:length]) <= budget
        )
    ]


def largest(most: int, fits: Callable[[int], bool]) -> int:
    return (
        most
        if fits(most)
        else max(0, bisect_left(range(most), True, key=lambda n: not fits(n)) - 1)
    )
