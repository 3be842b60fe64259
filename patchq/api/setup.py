"""Commands that set a workspace up, show it, and look after the cache."""

from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING

from patchq.api.arguments import AnyPath, Several, as_path, choice, selection, several
from patchq.api.commands import Commands
from patchq.model.commands import Command
from patchq.model.errors import BadInput, os_errors

if TYPE_CHECKING:
    from patchq.model.bumping import BumpResult
    from patchq.model.listing import CacheReport, Listing
    from patchq.model.results import Done


class CacheAction(StrEnum):
    SHOW = "show"
    PRUNE = "prune"
    CLEAR = "clear"


class SetupCommands(Commands):
    def demo(self, folder: AnyPath = "patchq-demo") -> tuple[str, "BumpResult"]:
        """Builds a small offline example. Gives its folder, and a dry run of a bump there."""
        from patchq.commands.demo import run_demo

        with os_errors():
            return run_demo(self.folder / as_path(folder), self.events, replace(self.settings, offline=True))

    def init(self, *, github: bool = False, install_from: str | None = None) -> "Done":
        """Adds whatever the folder lacks to be a workspace."""
        if install_from is not None and not github:
            raise BadInput("--install-from is for the workflows", "Add --github.")
        from patchq.commands import setup

        with os_errors():
            if not github:
                return setup.init(self.folder)
            from patchq.commands.reviewing.workflows import init_with_workflows

            return init_with_workflows(self.folder, install_from)

    def add(
        self,
        project: str,
        *,
        url: AnyPath | None = None,
        archive: AnyPath | None = None,
        branch: str | None = None,
        stage: Several = None,
    ) -> "Done":
        """Adds an upstream project to the map."""
        from patchq.commands.setup import add_project

        with self._context() as context:
            place, template = (None if given is None else str(given) for given in (url, archive))
            return add_project(
                context.workspace, self._input, project, place, branch, several(stage), template
            )

    def list(
        self, project: str | None = None, *, arch: Several = None, os: Several = None, drift: bool = False
    ) -> "Listing":
        """Gives the projects, versions and patches. With `drift`, it also compares the versions."""
        from patchq.commands.listing import list_workspace

        with self._context() as context:
            chosen = selection(context, arch, os)
            listing = list_workspace(context.workspace, project, chosen)
            if not drift:
                return listing
            from patchq.commands.versions.drift import with_drift

            return with_drift(context, listing, chosen)

    def cache(self, action: str = "show", *, days: int | None = None) -> "CacheReport":
        """Shows, prunes or clears the cache."""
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
