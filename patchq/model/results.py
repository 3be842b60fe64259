"""What the operations that judge a series return."""

from dataclasses import dataclass

from patchq.model.pulls import PullStatus
from patchq.model.series import Base, PatchEntry
from patchq.model.verdicts import Judgement, Resurfaced, Verdict


@dataclass(frozen=True)
class RebaseResult:
    """The outcome of `rebase`, and of `pick` and `copy`, whose conflicts are settled the same way."""

    project: str
    version: str  # the version that is, or would be, written
    from_version: str
    onto: Base
    patches: tuple[Judgement, ...]
    written: bool = False
    dry_run: bool = False
    tree: str | None = None
    workdir: str | None = None
    rewritten: tuple[str, ...] = ()  # patches whose files had to change
    resurfaced: tuple[Resurfaced, ...] = ()
    action: str = "rebase"  # rebase, pick or copy
    incoming: str | None = None  # the patch that a pick or a copy brings

    @property
    def stopped(self) -> bool:
        return any(patch.stops for patch in self.patches)


@dataclass(frozen=True)
class PatchStatus:
    entry: PatchEntry
    judgement: Judgement
    released_in: str | None = None
    pr: PullStatus | None = None
    commit_url: str | None = None  # the web page of `judgement.upstream_commit`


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


@dataclass(frozen=True)
class StatusResult:
    series: tuple[SeriesStatus, ...]

    @property
    def failure_code(self) -> int:
        return max((series.exit_code for series in self.series), default=0)

    @property
    def calls_for_action(self) -> bool:
        verdicts = {patch.judgement.verdict for series in self.series for patch in series.patches}
        return bool(verdicts - {Verdict.APPLIES, None}) or any(series.resurfaced for series in self.series)


@dataclass(frozen=True)
class ShowResult:
    project: str
    version: str
    against: str  # the ref that the patch was judged on
    author: str
    body: str
    status: PatchStatus


@dataclass(frozen=True)
class ListedSeries:
    project: str
    version: str
    is_default: bool
    base: Base
    patches: tuple[PatchEntry, ...]
    dropped: int


@dataclass(frozen=True)
class ListedProject:
    name: str
    url: str
    branch: str | None
    series: tuple[ListedSeries, ...]
    pending: bool = False  # a rebase is waiting for a person


@dataclass(frozen=True)
class Listing:
    projects: tuple[ListedProject, ...]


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
