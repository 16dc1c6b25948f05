"""Array arithmetic that counting, people and status share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mailfathom.index.database import Integers
from mailfathom.workspace import View


def first_with_address(view: View) -> Integers:
    """For each person, one that stands for all who have that address under any name."""

    def compute() -> Integers:
        _, firsts, groups = np.unique(
            view.catalog.people("address_key"), return_index=True, return_inverse=True
        )
        return firsts[groups]

    return view.catalog.until_mail_changes("addresses", compute)


def once_each(messages: NDArray[np.integer[Any]], groups: Integers) -> Integers:
    """The groups, each once for every message that is in it."""
    pairs = messages.astype(np.int64) << 32 | groups
    pairs.sort()
    return np.asarray(np.append(pairs[:1], pairs[1:][pairs[1:] != pairs[:-1]]) & 0xFFFFFFFF)
