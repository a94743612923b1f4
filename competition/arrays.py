"""Names for the arrays that travel between packages."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Bools: TypeAlias = NDArray[np.bool_]

# Fills the end of a row of item numbers that is shorter than its array is wide.
NO_ITEM = -1
