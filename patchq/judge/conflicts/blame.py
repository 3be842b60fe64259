"""Says where a conflict is, and which upstream commits changed those lines."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from patchq.git.line_diff import edits_touching
from patchq.judge.history import History, Step
from patchq.judge.tracker import Passage, Position, Trail, follow
from patchq.merge.blobs import BlobCache, Span
from patchq.merge.budget import MOST_STEPS, steps_to_resolve
from patchq.merge.lines import clusters, sides_of
from patchq.merge.trees import FileConflict
from patchq.model.verdicts import CommitInfo, ConflictKind

_MOST_HUNKS_FOLLOWED = 30  # in one file
_MOST_PARTS = 40  # of a file with markers; more than this makes a second diff slow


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


class Suspects(NamedTuple):
    """What one history knows about a conflict."""

    history: History
    steps: list[Step]  # the changes behind the conflict, newest first
    trails: dict[Span, Trail]  # by the lines of each conflicting hunk; empty if they weren't followed


class Blame(NamedTuple):
    spans: list[Span]  # the old lines of each hunk that conflicts; none for a whole file or a very large one
    gained: Suspects  # among the commits that only the new base has
    taken_away: Suspects  # among the commits that only the old base has
    commits: tuple[CommitInfo, ...]  # those of both, each newest first
    moved_to: tuple[str, ...]  # the other files in which the tracker last saw the patch's lines


def blame(blobs: BlobCache, histories: Iterable[History], conflict: FileConflict) -> Blame:
    """Finds the commits behind a conflict."""
    spans = _conflicting_spans(blobs, conflict)
    gained, taken_away = (_suspects(history, conflict, spans) for history in histories)
    commits = [one.history.commit(step.commit) for one in (gained, taken_away) for step in one.steps]
    ends = [trail.end for one in (gained, taken_away) for trail in one.trails.values()]
    moved_to = [end.path for end in ends if end and end.path not in conflict.file.names]
    return Blame(
        spans,
        gained,
        taken_away,
        tuple(CommitInfo(commit.id, commit.subject) for commit in commits),
        tuple(dict.fromkeys(moved_to)),
    )


def _suspects(history: History, conflict: FileConflict, spans: list[Span]) -> Suspects:
    steps = history.steps(conflict.file)
    trails = follow_spans(history, conflict, spans) if len(spans) <= _MOST_HUNKS_FOLLOWED else {}
    if conflict.kind is ConflictKind.DELETED_UPSTREAM:
        behind = [step for step in _lasting(steps) if step.new is None or step.old is None]
    elif trails:
        touching = {step for trail in trails.values() for step, _ in passages_touching(trail)}
        touching.update(trail.unreadable for trail in trails.values() if trail.unreadable)
        behind = _lasting([step for step in steps if step in touching])
    else:
        behind = _lasting(steps)  # with no trails, any change to the file may be a cause
    not_merges = [step for step in behind if len(history.commit(step.commit).parents) < 2]
    return Suspects(history, (not_merges or behind)[::-1], trails)


def _conflicting_spans(blobs: BlobCache, conflict: FileConflict) -> list[Span]:
    file = conflict.file
    if not (file.old and file.new and conflict.marked) or steps_to_resolve(conflict.marked) > MOST_STEPS:
        return []
    spans = [span for collision in collisions(blobs, conflict) for span in collision.patch]
    return spans or [edit[:2] for edit in blobs.edits(file.old_blob, file.new_blob)]


def follow_spans(history: History, conflict: FileConflict, spans: Iterable[Span]) -> dict[Span, Trail]:
    file, steps = conflict.file, history.steps(conflict.file)
    if not (file.old and steps):
        return {}
    return {
        span: follow(history, Position(file.names[0], file.old, span), steps, from_any_version=True)
        for span in spans
    }


def passages_touching(trail: Trail) -> Iterator[tuple[Step, Passage]]:
    """Gives the commits that moved the lines, or changed them or the lines right next to them."""
    for step, passage in trail.passages:
        if passage.after is None or passage.is_move or edits_touching(passage.edits, passage.before.span):
            yield step, passage


def _lasting(steps: list[Step]) -> list[Step]:
    """Leaves out a change that the next one undid exactly, and that one too."""
    kept: list[Step] = []
    for step in steps:
        if kept and (kept[-1].old, kept[-1].new) == (step.new, step.old):
            kept.pop()
        else:
            kept.append(step)
    return kept
