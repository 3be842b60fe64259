"""The command that moves the whole workspace."""

from typing import TYPE_CHECKING, Literal, overload

from patchq.api.arguments import AnyPath, Several, as_path, several
from patchq.api.commands import Commands
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.rebasing import Answers

if TYPE_CHECKING:
    from patchq.model.bumping import BumpResult
    from patchq.model.results import Done


class BumpCommands(Commands):
    @overload
    def bump(self, *, abort: Literal[True]) -> "Done": ...

    @overload
    def bump(
        self,
        *projects: Several,
        onto: str | None = None,
        dry_run: bool = False,
        partial: bool = False,
        accept_suggestions: bool = False,
        accept_likely: bool = False,
        decisions: AnyPath | None = None,
        test: bool = False,
        pr: bool = False,
        save_proposal: AnyPath | None = None,
        proposal: AnyPath | None = None,
        offline: bool = False,
        run_stages: bool = False,
    ) -> "BumpResult": ...

    def bump(
        self,
        *projects: Several,
        onto: str | None = None,
        dry_run: bool = False,
        partial: bool = False,
        abort: bool = False,
        accept_suggestions: bool = False,
        accept_likely: bool = False,
        decisions: AnyPath | None = None,
        test: bool = False,
        pr: bool = False,
        save_proposal: AnyPath | None = None,
        proposal: AnyPath | None = None,
        offline: bool = False,
        run_stages: bool = False,
    ) -> "BumpResult | Done":
        """Rebases each project's default version, and writes all or none. A stop is a result."""
        from patchq.commands.bump.bump import bump
        from patchq.commands.bump.settling import abort_bump
        from patchq.model.bumping import BumpRequest
        from patchq.workspace.decisions_file import read_decisions

        if onto is not None and not onto.strip():
            raise BadInput("--onto is empty", "Name a ref, or leave it out.")
        with self._context(offline, run_stages) as context:
            table = None if decisions is None else read_decisions(self._input(decisions))
            answers = Answers(accept_suggestions=accept_suggestions, accept_likely=accept_likely, table=table)
            request = BumpRequest(several(*projects), onto, answers, dry_run, partial, test)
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
