"""Type names that the modules share."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[np.int64]
Distances: TypeAlias = NDArray[np.float64]
MetricLike: TypeAlias = str | Callable[[Any, Any], float]
OrderLike: TypeAlias = Literal["random", "input", "density"] | ArrayLike
MemberRule: TypeAlias = Literal["all", "remaining"]
