"""Merges edits that git calls a conflict only because they are close together."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from patchq.git.content import Edit
from patchq.merge.blobs import BlobCache, Lines, indentation, is_significant, overlaps, touches, words

# An item is whole, so that `1.2.3` or `!ready` is never pieced together from two sides.
_TOKEN = re.compile(rb"""[^\s,;|()\[\]{}"']+|\s+|.""", re.DOTALL)
_LIST_ITEM = re.compile(rb"[,;|]|gfx\d")
_MOST_TOKENS = 4000  # the token diff is quadratic


@dataclass
class Cluster:
    """Edits from both sides that touch each other, with the base lines `start:end` that they span."""

    start: int
    end: int
    ours: list[Edit]
    theirs: list[Edit]


def clusters(ours: Sequence[Edit], theirs: Sequence[Edit]) -> Iterator[Cluster]:
    current: Cluster | None = None
    for edit, is_ours in sorted([*((edit, True) for edit in ours), *((edit, False) for edit in theirs)]):
        if current is None or not touches((current.start, current.end), edit[:2]):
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


def merge_adjacent(
    blobs: BlobCache, blob_ids: tuple[str, str, str], *, within_lines: bool
) -> tuple[bytes, str] | None:
    """Gives a text with both sides' edits and a word on how, or None if they really collide.

    Without `within_lines` it joins only edits to different lines, which needs nobody's judgement of order.
    """
    base, ours, theirs = (blobs.lines(blob) for blob in blob_ids)
    result: list[bytes] = []
    position, how, known = 0, "adjacent lines", set(base)
    for cluster in clusters(blobs.edits(blob_ids[0], blob_ids[1]), blobs.edits(blob_ids[0], blob_ids[2])):
        added = [line for edit in cluster.theirs for line in theirs[edit.new_start : edit.new_end]]
        if cluster.ours and _loses_its_block(base, theirs, cluster):
            return None
        agreed = len(set(map(tuple, sides_of(base, ours, theirs, cluster)))) == 1
        if (
            within_lines
            and cluster.ours
            and not agreed
            and _repeats(added, [line for line in ours if line not in known])
        ):
            return None
        merged = _join(base, ours, theirs, cluster, both_may_insert=within_lines)
        if merged is None and within_lines:
            merged = _join_items(base[cluster.start : cluster.end], *sides_of(base, ours, theirs, cluster))
            how = "different items of one line"
        if merged is None:
            return None
        result += [*base[position : cluster.start], *merged]
        position = cluster.end
    result += base[position:]
    if any(not line.endswith(b"\n") for line in result[:-1]):
        return None  # a line after one that ends the file without a newline
    return b"".join(result), how


def merge_superset(blobs: BlobCache, blob_ids: tuple[str, str, str]) -> bytes | None:
    """Merges if, wherever the sides meet, theirs has all the lines of ours and only adds to them."""
    base, ours, theirs = (blobs.lines(blob) for blob in blob_ids)
    result: list[bytes] = []
    position = 0
    for cluster in clusters(blobs.edits(blob_ids[0], blob_ids[1]), blobs.edits(blob_ids[0], blob_ids[2])):
        mine, yours = sides_of(base, ours, theirs, cluster)
        if cluster.ours and cluster.theirs:
            was, remaining = base[cluster.start : cluster.end], iter(yours)
            brings_back = any(line in yours and line not in mine for line in was)
            if (
                brings_back
                or all(line in was for line in mine)
                or not all(line in remaining for line in mine)
            ):
                return None
        result += [*base[position : cluster.start], *(yours if cluster.theirs else mine)]
        position = cluster.end
    return b"".join([*result, *base[position:]])


def sides_of(base: Lines, ours: Lines, theirs: Lines, cluster: Cluster) -> tuple[Lines, Lines]:
    """Gives a cluster's lines as each side has them."""
    return (
        splice(base, cluster.start, cluster.end, [(edit, ours) for edit in cluster.ours]),
        splice(base, cluster.start, cluster.end, [(edit, theirs) for edit in cluster.theirs]),
    )


def _join(
    base: Lines, ours: Lines, theirs: Lines, cluster: Cluster, *, both_may_insert: bool
) -> Lines | None:
    edits = [(edit, ours) for edit in cluster.ours]
    for edit in cluster.theirs:
        added = theirs[edit.new_start : edit.new_end]
        if any(e[:2] == edit[:2] and ours[e.new_start : e.new_end] == added for e in cluster.ours):
            continue
        for other in cluster.ours:
            same_place = other[:2] == edit[:2]
            if overlaps(other[:2], edit[:2]) or (same_place and not both_may_insert):
                return None
            if both_may_insert and _repeats(added, ours[other.new_start : other.new_end]):
                return None
        edits.append((edit, theirs))
    return splice(base, cluster.start, cluster.end, edits)


def _loses_its_block(base: Lines, theirs: Lines, cluster: Cluster) -> bool:
    """Says whether their new lines continue a block whose opening line our side removed."""
    for edit in cluster.theirs:
        removals = (one for one in cluster.ours if one.end == edit.start and one.new_start == one.new_end)
        first = next(filter(is_significant, theirs[edit.new_start : edit.new_end]), None)
        for removal in removals if first else ():
            outer = [
                line
                for line in base[removal.start : removal.end]
                if line.strip() and indentation(line) < indentation(first or b"")
            ]
            if outer and outer[-1].rstrip().endswith((b":", b"{")):
                return True
    return False


def _repeats(added: Lines, others: Lines) -> bool:
    """Says whether keeping both would say something twice."""
    said = {line.strip() for line in others if is_significant(line)}
    return any(line.strip() in said for line in added)


def _token_edits(old: Lines, new: Lines) -> list[Edit]:
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [Edit(*step[1:]) for step in steps if step[0] != "equal"]


def _join_items(base_lines: Lines, our_lines: Lines, their_lines: Lines) -> Lines | None:
    base, ours, theirs = (_TOKEN.findall(b"".join(lines)) for lines in (base_lines, our_lines, their_lines))
    if not base or max(len(base), len(ours), len(theirs)) > _MOST_TOKENS:
        return None
    merged: list[bytes] = []
    position = 0
    for cluster in clusters(_token_edits(base, ours), _token_edits(base, theirs)):
        sides = ((cluster.ours, ours), (cluster.theirs, theirs))
        inserted = [
            b"".join(text[e.new_start : e.new_end])
            for edits, text in sides
            for e in edits
            if e.start == e.end
        ]
        if cluster.ours and cluster.theirs and not all(map(_LIST_ITEM.search, inserted)):
            return None  # words that meet with no separator would make a phrase that neither side wrote
        joined = _join(base, ours, theirs, cluster, both_may_insert=True)
        if joined is None:
            return None
        merged += [*base[position : cluster.start], *joined]
        position = cluster.end
    text = b"".join([*merged, *base[position:]])
    # Two items run together, or one that both sides added, show up as a wrong count of words.
    was, mine, yours = words(base_lines), words(our_lines), words(their_lines)
    expected = was - (was - mine | was - yours) + (mine - was | yours - was)
    return text.splitlines(keepends=True) if words([text]) == expected else None
