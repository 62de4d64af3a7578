"""Finding duplicate records.

linkage   average linkage on trigram rows, for the `dedupe` command
"""
