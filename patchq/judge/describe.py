"""Turns the histories of a patch's hunks into what a person reads."""

from collections.abc import Sequence

from patchq.judge.conflicts.blame import collisions
from patchq.judge.hunks import Aspect, Hunk
from patchq.judge.proof import PatchHistory
from patchq.merge.blobs import BlobCache, readable
from patchq.merge.trees import FileConflict
from patchq.model.verdicts import HunkEvent, HunkEvidence, HunkState

_MOST_HUNKS = 500


def describe_hunks(
    blobs: BlobCache, found: PatchHistory, conflicts: Sequence[FileConflict]
) -> tuple[HunkEvidence, ...]:
    colliding = {
        one.file: {span for place in collisions(blobs, one) for span in place.patch} for one in conflicts
    }
    described = []
    for one in found.hunks[:_MOST_HUNKS]:
        hunk, state = one.hunk, one.state
        spans = colliding.get(hunk.file)
        if state is HunkState.NEEDED and spans is not None and (not spans or hunk.edit[:2] in spans):
            state = HunkState.CONFLICT
        step = (one.revert and one.revert.step) if state is HunkState.REVERTED else one.landing
        described.append(
            HunkEvidence(
                hunk.file.path,
                hunk.edit.start + 1 if hunk.aspect is Aspect.LINES else 0,
                state,
                step.commit if step else None,
                _text(hunk),
                tuple(HunkEvent(event.happening.value, event.step.commit) for event in one.timeline),
                tuple(doubt.value for doubt in one.doubts),
            )
        )
    return tuple(described)


def _text(hunk: Hunk) -> str:
    if hunk.aspect is Aspect.LINES:
        sides = (("-", hunk.removed), ("+", hunk.added))
        return "\n".join(readable(lines, 30, sign) for sign, lines in sides if lines)
    return {
        Aspect.CONTENT: "sets the whole content",
        Aspect.DELETION: "deletes the file",
        Aspect.NAME: f"renames it from {hunk.file.old_path}",
        Aspect.MODE: "changes the file's mode",
    }[hunk.aspect]
