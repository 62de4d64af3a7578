"""The second stage: clustering that starts from a `_result.Canopies`.

agglomerate   hierarchical clustering on the pairs that share a canopy
summarize     the means and counts of the canopies
"""
