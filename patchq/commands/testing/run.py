"""`patchq test`: runs a command in the patched tree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from patchq.checkout.plan import load_with_stages
from patchq.checkout.runner import runner_for
from patchq.checkout.running import require_program
from patchq.checkout.testing import allowed_commands, project_command, test_each_selection, test_once
from patchq.commands.testing.bisecting import bisect
from patchq.commands.testing.unneeded import find_unneeded
from patchq.context import Context
from patchq.model.errors import BadInput
from patchq.model.project import Project
from patchq.model.selection import Selection
from patchq.model.series import PatchEntry, Series
from patchq.model.testing import Mode, RunOptions, TestResult
from patchq.series.selecting import select, warn_of_slips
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
    """A patch's own test comes first, then the typed one, and then the project's."""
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
