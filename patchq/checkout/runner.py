"""Runs commands in the trees that some of a selection's patches give."""

import re
import shlex
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from patchq.checkout.kept import KeptCheckout
from patchq.checkout.running import command_environment, run_logged, tail_of
from patchq.context import Context
from patchq.model.matrix import arch_and_os
from patchq.model.selection import Selection, normal_os
from patchq.model.testing import Run, RunOptions, RunOutcome
from patchq.series.stack import AppliedPatch, Stack, StackInputs
from patchq.upstream.cache import USED_FILE, digest, exclusive

WHOLE = "all patches"


def stack_of(inputs: StackInputs, patches: Iterable[AppliedPatch]) -> Stack:
    """Merges patches onto the base, with every stage, since a build runs them all."""
    stack = Stack(inputs)
    for applied in patches:
        stack.take(applied)
    stack.enter(inputs.base_tree.project.stage_order[-1])
    return stack


class Runner:
    """Has one selection's checkout, and remembers each run."""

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
    """A build's own files hold its arch, so each version and selection has a checkout to itself."""
    systems = sorted(map(normal_os, selection.os))
    key = digest(str(context.workspace.root), project, version, sorted(selection.arch), systems)
    home = context.settings.cache_dir / "tests" / f"{_file_name(project)[:24]}-{key[:12]}"
    with exclusive(home, context.events):
        home.mkdir(exist_ok=True)
        (home / USED_FILE).touch()
        yield Runner(context, KeptCheckout(home, context.events), version, selection, options)


def _file_name(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:60]
