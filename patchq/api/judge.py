"""Commands that judge a series against upstream."""

from typing import TYPE_CHECKING, Literal, overload

from patchq.api.arguments import AnyPath, Several, choice, several
from patchq.api.commands import Commands
from patchq.model.commands import Command
from patchq.model.errors import BadInput, os_errors
from patchq.model.rebasing import Answers, Destination, Side
from patchq.model.triage import DecisionRow

if TYPE_CHECKING:
    from patchq.model.results import Done, RebaseResult
    from patchq.model.status import ShowResult, StatusResult


class JudgeCommands(Commands):
    @overload
    def rebase(self, project: str, *, abort: Literal[True]) -> "Done": ...

    @overload
    def rebase(
        self,
        project: str,
        *,
        onto: str | None = None,
        version: str | None = None,
        as_: str | None = None,
        in_place: bool = False,
        moved: bool = False,
        force: bool = False,
        dry_run: bool = False,
        continue_: bool = False,
        drop: Several = None,
        keep: Several = None,
        accept_likely: bool = False,
        reason: str | None = None,
        decisions: AnyPath | None = None,
        accept_suggestions: bool = False,
        accept: Several = None,
        mergetool: bool = False,
        take: str | None = None,
        open: Several = None,
        offline: bool = False,
        run_stages: bool = False,
    ) -> "RebaseResult": ...

    def rebase(
        self,
        project: str,
        *,
        onto: str | None = None,
        version: str | None = None,
        as_: str | None = None,
        in_place: bool = False,
        moved: bool = False,
        force: bool = False,
        dry_run: bool = False,
        continue_: bool = False,
        abort: bool = False,
        drop: Several = None,
        keep: Several = None,
        accept_likely: bool = False,
        reason: str | None = None,
        decisions: AnyPath | None = None,
        accept_suggestions: bool = False,
        accept: Several = None,
        mergetool: bool = False,
        take: str | None = None,
        open: Several = None,
        offline: bool = False,
        run_stages: bool = False,
    ) -> "RebaseResult | Done":
        """Moves a series onto another ref, or settles a stopped move. A stop is a result."""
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
            open_paths=several(open),
        )
        if abort and (answers or onto is not None or dry_run):
            raise BadInput(
                "--abort goes with no other action",
                "Run `$COMMAND` alone.",
                Command("rebase", project, "--abort"),
            )
        if onto is not None and answers.are_about_the_work_folder:
            raise BadInput(
                "--continue, --take, --open and --mergetool settle a pending rebase", "Leave out --onto."
            )
        if onto is None and not abort:
            _check_settling(answers, has_start_options=bool(dry_run or as_ or in_place or moved))
        from patchq.commands import rebase as operation

        with self._context(offline, run_stages) as context:
            if abort:
                return operation.abort(context, project)
            if onto is None:
                return operation.resume(context, project, answers)
            destination = Destination(onto, as_, in_place, moved, force)
            return operation.rebase(context, project, version, destination, answers, dry_run=dry_run)

    def _table(self, file: AnyPath) -> tuple[DecisionRow, ...]:
        from patchq.workspace.decisions_file import read_decisions

        with os_errors():
            return read_decisions(self._input(file))

    def status(
        self,
        project: str | None = None,
        *,
        version: str | None = None,
        offline: bool = False,
        run_stages: bool = False,
    ) -> "StatusResult":
        """Judges every series against its upstream branch. One that can't be judged has an `error`."""
        from patchq.commands.status import status

        with self._context(offline, run_stages) as context:
            return status(context, project, version)

    def show(
        self,
        project: str,
        patch: str | int,
        *,
        version: str | None = None,
        onto: str | None = None,
        offline: bool = False,
        run_stages: bool = False,
    ) -> "ShowResult":
        """Gives one patch's evidence, hunk by hunk."""
        from patchq.commands.verdicts import show

        with self._context(offline, run_stages) as context:
            return show(context, project, str(patch), version, onto)


def _check_settling(answers: Answers, *, has_start_options: bool) -> None:
    if not answers:
        raise BadInput(
            "rebase needs --onto REF",
            "To settle a pending one, use --continue, --drop, --keep or --abort alone.",
        )
    if has_start_options:
        raise BadInput(
            "--dry-run, --as, --in-place and --moved go with --onto",
            "Leave them out to settle a pending rebase.",
        )
