"""One patch's conflicts: what a person's answers make of them, and what is offered for the rest."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from patchq.landing.blame import blame, line_ranges
from patchq.merge.blobs import BlobCache
from patchq.merge.change import Change
from patchq.merge.suggestions import Suggestion, suggest, suggested_diff
from patchq.merge.trees import FileConflict, Merge, merge_change
from patchq.model.verdicts import Conflict, ConflictKind
from patchq.replay.comparison import Comparison
from patchq.replay.decisions import Content, Decisions, Resolution, ResolvedFile
from patchq.stack.stack import Patch


class Stop(NamedTuple):
    merge: Merge  # what a person gets to edit
    conflicts: tuple[Conflict, ...]  # what the report says


@dataclass(frozen=True)
class Resolving:
    blobs: BlobCache
    comparison: Comparison
    patch: Patch
    change: Change  # under the paths that `onto` has
    onto: str
    decisions: Decisions
    remembered: Mapping[str, bytes]

    def resolve(self, failed: Merge) -> Merge:
        """Merges again with a person's files, and with the suggestions that they accepted."""
        store, merge = self.blobs.store, failed
        resolution = self.decisions.resolution_of(self.patch)
        files = dict(resolution.files) if resolution else {}
        if resolution:
            merge = self._merge_with(files)
        if self.patch.entry.name in self.decisions.suggestions_accepted and (offers := self._offers(merge)):
            for conflict in merge.conflicts:
                if offer := offers.get(conflict.file.path):
                    content = Content(conflict.mode, offer.content)
                    files[conflict.file.path] = ResolvedFile.settling(store, conflict, content)
            merge = self._merge_with(files)
        return merge

    def stop(self, failed: Merge, *, with_suggestions: bool) -> Stop:
        """Describes the conflicts that are left."""
        offers = self._offers(failed) if with_suggestions else {}
        return Stop(failed, tuple(self._describe(one, offers.get(one.file.path)) for one in failed.conflicts))

    def _merge_with(self, files: Mapping[str, ResolvedFile]) -> Merge:
        rest = tuple(file for file in self.change if file.path not in files)
        return merge_change(self.blobs, rest + Resolution("", files).change(self.blobs.store), self.onto)

    def _offers(self, merge: Merge) -> dict[str, Suggestion]:
        offers = {one.file.path: suggest(self.blobs, one, self.remembered) for one in merge.conflicts}
        return {path: offer for path, offer in offers.items() if offer}

    def _describe(self, conflict: FileConflict, offer: Suggestion | None) -> Conflict:
        return Conflict(
            conflict.file.path,
            conflict.kind,
            line_ranges(self.blobs, conflict),
            blame(self.blobs, self.comparison.both_histories, conflict),
            offer.why if offer else None,
            suggested_diff(self.blobs, conflict, offer) if offer else "",
            self._elsewhere(conflict),
        )

    def _elsewhere(self, conflict: FileConflict) -> str | None:
        if conflict.kind is ConflictKind.DELETED_UPSTREAM:
            return self.comparison.renames.namesake(conflict.file.path)
        return conflict.ours_path if conflict.ours_path != conflict.file.path else None
