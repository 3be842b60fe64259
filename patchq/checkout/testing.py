"""Runs a project's test command on a stack, for `patchq test` and for a bump that isn't written yet."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from patchq.checkout.runner import WHOLE, require_program, runner_for, stack_of, unbuildable
from patchq.context import Context
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.matrix import arch_and_os, distinct_builds
from patchq.model.project import Project
from patchq.model.selection import Selection
from patchq.model.testing import Mode, Run, RunOptions, TestResult
from patchq.series.selecting import selection_faults
from patchq.series.stack import Stack


def run_tests(context: Context, stack: Stack, version: str, options: RunOptions | None = None) -> TestResult:
    """Tests a stack, such as a replay gives, while its session is open. The stack is left as it is.

    A stack with alternatives has no single tree, so it is tested for each arch and OS.
    """
    options = options or RunOptions()
    project, everything = stack.base_tree.project, Selection(families=stack.inputs.families)
    command = project_command(context, project, options)
    if project.stages:
        context.may_run_stages(project, needed=True)
    if any(applied.alternative for applied in stack.applied_patches):
        return test_each_selection(context, stack, version, everything, command, options)
    return test_once(context, stack, version, everything, command, options)


def project_command(context: Context, project: Project, options: RunOptions) -> tuple[str, ...]:
    """Gives the typed command, or else the project's, with consent. It fails before any long work."""
    if not (options.command or project.test):
        raise BadInput(
            f"{project.name} has no `test` key in upstream-map.yaml",
            "Add one, such as `test: [make, check]`, or type a command: `$COMMAND`.",
            Command("test", project.name, "--", "make", "check"),
        )
    command = options.command or allowed_commands(context, project, [project.test])[0]
    require_program(command)
    return command


def test_once(
    context: Context,
    stack: Stack,
    version: str,
    selection: Selection,
    command: Sequence[str],
    options: RunOptions,
) -> TestResult:
    """Runs the command once, with all the patches. The caller has the user's consent to run stages."""
    name = stack.base_tree.project.name
    whole = stack_of(stack.inputs._replace(generate=True), stack.applied_patches)
    if lost := [applied.name for applied, _ in whole.left_out]:
        run = unbuildable(selection, command, WHOLE, f"{', '.join(lost)} can't be merged after the stages")
    else:
        with runner_for(context, name, version, selection, options) as runner:
            run = runner.run(whole, command, WHOLE)
    return TestResult(name, version, Mode.ONCE, run.passed, (run,))


def test_each_selection(
    context: Context,
    stack: Stack,
    version: str,
    asked: Selection,
    command: Sequence[str],
    options: RunOptions,
) -> TestResult:
    """Runs the command for each arch and OS. Selections that give the same tree share one run."""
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
            runs[key], others = test_once(context, view, version, first, command, options).runs[0], others[1:]
        runs[key] = replace(runs[key], also_for=(*runs[key].also_for, *map(arch_and_os, others)))
    passed = bool(runs) and all(run.passed for run in runs.values())
    return TestResult(stack.base_tree.project.name, version, Mode.ALL_SELECTIONS, passed, (*runs.values(),))


def allowed_commands(
    context: Context, project: Project, commands: Iterable[tuple[str, ...]]
) -> list[tuple[str, ...]]:
    """Gets consent for commands that come from workspace files, and fills in `{workspace}`."""
    commands = list(commands)
    if commands:
        context.allow_tests(project, sorted(set(commands)))
    root = str(context.workspace.root)
    return [tuple(word.replace("{workspace}", root) for word in command) for command in commands]
