"""Runs one command to its end, into a log."""

import os
import re
import shutil
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from patchq.git.process import kill, spawn, user_environment
from patchq.model.errors import BadInput
from patchq.upstream.stages import FORGE_TOKEN

_NOT_FOUND, _NOT_RUNNABLE = 127, 126  # as a shell reports them
_TAIL_LINES, _TAIL_BYTES = 40, 16_000
_SECONDS_TO_DRAIN = 2
_FORGE_SECRET = re.compile(FORGE_TOKEN.pattern + r"|GIT_CONFIG_(COUNT|PARAMETERS|(KEY|VALUE)_\d+)")


def command_environment(**extra: str) -> dict[str, str]:
    """Gives the user's own, less the forge tokens and the git settings in which a CI job passes one."""
    kept = {name: os.environ[name] for name in user_environment() if name in os.environ}
    # Python would take a file's cached form if it changes within a second and keeps its size.
    extra = {"PYTHONDONTWRITEBYTECODE": "1", **extra}
    return {name: value for name, value in kept.items() if not _FORGE_SECRET.fullmatch(name)} | extra


def require_program(command: Sequence[str]) -> None:
    """A program in the tree may come and go with the patches. One on PATH doesn't."""
    if Path(command[0]).name == command[0] and not shutil.which(command[0]):
        shell = " No shell is involved: for one, write `sh -c 'COMMAND'`." if " " in command[0] else ""
        raise BadInput(
            f"the test command `{command[0]}` isn't on PATH",
            f"Install it, or write `./NAME` for a program in the patched tree.{shell}",
        )


def run_logged(
    command: Sequence[str],
    env: Mapping[str, str],
    folder: Path,
    log: Path,
    timeout: float | None,
    progress: Callable[[str], None],
) -> int | None:
    """Gives the exit code, or None when the time ran out. Whatever the command started ends with it."""
    is_on_path = Path(command[0]).name == command[0]
    program = (is_on_path and shutil.which(command[0])) or str(folder / command[0])
    log.write_bytes(b"")
    try:
        with spawn([program, *command[1:]], env, folder, stderr=subprocess.STDOUT) as child:
            assert child.stdin and child.stdout
            child.stdin.close()
            # A daemon that the command leaves may hold the pipe open, so nothing waits for its end.
            pipe = os.dup(child.stdout.fileno())
            copier = threading.Thread(target=_copy, args=(pipe, log, progress), daemon=True)
            copier.start()
            try:
                status = child.wait(timeout)
            except subprocess.TimeoutExpired:
                status = None
            kill(child)
    except OSError as error:
        log.write_text(f"can't start {command[0]}: {error.strerror}\n", "utf8", "replace")
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE
    copier.join(_SECONDS_TO_DRAIN)
    return status


def _copy(pipe: int, log: Path, progress: Callable[[str], None]) -> None:
    with open(pipe, "rb", buffering=0) as source, log.open("ab", buffering=0) as out:
        while chunk := source.read(1 << 16):
            out.write(chunk)
            if lines := chunk.strip().splitlines():
                progress(lines[-1][:200].decode("utf8", "replace"))


def tail_of(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - _TAIL_BYTES, 0))
        return "\n".join(file.read().decode("utf8", "replace").splitlines()[-_TAIL_LINES:])
