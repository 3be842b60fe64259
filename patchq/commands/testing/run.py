"""`patchq test`, and the same for a stack that isn't written yet."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from patchq.checkout.plan import load_with_stages
from patchq.commands.testing.bisecting import bisect
from patchq.commands.testing.runner import WHOLE, runner_for, stack_of, unbuildable
from patchq.commands.testing.running import require_program
from patchq.commands.testing.unneeded import find_unneeded
from patchq.context import Context
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.matrix import arch_and_os, distinct_builds
from patchq.model.project import Project
from patchq.model.selection import Selection
from patchq.model.series import PatchEntry, Series
from patchq.model.testing import Mode, Run, RunOptions, TestResult
from patchq.series.selecting import select, selection_faults, warn_of_slips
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


def run_tests(context: Context, stack: Stack, version: str, options: RunOptions | None = None) -> TestResult:
    """Tests a stack, such as a replay gives, while its session is open. The stack is left as it is.

    One with alternatives has no single tree, so it is tested for each arch and OS.
    """
    options = options or RunOptions()
    project, everything = stack.base_tree.project, Selection(families=stack.inputs.families)
    command = project_command(context, project, options)
    if project.stages:
        context.may_run_stages(project, needed=True)
    if any(applied.alternative for applied in stack.applied_patches):
        return _each_selection(context, stack, version, everything, command, options)
    return _once(context, stack, version, everything, command, options)


def project_command(context: Context, project: Project, options: RunOptions) -> tuple[str, ...]:
    """Gives the typed command, or else the project's, with consent. It fails before any long work."""
    if not (options.command or project.test):
        raise BadInput(
            f"{project.name} has no `test` key in upstream-map.yaml",
            "Add one, such as `test: [make, check]`, or type a command: `$COMMAND`.",
            Command("test", project.name, "--", "make", "check"),
        )
    command = options.command or _from_files(context, project, [project.test])[0]
    require_program(command)
    return command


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
            return _each_selection(context, loaded.stack, version, selection, command, options)
        stack = select(context, loaded, selection)
        if request.mode is Mode.ONCE:
            return _once(context, stack, version, selection, command, options)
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


def _once(
    context: Context,
    stack: Stack,
    version: str,
    selection: Selection,
    command: Sequence[str],
    options: RunOptions,
) -> TestResult:
    """The caller has the consent for the project's stages."""
    name = stack.base_tree.project.name
    whole = stack_of(stack.inputs._replace(generate=True), stack.applied_patches)
    if lost := [applied.name for applied, _ in whole.left_out]:
        run = unbuildable(selection, command, WHOLE, f"{', '.join(lost)} can't be merged after the stages")
    else:
        with runner_for(context, name, version, selection, options) as runner:
            run = runner.run(whole, command, WHOLE)
    return TestResult(name, version, Mode.ONCE, run.passed, (run,))


def _each_selection(
    context: Context,
    stack: Stack,
    version: str,
    asked: Selection,
    command: Sequence[str],
    options: RunOptions,
) -> TestResult:
    runs: dict[object, Run] = {}
    for build in distinct_builds([applied.entry for applied in stack.applied_patches], asked):
        first, others = build.selections[0], build.selections
        if faults := "\n".join(text for _, text in selection_faults(stack, first)):
            if build.is_named:
                run = unbuildable(first, command, WHOLE, faults)
                runs[first] = replace(run, also_for=tuple(map(arch_and_os, others[1:])))
            else:
                context.events.note(f"Not testing {first}, which no patch asks for: {faults}")
            continue
        view = stack.view(first)
        key = frozenset((path, tree) for path, tree in view.trees.items() if tree != view.pins[path].tree)
        if key not in runs:
            runs[key], others = _once(context, view, version, first, command, options).runs[0], others[1:]
        runs[key] = replace(runs[key], also_for=(*runs[key].also_for, *map(arch_and_os, others)))
    passed = bool(runs) and all(run.passed for run in runs.values())
    return TestResult(stack.base_tree.project.name, version, Mode.ALL_SELECTIONS, passed, (*runs.values(),))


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
    allowed = dict(zip(keyed, _from_files(context, project, keyed.values()), strict=True))
    commands = {entry.name: allowed.get(entry.name, typed) for entry in entries}
    for command in filter(None, set(commands.values())):
        require_program(command)
    return commands if any(commands.values()) else {}


def _from_files(
    context: Context, project: Project, commands: Iterable[tuple[str, ...]]
) -> list[tuple[str, ...]]:
    commands = list(commands)
    if commands:
        context.allow_tests(project, sorted(set(commands)))
    root = str(context.workspace.root)
    return [tuple(word.replace("{workspace}", root) for word in command) for command in commands]
