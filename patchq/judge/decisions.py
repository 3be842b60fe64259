"""What the user has decided so far in a replay: drops, keeps, accepted suggestions and resolutions.

These values are saved by field name or position while a job is pending, so the fields keep their names.
"""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from patchq.git.store import Store
from patchq.merge.change import Change, FileChange
from patchq.merge.markers import Recall
from patchq.model.objects import EXECUTABLE, FILE, GITLINK, Entry
from patchq.model.triage import Decision
from patchq.model.verdicts import Verdict
from patchq.series.stack import Patch

if TYPE_CHECKING:
    from patchq.git.merge_driver import MergeDriver


class Content(NamedTuple):
    """A file's mode and bytes, which outlast the session's git objects. A submodule's are its commit id."""

    mode: int
    data: bytes

    @classmethod
    def of(cls, store: Store, entry: Entry | None) -> "Content | None":
        if entry is None:
            return None
        return cls(entry.mode, entry.id.encode() + b"\n" if entry.mode == GITLINK else store.read(entry.id))

    @property
    def is_text(self) -> bool:
        return self.mode in (FILE, EXECUTABLE) and b"\0" not in self.data[:8000]  # git's own rule

    def entry(self, store: Store) -> Entry:
        if self.mode == GITLINK:
            return Entry(GITLINK, self.data.decode().strip())
        return Entry(self.mode, store.write("blob", self.data))


class ResolvedFile(NamedTuple):
    """A change from upstream's file to the resolved one. It still merges if an earlier patch changes."""

    old_path: str
    before: Content | None
    after: Content | None


class Move(NamedTuple):
    """Some hunks of the file `source` are resolved in `target`, where upstream has moved their code."""

    source: str
    target: str


@dataclass(frozen=True)
class Resolution:
    patch_id: str  # the resolution is no longer used once the patch has been edited
    files: Mapping[str, ResolvedFile]
    moves: tuple[Move, ...] = ()  # those that the user was shown

    def change(self, store: Store) -> Change:
        return tuple(
            FileChange(
                old_path, path, before.entry(store) if before else None, after.entry(store) if after else None
            )
            for path, (old_path, before, after) in self.files.items()
            if before or after
        )


class Aids(NamedTuple):
    """The other sources of suggestions: remembered resolutions, and the user's merge driver."""

    recall: Recall
    driver: "Callable[[], MergeDriver | None]"
    suggests: bool = True  # False for a command that shows no suggestions
    only_patch: str | None = None  # for a command that shows the conflicts of this patch alone


def patch_id(patch: Patch) -> str:
    return hashlib.sha256(patch.text.diff).hexdigest()


@dataclass
class Decisions:
    """Patches are known by their names here."""

    dropped: set[str] = field(default_factory=set)
    kept: set[str] = field(default_factory=set)
    release_only: dict[str, str] = field(default_factory=dict)  # each with its reason
    reasons: dict[str, str] = field(default_factory=dict)  # why a patch was dropped
    drops_likely: bool = False  # for one replay: every likely-upstreamed patch that isn't kept is dropped
    last_bulk_drop: set[str] = field(default_factory=set)  # what `undo` takes back
    resolutions: dict[str, Resolution] = field(default_factory=dict)
    suggestions_accepted: set[str] = field(default_factory=set)  # patches whose suggestions are all accepted
    proposals_accepted: set[str] = field(default_factory=set)  # the ids of single accepted suggestions
    paused_at: str = ""  # this patch stops even if it is resolved, because the user has opened more files

    @property
    def left_out(self) -> set[str]:
        return {*self.dropped, *self.release_only}

    @property
    def names(self) -> set[str]:
        """The patches with a decision that holds only their name. A resolution has its patch's id."""
        return {*self.dropped, *self.kept, *self.release_only, *self.suggestions_accepted}

    @property
    def took_work(self) -> bool:
        """False if the user has only accepted suggestions, which is easy to do again."""
        return bool(self.dropped or self.kept or self.release_only or self.resolutions)

    def resolution_of(self, patch: Patch) -> Resolution | None:
        resolution = self.resolutions.get(patch.entry.name)
        return resolution if resolution and resolution.patch_id == patch_id(patch) else None

    def keeps(self, patch: Patch) -> bool:
        return patch.entry.name in self.kept or self.resolution_of(patch) is not None

    def drops(self, patch: Patch, verdict: Verdict | None) -> bool:
        is_accepted = self.drops_likely and verdict is Verdict.LIKELY_UPSTREAMED and not self.keeps(patch)
        return is_accepted or patch.entry.name in self.dropped

    def decide(self, name: str, decision: Decision, reason: str | None) -> None:
        self.take_back(name)
        if decision is Decision.RELEASE_ONLY:
            self.release_only[name] = reason or "it belongs to that release"
        elif decision is Decision.KEEP:
            self.kept.add(name)
        else:
            self.dropped.add(name)
            if reason:
                self.reasons[name] = reason

    def take_back(self, name: str) -> None:
        """Removes the decision to drop a patch, to keep it or to leave it behind."""
        self.dropped.discard(name)
        self.kept.discard(name)
        self.release_only.pop(name, None)
        self.reasons.pop(name, None)

    def forget(self, name: str) -> None:
        self.take_back(name)
        self.suggestions_accepted.discard(name)
