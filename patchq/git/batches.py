"""Keeps git commands such as `cat-file --batch` open, because starting a process is slow."""

import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from patchq.git.process import failure, kill, spawn_git

_MOST_OPEN = 8  # each holds files open, and a project may have dozens of submodules


class _Batch:
    """One running git command that reads requests from its standard input."""

    def __init__(self, args: Sequence[str], env: Mapping[str, str], cwd: Path) -> None:
        self._args = args
        with ExitStack() as stack:
            # Nobody reads this while git runs, so a pipe could fill up.
            self._errors = stack.enter_context(tempfile.TemporaryFile())
            # It needs no watchdog, because it exits when patchq closes its input.
            self._child = stack.enter_context(spawn_git(args, env, cwd, is_brief=True, stderr=self._errors))
            self._resources = stack.pop_all()

    def ask(self, request: bytes, end: bytes) -> bytes:
        assert self._child.stdin and self._child.stdout
        with suppress(OSError):  # git has failed, and says why below
            self._child.stdin.write(request + end)
            self._child.stdin.flush()
        lines: list[bytes] = []
        for line in self._child.stdout:
            if not end or line == end:
                return b"".join(lines) if end else line
            lines.append(line)
        status = self._child.wait()
        self._errors.seek(0)
        raise failure(subprocess.CompletedProcess(self._args, status, b"", self._errors.read()))

    def close(self, *, at_once: bool = False) -> None:
        if at_once and self._child.poll() is None:
            kill(self._child)
        with suppress(OSError):  # a request that git never read
            self._resources.close()


class Batches:
    """The open commands of one session.

    Answers are not cached, so each is as fresh as that of a new process.
    """

    def __init__(self) -> None:
        self._open: dict[object, _Batch] = {}  # the one last used comes last
        self._lock = threading.Lock()

    def ask(
        self, args: Sequence[str], env: Mapping[str, str], cwd: Path, request: bytes, end: bytes = b""
    ) -> bytes:
        """Sends a request, and returns the next line of output.

        For a longer answer, give `end`: a line that git echoes. Everything before that line is returned.
        """
        key = (*args, cwd, frozenset(env.items()))
        with self._lock:
            if key not in self._open and len(self._open) == _MOST_OPEN:
                self._open.pop(next(iter(self._open))).close()
            batch = self._open.pop(key, None) or _Batch(args, env, cwd)
            try:
                answer = batch.ask(request, end)
            except BaseException:
                batch.close(at_once=True)  # the rest of this answer must not be read as the next one
                raise
            self._open[key] = batch
            return answer

    def close(self) -> None:
        with self._lock:
            while self._open:
                self._open.popitem()[1].close()
