"""Estimators for scikit-learn."""

from ._clustering import CanopyClustering
from ._kmeans import CanopyKMeans

__all__ = ["CanopyClustering", "CanopyKMeans"]
