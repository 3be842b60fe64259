"""The command that runs a project's tests."""

import math
from typing import TYPE_CHECKING

from patchq.api.arguments import Several, selection, several
from patchq.api.commands import Commands
from patchq.model.errors import BadInput

if TYPE_CHECKING:
    from patchq.model.testing import TestResult


class TestingCommands(Commands):
    def test(
        self,
        project: str,
        command: Several = None,
        *,
        version: str | None = None,
        arch: Several = None,
        os: Several = None,
        all_selections: bool = False,
        bisect: bool = False,
        good: str | None = None,
        unneeded: bool = False,
        patch: Several = None,
        timeout: float | None = None,
        clean: bool = False,
        offline: bool = False,
        run_stages: bool = False,
    ) -> "TestResult":
        """Runs a program and its arguments in the patched tree. A test that fails is a result."""
        from patchq.commands.testing.run import TestRequest, run_on_series
        from patchq.model.testing import Mode, RunOptions

        flags = {Mode.ALL_SELECTIONS: all_selections, Mode.BISECT: bisect, Mode.UNNEEDED: unneeded}
        mode, *more = [mode for mode, is_given in flags.items() if is_given] or [Mode.ONCE]
        if more:
            raise BadInput(f"--{mode} doesn't go with --{more[0]}", "Run one after the other.")
        if good and not bisect:
            raise BadInput("--good is where a bisection starts", "Add --bisect.")
        if patch and not unneeded:
            raise BadInput("--patch names what --unneeded asks about", "Add --unneeded.")
        if timeout is not None and not 0 < timeout < math.inf:
            raise BadInput(f"--timeout can't be {timeout:g}", "Give a number of seconds above 0.")
        options = RunOptions(several(command), timeout, clean)
        with self._context(offline, run_stages) as context:
            chosen = selection(context, arch, os)
            return run_on_series(
                context, TestRequest(project, version, chosen, mode, options, good, several(patch))
            )
