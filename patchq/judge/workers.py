"""Lets other processes do jobs that the caller will soon need, on the cores that it doesn't use.

The caller goes through the jobs from the first, and the workers from the last. Whoever creates a job's file
first does that job. A worker only saves time: if it fails, dies or hangs, the caller does the job itself.

Workers are forked, since they need the history that the caller has read. So there are none on Windows, which
can't fork, or on macOS, where that isn't safe.
"""

import os
import pickle
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Generic, TypeVar

Result = TypeVar("Result")

# Each has its own copy of the caches, and more would mostly read the same files again.
_MOST_WORKERS = 4
# A fork may inherit a lock that another thread held, and then hangs. No result depends on this time.
_MOST_SECONDS_WAITED = 10.0


def spare_cores() -> int:
    """Gives none in a thread, since other threads are then at work on other projects."""
    if sys.platform != "linux" or threading.current_thread() is not threading.main_thread():
        return 0
    return min(len(os.sched_getaffinity(0)) - 1, _MOST_WORKERS)


class Workers(Generic[Result]):
    """Runs `do` for the jobs `0` to `jobs - 1`. It must change nothing outside its process."""

    def __init__(self, do: Callable[[int], Result], jobs: int, count: int, private_folder: Path) -> None:
        self._folder = Path(tempfile.mkdtemp(dir=private_folder))
        self._ids: list[int] = []
        caller = os.getpid()
        with suppress(OSError):  # the system may refuse another process
            for _ in range(count):
                if (process := os.fork()) == 0:
                    try:
                        self._work(do, jobs, caller)
                    finally:
                        os._exit(0)  # the caller's clean-up and buffered output aren't the worker's
                self._ids.append(process)

    def _work(self, do: Callable[[int], Result], jobs: int, caller: int) -> None:
        import fcntl

        for job in reversed(range(jobs)):
            if os.getppid() != caller:  # it was killed
                return
            # The caller meets the same error when it does this job, and reports it.
            with suppress(Exception), (self._folder / str(job)).open("xb") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                pickle.dump(do(job), file)

    def result(self, job: int) -> Result | None:
        """Waits for a job that a worker has begun. Gives None if it is the caller's to do."""
        with (
            suppress(OSError, EOFError, pickle.UnpicklingError),
            (self._folder / str(job)).open("a+b") as file,
        ):
            _wait_for_lock(file)
            file.seek(0)
            result: Result = pickle.load(file)
            return result
        return None

    def stop(self) -> None:
        while self._ids:
            process = self._ids.pop()
            # If whoever started patchq ignores SIGCHLD, a worker that has ended is gone already.
            with suppress(ChildProcessError, ProcessLookupError):
                ended, _ = os.waitpid(process, os.WNOHANG)
                if not ended:
                    os.kill(process, signal.SIGKILL)
                    os.waitpid(process, 0)


def _wait_for_lock(file: BinaryIO) -> None:
    import fcntl

    deadline = time.monotonic() + _MOST_SECONDS_WAITED
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return
        time.sleep(0.002)
    raise TimeoutError
