"""The array types that hiding and randomisation share."""

import numpy as np
from numpy.typing import NDArray

from pparm_smc.data.baskets import Baskets

Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]


def row_of_each_item(baskets: Baskets) -> Ints:
    return np.repeat(np.arange(len(baskets)), np.diff(baskets.offsets))
