"""What the operations that judge a series return."""

from collections import Counter
from dataclasses import dataclass

from patchq.model.drift import ProjectDrift
from patchq.model.pulls import PullState, PullStatus
from patchq.model.rebasing import Action
from patchq.model.series import Base, PatchEntry, UpstreamPlan
from patchq.model.verdicts import CommitInfo, Judgement, Resurfaced, Verdict


@dataclass(frozen=True)
class Prerequisites:
    """The upstream commits that make a pick apply."""

    commits: tuple[CommitInfo, ...] = ()  # oldest first
    is_complete: bool = True  # False: the search stopped at its bound
    are_taken: bool = False
    are_in_vain: bool = False  # it conflicts, and no earlier commits help


@dataclass(frozen=True)
class RebaseResult:
    """The outcome of `rebase`, and of `pick` and `copy`, whose conflicts are settled the same way."""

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
    waits_for: tuple[str, ...] = ()  # in a bump, the projects that aren't settled yet
    written_with: tuple[str, ...] = ()  # in a bump, the other series that were written

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(commit.id for commit in self.prerequisites.commits)

    @property
    def needs_complete(self) -> bool:
        return self.prerequisites.is_complete

    @property
    def stopped(self) -> bool:
        return any(patch.stops for patch in self.patches)


@dataclass(frozen=True, kw_only=True)
class PatchStatus(Judgement):
    entry: PatchEntry
    released_in: str | None = None
    pr: PullStatus | None = None
    commit_url: str | None = None  # the web page of `upstream_commit`

    @property
    def is_submitted(self) -> bool:
        return self.pr is not None and self.pr.state in (None, PullState.OPEN, PullState.DRAFT)

    @property
    def task(self) -> str:
        """What must happen for the patch to leave its series."""
        if self.verdict is Verdict.UPSTREAMED:
            return "landed, to drop at the next rebase"
        if self.verdict is Verdict.LIKELY_UPSTREAMED:
            return "to confirm as landed"
        if self.verdict in (Verdict.CONFLICT, Verdict.BLOCKED):
            return "to rework"
        if self.verdict is Verdict.CANCELLED:
            return "cancelled, to drop at the next rebase"
        if self.verdict is Verdict.RELEASE_ONLY:
            return "for this release only"
        if self.entry.upstream.local_only:
            return "local only"
        return "in review" if self.is_submitted else "to send upstream"


@dataclass(frozen=True)
class SeriesStatus:
    project: str
    version: str
    branch: str | None = None
    tip: str | None = None
    patches: tuple[PatchStatus, ...] = ()
    resurfaced: tuple[Resurfaced, ...] = ()
    landed_earlier: int = 0  # patches that earlier rebases dropped as upstreamed
    error: str | None = None  # why the series couldn't be judged
    exit_code: int = 0  # of that error
    unreachable: bool = False
    old_repository: bool = False  # judged against where the project was before `moved_to`

    @property
    def against(self) -> str:
        place = " of the old repository" if self.old_repository else ""
        return f"{self.branch}{place} ({(self.tip or '')[:12]})"

    @property
    def summary(self) -> str | None:
        """Sums up what stands between the series and being empty."""
        tasks = Counter(patch.task for patch in self.patches)
        if self.resurfaced:
            tasks["dropped earlier and needed again"] = len(self.resurfaced)
        if not tasks:
            return None if self.error else "Patch-free."
        size = f"{len(self.patches)} patch{'es' * (len(self.patches) != 1)}"
        return f"{size}: {'; '.join(f'{number} {task}' for task, number in tasks.items())}."


@dataclass(frozen=True)
class StatusResult:
    series: tuple[SeriesStatus, ...]

    @property
    def failure_code(self) -> int:
        return max((series.exit_code for series in self.series), default=0)

    @property
    def calls_for_action(self) -> bool:
        verdicts = {patch.verdict for series in self.series for patch in series.patches}
        return bool(verdicts - {Verdict.APPLIES, Verdict.RELEASE_ONLY, None}) or any(
            series.resurfaced for series in self.series
        )


@dataclass(frozen=True, kw_only=True)
class ShowResult(PatchStatus):
    project: str
    version: str
    against: str  # the ref that the patch was judged on
    body: str
    file: str | None
    arch: tuple[str, ...]
    os: tuple[str, ...]
    stage: str
    upstream: UpstreamPlan
    release_only: str | None
    test: tuple[str, ...]


@dataclass(frozen=True)
class ListedSeries:
    project: str
    version: str
    default: bool
    base: Base
    patches: tuple[PatchEntry, ...]
    dropped: int
    selections: tuple[tuple[str, str], ...] = ()  # each arch and OS that picks other patches


@dataclass(frozen=True)
class ListedProject:
    name: str
    url: str
    branch: str | None
    series: tuple[ListedSeries, ...]
    pending: bool = False  # a rebase is waiting for a person

    @property
    def versions(self) -> tuple[str, ...]:
        return tuple(series.version for series in self.series)


@dataclass(frozen=True)
class Listing:
    projects: tuple[ListedProject, ...]
    drift: tuple[ProjectDrift, ...] = ()  # only when it is asked for

    @property
    def series(self) -> tuple[ListedSeries, ...]:
        return tuple(series for project in self.projects for series in project.series)

    @property
    def matrix(self) -> dict[str, list[dict[str, str]]]:
        """Every series, as a GitHub Actions job matrix."""
        return {"include": [{"project": one.project, "version": one.version} for one in self.series]}

    @property
    def selection_matrix(self) -> dict[str, list[dict[str, str]]]:
        """The same, with a job for each selection."""
        jobs = [
            {"project": one.project, "version": one.version, "arch": arch, "os": system}
            for one in self.series
            for arch, system in one.selections
        ]
        return {"include": jobs}


@dataclass(frozen=True)
class Done:
    """The outcome of a command that only changes something."""

    summary: str
    details: tuple[str, ...] = ()
    next_step: str = ""


@dataclass(frozen=True)
class CacheItem:
    name: str  # an upstream's URL, or the kind of saved result
    size: int
    idle_days: int


@dataclass(frozen=True)
class CacheReport:
    folder: str
    kept: tuple[CacheItem, ...]
    removed: tuple[CacheItem, ...] = ()
