"""What the operations that change a series return."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from patchq.model.causes import Cause
from patchq.model.rebasing import Action
from patchq.model.series import Base
from patchq.model.targets import Gap
from patchq.model.verdicts import CommitInfo, Judgement, Resurfaced


@dataclass(frozen=True)
class Prerequisites:
    """The upstream commits that make a pick apply."""

    commits: tuple[CommitInfo, ...] = ()  # oldest first
    is_complete: bool = True  # False: the search stopped at its bound
    are_taken: bool = False
    are_in_vain: bool = False  # it conflicts, and no earlier commits help


@dataclass(frozen=True)
class RebaseResult:
    """The outcome of `rebase`, and of `pick` and `copy`, whose conflicts are resolved the same way."""

    project: str
    version: str  # the version that is, or would be, written
    from_version: str
    base: Base  # what it moved onto
    patches: tuple[Judgement, ...]
    written: bool = False
    dry_run: bool = False
    tree: str | None = None
    workdir: str | None = None
    rewritten: tuple[str, ...] = ()  # patches whose files had to change
    resurfaced: tuple[Resurfaced, ...] = ()
    action: Action = Action.REBASE
    incoming: tuple[str, ...] = ()  # the patches that a pick or a copy brings
    prerequisites: Prerequisites = Prerequisites()
    waits_for: tuple[str, ...] = ()  # in a bump, the projects that are still stopped
    written_with: tuple[str, ...] = ()  # the other series that a bump or `copy --fixes` wrote
    is_pending: bool = False  # this only reports on a pending rebase, and took no step in it
    paused_at: str | None = None  # this patch is resolved, and stops only because the user opened files
    gaps: tuple[Gap, ...] = ()  # known only once no patch is stopped
    pins: tuple[str, ...] = ()  # the files and gitlinks of the project's `recipe` that were rewritten
    build_warnings: tuple[str, ...] = ()  # what a person must still do in the build
    causes: tuple[Cause, ...] = ()  # the commits behind the open conflicts, the largest group first
    commit_urls: Mapping[str, str] = field(default_factory=dict, hash=False)  # pages of the cited commits

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(commit.id for commit in self.prerequisites.commits)

    @property
    def needs_complete(self) -> bool:
        return self.prerequisites.is_complete

    @property
    def stopped(self) -> bool:
        return any(patch.stops for patch in self.patches)


@dataclass(frozen=True)
class Done:
    """The outcome of a command that only changes something."""

    summary: str
    details: tuple[str, ...] = ()
    next_step: str = ""
