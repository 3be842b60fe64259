"""What `status` and `show` return."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from patchq.model.causes import Cause
from patchq.model.pulls import PullState, PullStatus
from patchq.model.series import PatchEntry, UpstreamPlan
from patchq.model.verdicts import Judgement, Resurfaced, Verdict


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
    commit_urls: Mapping[str, str] = field(default_factory=dict, hash=False)  # pages of the cited commits
    causes: tuple[Cause, ...] = ()  # the commits behind its conflicts, the largest group first

    @property
    def against(self) -> str:
        place = " of the old repository" if self.old_repository else ""
        return f"{self.branch}{place} ({(self.tip or '')[:12]})"

    @property
    def summary(self) -> str | None:
        """Counts the patches by what must happen before each can leave the series."""
        tasks = Counter(patch.task for patch in self.patches)
        if self.resurfaced:
            tasks["dropped earlier and needed again"] = len(self.resurfaced)
        if not tasks:
            return None if self.error else "Patch-free."
        size = "1 patch" if len(self.patches) == 1 else f"{len(self.patches)} patches"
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
