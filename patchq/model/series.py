"""The contents of a series.yaml."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.project import BASE_STAGE


@dataclass(frozen=True)
class Base:
    ref: str
    commit: str
    moved: bool = False  # the commit is in the project's `moved_to` repository
    sha256: str | None = None  # of the release archive; `ref` is its version, and `commit` what it unpacks to


@dataclass(frozen=True)
class PatchSource:
    """A patch that is kept in another repository: the file `path` at `commit`, or with no path the commit
    itself.
    """

    url: str
    commit: str
    path: str | None = None


@dataclass(frozen=True)
class UpstreamPlan:
    pr: str | None = None
    commit: str | None = None
    local_only: str | None = None

    def __bool__(self) -> bool:
        return bool(self.pr or self.commit or self.local_only)


@dataclass(frozen=True)
class PatchEntry:
    """One patch of a series. It has a `file`, whose stem is its name, or else a `source`."""

    name: str
    file: str | None = None
    source: PatchSource | None = None
    arch: tuple[str, ...] = ()
    os: tuple[str, ...] = ()
    stage: str = BASE_STAGE
    submodule: str = ""  # empty for the project's own repository
    upstream: UpstreamPlan = UpstreamPlan()
    not_upstream: tuple[str, ...] = ()
    origin: str | None = None  # the commit that it was imported from
    release_only: str | None = None  # why it belongs to this version alone
    test: tuple[str, ...] = ()  # the command that fails without it
    enables: str | None = None  # the target for which `enable` wrote it
    places: tuple[str, ...] = ()  # a digest of each place that `enable` edited, so that none is edited twice
    renamed_from: str | None = None  # its name before the first `rename`

    @property
    def first_name(self) -> str:
        return self.renamed_from or self.name

    @property
    def is_restricted(self) -> bool:
        return bool(self.arch or self.os)


@dataclass(frozen=True)
class DroppedPatch:
    name: str
    subject: str = ""
    upstream_commit: str | None = None
    reason: str | None = None
    submodule: str = ""
    files: tuple[str, ...] = ()  # narrows the watch for a revert when the commit did much else
    origin: str | None = None
    renamed_from: str | None = None
    landed: bool = False  # its content proved that it landed, and no commit is known

    @property
    def is_upstreamed(self) -> bool:
        return self.landed or bool(self.upstream_commit)

    @property
    def first_name(self) -> str:
        return self.renamed_from or self.name


@dataclass(frozen=True)
class Series:
    project: str
    version: str
    base: Base
    patches: tuple[PatchEntry, ...] = ()
    dropped: tuple[DroppedPatch, ...] = ()
    rebased_from: str | None = None
    source_forms: tuple[str, ...] = ()  # a digest of each patch of that version, as it was brought here

    @property
    def label(self) -> str:
        return f"{self.project}@{self.version}"

    def select(self, wanted: str) -> list[PatchEntry]:
        """Finds patches by positions such as 20-44, by a glob, or as `find` does. Commas join these."""
        if exact := [entry for entry in self.patches if wanted in (entry.name, entry.file)]:
            return exact
        if "," in wanted:
            return list(
                dict.fromkeys(entry for part in wanted.split(",") for entry in self.select(part.strip()))
            )
        if ends := re.fullmatch(r"([0-9]{1,8})-([0-9]{1,8})", wanted):
            if 1 <= int(ends[1]) <= int(ends[2]) <= len(self.patches):
                return list(self.patches[int(ends[1]) - 1 : int(ends[2])])
            raise BadInput(
                f"{self.label} has no positions {wanted}",
                f"Give the lower first, from 1 to {len(self.patches)}.",
            )
        pattern = wanted.lower().removesuffix(".patch")
        return [entry for entry in self.patches if fnmatchcase(entry.name.lower(), pattern)] or [
            self.find(wanted)
        ]

    def find(self, wanted: str) -> PatchEntry:
        """Finds a patch by name, file name, position from 1, or the unique start of a name."""
        wanted = wanted.replace("\\", "/").rpartition("/")[2]
        for entry in self.patches:
            if wanted in (entry.name, entry.file):
                return entry
        if wanted.isdecimal() and len(wanted) < 9 and 1 <= int(wanted) <= len(self.patches):
            return self.patches[int(wanted) - 1]
        close = [entry for entry in self.patches if wanted and entry.name.lower().startswith(wanted.lower())]
        if len(close) == 1:
            return close[0]
        if close:
            names = ", ".join(entry.name for entry in close)
            raise BadInput(f"'{wanted}' fits several patches of {self.label}: {names}", "Give a whole name.")
        raise BadInput(
            f"{self.label} has no patch '{wanted}'",
            "Run `$COMMAND` to see the names.",
            Command("list", self.project),
        )
