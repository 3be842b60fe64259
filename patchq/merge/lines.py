"""Merges edits that git calls a conflict only because they are close together."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from patchq.git.line_diff import Edit
from patchq.merge.blobs import BlobCache, Lines, Span, indentation, is_significant, overlaps, touches


@dataclass
class Cluster:
    """Edits from both sides that touch each other, with the base lines `start:end` that they span."""

    start: int
    end: int
    ours: list[Edit]
    theirs: list[Edit]


def clusters(ours: Sequence[Edit], theirs: Sequence[Edit]) -> Iterator[Cluster]:
    """Groups the edits that overlap or meet, as git does for a conflict."""
    return _grouped(ours, theirs, touches)


def overlapping_clusters(ours: Sequence[Edit], theirs: Sequence[Edit]) -> Iterator[Cluster]:
    """Groups the edits that share a line or a point of insertion, and not those that only touch."""
    return _grouped(ours, theirs, lambda first, second: overlaps(first, second) or first == second)


def _grouped(
    ours: Sequence[Edit], theirs: Sequence[Edit], belong_together: Callable[[Span, Span], bool]
) -> Iterator[Cluster]:
    current: Cluster | None = None
    for edit, is_ours in sorted([*((edit, True) for edit in ours), *((edit, False) for edit in theirs)]):
        if current is None or not belong_together((current.start, current.end), edit[:2]):
            if current:
                yield current
            current = Cluster(edit.start, edit.end, [], [])
        current.end = max(current.end, edit.end)
        (current.ours if is_ours else current.theirs).append(edit)
    if current:
        yield current


def splice(base: Lines, start: int, end: int, edits: Sequence[tuple[Edit, Lines]]) -> list[bytes]:
    """Applies edits that don't overlap, each with the text that its new lines come from."""
    result: list[bytes] = []
    for edit, source in sorted(edits, key=lambda item: item[0][:2]):
        result += [*base[start : edit.start], *source[edit.new_start : edit.new_end]]
        start = edit.end
    return [*result, *base[start:end]]


def merge_adjacent(blobs: BlobCache, blob_ids: tuple[str, str, str]) -> bytes | None:
    """Joins edits to different lines, which needs nobody's judgement of order. None means they collide."""
    base, ours, theirs = (blobs.lines(blob) for blob in blob_ids)
    result: list[bytes] = []
    position = 0
    for cluster in clusters(blobs.edits(blob_ids[0], blob_ids[1]), blobs.edits(blob_ids[0], blob_ids[2])):
        merged = _join(base, ours, theirs, cluster)
        if merged is None or loses_its_block(base, theirs, cluster):
            return None
        result += [*base[position : cluster.start], *merged]
        position = cluster.end
    result += base[position:]
    if any(not line.endswith(b"\n") for line in result[:-1]):
        return None  # a line after one that ends the file without a newline
    return b"".join(result)


def merge_superset(blobs: BlobCache, blob_ids: tuple[str, str, str]) -> bytes | None:
    """Merges if, wherever the sides meet, theirs has all the lines of ours and only adds to them."""
    base, ours, theirs = (blobs.lines(blob) for blob in blob_ids)
    result: list[bytes] = []
    position = 0
    for cluster in clusters(blobs.edits(blob_ids[0], blob_ids[1]), blobs.edits(blob_ids[0], blob_ids[2])):
        mine, yours = sides_of(base, ours, theirs, cluster)
        if (
            cluster.ours
            and cluster.theirs
            and not only_adds_to(base[cluster.start : cluster.end], mine, yours)
        ):
            return None
        result += [*base[position : cluster.start], *(yours if cluster.theirs else mine)]
        position = cluster.end
    return b"".join([*result, *base[position:]])


def only_adds_to(base: Lines, ours: Lines, theirs: Lines) -> bool:
    """Says whether ours has a new line, and theirs has all of ours and nothing that ours removed."""
    in_base, in_ours, remaining = set(base), set(ours), iter(theirs)
    if in_ours <= in_base or (in_base - in_ours).intersection(theirs):
        return False
    return all(line in remaining for line in ours)


def sides_of(base: Lines, ours: Lines, theirs: Lines, cluster: Cluster) -> tuple[Lines, Lines]:
    """Gives a cluster's lines as each side has them."""
    return (
        splice(base, cluster.start, cluster.end, [(edit, ours) for edit in cluster.ours]),
        splice(base, cluster.start, cluster.end, [(edit, theirs) for edit in cluster.theirs]),
    )


def _join(base: Lines, ours: Lines, theirs: Lines, cluster: Cluster) -> Lines | None:
    edits = [(edit, ours) for edit in cluster.ours]
    for edit in cluster.theirs:
        added = theirs[edit.new_start : edit.new_end]
        if any(e[:2] == edit[:2] and ours[e.new_start : e.new_end] == added for e in cluster.ours):
            continue
        if any(overlaps(other[:2], edit[:2]) or other[:2] == edit[:2] for other in cluster.ours):
            return None
        edits.append((edit, theirs))
    return splice(base, cluster.start, cluster.end, edits)


def loses_its_block(base: Lines, theirs: Lines, cluster: Cluster) -> bool:
    """Says whether their new lines continue a block whose opening line our side removed."""
    removals = {edit.end: edit for edit in cluster.ours if edit.new_start == edit.new_end}
    for edit in cluster.theirs:
        removal = removals.get(edit.start)
        first = next(filter(is_significant, theirs[edit.new_start : edit.new_end]), None)
        if removal is None or first is None:
            continue
        removed = base[removal.start : removal.end]
        outer = [line for line in removed if line.strip() and indentation(line) < indentation(first)]
        if outer and outer[-1].rstrip().endswith((b":", b"{")):
            return True
    return False
