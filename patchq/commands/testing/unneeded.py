"""Finds the patches without which their tests still pass."""

from collections.abc import Mapping

from patchq.checkout.runner import WHOLE, Runner, stack_of
from patchq.git.process import GitFailed
from patchq.model.errors import ExternalFailure
from patchq.model.testing import Need, PatchNeed, RunOutcome
from patchq.series.stack import Stack


def find_unneeded(
    runner: Runner, stack: Stack, commands: Mapping[str, tuple[str, ...]]
) -> tuple[bool, list[PatchNeed]]:
    """Says whether the `commands` pass with every patch, and how each does without its own patch."""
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
