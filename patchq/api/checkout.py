"""Commands for editing a series with plain git."""

from dataclasses import replace
from typing import TYPE_CHECKING

from patchq.api.arguments import AnyPath, Several, as_path, selection
from patchq.api.commands import Commands
from patchq.model.errors import BadInput, os_errors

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
        pending: bool = False,
        force: bool = False,
        offline: bool = False,
        run_stages: bool = False,
    ) -> "Done":
        """Makes a git checkout with one commit per patch."""
        if pending and (version or arch or os or force):
            raise BadInput(
                "--pending shows the stopped patch on the stack that it stopped on",
                "Leave out --version, --arch, --os and --force.",
            )
        from patchq.commands.work_tree.checkout import checkout

        with self._context(offline, run_stages) as context:
            if pending:
                from patchq.commands.work_tree.pending import checkout_pending

                return checkout_pending(
                    context, project, as_path(folder), all_submodules=not needed_submodules
                )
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
        from patchq.commands.work_tree.save import save, workspace_of

        with os_errors():
            place = self._input(folder)
            owner = replace(self, folder=workspace_of(place, self.folder).root)
        with owner._context(offline, run_stages) as context:
            return save(context, place, alternatives=alternatives)
