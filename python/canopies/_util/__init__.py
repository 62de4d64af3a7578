"""Plumbing that knows nothing of canopies' data. Every other package may call it.

arguments   checks of every argument but the data
atomic      files that appear whole or not at all
axes        the axes to draw on
csr         results as sparse matrices
extras      imports of optional dependencies
launch      Ctrl-C while the command starts
progress    the progress bar
sampling    random rows
threads     how many a call uses
types       type names
"""
