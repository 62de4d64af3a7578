"""Canopy clustering of Dask collections, with exactly the result of a run on one machine."""

from .._util.extras import needs_extra

with needs_extra("dask", "canopies.distributed"):
    from ._result import DistributedCanopies
    from ._run import cluster, sample

__all__ = ["DistributedCanopies", "cluster", "sample"]
