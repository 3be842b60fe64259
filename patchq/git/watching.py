"""Tells the watchdog about each child process that may run for a long time. There is one watchdog in all."""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from patchq.git import watchdog


class _Watchdog:
    """It is started when first needed, and again if something has ended it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self.keys = count()

    def start(self) -> None:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self.stop()
                self._process = subprocess.Popen(
                    [sys.executable, "-I", "-S", watchdog.__file__],
                    bufsize=0,
                    cwd=Path(sys.executable).anchor or None,  # Windows can't remove a process's folder
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )

    def tell(self, key: int, child: int | str = "") -> None:
        if (process := self._process) and process.stdin:
            with suppress(OSError, ValueError):  # it has ended, which is no reason to fail the child
                process.stdin.write(f"{key} {child}\n".encode())

    @contextmanager
    def announcer(self, key: int) -> Iterator[Callable[[], object] | None]:
        """Yields a `preexec_fn` with which a child reports its own process id.

        On Linux it yields None, because a `preexec_fn` would make starting the child slow.
        """
        if sys.platform in ("linux", "win32") or not (self._process and self._process.stdin):
            yield None
            return
        with os.fdopen(os.dup(self._process.stdin.fileno()), "wb", 0) as pipe:  # outlasts `leave_to_parent`
            yield lambda: pipe.write(b"%d %d\n" % (key, os.getpid()))

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            with process:
                process.kill()

    def leave_to_parent(self) -> None:
        """Closes the watchdog's input in a forked process, or the watchdog wouldn't notice that patchq
        died.
        """
        if self._process and self._process.stdin:
            self._process.stdin.close()
            self._process.poll()  # finds that it is no child of this process
        self._process, self._lock = None, threading.Lock()


_watchdog = _Watchdog()
atexit.register(_watchdog.stop)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_watchdog.leave_to_parent)


@contextmanager
def watched(start: Callable[..., subprocess.Popen[bytes]]) -> Iterator[subprocess.Popen[bytes]]:
    """Starts a child that the watchdog knows about. `start` gets a pipe for its stdin, and a `preexec_fn`."""
    _watchdog.start()
    key = next(_watchdog.keys)
    with ExitStack() as stack:
        stack.callback(_watchdog.tell, key)
        reading, writing = os.pipe()
        stdin = stack.enter_context(os.fdopen(writing, "wb"))
        # Patchq may die before it learns the child's id. Linux can find the child by its stdin then.
        _watchdog.tell(key, f"pipe:[{os.fstat(reading).st_ino}]")
        with os.fdopen(reading, "rb"), _watchdog.announcer(key) as announce:
            child = stack.enter_context(start(reading, announce))
        child.stdin = stdin
        _watchdog.tell(key, child.pid)
        yield child
