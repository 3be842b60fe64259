"""Starts git and other child processes, and ends them when patchq exits or is interrupted.

Commands such as `git cat-file --batch` are kept open in `Batches`, because starting a process is slow.
"""

import atexit
import contextlib
import io
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO
from weakref import WeakSet

from patchq.git import watchdog
from patchq.model.encoding import decode
from patchq.model.errors import ExternalFailure

# Hooks export these, and they would point every call at the user's repository.
_LOCATING = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DEFAULT_HASH",
    "GIT_DEFAULT_REF_FORMAT",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)

Child = subprocess.Popen[bytes]
# Signals reach the process as a whole, so its children are listed in one place.
_running: set[Child] = set()
_brief: WeakSet[Child] = WeakSet()
_interrupted: WeakSet[threading.Thread] = WeakSet()


class GitFailed(ExternalFailure):
    """Git gave an unexpected result, which a damaged cache can cause."""


def config_values(listing: bytes) -> dict[str, str]:
    """Reads the output of `git config -z --list`. The last value of a key counts."""
    return {key: value for key, _, value in (one.partition("\n") for one in decode(listing).split("\0")[:-1])}


def own_environment() -> dict[str, str]:
    """Returns the environment for the user's own programs, without the variables that select a repository."""
    return {name: value for name, value in os.environ.items() if name not in _LOCATING}


def user_environment(**extra: str) -> dict[str, str]:
    """Returns an environment in which git uses the user's config, for credentials and proxies."""
    return {
        **own_environment(),
        "LC_ALL": "C",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_OPTIONAL_LOCKS": "0",
        **extra,
    }


def sealed_environment(**extra: str) -> dict[str, str]:
    """Returns an environment in which git ignores all user config, which could change its results."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    if "GIT_EXEC_PATH" in os.environ:
        kept["GIT_EXEC_PATH"] = os.environ["GIT_EXEC_PATH"]
    return {
        **kept,
        "LC_ALL": "C",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
        "XDG_CONFIG_HOME": os.devnull,  # the default home of the global ignore and attributes files
        "GIT_LITERAL_PATHSPECS": "1",
        "GIT_NO_LAZY_FETCH": "1",
        **extra,
    }


def kill(child: Child) -> None:
    """Ends a child together with the helpers that it started."""
    if sys.platform != "win32" and child in _brief:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGTERM)  # on which git removes its lock files
    else:
        watchdog.kill_session(child.pid)


def kill_all() -> None:
    """Ends all child processes, and stops the other running threads from starting new ones."""
    _interrupted.update(set(threading.enumerate()) - {threading.current_thread()})
    for child in list(_running):
        kill(child)


atexit.register(kill_all)


@contextlib.contextmanager
def spawn(
    argv: Sequence[str],
    env: Mapping[str, str],
    cwd: Path | None = None,
    *,
    stderr: int | IO[bytes] = subprocess.PIPE,
    is_brief: bool = False,
) -> Iterator[Child]:
    """Runs a child process in its own session, where it has no terminal to prompt on.

    The child never outlives patchq. A watchdog process makes sure of that, unless the child `is_brief` and
    so ends soon by itself.
    """
    if threading.current_thread() in _interrupted:
        raise KeyboardInterrupt

    def start(stdin: int = subprocess.PIPE, announce: Callable[[], object] | None = None) -> Child:
        return subprocess.Popen(
            argv,
            env=env,
            cwd=cwd,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,
            preexec_fn=announce,
        )

    if is_brief:
        started: contextlib.AbstractContextManager[Child] = start()
    else:
        from patchq.git.watching import watched

        started = watched(start)
    with started as child:
        _running.add(child)
        try:
            if is_brief:
                _brief.add(child)
            yield child
        except BaseException:
            kill(child)
            raise
        finally:
            _running.discard(child)


@contextlib.contextmanager
def spawn_git(
    args: Sequence[str],
    env: Mapping[str, str],
    cwd: Path | None = None,
    *,
    stderr: int | IO[bytes] = subprocess.PIPE,
    is_brief: bool = False,
) -> Iterator[Child]:
    with contextlib.ExitStack() as stack:
        try:
            child = stack.enter_context(spawn(["git", *args], env, cwd, stderr=stderr, is_brief=is_brief))
        except FileNotFoundError as error:
            if cwd and not cwd.is_dir():
                raise GitFailed(f"the folder {cwd} is gone", "Run the command again.") from error
            raise ExternalFailure("git isn't on PATH", "Install git 2.39 or newer.") from error
        yield child


def try_git(
    args: Sequence[str],
    env: Mapping[str, str],
    cwd: Path | None = None,
    stdin: bytes = b"",
    *,
    is_brief: bool = True,
) -> subprocess.CompletedProcess[bytes]:
    """Runs git, and returns the result even if it fails."""
    with spawn_git(args, env, cwd, is_brief=is_brief) as child:
        output, errors = child.communicate(stdin)
    return subprocess.CompletedProcess(args, child.returncode, output, errors)


def run_git(
    args: Sequence[str],
    env: Mapping[str, str],
    cwd: Path | None = None,
    stdin: bytes = b"",
    *,
    is_brief: bool = True,
) -> bytes:
    done = try_git(args, env, cwd, stdin, is_brief=is_brief)
    if done.returncode:
        raise failure(done)
    return done.stdout


def failure(done: subprocess.CompletedProcess[bytes]) -> GitFailed:
    command = next(arg for arg in done.args if not arg.startswith("-") and "=" not in arg)
    return GitFailed(
        f"git {command} failed: {last_words(done.stderr)}",
        "Check that git is 2.39 or newer, the disk has room and the repository is sound (`git fsck`).",
    )


def last_words(stderr: bytes) -> str:
    """Picks the lines of git's stderr that say what went wrong."""
    lines = [line.strip() for line in stderr.decode("utf8", "replace").replace("\r", "\n").split("\n")]
    faults = [line for line in lines if line.startswith(("fatal:", "error:", "ssh:", "!"))]
    chosen = dict.fromkeys(faults or [line for line in lines if line][-2:])
    return "; ".join(
        line.removeprefix("fatal: ").removeprefix("error: ").rstrip(".") for line in list(chosen)[:4]
    )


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
        answer = io.BytesIO()  # a list of lines would take several times the size of a huge diff
        for line in self._child.stdout:
            if not end or line == end:
                return answer.getvalue() if end else line
            answer.write(line)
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
