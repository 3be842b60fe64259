"""Turns the histories of a patch's hunks into what a person reads."""

from collections.abc import Sequence

from patchq.judge.conflicts.blame import collisions
from patchq.judge.events import Event, Happening
from patchq.judge.hunks import Aspect, Hunk
from patchq.judge.proof import PatchHistory
from patchq.merge.blobs import BlobCache, readable
from patchq.merge.trees import FileConflict
from patchq.model.verdicts import HunkEvent, HunkEvidence, HunkState

_MOST_HUNKS = 500


def describe_hunks(
    blobs: BlobCache, found: PatchHistory, conflicts: Sequence[FileConflict]
) -> tuple[HunkEvidence, ...]:
    with_lines = {one.hunk.file for one in found.hunks if one.hunk.aspect is Aspect.LINES}
    colliding = {
        one.file: {span for place in collisions(blobs, one) for span in place.patch}
        if one.file in with_lines
        else set()
        for one in conflicts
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
                tuple(HunkEvent(event.happening.value, event.step.commit) for event in one.events),
                (*(doubt.value for doubt in one.doubts), *map(_what_happened, one.setbacks)),
            )
        )
    return tuple(described)


def describe_setback(event: Event, *, is_part: bool) -> str:
    """Continues a sentence that begins with the commit."""
    return {
        Happening.REVERTED: "reverted {it}",
        Happening.REVERTED_IN_PASSING: "put the old code back for {it} during other work",
        Happening.OLD_CODE_BACK: "brought back lines that the patch removes",
        Happening.ERASED: "deleted {it} and kept the code around it",
        Happening.ALTERED: "changed {it} in a way that may undo it",
        Happening.GUARDED: "put {it} under {detail}",
        Happening.SWITCHED_OFF: "switched {it} off with {detail}",
        Happening.TARGET_GONE: "removed the target {detail}",
        Happening.NOT_FOLLOWED: "or an earlier commit changed {it}, and the patch is too large to follow",
        Happening.UNREADABLE: "wrote a version that the clone lacks, which may be a revert",
    }[event.happening].format(it="a part of it" if is_part else "it", detail=event.detail)


def _what_happened(event: Event) -> str:
    return f"{event.step.commit[:12]} {describe_setback(event, is_part=event.share < 1)}"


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
