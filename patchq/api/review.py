"""The commands that review a change to the workspace, and send patches upstream."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import patchq
from patchq.api.base import Commands
from patchq.api.options import (
    AnyPath,
    DryRun,
    Names,
    Offline,
    Option,
    PatchNames,
    ProjectName,
    PythonOnly,
    RunStages,
    Several,
    Version,
    command,
    patch_names,
    several,
)
from patchq.model.errors import BadInput


class ReviewCommands(Commands):
    @command
    def diff(
        self,
        first: Annotated[
            str | None, Option("A revision, A..B, A...B or PROJECT@V1; HEAD by default.", value="[REV]")
        ] = None,
        second: Annotated[
            str | None, Option("A revision or PROJECT@V2; the disk by default.", value="[REV2]")
        ] = None,
        *,
        offline: Offline = False,
        run_stages: RunStages = False,
    ) -> "patchq.Review":
        """Show how the series changed, as diffs of the patched source."""
        from patchq.commands.diff import diff

        with self._context(offline, run_stages) as context:
            return diff(context, first, second)

    @command
    def check(
        self,
        *,
        since: Annotated[
            str | None, Option("Check only what changed since this revision.", value="REV")
        ] = None,
        strict: Annotated[bool, Option("Fail on notes too.")] = False,
        staged: Annotated[bool, Option("Check git's index, offline.")] = False,
        offline: Annotated[bool, Option("Check only what needs no upstream.")] = False,
        run_stages: RunStages = False,
    ) -> "patchq.CheckResult":
        """Fail if a series doesn't apply, or a file is missing or unlisted.

        A fault raises no error: see `ok` in the result.
        """
        from patchq.commands.check.check import check, check_staged

        if staged and since:
            raise BadInput("--staged and --since exclude each other", "Give one of them.")
        with self._context(offline, run_stages) as context:
            return check_staged(context, strict) if staged else check(context, since, strict)

    @command
    def pr(
        self,
        project: ProjectName,
        *patches: PatchNames,
        version: Version = None,
        yes: Annotated[bool, Option("Publish without asking.", alias="-y")] = False,
        dry_run: DryRun = False,
        draft: Annotated[bool, Option("Open the PR as a draft.")] = False,
        title: Annotated[str | None, Option("The PR's title.", value="TEXT")] = None,
        body_file: Annotated[AnyPath | None, Option("A file with the PR's body.", value="FILE")] = None,
        reset_text: Annotated[bool, Option("Replace a title and body that a person wrote.")] = False,
        base: Annotated[str | None, Option("The upstream branch to target.", value="BRANCH")] = None,
        branch: Annotated[
            str | None, Option("The branch to push, as users/{user}/{name}.", value="TEMPLATE")
        ] = None,
        signoff: Annotated[bool, Option("Add your Signed-off-by line.")] = False,
        with_deps: Annotated[bool, Option("Include the earlier patches that these need.")] = False,
        keep: Annotated[
            Several, Option("Send a likely-upstreamed patch.", value="PATCH", completes=Names.PATCHES)
        ] = None,
        new: Annotated[bool, Option("Ignore the recorded PR, and open a new one.")] = False,
        overwrite: Annotated[
            str | None, Option("Replace others' commits, if this is the branch's head.", value="COMMIT")
        ] = None,
        offline: Offline = False,
        run_stages: RunStages = False,
        on_plan: Annotated[
            Callable[["patchq.Plan"], None], PythonOnly("Called with the plan before anything is published.")
        ] = lambda _plan: None,
    ) -> "patchq.Submission":
        """Open or update an upstream pull request."""
        from patchq.commands.pr.submit import submit
        from patchq.model.submission import Request

        with self._context(offline, run_stages) as context:
            request = Request(
                project,
                patch_names("pr", *patches),
                version=version,
                base=base,
                branch=branch,
                title=title,
                body=_read_body(self._input(body_file)) if body_file else None,
                keep=several(keep),
                overwrite=overwrite,
                draft=draft,
                signoff=signoff,
                with_deps=with_deps,
                new=new,
                reset_text=reset_text,
                yes=yes,
                dry_run=dry_run,
            )
            return submit(context, request, on_plan)


def _read_body(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        why = error.strerror if isinstance(error, OSError) else "it isn't UTF-8"
        raise BadInput(f"can't read {path}: {why}", "Give --body-file a UTF-8 text file.") from None
