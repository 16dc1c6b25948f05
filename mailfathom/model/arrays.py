"""The types of the arrays in which the index hands out whole columns."""

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]  # It has one item for each row of a table, or for each location.
