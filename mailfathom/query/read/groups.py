"""Array arithmetic that counting, people and status share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mailfathom.index.snapshot import Snapshot
from mailfathom.model.arrays import Integers, distinct


def first_with_address(snapshot: Snapshot) -> Integers:
    """Return for each person the first person who has the same address, under any name."""

    def compute() -> Integers:
        _, firsts, groups = np.unique(
            snapshot.people.address_key, return_index=True, return_inverse=True
        )
        return firsts[groups]

    return snapshot.until_mail_changes("addresses", compute)


def once_each(messages: NDArray[np.integer[Any]], groups: Integers) -> Integers:
    """Return the group of each distinct (message, group) pair, so that a message counts once."""
    # Packing each pair into one integer lets a plain sort bring the duplicates together.
    return distinct(messages.astype(np.int64) << 32 | groups) & 0xFFFFFFFF
