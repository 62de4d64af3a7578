"""Distances between rows, outside a run. Each module reads through `_input` and calls the core.

nearest   each row's nearest center
neighbors each query's nearest rows, by count or by radius
link      the candidate pairs across two tables
paired    the distances of given pairs
thin      the rows that are not near each other
assign    each row's nearest center after a run, for `thin`, `summarize` and the estimator
growing   the index that the estimator keeps between calls
"""
