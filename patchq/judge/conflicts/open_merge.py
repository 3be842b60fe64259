"""A failed merge as a person gets it, and its saved form, which outlasts the session's git objects."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from patchq.git.store import Store
from patchq.git.trees import changes, graft
from patchq.judge.decisions import Move, ResolvedFile
from patchq.merge.change import Change
from patchq.merge.trees import FileConflict, Merge
from patchq.model.objects import PathChange, TreeId

# Saving more than this for each stop would take longer than judging the patch again.
_MOST_BYTES_SAVED = 2 << 20


@dataclass(frozen=True)
class OpenMerge(Merge):
    """Hunks have followed their code, and accepted suggestions are in."""

    resolved: Mapping[str, ResolvedFile] = field(default_factory=dict)  # what a resolution starts from
    moves: tuple[Move, ...] = ()
    restated: frozenset[str] = frozenset()  # the conflicts whose markers aren't git's own
    memory_key: str = ""


class SavedMerge(NamedTuple):
    """An `OpenMerge` as a change to its tree, so it still fits when other files of that tree have changed."""

    merged: tuple[PathChange, ...]
    conflicts: tuple[FileConflict, ...]
    blobs: dict[str, bytes]  # those that neither upstream nor the patch has
    resolved: dict[str, ResolvedFile]
    moves: tuple[Move, ...]
    restated: tuple[str, ...]
    memory_key: str

    @classmethod
    def of(cls, store: Store, merge: OpenMerge, onto: TreeId, change: Change) -> "SavedMerge | None":
        """Gives None if the files are too large."""
        merged = tuple(changes(store, onto, merge.tree))
        sides = [side for one in merge.conflicts for side in (one.file.old, one.file.new)]
        made = {*sides, *(one.new for one in merged)} - {
            side for file in change for side in (file.old, file.new)
        }
        blobs = {entry.id: store.read(entry.id) for entry in made if entry and entry.is_blob}
        texts = [*blobs.values(), *(part for one in merge.conflicts for part in one.marked)]
        if sum(len(text) for text in texts if isinstance(text, bytes)) > _MOST_BYTES_SAVED:
            return None
        resolved, restated = dict(merge.resolved), tuple(merge.restated)
        return cls(merged, merge.conflicts, blobs, resolved, merge.moves, restated, merge.memory_key)

    def restore(self, store: Store, onto: TreeId) -> OpenMerge:
        for data in self.blobs.values():
            store.write("blob", data)
        cleared = graft(store, onto, {one.path: None for one in self.merged if one.new is None})
        tree = graft(store, cleared, {one.path: one.new for one in self.merged if one.new})
        return OpenMerge(
            tree, self.conflicts, self.resolved, self.moves, frozenset(self.restated), self.memory_key
        )
