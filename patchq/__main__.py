"""Starts the command line."""

import atexit
import gc
import os
import sys
from contextlib import suppress


def run() -> None:
    # A command makes many objects and little garbage, so `in_session` collects between sessions.
    gc.set_threshold(5_000_000)
    status: list[int] = []
    atexit.register(_exit_at_once, status)  # registered first, so that it runs last
    from patchq.cli.main import main

    try:
        main()
    except SystemExit as end:
        if isinstance(end.code, int):
            status.append(end.code)
        raise


def _exit_at_once(status: list[int]) -> None:
    """Exits without freeing each object, which is slow. The system frees the memory anyway."""
    with suppress(OSError, ValueError, AttributeError):  # Python reports a stream that is closed or full
        sys.stdout.flush()
        sys.stderr.flush()
        if status:
            os._exit(status[0])


if __name__ == "__main__":
    run()
