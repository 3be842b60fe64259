"""What `diff` and `check` find."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from patchq.model.series import Base
from patchq.model.targets import Gap
from patchq.model.verdicts import Loss


class PatchChange(StrEnum):
    ADDED = "added"
    MODIFIED = "modified"
    MOVED = "moved"
    UPSTREAMED = "upstreamed"
    REMOVED = "removed"
    UNCHANGED = "unchanged"


@dataclass(frozen=True)
class Note:
    """Something that a reviewer should look at."""

    kind: str
    text: str

    @property
    def is_grave(self) -> bool:
        return self.kind in ("lost", "broken")

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Excerpt:
    title: str
    diff: str  # in git's format


@dataclass(frozen=True)
class PatchReview:
    name: str
    subject: str
    change: PatchChange
    old_name: str | None = None  # set when it was renamed
    changed: tuple[str, ...] = ()  # which of code, keys, message and position changed
    details: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()
    diffs: tuple[Excerpt, ...] = ()
    upstream_commit: str | None = None
    commit_url: str | None = None
    provisional: bool = False
    lost: tuple[Loss, ...] = ()  # after a rebase: what it changed before, and neither it nor upstream has now

    @property
    def is_quiet(self) -> bool:
        """True if there is nothing to say about the patch."""
        return self.change is PatchChange.UNCHANGED and not (self.notes or self.details or self.lost)


@dataclass(frozen=True)
class SeriesReview:
    project: str
    version: str
    change: PatchChange  # added, modified or removed
    compared_with: str | None = None  # another version that stands for the missing side
    old_base: Base | None = None
    new_base: Base | None = None
    compare_url: str | None = None
    patches: tuple[PatchReview, ...] = ()
    warnings: tuple[str, ...] = ()
    uncompared: str | None = None  # the warning that the old series can't be read
    gaps: tuple[Gap, ...] = ()

    @property
    def label(self) -> str:
        return f"{self.project}@{self.version}"


@dataclass(frozen=True)
class Review:
    old: str
    new: str
    series: tuple[SeriesReview, ...] = ()  # only those that changed
    map_changes: tuple[str, ...] = ()
    uncompared: str | None = None  # the remark that the old map can't be read


class Level(StrEnum):
    FAULT = "fault"
    UNCHECKED = "unchecked"  # git or the network failed, so nothing is known
    NOTE = "note"


@dataclass(frozen=True)
class CheckFinding:
    level: Level
    kind: str
    message: str
    path: str  # from the workspace's root
    line: int | None = None
    hint: str = ""
    project: str | None = None
    version: str | None = None
    patch: str | None = None


class SeriesName(NamedTuple):
    project: str
    version: str


@dataclass(frozen=True)
class CheckResult:
    series: tuple[SeriesName, ...]  # those that were checked
    findings: tuple[CheckFinding, ...]
    strict: bool = False
    offline: bool = False
    unjudged: tuple[str, ...] = ()  # staged patches that can't be tried without their generator

    def at(self, level: Level) -> list[CheckFinding]:
        return [finding for finding in self.findings if finding.level is level]

    @property
    def faults(self) -> list[CheckFinding]:
        return self.at(Level.FAULT)

    @property
    def notes(self) -> list[CheckFinding]:
        return self.at(Level.NOTE)

    @property
    def unchecked(self) -> list[CheckFinding]:
        return self.at(Level.UNCHECKED)

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def is_fatal(self, finding: CheckFinding) -> bool:
        return self.strict or finding.level is not Level.NOTE

    @property
    def exit_code(self) -> int:
        if self.at(Level.FAULT) or (self.strict and self.at(Level.NOTE)):
            return 1
        return 3 if self.at(Level.UNCHECKED) else 0
