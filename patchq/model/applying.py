"""The result of `apply`."""

from dataclasses import dataclass
from pathlib import Path

from patchq.model.verdicts import Judgement


@dataclass(frozen=True)
class ApplyResult:
    project: str
    version: str
    folder: Path
    previous_commit: str  # the checkout's HEAD before
    commit: str  # its HEAD now
    patches: tuple[Judgement, ...]  # the selected ones
    skips_conflicts: bool = False
    applied: tuple[str, ...] = ()  # the patches that this run committed
    judged_on: str = ""  # HEAD before, or the commit below an earlier run's patches

    @property
    def stops(self) -> tuple[Judgement, ...]:
        """The patches that need a person."""
        return tuple(patch for patch in self.patches if patch.stops)

    @property
    def stopped(self) -> bool:
        return bool(self.stops) and not self.skips_conflicts

    @property
    def skipped(self) -> tuple[str, ...]:
        """The patches that --skip-conflicts left out."""
        return tuple(patch.name for patch in self.stops) if self.skips_conflicts else ()
