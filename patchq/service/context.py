"""What every operation is given."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from patchq.model.errors import BadInput
from patchq.model.events import Events
from patchq.model.project import Project
from patchq.model.series import Series
from patchq.model.settings import Settings
from patchq.upstream.cache import digest
from patchq.upstream.session import Access, Session, in_session
from patchq.workspace.atomic import write_atomically
from patchq.workspace.workspace import Workspace

Result = TypeVar("Result")


@dataclass(frozen=True)
class Context:
    workspace: Workspace
    events: Events
    settings: Settings

    @property
    def offline(self) -> bool:
        return self.settings.offline

    def run(self, job: Callable[[Session], Result]) -> Result:
        """Runs a job that needs upstreams. It is run again if a damaged cache had to be rebuilt."""
        return in_session(Access(self.workspace.root, self.workspace.clones, self.settings, self.events), job)

    def series(self, project: str, version: str | None) -> tuple[Project, Series]:
        found = self.workspace.project(project)
        chosen = self.workspace.resolve_version(found.name, version, self.events)
        return found, self.workspace.series(found.name, chosen)

    def may_run_stages(self, project: Project, *, needed: bool) -> bool:
        """Finds consent to run a project's generators. When they are `needed`, it asks or refuses."""
        if self.settings.run_stages:
            return True
        # The answer lives outside the workspace, where a pull request can't plant one.
        answer = (
            self.settings.cache_dir
            / "consent"
            / digest(str(self.workspace.root), project.url, dict(project.stages))
        )
        if answer.exists() or not needed:
            return answer.exists()
        commands = "; ".join(f"`{shlex.join(command)}`" for command in project.stages.values())
        if not self.events.confirm(
            f"{project.name} needs its generators run on this machine: {commands}. Allow it?"
        ):
            raise BadInput(
                f"{project.name} has patches behind a stage, and that runs {commands}",
                "If you trust it, pass --run-stages or set PATCHQ_RUN_STAGES=1.",
            )
        write_atomically(answer, b"")
        return True
