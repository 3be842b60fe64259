"""What a person has settled so far in a replay."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from patchq.git.store import Store
from patchq.merge.change import Change, FileChange
from patchq.merge.markers import Recall
from patchq.model.objects import GITLINK, Entry
from patchq.model.verdicts import Verdict
from patchq.series.stack import Patch

if TYPE_CHECKING:
    from patchq.git.merge_driver import MergeDriver


class Content(NamedTuple):
    """A file outside any store. A submodule pointer's data is its commit id."""

    mode: int
    data: bytes

    @classmethod
    def of(cls, store: Store, entry: Entry | None) -> "Content | None":
        if entry is None:
            return None
        return cls(entry.mode, entry.id.encode() + b"\n" if entry.mode == GITLINK else store.read(entry.id))

    def entry(self, store: Store) -> Entry:
        return Entry(
            self.mode, self.data.decode().strip() if self.mode == GITLINK else store.write("blob", self.data)
        )


class ResolvedFile(NamedTuple):
    """Kept as a change to upstream's file, so that it still merges if an earlier decision alters that."""

    old_path: str
    before: Content | None
    after: Content | None


class Move(NamedTuple):
    """Hunks of the file `source` are settled in `target`, where upstream has their code now."""

    source: str
    target: str


@dataclass(frozen=True)
class Resolution:
    patch_id: str  # a resolution is void once the patch has been edited
    files: Mapping[str, ResolvedFile]
    moves: tuple[Move, ...] = ()  # as the person saw them

    def change(self, store: Store) -> Change:
        return tuple(
            FileChange(
                old_path, path, before.entry(store) if before else None, after.entry(store) if after else None
            )
            for path, (old_path, before, after) in self.files.items()
            if before or after
        )


class Aids(NamedTuple):
    """What helps with conflicts, besides patchq's own resolvers."""

    recall: Recall
    driver: "Callable[[], MergeDriver | None]"


def patch_id(patch: Patch) -> str:
    return hashlib.sha256(patch.text.diff).hexdigest()


@dataclass
class Decisions:
    dropped: set[str] = field(default_factory=set)
    kept: set[str] = field(default_factory=set)
    release_only: dict[str, str] = field(default_factory=dict)  # by name, the reason
    reasons: dict[str, str] = field(default_factory=dict)  # for the dropped ones
    drops_likely: bool = False  # for one replay: every likely-upstreamed patch that isn't kept is dropped
    last_bulk_drop: set[str] = field(default_factory=set)  # what `undo` takes back
    resolutions: dict[str, Resolution] = field(default_factory=dict)
    suggestions_accepted: set[str] = field(default_factory=set)  # all of these patches'
    proposals_accepted: set[str] = field(default_factory=set)  # single ones, by id

    def resolution_of(self, patch: Patch) -> Resolution | None:
        resolution = self.resolutions.get(patch.entry.name)
        return resolution if resolution and resolution.patch_id == patch_id(patch) else None

    def keeps(self, patch: Patch) -> bool:
        return patch.entry.name in self.kept or self.resolution_of(patch) is not None

    def drops(self, patch: Patch, verdict: Verdict | None) -> bool:
        is_accepted = self.drops_likely and verdict is Verdict.LIKELY_UPSTREAMED and not self.keeps(patch)
        return is_accepted or patch.entry.name in self.dropped

    @property
    def names(self) -> set[str]:
        """Lists the patches that are decided on by name. A resolution knows its own patch."""
        return {*self.dropped, *self.kept, *self.release_only, *self.suggestions_accepted}

    def forget(self, name: str) -> None:
        self.take_back(name)
        self.suggestions_accepted.discard(name)

    def take_back(self, name: str) -> None:
        """Leaves it open again whether a patch is carried."""
        for names in (self.dropped, self.kept):
            names.discard(name)
        for reasons in (self.release_only, self.reasons):
            reasons.pop(name, None)

    def __bool__(self) -> bool:
        return bool(self.dropped or self.kept or self.release_only or self.resolutions)
