"""`Context`: the workspace, the settings and the listener that every command gets."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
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


@dataclass(frozen=True, eq=False, repr=False)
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
        """Says whether the user allows the project's generators to run.

        If they are `needed`, it asks or fails.
        """
        answer = self._consent_file(project, dict(project.stages))
        if needed:
            why = "has patches behind a stage, and that runs"
            self._ask_consent(answer, project, "generators", why, project.stages.values())
        return self.settings.run_stages or answer.exists()

    def allow_tests(self, project: Project, commands: Sequence[Sequence[str]]) -> None:
        """Makes sure that the user allows these `test` commands to run.

        It asks if it can, and fails otherwise.
        """
        answer = self._consent_file(project, "test", *commands)
        self._ask_consent(answer, project, "tests", "has a `test` key, and that runs", commands)

    def _consent_file(self, project: Project, *commands: object) -> Path:
        """The file that records a yes.

        It is in the cache, because a pull request could add one to the workspace.
        """
        return self.settings.cache_dir / "consent" / digest(str(self.workspace.root), project.url, *commands)

    def _ask_consent(
        self, answer: Path, project: Project, what: str, why: str, commands: Iterable[Sequence[str]]
    ) -> None:
        if self.settings.run_stages or answer.exists():
            return
        listed = "; ".join(f"`{shlex.join(command)}`" for command in commands)
        if not self.events.confirm(
            f"{project.name} needs its {what} run on this machine: {listed}. Allow it?"
        ):
            raise BadInput(
                f"{project.name} {why} {listed}",
                "If you trust it, pass --run-stages or set PATCHQ_RUN_STAGES=1.",
            )
        write_atomically(answer, b"")
