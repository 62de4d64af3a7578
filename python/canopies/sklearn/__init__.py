"""Estimators for scikit-learn."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    homes = {"CanopyClustering": "._clustering", "CanopyKMeans": "._kmeans"}
    if name in homes:
        return getattr(import_module(homes[name], __name__), name)
    raise AttributeError(name)
