"""The commands that give the patched source to a build or a test."""

import math
from typing import Annotated

import patchq
from patchq.api.base import Commands
from patchq.api.options import (
    AnyPath,
    AnyProject,
    Arch,
    Offline,
    Option,
    Os,
    ProjectName,
    RunStages,
    Several,
    Version,
    as_path,
    choice,
    command,
    selection,
    several,
)
from patchq.model.errors import BadInput
from patchq.model.project import Format


class BuildCommands(Commands):
    @command
    def export(
        self,
        project: AnyProject = None,
        *,
        version: Version = None,
        arch: Arch = None,
        os: Os = None,
        format: Annotated[
            str | None, Option("Default: am, or staged with stages or submodules.", choices=Format)
        ] = None,
        out: Annotated[
            AnyPath | None, Option("Default: the `export` key, or build/patches.", value="DIR")
        ] = None,
        branch: Annotated[
            str | None, Option("The branch; patchq/PROJECT/VERSION by default.", value="NAME")
        ] = None,
        index: Annotated[bool, Option("Write `index` lines, for git am -3.")] = False,
        record_origin: Annotated[bool, Option("Add `(cherry picked from commit ...)`.", alias="-x")] = False,
        force: Annotated[bool, Option("Replace what patchq didn't write.")] = False,
        check: Annotated[bool, Option("Write nothing; exit 1 if out of date.")] = False,
        offline: Offline = False,
        run_stages: RunStages = False,
    ) -> "patchq.ExportResult":
        """Write the patches for a build: files for git am, patch or quilt, or a branch.

        With `check`, see `up_to_date` in the result.
        """
        from patchq.commands.export import export_series
        from patchq.model.exports import ExportRequest

        layout = choice(Format, format, "--format") if format else None
        if record_origin and not (layout is Format.BRANCH or (branch and not layout)):
            raise BadInput("--record-origin is for a branch", "Add --format branch.")
        folder = None if out is None else as_path(out)
        with self._context(offline, run_stages) as context:
            chosen = selection(context, arch, os)
            request = ExportRequest(
                project, version, chosen, layout, folder, branch, force, check, index, record_origin
            )
            return export_series(context, request)

    @command
    def apply(
        self,
        project: ProjectName,
        folder: Annotated[AnyPath, Option("A git checkout of the project, at any commit.", value="DIR")],
        *,
        version: Version = None,
        arch: Arch = None,
        os: Os = None,
        skip_conflicts: Annotated[bool, Option("Apply the rest when a patch needs a person.")] = False,
        offline: Offline = False,
        run_stages: RunStages = False,
    ) -> "patchq.ApplyResult":
        """Commit the patches onto a checkout, without those that have landed.

        A conflict raises no error: see `stopped` in the result.
        """
        from patchq.commands.apply import apply_series

        with self._context(offline, run_stages) as context:
            chosen, checkout = selection(context, arch, os), self._input(folder).resolve()
            return apply_series(context, project, version, checkout, chosen, skip_conflicts=skip_conflicts)

    @command
    def test(
        self,
        project: ProjectName,
        command: Annotated[Several, Option("Default: the `test` key.", value="[-- COMMAND...]")] = None,
        *,
        version: Version = None,
        arch: Arch = None,
        os: Os = None,
        all_selections: Annotated[bool, Option("Once for each arch and OS that gives another tree.")] = False,
        bisect: Annotated[bool, Option("Name the first patch that fails.")] = False,
        good: Annotated[
            str | None, Option("Bisect above this patch, and not from the base.", value="PATCH")
        ] = None,
        unneeded: Annotated[bool, Option("Name the patches without which it still passes.")] = False,
        patch: Annotated[Several, Option("With --unneeded: only these.", value="PATCH")] = None,
        timeout: Annotated[float | None, Option("The limit for each run.", value="SECONDS")] = None,
        clean: Annotated[bool, Option("Start each run from a new checkout.")] = False,
        offline: Offline = False,
        run_stages: RunStages = False,
    ) -> "patchq.TestResult":
        """Run a command in the patched tree.

        A failing test raises no error: see `passed` in the result.
        """
        from patchq.commands.test import TestRequest, run_on_series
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
