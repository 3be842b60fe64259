"""Says where a conflict is, and which upstream commits changed those lines."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from patchq.git.line_diff import edits_touching
from patchq.judge.history import History, Step
from patchq.judge.tracker import Position, Trail, follow
from patchq.merge.blobs import BlobCache, Span
from patchq.merge.budget import MOST_STEPS, steps_to_resolve
from patchq.merge.lines import clusters, sides_of
from patchq.merge.trees import FileConflict
from patchq.model.verdicts import CommitInfo, ConflictKind

_MOST_HUNKS_FOLLOWED = 30  # in one file

_MOST_PARTS = 40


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
    is_large = len(conflict.marked) > _MOST_PARTS
    spans = [] if is_large else [collision.in_ours for collision in collisions(blobs, conflict)]
    if not spans and conflict.kind is ConflictKind.CONTENT:
        # Git's own regions serve if it lined the texts up in another way, or if a second diff would be slow.
        line = 0
        for part in conflict.marked:
            length = (part if isinstance(part, bytes) else part.ours).count(b"\n")
            if not isinstance(part, bytes):
                spans.append((line, line + length))
            line += length
    return tuple((start + 1, max(end, start + 1)) for start, end in spans)


class Causes(NamedTuple):
    commits: tuple[CommitInfo, ...]  # newest first
    moved_to: tuple[str, ...]  # the other files in which the tracker last saw the patch's lines


def blame(blobs: BlobCache, histories: Iterable[History], conflict: FileConflict) -> Causes:
    """Finds the commits behind a conflict."""
    found, moved_to = [], []
    for history in histories:
        steps = history.steps(conflict.file)
        trails = _trails(history, conflict, steps)
        if conflict.kind is ConflictKind.DELETED_UPSTREAM:
            behind = [step for step in _lasting(steps) if step.new is None or step.old is None]
        elif trails:
            causes = {step for trail in trails for step in _causes_on(trail)}
            behind = _lasting([step for step in steps if step in causes])
        else:
            behind = _lasting(steps)
        commits = [history.commit(step.commit) for step in reversed(behind)]
        found += [commit for commit in commits if len(commit.parents) < 2] or commits
        moved_to += [
            trail.end.path for trail in trails if trail.end and trail.end.path not in conflict.file.names
        ]
    return Causes(
        tuple(CommitInfo(commit.id, commit.subject) for commit in found), tuple(dict.fromkeys(moved_to))
    )


def _trails(history: History, conflict: FileConflict, steps: list[Step]) -> list[Trail]:
    """Follows each of the patch's hunks that conflict. With no trails, any change to the file is a cause."""
    blobs, file = history.blobs, conflict.file
    if (
        not (steps and file.old and file.new and conflict.marked)
        or steps_to_resolve(conflict.marked) > MOST_STEPS
    ):
        return []
    spans = [span for collision in collisions(blobs, conflict) for span in collision.patch]
    spans = spans or [edit[:2] for edit in blobs.edits(file.old_blob, file.new_blob)]
    if len(spans) > _MOST_HUNKS_FOLLOWED:
        return []
    starts = [Position(file.names[0], file.old, span) for span in spans]
    return [follow(history, start, steps, from_any_version=True) for start in starts]


def _causes_on(trail: Trail) -> Iterator[Step]:
    """Gives the commits that moved the lines, or changed them or the lines right next to them."""
    for step, passage in trail.passages:
        if passage.after is None or passage.is_move or edits_touching(passage.edits, passage.before.span):
            yield step
    if trail.unreadable:
        yield trail.unreadable


def _lasting(steps: list[Step]) -> list[Step]:
    """Leaves out a change that the next one undid exactly, and that one too."""
    kept: list[Step] = []
    for step in steps:
        if kept and (kept[-1].old, kept[-1].new) == (step.new, step.old):
            kept.pop()
        else:
            kept.append(step)
    return kept
