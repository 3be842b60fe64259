"""Commands that review a change to the workspace."""

from typing import TYPE_CHECKING

from patchq.api.commands import Commands
from patchq.model.errors import BadInput

if TYPE_CHECKING:
    from patchq.model.review import CheckResult, Review


class ReviewCommands(Commands):
    def diff(
        self,
        first: str | None = None,
        second: str | None = None,
        *,
        offline: bool = False,
        run_stages: bool = False,
    ) -> "Review":
        """Gives how the series changed between two revisions or versions."""
        from patchq.commands.reviewing.diff import diff

        with self._context(offline, run_stages) as context:
            return diff(context, first, second)

    def check(
        self,
        *,
        since: str | None = None,
        strict: bool = False,
        staged: bool = False,
        offline: bool = False,
        run_stages: bool = False,
    ) -> "CheckResult":
        """Finds series that don't apply, and missing or unlisted files. A fault is a result."""
        from patchq.commands.reviewing.check import check
        from patchq.commands.reviewing.staged import check_staged

        if staged and since:
            raise BadInput("--staged and --since exclude each other", "Give one of them.")
        with self._context(offline, run_stages) as context:
            return check_staged(context, strict) if staged else check(context, since, strict)
