"""Commands for editing a series with plain git."""

from dataclasses import replace
from typing import TYPE_CHECKING

from patchq.api.arguments import AnyPath, Several, as_path, selection
from patchq.api.commands import Commands
from patchq.model.errors import os_errors

if TYPE_CHECKING:
    from patchq.model.results import Done


class CheckoutCommands(Commands):
    def checkout(
        self,
        project: str,
        folder: AnyPath,
        *,
        version: str | None = None,
        arch: Several = None,
        os: Several = None,
        needed_submodules: bool = False,
        force: bool = False,
        offline: bool = False,
        run_stages: bool = False,
    ) -> "Done":
        """Makes a git checkout with one commit per patch."""
        from patchq.ops.work_tree.checkout import checkout

        with self._context(offline, run_stages) as context:
            place, chosen = as_path(folder), selection(context, arch, os)
            return checkout(
                context, project, place, version, chosen, all_submodules=not needed_submodules, force=force
            )

    def save(
        self,
        folder: AnyPath = ".",
        *,
        alternatives: bool = False,
        offline: bool = False,
        run_stages: bool = False,
    ) -> "Done":
        """Writes a checkout's commits back to its series."""
        from patchq.ops.work_tree.save import save, workspace_of

        with os_errors():
            place = self._input(folder)
            owner = replace(self, folder=workspace_of(place, self.folder).root)
        with owner._context(offline, run_stages) as context:
            return save(context, place, alternatives=alternatives)
