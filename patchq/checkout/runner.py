"""Runs a test command in a patched tree, and logs its output.

The checkout stays in the cache between runs, so that a build remakes only what has changed.
"""

import json
import os
import re
import shlex
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from patchq.checkout.driver import Checkout, Present
from patchq.checkout.plan import Planned
from patchq.checkout.record import RepositoryRecord
from patchq.context import Context
from patchq.git.folders import remove_folder
from patchq.git.process import GitFailed, kill, own_environment
from patchq.git.work_tree import KeptTree, blob_on_disk
from patchq.model.errors import BadInput
from patchq.model.events import Events
from patchq.model.matrix import arch_and_os
from patchq.model.selection import Selection, normal_os
from patchq.model.testing import Run, RunOptions, RunOutcome
from patchq.series.stack import AppliedPatch, Stack, StackInputs
from patchq.upstream.cache import USED_FILE, digest, exclusive
from patchq.upstream.programs import find_program, start_program
from patchq.workspace.atomic import write_atomically

_NOT_FOUND, _NOT_RUNNABLE = 127, 126  # as a shell reports them
_TAIL_LINES, _TAIL_BYTES = 40, 16_000
_SECONDS_TO_DRAIN = 2
_GIT_SETTING = re.compile(r"GIT_CONFIG_(COUNT|PARAMETERS|(KEY|VALUE)_\d+)")

_LOG_FOLDERS_KEPT = 20


WHOLE = "all patches"


def stack_of(inputs: StackInputs, patches: Iterable[AppliedPatch]) -> Stack:
    """Merges patches onto the base, with every stage, since a build runs them all."""
    stack = Stack(inputs)
    for applied in patches:
        stack.take(applied)
    stack.enter(inputs.base_tree.project.stage_order[-1])
    return stack


class KeptCheckout:
    """The checkout in the folder `home` of the cache. The caller holds the lock of that folder."""

    def __init__(self, home: Path, events: Events) -> None:
        self.folder = home / "tree"
        self._home, self._events = home, events
        # This file is deleted while the checkout is being written, so the next run notices a kill.
        self._state = home / "state.json"

    def new_log_folder(self) -> Path:
        """Makes a folder for this run's logs, and deletes the oldest ones."""
        logs = self._home / "logs"
        for old in sorted(logs.glob("*/"))[: 1 - _LOG_FOLDERS_KEPT]:
            remove_folder(old)
        now = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
        folder = next(path for n in count(1) if not (path := logs / f"{now}-{n:02}").exists())
        folder.mkdir(parents=True)
        return folder

    def show(self, stack: Stack, *, clean: bool) -> None:
        """Checks out the stack. Untracked files, such as build output, stay unless `clean` is set."""
        present, base = self._present(), stack.base_tree.base
        checkout = Checkout(self.folder, self._events, present)
        plans = checkout.plan(stack, all_submodules=True)
        for path, record in present.items():
            with suppress(GitFailed):
                self._set_edits_aside(path, record)
        self._state.unlink(missing_ok=True)
        is_written = False
        if present and not clean:
            # A command may have damaged the repository, or left a file where a patch now puts one.
            with suppress(GitFailed):
                self._restore(present, plans)
                checkout.write(base, plans)
                is_written = True
        if not is_written:
            remove_folder(self.folder)
            Checkout(self.folder, self._events, {}).write(base, plans)
        state = {path: [one.record.base, one.record.head, one.record.ignored] for path, one in plans.items()}
        write_atomically(self._state, json.dumps(state).encode())

    def _present(self) -> Present:
        try:
            state = json.loads(self._state.read_bytes())
            found = {
                path: RepositoryRecord(base, head, (), ignored)
                for path, (base, head, ignored) in state.items()
            }
        except (OSError, ValueError):
            return {}
        return found if all((self.folder / path / ".git/HEAD").is_file() for path in found) else {}

    def _set_edits_aside(self, path: str, record: RepositoryRecord) -> None:
        """Saves edits to tracked files as a patch, since someone may have tried a fix here."""
        if edits := KeptTree(self.folder / path).edits_since(record.head):
            file = self._home / "edits" / f"{digest(path, edits)[:12]}.patch"
            if not file.exists():
                write_atomically(file, edits)
                self._events.note(f"Files in {self.folder / path} were edited. That is now kept in {file}")

    def _restore(self, present: Present, plans: Mapping[str, Planned]) -> None:
        for path, record in present.items():
            if path not in plans:
                remove_folder(self.folder / path)
                continue
            KeptTree(self.folder / path).restore(record.head)
            for name, blob in record.ignored.items():
                if blob_on_disk(self.folder / path / name) not in (None, blob):
                    (self.folder / path / name).unlink()


class Runner:
    """Runs commands in the checkout of one arch and OS, and keeps a list of the runs."""

    def __init__(
        self,
        context: Context,
        checkout: KeptCheckout,
        version: str,
        selection: Selection,
        options: RunOptions,
    ) -> None:
        self._context, self._checkout, self._version, self._options = context, checkout, version, options
        self._selection = selection
        self._logs = checkout.new_log_folder()
        self.runs: list[Run] = []

    def run(self, stack: Stack, command: Sequence[str], label: str) -> Run:
        project, events = stack.base_tree.project.name, self._context.events
        run = unbuildable(self._selection, command, label, "")
        env = command_environment(
            PATCHQ_PROJECT=project,
            PATCHQ_VERSION=self._version,
            PATCHQ_ARCH=run.arch,
            PATCHQ_OS=run.os,
            PATCHQ_WORKSPACE=str(self._context.workspace.root),
        )
        log = self._logs / f"{len(self.runs) + 1:02}-{_file_name(label)}.log"
        chosen = f" ({self._selection})" if run.arch or run.os else ""
        title = f"Running `{shlex.join(command)}` in {project}@{self._version}{chosen}: {label}"
        with events.task(title) as progress:
            progress("checking out")
            self._checkout.show(stack, clean=self._options.clean)
            folder, start = self._checkout.folder / stack.base_tree.subdir, time.monotonic()
            status = run_logged(
                command, env | {"PWD": str(folder)}, folder, log, self._options.timeout, progress
            )
        outcome = {0: RunOutcome.PASSED, None: RunOutcome.TIMED_OUT}.get(status, RunOutcome.FAILED)
        run = replace(run, outcome=outcome, exit_code=status, seconds=round(time.monotonic() - start, 2))
        self.runs.append(replace(run, tree=stack.trees[""], checkout=folder, log=log, tail=tail_of(log)))
        return self.runs[-1]

    def skip(self, command: Sequence[str], label: str, why: str) -> Run:
        self.runs.append(unbuildable(self._selection, command, label, why))
        return self.runs[-1]


def unbuildable(selection: Selection, command: Sequence[str], label: str, why: str) -> Run:
    return Run(label, *arch_and_os(selection), tuple(command), RunOutcome.UNBUILDABLE, tail=why)


@contextmanager
def runner_for(
    context: Context, project: str, version: str, selection: Selection, options: RunOptions
) -> Iterator[Runner]:
    """Locks and gives a runner. Build output depends on the arch, so each selection has its own checkout."""
    systems = sorted(map(normal_os, selection.os))
    key = digest(str(context.workspace.root), project, version, sorted(selection.arch), systems)
    home = context.settings.cache_dir / "tests" / f"{_file_name(project)[:24]}-{key[:12]}"
    with exclusive(home, context.events):
        home.mkdir(exist_ok=True)
        (home / USED_FILE).touch()
        yield Runner(context, KeptCheckout(home, context.events), version, selection, options)


def _file_name(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:60]


def command_environment(**extra: str) -> dict[str, str]:
    """Gives the user's environment, without the git settings in which a CI job passes a token."""
    return {
        name: value for name, value in own_environment().items() if not _GIT_SETTING.fullmatch(name)
    } | extra


def require_program(command: Sequence[str]) -> None:
    """Refuses a program that should be on PATH and isn't. One inside the tree can't be checked yet."""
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
