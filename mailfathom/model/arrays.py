"""The arrays in which the index hands out whole columns, and quick set operations on them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]  # It has one item for each row of a table, or for each location.


def distinct(values: NDArray[np.integer[Any]]) -> Integers:
    """Return each value once, in ascending order. `np.unique` hashes, which is far slower."""
    ordered = np.sort(values).astype(np.int64, copy=False)
    is_new = np.ones(len(ordered), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_new]


def is_in_sorted(values: Integers, ascending: Integers) -> Mask:
    if not len(ascending):
        return np.zeros(len(values), bool)
    return np.asarray(ascending.take(ascending.searchsorted(values), mode="clip") == values)


def positions_of(wanted: Integers, column: NDArray[np.integer[Any]]) -> Integers:
    """Return where a long column has one of a few values.

    The low bits rule out nearly all of it in one pass, where `np.isin` takes one for each value.
    """
    is_possible = np.zeros(2**16, bool)
    is_possible[wanted.astype(np.uint16)] = True
    possible = np.flatnonzero(is_possible.take(column.astype(np.uint16)))
    return possible[is_in_sorted(column[possible].astype(np.int64), np.sort(wanted))]
