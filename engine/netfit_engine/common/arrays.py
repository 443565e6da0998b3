"""Array types. Shapes in docstrings keep these letters:

N rows, D encoded inputs, K network outputs, C classes, P trainable parameters, n rows of a block.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Precision = type[np.floating[Any]]
Mask = NDArray[np.bool_]
