"""What a bump is asked for, and what comes of it."""

from dataclasses import dataclass, field

from patchq.model.errors import ActionNeeded
from patchq.model.rebasing import Answers
from patchq.model.results import RebaseResult


@dataclass(frozen=True)
class BumpRequest:
    projects: tuple[str, ...] = ()  # none: all that have a series
    onto: str | None = None  # None: each project's `pin`, or else its latest release
    answers: Answers = field(default_factory=Answers)
    dry_run: bool = False
    partial: bool = False


@dataclass(frozen=True)
class ProjectFailure:
    """Why a project couldn't be rebased at all."""

    project: str
    error: str
    hint: str
    exit_code: int


@dataclass(frozen=True)
class BumpResult:
    projects: tuple[RebaseResult, ...] = ()  # those that have somewhere to go
    up_to_date: tuple[str, ...] = ()
    failed: tuple[ProjectFailure, ...] = ()
    dry_run: bool = False

    @property
    def written(self) -> bool:
        return any(project.written for project in self.projects)

    @property
    def stopped(self) -> bool:
        return any(project.stopped for project in self.projects)

    @property
    def held_up_by(self) -> tuple[str, ...]:
        """Names the projects that keep the others from being written."""
        stopped = (one.project for one in self.projects if one.stopped)
        return (*stopped, *(one.project for one in self.failed))

    @property
    def exit_code(self) -> int:
        return max((one.exit_code for one in self.failed), default=ActionNeeded.exit_code * self.stopped)
