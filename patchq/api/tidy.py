"""The commands that take a change back, and look after the cache."""

from enum import StrEnum
from typing import Annotated

import patchq
from patchq.api.base import Commands
from patchq.api.options import Option, choice, command
from patchq.model.commands import Command
from patchq.model.errors import BadInput, os_errors


class CacheAction(StrEnum):
    SHOW = "show"
    PRUNE = "prune"
    CLEAR = "clear"


class TidyCommands(Commands):
    @command
    def undo(self) -> "patchq.Undone":
        """Take back the last change to the workspace."""
        from patchq.commands.undo import undo

        with self._context() as context:
            return undo(context)

    @command
    def cache(
        self,
        action: Annotated[
            str,
            Option("`show`, `prune` what is unused, or `clear` all.", value="[ACTION]", choices=CacheAction),
        ] = "show",
        *,
        days: Annotated[int | None, Option("How long unused, for `prune`; 30 by default.", value="N")] = None,
    ) -> "patchq.CacheReport":
        """Show or prune the cache."""
        from patchq.commands.cache import show_or_prune

        wanted = choice(CacheAction, action, "the action")
        if days is not None and wanted is not CacheAction.PRUNE:
            raise BadInput(
                "--days goes with `prune`", "Run `$COMMAND`.", Command("cache", "prune", "--days", days)
            )
        if days is not None and days < 0:
            raise BadInput(f"--days can't be {days}", "Give 0 or more.")
        idle_days = {CacheAction.PRUNE: 30 if days is None else days, CacheAction.CLEAR: 0}.get(wanted)
        with os_errors():
            return show_or_prune(self.settings.cache_dir, self.events, idle_days)
