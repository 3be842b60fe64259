"""Turns a case's findings into what a person reads."""

from collections.abc import Sequence

from patchq.landing.blame import collisions
from patchq.landing.hunks import Aspect, Hunk
from patchq.landing.timeline import HunkHistory
from patchq.merge.blobs import BlobCache, readable
from patchq.merge.trees import FileConflict
from patchq.model.verdicts import HunkEvidence, HunkState
from patchq.stack.needs import meet

_MOST_HUNKS = 500


def describe_hunks(
    blobs: BlobCache, fates: Sequence[HunkHistory], conflicts: Sequence[FileConflict]
) -> tuple[HunkEvidence, ...]:
    troubled = {
        conflict.file: [span for one in collisions(blobs, conflict) for span in one.patch] or None
        for conflict in conflicts
    }
    hunks = []
    for fate in fates[:_MOST_HUNKS]:
        piece, state = fate.piece, fate.state
        if state is HunkState.NEEDED and meet(troubled.get(piece.file, []), [piece.edit[:2]]):
            state = HunkState.CONFLICT
        step = fate.backout if state is HunkState.REVERTED else fate.landing
        line = piece.edit.start + 1 if piece.aspect is Aspect.LINES else 0
        hunks.append(HunkEvidence(piece.file.path, line, state, step.commit if step else None, _text(piece)))
    return tuple(hunks)


def _text(piece: Hunk) -> str:
    if piece.aspect is Aspect.LINES:
        sides = (("-", piece.removed), ("+", piece.added))
        return "\n".join(readable(lines, 30, sign) for sign, lines in sides if lines)
    return {
        Aspect.CONTENT: "sets the whole content",
        Aspect.DELETION: "deletes the file",
        Aspect.NAME: f"renames it from {piece.file.old_path}",
        Aspect.MODE: "changes the file's mode",
    }[piece.aspect]
