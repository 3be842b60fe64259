"""Diffs two texts by line. libgit2 hashes all that it is given, so it gets only the parts that differ."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

_BLOCK = 512
_MARGIN = 2 * _BLOCK  # shared text that stays on each side of a difference, for a hunk to slide in
_WORTH_CUTTING = 12 * _MARGIN
_CUTS = 7


class Edit(NamedTuple):
    """Lines `start:end` of the old text became `new_start:new_end`, counted from 0."""

    start: int
    end: int
    new_start: int
    new_end: int


def line_edits(old: bytes, new: bytes) -> list[Edit]:
    import pygit2

    flags = pygit2.enums.DiffOption.FORCE_TEXT | pygit2.enums.DiffOption.PATIENCE
    edits, line, counted, growth = [], 0, 0, 0
    for offset, was, now in _differing_parts(old, new, 0):
        line, counted = line + old.count(b"\n", counted, offset), offset
        for hunk in pygit2.Patch.create_from(was, now, flag=flags, context_lines=0).hunks:
            start = line + hunk.old_start - bool(hunk.old_lines)  # an empty side names the line before it
            edits.append(Edit(start, start + hunk.old_lines, start + growth, start + growth + hunk.new_lines))
            growth += hunk.new_lines - hunk.old_lines
    return edits


def rough_edit(old: bytes, new: bytes) -> Edit:
    """Spans all of `line_edits` and some lines more, and takes no diff."""
    head, tail = _shared_ends(old, new)
    start = old.count(b"\n", 0, head)
    end, new_end = (start + _count_lines(text, head, len(text) - tail) for text in (old, new))
    return Edit(start, end, start, new_end)


def _count_lines(text: bytes, start: int, end: int) -> int:
    return text.count(b"\n", start, end) + (start < end and not text.endswith(b"\n", start, end))


def _differing_parts(old: bytes, new: bytes, offset: int) -> Iterator[tuple[int, bytes, bytes]]:
    """Gives each part's place in the old text, and its two sides."""
    if old == new:
        return
    head, tail = _shared_ends(old, new)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if not (cuts := _cuts(old, new)):
        yield offset + head, old, new
        return
    for (start, new_start), (end, new_end) in pairwise([(0, 0), *cuts, (len(old), len(new))]):
        yield from _differing_parts(old[start:end], new[new_start:new_end], offset + head + start)


def _shared_ends(old: bytes, new: bytes) -> tuple[int, int]:
    """Measures whole lines that both texts begin and end with, less the margin."""
    most, view = min(len(old), len(new)), memoryview(new)
    head = bisect_left(range(0, most, _BLOCK), True, key=lambda size: not old.startswith(view[:size]))
    head = old.rfind(b"\n", 0, max(head * _BLOCK - _MARGIN, 0)) + 1
    sizes = range(0, most - head - _MARGIN, _BLOCK)
    tail = bisect_left(sizes, True, key=lambda size: not old.endswith(view[len(new) - size :]))
    tail = len(old) - old.find(b"\n", len(old) - max(tail * _BLOCK - _MARGIN, 0)) - 1
    return head, tail if tail < len(old) else 0


def _cuts(old: bytes, new: bytes) -> list[tuple[int, int]]:
    """Finds line starts amid text that each side has just once. If any of that has moved, it gives none."""
    if min(len(old), len(new)) < _WORTH_CUTTING:
        return []
    found = {}
    for number in range(1, _CUTS + 1):
        cut = old.rfind(b"\n", 0, number * len(old) // (_CUTS + 1)) + 1
        if cut >= _BLOCK and old.count(around := old[cut - _BLOCK : cut + _BLOCK]) == 1 == new.count(around):
            found[cut] = new.find(around) + _BLOCK
    return list(found.items()) if all(one < other for one, other in pairwise(found.values())) else []
