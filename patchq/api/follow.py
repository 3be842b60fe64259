"""The commands that follow upstream: they judge each patch, and move a series to a new base."""

import math
from typing import Annotated

import patchq
from patchq.api.base import Commands, abortable
from patchq.api.options import (
    AcceptLikely,
    AcceptSuggestions,
    AnyPath,
    AnyProject,
    DecisionsFile,
    DryRun,
    Names,
    Offline,
    Option,
    PatchName,
    ProjectName,
    RunStages,
    Several,
    Version,
    as_path,
    choice,
    command,
    several,
)
from patchq.model.commands import Command
from patchq.model.errors import BadInput, os_errors
from patchq.model.rebasing import Answers, Destination, ResolveCommand, Side
from patchq.model.triage import DecisionRow

Share = Annotated[bool, Option("If it stops, write the job to pending/, for other clones to go on with.")]

ResolveWith = Annotated[
    str | None, Option("Let this shell command try each conflict that has no suggestion.", value="COMMAND")
]
ResolveTimeout = Annotated[
    float | None, Option("The command's time for each conflict; 600 by default.", value="SECONDS")
]
_RESOLVE_SECONDS = 600


class FollowCommands(Commands):
    @abortable
    @command
    def bump(
        self,
        *projects: Annotated[
            Several, Option("Some projects; all by default.", value="[PROJECT...]", completes=Names.PROJECTS)
        ],
        onto: Annotated[
            str | None, Option("One ref for all; by default each one's pin, or latest.", value="REF")
        ] = None,
        group: Annotated[str | None, Option("Bump the projects of this group.", value="NAME")] = None,
        dry_run: DryRun = False,
        partial: Annotated[bool, Option("Write the projects that are ready.")] = False,
        abort: Annotated[bool, Option("Give up the pending bump.")] = False,
        accept_suggestions: AcceptSuggestions = False,
        accept_likely: AcceptLikely = False,
        decisions: DecisionsFile = None,
        resolve_with: ResolveWith = None,
        resolve_timeout: ResolveTimeout = None,
        share: Share = False,
        test: Annotated[
            bool, Option("Run each project's `test` command before anything is written.")
        ] = False,
        pr: Annotated[
            bool, Option("Open or update a pull request, and leave the workspace as it is.")
        ] = False,
        save_proposal: Annotated[
            AnyPath | None, Option("Save what --pr would push, which needs no token.", value="FILE")
        ] = None,
        proposal: Annotated[
            AnyPath | None, Option("With --pr: push a saved proposal, and run nothing.", value="FILE")
        ] = None,
        offline: Offline = False,
        run_stages: RunStages = False,
    ) -> "patchq.BumpResult | patchq.Done":
        """Move every project to its next release, all or nothing.

        A conflict raises no error: see `stopped` in the result.
        """
        from patchq.commands.bump.bump import abort_bump, bump
        from patchq.model.bumping import BumpRequest
        from patchq.workspace.decisions_file import read_decisions

        _refuse_dry_share(share, dry_run)
        if onto is not None and not onto.strip():
            raise BadInput("--onto is empty", "Name a ref, or leave it out.")
        with self._context(offline, run_stages) as context:
            table = None if decisions is None else read_decisions(self._input(decisions))
            answers = Answers(
                accept_suggestions=accept_suggestions,
                accept_likely=accept_likely,
                table=table,
                resolve_with=_resolve_command(resolve_with, resolve_timeout),
            )
            request = BumpRequest(several(*projects), onto, answers, dry_run, partial, test, group, share)
            is_bare = request == BumpRequest() and save_proposal is None
            if abort and (pr or proposal is not None or not is_bare):
                raise BadInput(
                    "--abort goes with no other action", "Run `$COMMAND` alone.", Command("bump", "--abort")
                )
            if proposal is not None and not (pr and is_bare):
                raise BadInput("--proposal holds a finished bump", "Give it with --pr, and no other option.")
            if pr and save_proposal is not None:
                raise BadInput("--pr and --save-proposal exclude each other", "Give one of them.")
            if abort:
                return abort_bump(context)
            if dry_run or not (pr or save_proposal is not None):
                return bump(context, request)
            from patchq.commands.bump import bot

            if proposal is not None:
                return bot.publish_proposal(context, self._input(proposal))
            if save_proposal is not None:
                return bot.save_proposal(context, request, as_path(save_proposal).absolute())
            return bot.bump_as_pull(context, request)

    @abortable
    @command
    def rebase(
        self,
        project: ProjectName,
        *,
        onto: Annotated[
            str | None, Option("A tag, branch, commit, gitlink:REPO:PATH or latest.", value="REF")
        ] = None,
        version: Version = None,
        as_: Annotated[str | None, Option("The new version; REF by default.", value="NAME")] = None,
        in_place: Annotated[bool, Option("Replace the version instead of adding one.")] = False,
        moved: Annotated[bool, Option("REF is in the project's moved_to repository.")] = False,
        force: Annotated[bool, Option("Overwrite another existing version.")] = False,
        dry_run: DryRun = False,
        continue_: Annotated[bool, Option("Go on with the conflicts as you resolved them.")] = False,
        abort: Annotated[bool, Option("Give up the pending rebase.")] = False,
        drop: Annotated[
            Several,
            Option(
                "Leave out a patch, a range such as 20-44, or a glob.", value="PATCH", completes=Names.PATCHES
            ),
        ] = None,
        keep: Annotated[
            Several,
            Option(
                "Carry likely-upstreamed patches, named as for --drop.",
                value="PATCH",
                completes=Names.PATCHES,
            ),
        ] = None,
        accept_likely: AcceptLikely = False,
        reason: Annotated[str | None, Option("Why they are dropped, for the record.", value="TEXT")] = None,
        decisions: DecisionsFile = None,
        accept_suggestions: AcceptSuggestions = False,
        accept: Annotated[
            Several, Option("Accept one suggestion, or all those of one patch.", value="ID")
        ] = None,
        mergetool: Annotated[
            bool, Option("Resolve the stopped patch with git mergetool, and go on.")
        ] = False,
        take: Annotated[
            str | None,
            Option("The side that wins in the files not yet edited.", choices=Side, only_once=True),
        ] = None,
        only: Annotated[Several, Option("With --take: only the files that match.", value="GLOB")] = None,
        open: Annotated[Several, Option("Bring another file into the work folder.", value="PATH")] = None,
        resolve_with: ResolveWith = None,
        resolve_timeout: ResolveTimeout = None,
        share: Share = False,
        offline: Offline = False,
        run_stages: RunStages = False,
    ) -> "patchq.RebaseResult | patchq.Done":
        """Move a series onto another ref, or continue a rebase that stopped.

        With no option, it shows where the pending rebase has stopped.
        A conflict raises no error: see `stopped` in the result.
        """
        answers = Answers(
            resolved=continue_,
            drop=several(drop),
            keep=several(keep),
            accept_likely=accept_likely,
            reason=reason and reason.strip(),
            table=None if decisions is None else self._table(decisions),
            accept_suggestions=accept_suggestions,
            accept=several(accept),
            mergetool=mergetool,
            take=choice(Side, take, "--take") if take else None,
            only=several(only),
            open_paths=several(open),
            resolve_with=_resolve_command(resolve_with, resolve_timeout),
        )
        _refuse_dry_share(share, dry_run)
        if abort and (answers or onto is not None or dry_run or share):
            raise BadInput(
                "--abort goes with no other action",
                "Run `$COMMAND` alone.",
                Command("rebase", project, "--abort"),
            )
        if onto is not None and answers.are_about_the_work_folder:
            raise BadInput(
                "--continue, --take, --open and --mergetool are for a pending rebase", "Leave out --onto."
            )
        if onto is None and (dry_run or as_ or in_place or moved or force):
            raise BadInput(
                "--dry-run, --as, --in-place, --moved and --force go with --onto",
                "Add --onto REF, or leave them out to go on with a pending rebase.",
            )
        from patchq.commands import rebase as operation

        with self._context(offline, run_stages) as context:
            if abort:
                return operation.abort(context, project, version)
            if onto is None and not answers:
                return operation.show_pending(context, project, version, share=share)
            if onto is None:
                return operation.resume(context, project, version, answers, share=share)
            destination = Destination(onto, as_, in_place, moved, force)
            return operation.rebase(
                context, project, version, destination, answers, dry_run=dry_run, share=share
            )

    def _table(self, file: AnyPath) -> tuple[DecisionRow, ...]:
        from patchq.workspace.decisions_file import read_decisions

        with os_errors():
            return read_decisions(self._input(file))

    @command
    def status(
        self,
        project: AnyProject = None,
        *,
        version: Version = None,
        offline: Offline = False,
        run_stages: RunStages = False,
    ) -> "patchq.StatusResult":
        """Show what has landed upstream, with the commit as proof.

        A series that can't be judged raises no error: see its `error` in the result.
        """
        from patchq.commands.status import status

        with self._context(offline, run_stages) as context:
            return status(context, project, version)

    @command
    def show(
        self,
        project: ProjectName,
        patch: PatchName,
        *,
        version: Version = None,
        onto: Annotated[str | None, Option("Judge it here, not on the branch.", value="REF")] = None,
        offline: Offline = False,
        run_stages: RunStages = False,
    ) -> "patchq.ShowResult":
        """Give one patch's evidence, hunk by hunk."""
        from patchq.commands.show import show

        with self._context(offline, run_stages) as context:
            return show(context, project, str(patch), version, onto)


def _resolve_command(text: str | None, timeout: float | None) -> ResolveCommand | None:
    if text is None:
        if timeout is not None:
            raise BadInput(
                "--resolve-timeout limits the command of --resolve-with", "Add that, or leave it out."
            )
        return None
    if not text.strip():
        raise BadInput("--resolve-with is empty", "Name a command, or leave it out.")
    if timeout is not None and not 0 < timeout < math.inf:
        raise BadInput(f"--resolve-timeout can't be {timeout:g}", "Give a number of seconds above 0.")
    return ResolveCommand(text.strip(), timeout or _RESOLVE_SECONDS)


def _refuse_dry_share(share: bool, dry_run: bool) -> None:
    if share and dry_run:
        raise BadInput("--share writes files, and --dry-run writes none", "Give one of them.")
