"""Array arithmetic that counting, people and status share."""

from collections.abc import Iterator
from itertools import pairwise, starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mailfathom.index.snapshot import Snapshot
from mailfathom.model.arrays import Integers, Mask, distinct
from mailfathom.model.message import Field

_PART = 65_536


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


def mails_addressed_to(snapshot: Snapshot, chosen: Mask) -> Integers:
    """Return for each person how many of the chosen mails name them in To or Cc.

    A mail that names an address twice counts once, under the first of its names.
    """
    recipients, counts = snapshot.recipients, np.zeros(len(snapshot.people), np.int64)
    is_counted = snapshot.until_mail_changes("addressed", lambda: _first_mentions(snapshot))
    for part in _in_parts(recipients.message):
        is_chosen = is_counted[part] & chosen.take(recipients.message[part])
        counts += np.bincount(recipients.person[part][is_chosen], minlength=len(counts))
    return counts


def _first_mentions(snapshot: Snapshot) -> Mask:
    """Return the recipients in To or Cc whose address their mail has not named before."""
    recipients, addresses = snapshot.recipients, first_with_address(snapshot)
    is_first = recipients.field <= Field.CC
    for part in _in_parts(recipients.message):
        pairs = recipients.message[part].astype(np.int64) << 32 | addresses[recipients.person[part]]
        order = np.argsort(pairs, kind="stable")
        repeated = order[1:][np.diff(pairs[order]) == 0]
        is_first[part.start + repeated] = False
    return is_first


def _in_parts(messages: NDArray[np.int32]) -> Iterator[slice]:
    """Divide the recipients between messages. Small parts stay in the processor's cache."""
    starts = messages.searchsorted(messages[::_PART]).tolist()
    return starmap(slice, pairwise([*starts, len(messages)]))
