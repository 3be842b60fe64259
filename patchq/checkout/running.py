"""Runs one command to its end, into a log."""

import os
import re
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from patchq.git.process import kill, own_environment
from patchq.model.errors import BadInput
from patchq.upstream.programs import find_program, start_program

_NOT_FOUND, _NOT_RUNNABLE = 127, 126  # as a shell reports them
_TAIL_LINES, _TAIL_BYTES = 40, 16_000
_SECONDS_TO_DRAIN = 2
_GIT_SETTING = re.compile(r"GIT_CONFIG_(COUNT|PARAMETERS|(KEY|VALUE)_\d+)")


def command_environment(**extra: str) -> dict[str, str]:
    """Gives the user's own, less the git settings in which a CI job passes a token."""
    return {
        name: value for name, value in own_environment().items() if not _GIT_SETTING.fullmatch(name)
    } | extra


def require_program(command: Sequence[str]) -> None:
    """A program in the tree may come and go with the patches. One on PATH doesn't."""
    if not find_program(command[0], Path()):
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
    log.write_bytes(b"")
    try:
        with start_program(command, env, folder) as child:
            assert child.stdout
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
