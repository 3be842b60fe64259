"""The results of `list`, `list --drift` and `cache`."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from patchq.model.commands import Command
from patchq.model.series import Base, PatchEntry


class DriftState(StrEnum):
    SAME = "same"  # as in the lowest version that has it
    DIFFERS = "differs"
    UPSTREAMED = "upstreamed"
    DROPPED = "dropped"
    MISSING = "missing"


@dataclass(frozen=True)
class DriftedPatch:
    name: str
    versions: Mapping[str, DriftState]
    details: Mapping[str, str]  # by version: what differs, or why it left


@dataclass(frozen=True)
class Lack:
    """A patch that `source` gained after `version` was rebased from it, so that `version` doesn't have it."""

    project: str
    version: str
    source: str
    name: str

    @property
    def message(self) -> str:
        return f"{self.project}@{self.version} lacks {self.name}, which {self.source} has gained."

    @property
    def hint(self) -> str:
        copy = Command("copy", self.project, self.name, "--from", self.source, "--to", self.version)
        mark = Command("set", self.project, self.name, "--version", self.source, "--release-only", "REASON")
        return f"Run `{copy}`. If it is for {self.source} alone, run `{mark}`."


@dataclass(frozen=True)
class ProjectDrift:
    project: str
    versions: tuple[str, ...]
    patches: tuple[DriftedPatch, ...]
    lacking: tuple[Lack, ...]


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
class CacheItem:
    name: str  # an upstream's URL, or the kind of saved result
    size: int
    idle_days: int


@dataclass(frozen=True)
class CacheReport:
    folder: str
    kept: tuple[CacheItem, ...]
    removed: tuple[CacheItem, ...] = ()


@dataclass(frozen=True)
class BlamedLine:
    line: int  # from 1, in the patched file
    patch: str | None  # None if no patch wrote it
    text: str


@dataclass(frozen=True)
class Blame:
    project: str
    version: str
    path: str
    lines: tuple[BlamedLine, ...]
