"""Exact, lazy, fast canopy clustering (McCallum, Nigam and Ungar, 2000)."""

from importlib import import_module
from typing import Any

from ._bits import Bits
from ._core import Canopy, Stream
from ._nearest import nearest
from ._result import Canopies
from ._run import cluster, draw_order, stream

__all__ = [
    "Bits",
    "Canopies",
    "Canopy",
    "Stream",
    "cluster",
    "draw_order",
    "nearest",
    "stream",
]

_HOMES = {
    "Sweep": "_sweep",
    "Thresholds": "_suggest",
    "agglomerate": "_agglomerate",
    "kmeans": "_kmeans",
    "kmeans_init": "_kmeans",
    "link": "_link",
    "load": "_file",
    "paired": "_agglomerate",
    "plot": "_plot",
    "suggest": "_suggest",
    "sweep": "_sweep",
    "trigrams": "_trigrams",
}


def __getattr__(name: str) -> Any:
    if name in ("distributed", "sklearn"):
        return import_module(f".{name}", __name__)
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    raise AttributeError(f"module 'canopies' has no attribute {name!r}")
