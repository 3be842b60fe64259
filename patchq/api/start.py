"""The commands that start a workspace and show what is in it."""

from dataclasses import replace
from typing import Annotated

import patchq
from patchq.api.base import Commands
from patchq.api.options import (
    AnyPath,
    AnyProject,
    Arch,
    Option,
    Os,
    Several,
    as_path,
    command,
    selection,
    several,
)
from patchq.model.errors import BadInput, os_errors


class StartCommands(Commands):
    @command
    def demo(
        self, folder: Annotated[AnyPath, Option("Where to build it.", value="[DIR]")] = "patchq-demo"
    ) -> tuple[str, "patchq.BumpResult"]:
        """Build a small offline example and run a bump in it.

        Returns the example's folder, and the result of a dry run of `bump` there.
        """
        from patchq.demo import run_demo

        with os_errors():
            return run_demo(self.folder / as_path(folder), self.events, replace(self.settings, offline=True))

    @command
    def init(
        self,
        *,
        github: Annotated[bool, Option("Also write GitHub Actions workflows.")] = False,
        install_from: Annotated[
            str | None, Option("Where the workflows get patchq, as pip takes it.", value="SOURCE")
        ] = None,
    ) -> "patchq.Done":
        """Start a workspace in this folder.

        A folder that is already a workspace gets only the files that it lacks.
        """
        if install_from is not None and not github:
            raise BadInput("--install-from is for the workflows", "Add --github.")
        from patchq.commands.init import init, init_with_workflows

        with os_errors():
            return init_with_workflows(self.folder, install_from) if github else init(self.folder)

    @command
    def add(
        self,
        project: Annotated[str, Option("A name for the upstream.", value="PROJECT")],
        *,
        url: Annotated[AnyPath | None, Option("Its git URL, or the path of a clone.", value="U")] = None,
        archive: Annotated[
            AnyPath | None, Option("Its release archives: a URL or path with {version}.", value="TEMPLATE")
        ] = None,
        branch: Annotated[str | None, Option("Where its work lands; HEAD by default.", value="B")] = None,
        stage: Annotated[Several, Option("A generator.", value="NAME=COMMAND")] = None,
    ) -> "patchq.Done":
        """Add an upstream project to the map."""
        from patchq.commands.add import add_project

        with self._context() as context:
            place, template = (None if given is None else str(given) for given in (url, archive))
            return add_project(
                context.workspace, self._input, project, place, branch, several(stage), template
            )

    @command
    def list(
        self,
        project: AnyProject = None,
        *,
        arch: Arch = None,
        os: Os = None,
        drift: Annotated[bool, Option("Show each patch in each version.")] = False,
    ) -> "patchq.Listing":
        """Show the projects, versions and patches."""
        from patchq.commands.listing import list_workspace

        with self._context() as context:
            chosen = selection(context, arch, os)
            listing = list_workspace(context.workspace, project, chosen)
            if not drift:
                return listing
            from patchq.series.drift import with_drift

            return with_drift(context, listing, chosen)
