"""Array arithmetic that counting, people and status share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mailfathom.index.snapshot import Snapshot
from mailfathom.model.arrays import Integers


def first_with_address(snapshot: Snapshot) -> Integers:
    """For each person, one that stands for all who have that address under any name."""

    def compute() -> Integers:
        _, firsts, groups = np.unique(
            snapshot.people.address_key, return_index=True, return_inverse=True
        )
        return firsts[groups]

    return snapshot.until_mail_changes("addresses", compute)


def once_each(messages: NDArray[np.integer[Any]], groups: Integers) -> Integers:
    """The groups, each once for every message that is in it."""
    pairs = messages.astype(np.int64) << 32 | groups
    pairs.sort()
    return np.asarray(np.append(pairs[:1], pairs[1:][pairs[1:] != pairs[:-1]]) & 0xFFFFFFFF)
