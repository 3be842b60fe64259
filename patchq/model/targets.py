"""What `enable` returns, and the gaps that a rebase reports."""

from dataclasses import dataclass
from enum import StrEnum


class PlaceAction(StrEnum):
    EDITED = "edited"
    MANUAL = "manual"  # left for a person
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Place:
    """A line that names the sibling. For a file that counts as a whole, it is the first such line, or 1."""

    path: str  # from the top of the upstream repository, also in a submodule
    line: int  # from 1, before the edits
    action: PlaceAction
    reason: str
    text: str = ""


@dataclass(frozen=True)
class EnabledProject:
    project: str
    version: str
    places: tuple[Place, ...]
    patches: tuple[str, ...] = ()  # those that are, or would be, written
    rekeyed: tuple[str, ...] = ()  # the sibling's patches, whose `arch` key now has the new target too
    diff: str = ""  # what this run adds


@dataclass(frozen=True)
class EnableResult:
    arch: str
    like: str
    projects: tuple[EnabledProject, ...]
    written: bool = False
    dry_run: bool = False

    @property
    def needs_person(self) -> bool:
        return any(place.action is PlaceAction.MANUAL for one in self.projects for place in one.places)


@dataclass(frozen=True)
class Gap:
    """A place that lacks a `like` arch in the new version, and didn't in the old one."""

    arch: str
    path: str
    line: int
    text: str = ""
