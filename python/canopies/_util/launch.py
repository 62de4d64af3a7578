"""Ctrl-C while the command starts, when Python imports the package and `cli.main` has no say yet.

The package imports this first. It does nothing in any other program.
"""

import os
import signal
import sys

INTERRUPTED = 130


def _is_the_command() -> bool:
    # While `python -m` looks for its module, it puts "-m" in the place of the module's name.
    program = sys.argv[0] if sys.argv else ""
    if program == "-m" and len(sys.argv) <= len(sys.orig_argv):
        program = sys.orig_argv[-len(sys.argv)].removeprefix("-m")
    return os.path.normcase(os.path.basename(program)) in ("canopies", "canopies.exe")


if _is_the_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, lambda *_: os._exit(INTERRUPTED))
