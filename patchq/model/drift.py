"""The result of `list --drift`: the state of each patch in each version of a project."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from patchq.model.commands import Command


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
