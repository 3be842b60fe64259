"""What a bump is asked for, and what comes of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from patchq.model.errors import ActionNeeded
from patchq.model.rebasing import Answers
from patchq.model.results import RebaseResult
from patchq.model.testing import TestResult


@dataclass(frozen=True)
class BumpRequest:
    projects: tuple[str, ...] = ()  # none: all that have a series
    onto: str | None = None  # None: each project's `pin`, or else its latest release
    answers: Answers = field(default_factory=Answers)
    dry_run: bool = False
    partial: bool = False
    test: bool = False
    group: str | None = None  # its projects are bumped, along with `projects`
    share: bool = False  # if the bump is held up, it is written to `pending/`


@dataclass(frozen=True)
class ProjectFailure:
    """Why a project couldn't be rebased at all."""

    project: str
    error: str
    hint: str
    exit_code: int


class PullOutcome(StrEnum):
    OPENED = "opened"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    LEFT_ALONE = "left-alone"  # its branch has a person's commit
    CLOSED = "closed"  # this very bump was proposed before, and merged or turned down
    WITHDRAWN = "withdrawn"  # the bot closed it, because its projects are up to date


@dataclass(frozen=True)
class BumpPull:
    outcome: PullOutcome
    branch: str
    url: str | None
    draft: bool


@dataclass(frozen=True)
class BumpResult:
    projects: tuple[RebaseResult, ...] = ()  # those that aren't up to date, and didn't fail
    up_to_date: tuple[str, ...] = ()
    failed: tuple[ProjectFailure, ...] = ()
    dry_run: bool = False
    tests: tuple[TestResult, ...] = ()
    is_proposal: bool = False  # what is written went into a commit, and not into the workspace
    pr: BumpPull | None = None
    skipped: tuple[ProjectFailure, ...] = ()  # they have no clear release to go to, and hold up no other
    reasons: Mapping[str, str] = field(
        default_factory=dict, hash=False
    )  # by project, why it goes there or stays

    @property
    def written(self) -> bool:
        return any(project.written for project in self.projects)

    @property
    def stopped(self) -> bool:
        return any(project.stopped for project in self.projects)

    @property
    def failing_tests(self) -> tuple[str, ...]:
        return tuple(one.project for one in self.tests if not one.passed)

    @property
    def held_up_by(self) -> tuple[str, ...]:
        """Names the projects that keep the others from being written."""
        stopped = (one.project for one in self.projects if one.stopped)
        return (*stopped, *self.failing_tests, *(one.project for one in self.failed))

    @property
    def exit_code(self) -> int:
        if self.failed:
            return max(one.exit_code for one in self.failed)
        if self.held_up_by or (self.pr and self.pr.outcome is PullOutcome.LEFT_ALONE):
            return ActionNeeded.exit_code
        return max((one.exit_code for one in self.skipped), default=0)
