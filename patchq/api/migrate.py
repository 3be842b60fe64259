"""The command that moves a whole build system's patches in."""

from typing import TYPE_CHECKING

from patchq.api.arguments import AnyPath
from patchq.api.commands import Commands
from patchq.model.errors import os_errors

if TYPE_CHECKING:
    from patchq.model.imports import Migration


class MigrateCommands(Commands):
    def migrate(
        self, folder: AnyPath, *, dry_run: bool = False, offline: bool = False, run_stages: bool = False
    ) -> "Migration":
        """Imports every queue of a rocm_sdk_builder or TheRock checkout. It starts a workspace if need be."""
        from patchq.commands.migrate.migrate import find_queues, migrate
        from patchq.context import Context
        from patchq.workspace.layout import MAP_FILE
        from patchq.workspace.workspace import Workspace

        with os_errors():
            here = self.folder.resolve()
            Workspace(here).recover()  # a killed run may have left half a workspace
            is_new = not any((above / MAP_FILE).is_file() for above in (here, *here.parents))
            workspace = Workspace(here) if is_new else Workspace.find(here)
            queues = find_queues(self._input(folder), workspace.root, self.events)
            if is_new and not dry_run:
                workspace = Workspace.create(here)
                self.events.note(f"Started a workspace in {here}.")
            settings = self._settings(offline, run_stages)
            return migrate(Context(workspace, self.events, settings), queues, dry_run=dry_run)
