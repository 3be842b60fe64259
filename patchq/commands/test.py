"""`patchq test`: runs a command in the patched tree, bisects a failure, or finds unneeded patches."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from patchq.checkout.plan import load_with_stages
from patchq.checkout.runner import WHOLE, Runner, require_program, runner_for, stack_of
from patchq.checkout.testing import allowed_commands, project_command, test_each_selection, test_once
from patchq.context import Context
from patchq.git.process import GitFailed
from patchq.model.errors import ActionNeeded, BadInput, ExternalFailure
from patchq.model.project import Project
from patchq.model.selection import Selection
from patchq.model.series import PatchEntry, Series
from patchq.model.testing import Mode, Need, PatchNeed, Run, RunOptions, RunOutcome, TestResult
from patchq.series.selecting import select, warn_of_slips
from patchq.series.stack import Stack
from patchq.upstream.session import Session


@dataclass(frozen=True)
class TestRequest:
    project: str
    version: str | None
    selection: Selection
    mode: Mode
    options: RunOptions
    good: str | None = None  # the patch from which a bisection starts
    patches: tuple[str, ...] = ()  # those that `--unneeded` asks about; empty for all


def run_on_series(context: Context, request: TestRequest) -> TestResult:
    project, series = context.series(request.project, request.version)
    version, selection, options = series.version, request.selection, request.options
    commands = _patch_commands(context, project, series, request) if request.mode is Mode.UNNEEDED else {}
    command = () if commands else project_command(context, project, options)
    good = _selected(series, selection, [series.find(request.good)])[0].name if request.good else None

    def run(session: Session) -> TestResult:
        loaded = load_with_stages(context, session, project, series)
        if request.mode is Mode.ALL_SELECTIONS:
            warn_of_slips(context, series, selection)
            return test_each_selection(context, loaded.stack, version, selection, command, options)
        stack = select(context, loaded, selection)
        if request.mode is Mode.ONCE:
            return test_once(context, stack, version, selection, command, options)
        result = TestResult(project.name, version, request.mode, False, ())
        with runner_for(context, project.name, version, selection, options) as runner:
            if request.mode is Mode.BISECT:
                start = [None, *(applied.name for applied in stack.applied_patches)].index(good)
                result = replace(result, **bisect(runner, stack, command, start)._asdict())
            else:
                passed, patches = find_unneeded(runner, stack, commands)
                result = replace(result, passed=passed, patches=tuple(patches))
        return replace(result, runs=tuple(runner.runs))

    return context.run(run)


def _selected(series: Series, selection: Selection, entries: Sequence[PatchEntry]) -> Sequence[PatchEntry]:
    if skipped := [entry.name for entry in entries if not selection.includes(entry)]:
        raise BadInput(
            f"{selection} leaves out {skipped[0]} of {series.label}", "Name another patch, arch or OS."
        )
    return entries


def _patch_commands(
    context: Context, project: Project, series: Series, request: TestRequest
) -> dict[str, tuple[str, ...]]:
    """Chooses each patch's test: its own `test` key, or else the typed command, or else the project's key."""
    named = [entry for wanted in request.patches for entry in series.select(wanted)]
    entries = _selected(series, request.selection, named) or [
        *filter(request.selection.includes, series.patches)
    ]
    if not entries:
        raise BadInput(f"{series.label} has no patch to ask about", "Choose another version, arch or OS.")
    typed = request.options.command
    keyed = {one.name: key for one in entries if (key := one.test or (() if typed else project.test))}
    allowed = dict(zip(keyed, allowed_commands(context, project, keyed.values()), strict=True))
    commands = {entry.name: allowed.get(entry.name, typed) for entry in entries}
    for command in filter(None, set(commands.values())):
        require_program(command)
    return commands if any(commands.values()) else {}


_CANNOT_BE_TESTED = 125
_FIRST_ABORTING = 128


class _Answer(Enum):
    GOOD = auto()
    BAD = auto()
    SKIP = auto()


class Bisection(NamedTuple):
    passed: bool = False
    culprit: str | None = None
    base_fails: bool = False
    suspects: tuple[str, ...] = ()


def bisect(runner: Runner, stack: Stack, command: Sequence[str], good: int = 0) -> Bisection:
    """Finds the first patch that makes the command fail, among those after the first `good` patches."""
    patches = stack.applied_patches

    def ask(size: int) -> _Answer:
        label = f"up to {patches[size - 1].name}" if size else "the base"
        if size == len(patches):
            label = WHOLE
        try:
            part = stack_of(stack.inputs, patches[:size])
        except ExternalFailure as error:  # a generator may need a later patch
            if isinstance(error, GitFailed) or size == len(patches):
                raise
            return _answer(runner.skip(command, label, error.message))
        return _answer(runner.run(part, command, label))

    top = ask(len(patches))
    if top is _Answer.GOOD:
        return Bisection(passed=True)
    if top is _Answer.SKIP:
        raise ActionNeeded(
            f"with every patch the command exits with {_CANNOT_BE_TESTED}, which says that it can't test",
            f"A bisection needs a failure to start from. See {runner.runs[-1].log}",
        )
    bottom = ask(good) if good < len(patches) else top
    if bottom is _Answer.BAD:
        return Bisection(base_fails=True)
    low, high, skipped = good, len(patches), set()
    while untried := [size for size in range(low + 1, high) if size not in skipped]:
        size = untried[len(untried) // 2]
        match ask(size):
            case _Answer.GOOD:
                low = size
            case _Answer.BAD:
                high = size
            case _Answer.SKIP:
                skipped.add(size)
    names = tuple(applied.name for applied in patches[low:high])
    is_certain = len(names) == 1 and (low > good or bottom is _Answer.GOOD)
    return Bisection(culprit=names[0]) if is_certain else Bisection(suspects=names)


def _answer(run: Run) -> _Answer:
    """Reads exit codes as `git bisect run` does. A hang is a failure."""
    if run.outcome is RunOutcome.UNBUILDABLE or run.exit_code == _CANNOT_BE_TESTED:
        return _Answer.SKIP
    if run.exit_code is not None and not 0 <= run.exit_code < _FIRST_ABORTING:
        how = f"exited with {run.exit_code}" if run.exit_code > 0 else f"got signal {-run.exit_code}"
        raise ActionNeeded(
            f"the bisection stopped at '{run.label}': `{shlex.join(run.command)}` {how}",
            f"See {run.log}. To count a crash as a failure, run it as `sh -c 'COMMAND || exit 1'`.",
        )
    return _Answer.GOOD if run.passed else _Answer.BAD


def find_unneeded(
    runner: Runner, stack: Stack, commands: Mapping[str, tuple[str, ...]]
) -> tuple[bool, list[PatchNeed]]:
    """Returns whether all tests pass with every patch, and for each patch whether its test needs it."""
    whole = stack_of(stack.inputs, stack.applied_patches)
    passes = {one: runner.run(whole, one, WHOLE).passed for one in dict.fromkeys(commands.values()) if one}
    found = []
    for name, command in commands.items():
        if not command:
            found.append(PatchNeed(name, Need.UNKNOWN, "it has no `test`"))
        elif not passes[command]:
            found.append(PatchNeed(name, Need.UNKNOWN, "its test fails even with every patch"))
        else:
            found.append(_without(runner, stack, name, command))
            runner.runs[-1] = replace(runner.runs[-1], without=name)
    return all(passes.values()), found


def _without(runner: Runner, stack: Stack, name: str, command: tuple[str, ...]) -> PatchNeed:
    label = f"without {name}"
    try:
        rest = stack_of(stack.inputs, (applied for applied in stack.applied_patches if applied.name != name))
    except GitFailed:
        raise
    except ExternalFailure as error:
        runner.skip(command, label, error.message)
        return PatchNeed(name, Need.NEEDED, "a stage fails without it")
    above = tuple(applied.name for applied, _ in rest.left_out)
    lacking = "it" + (f" and what builds on it ({', '.join(above)})" if above else "")
    run = runner.run(rest, command, label)
    if run.passed:
        return PatchNeed(name, Need.UNNEEDED, f"the test passes without {lacking}", above)
    verb = "times out" if run.outcome is RunOutcome.TIMED_OUT else "fails"
    return PatchNeed(name, Need.NEEDED, f"the test {verb} without {lacking}", above)
