"""Finds the first patch with which a command fails."""

import shlex
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from patchq.checkout.runner import WHOLE, Runner, stack_of
from patchq.git.process import GitFailed
from patchq.model.errors import ActionNeeded, ExternalFailure
from patchq.model.testing import Run, RunOutcome
from patchq.series.stack import Stack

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
    """Searches above the first `good` patches. It takes two runs, and one for each halving."""
    patches = stack.applied_patches

    def ask(size: int) -> _Answer:
        label = WHOLE if size == len(patches) else f"up to {patches[size - 1].name}" if size else "the base"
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
