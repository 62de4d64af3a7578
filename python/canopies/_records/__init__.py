"""Records that stand for one thing: `dedupe` within a table, and `match` across two."""
