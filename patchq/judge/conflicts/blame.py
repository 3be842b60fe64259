"""Says where a conflict is, and which upstream commits changed those lines."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from patchq.git.line_diff import edits_touching
from patchq.judge.history import History, Step
from patchq.merge.blobs import BlobCache, Span, follow_span, overlaps
from patchq.merge.lines import clusters, sides_of
from patchq.merge.trees import FileConflict
from patchq.model.verdicts import CommitInfo, ConflictKind


class Collision(NamedTuple):
    """One place where the two sides meet, as lines of the text that the patch was written for."""

    patch: list[Span]
    upstream: list[Span]
    in_ours: Span


def collisions(blobs: BlobCache, conflict: FileConflict) -> list[Collision]:
    if conflict.kind not in (ConflictKind.CONTENT, ConflictKind.BOTH_ADDED):
        return []
    base, ours, theirs = conflict.blob_ids
    drift = blobs.edits(base, ours)
    found = []
    for cluster in clusters(drift, blobs.edits(base, theirs)):
        if cluster.ours and cluster.theirs:
            sides = sides_of(blobs.lines(base), blobs.lines(ours), blobs.lines(theirs), cluster)
            if sides[0] != sides[1]:
                first = cluster.ours[0].new_start - (cluster.ours[0].start - cluster.start)
                spans = [[edit[:2] for edit in edits] for edits in (cluster.theirs, cluster.ours)]
                found.append(Collision(spans[0], spans[1], (first, first + len(sides[0]))))
    return found


def line_ranges(blobs: BlobCache, conflict: FileConflict) -> tuple[tuple[int, int], ...]:
    spans = [collision.in_ours for collision in collisions(blobs, conflict)]
    if not spans and conflict.kind is ConflictKind.CONTENT:
        # Git lined the texts up in another way, so its own regions are all that there is to go by.
        line = 0
        for part in conflict.marked:
            length = (part if isinstance(part, bytes) else part.ours).count(b"\n")
            if not isinstance(part, bytes):
                spans.append((line, line + length))
            line += length
    return tuple((start + 1, max(end, start + 1)) for start, end in spans)


def blame(blobs: BlobCache, histories: Iterable[History], conflict: FileConflict) -> tuple[CommitInfo, ...]:
    """Lists the commits behind a conflict, newest first."""
    spans = [span for collision in collisions(blobs, conflict) for span in collision.patch]
    if not spans and conflict.kind is ConflictKind.CONTENT:
        spans = [edit[:2] for edit in blobs.edits(conflict.file.old_blob, conflict.file.new_blob)]
    found = []
    for history in histories:
        steps = list(_behind(history, conflict, spans))
        commits = [history.commit(step.commit) for step in reversed(steps)]
        found += [commit for commit in commits if len(commit.parents) < 2] or commits
    return tuple(CommitInfo(commit.id, commit.subject) for commit in found)


def _lasting(steps: list[Step]) -> list[Step]:
    """Leaves out a change that the next one undid exactly, and that one too."""
    kept: list[Step] = []
    for step in steps:
        if kept and (kept[-1].old, kept[-1].new) == (step.new, step.old):
            kept.pop()
        else:
            kept.append(step)
    return kept


def _behind(history: History, conflict: FileConflict, spans: list[Span]) -> Iterator[Step]:
    """Follows the patch's lines through the file's versions, and gives the steps that changed them."""
    blobs = history.blobs
    # In each version: the patch's own lines, and what upstream had already changed next to them.
    places = {conflict.file.old_blob: (spans, list[Span]())}

    def carry(old: str, new: str) -> None:
        edits, (own, nearby) = blobs.edits(old, new), places[old]
        beside = {edit[2:] for span in own for edit in edits_touching(edits, span)}
        beside.update(follow_span(edits, span) for span in nearby)
        places.setdefault(new, ([follow_span(edits, span) for span in own], list(beside)))

    for step in _lasting(history.steps(conflict.file)):
        if conflict.kind is ConflictKind.DELETED_UPSTREAM:
            yield from [step] * (step.new is None or step.old is None)
        elif not (spans and history.is_readable(step.old, step.new)):
            yield step
        elif (old := blobs.text_of(step.old)) and (new := blobs.text_of(step.new)):
            if old not in places:
                carry(conflict.file.old_blob, old)
            carry(old, new)
            made, (own, nearby) = blobs.edits(old, new), places[old]
            cuts_in = (overlaps(edit[:2], span) for span in nearby for edit in edits_touching(made, span))
            yield from [step] * (any(edits_touching(made, span) for span in own) or any(cuts_in))
        else:
            yield step
