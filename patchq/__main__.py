"""Starts the command line."""

import atexit
import gc
import os
import sys
from contextlib import suppress


def run() -> None:
    # A job makes many objects and little garbage. `in_session` collects that between jobs.
    gc.set_threshold(5_000_000)
    status: list[int] = []
    atexit.register(_exit_at_once, status)  # the first in is the last to run
    from patchq.cli.main import main

    try:
        main()
    except SystemExit as end:
        status += [end.code] if isinstance(end.code, int) else []
        raise


def _exit_at_once(status: list[int]) -> None:
    """Freeing every object one by one takes a while, and the system does it anyway."""
    with suppress(OSError, ValueError, AttributeError):  # Python reports a stream that is closed or full
        sys.stdout.flush()
        sys.stderr.flush()
        if status:
            os._exit(status[0])


if __name__ == "__main__":
    run()
