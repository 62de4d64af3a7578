"""The jobs of `survey.py`. Each module makes its data only when its races are asked for."""

from collections.abc import Callable
from functools import partial
from typing import Any

import datasets

#: A job's name, our call, the peer's name and its call.
Race = tuple[str, Callable[[], Any], str, Callable[[], Any]]

mixture = partial(datasets.mixture, seed=7)
