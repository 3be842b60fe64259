"""What `test` is asked for, and what it found."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class RunOutcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    TIMED_OUT = "timed-out"
    UNBUILDABLE = "unbuildable"  # there was no tree to run it in


class Mode(StrEnum):
    ONCE = "once"
    ALL_SELECTIONS = "all-selections"
    BISECT = "bisect"
    UNNEEDED = "unneeded"


@dataclass(frozen=True)
class RunOptions:
    command: tuple[str, ...] = ()  # typed by the user; empty stands for the project's `test` key
    timeout: float | None = None  # seconds for each run
    clean: bool = False  # each run starts from a new checkout


@dataclass(frozen=True)
class Run:
    """One command in one tree."""

    label: str  # which of the patches the tree has
    arch: str  # several are joined by `,`, and empty stands for all
    os: str
    command: tuple[str, ...]
    outcome: RunOutcome
    exit_code: int | None = None  # negative for a signal
    seconds: float = 0.0
    tree: str | None = None
    checkout: Path | None = None
    log: Path | None = None
    tail: str = ""  # the log's last lines, or why there was no tree
    also_for: tuple[tuple[str, str], ...] = ()  # each other arch and OS that has this tree
    without: str | None = None  # for `--unneeded`, the patch that was left out

    @property
    def passed(self) -> bool:
        return self.outcome is RunOutcome.PASSED


class Need(StrEnum):
    NEEDED = "needed"
    UNNEEDED = "unneeded"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class PatchNeed:
    name: str
    need: Need
    reason: str
    also_without: tuple[str, ...] = ()  # the later patches that don't merge without it


@dataclass(frozen=True)
class TestResult:
    project: str
    version: str
    mode: Mode
    passed: bool  # with every selected patch
    runs: tuple[Run, ...]
    culprit: str | None = None
    base_fails: bool = False
    suspects: tuple[str, ...] = ()  # one of them is the culprit, but the trees between can't be tested
    patches: tuple[PatchNeed, ...] = ()

    @property
    def unneeded(self) -> tuple[str, ...]:
        return tuple(patch.name for patch in self.patches if patch.need is Need.UNNEEDED)
