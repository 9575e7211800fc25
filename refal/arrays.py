"""Names for the array types, and the precision that every tolerance is a multiple of."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

UNIT_ROUNDOFF = 2.0**-53
