"""Diffs two texts by line, but only where they differ, and only where somebody looks.

Comparing bytes is far quicker than diffing lines. So texts are cut into parts at what they share, and libgit2
gets a part when it is asked for. The edits are the same in whatever order that happens.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

Span = tuple[int, int]

_BLOCK = 512
_MARGIN = 2 * _BLOCK  # shared text that stays on each side of a difference, for a hunk to slide in
_WORTH_CUTTING = 12 * _MARGIN
_PARTS = 8
_END = itemgetter(1)


class Edit(NamedTuple):
    """Lines `start:end` of the old text became `new_start:new_end`, counted from 0."""

    start: int
    end: int
    new_start: int
    new_end: int


def edits_touching(edits: Sequence[Edit], span: Span) -> list[Edit]:
    index = bisect_left(edits, span[0], key=_END)
    found = []
    while index < len(edits) and edits[index].start <= span[1]:
        found.append(edits[index])
        index += 1
    return found


def line_edits(old: bytes, new: bytes) -> list[Edit]:
    return LineDiff(lambda: (old, new)).exact()


class LineDiff:
    """`edits` always lead from the old text to the new. Until it is looked at, a whole part is one edit."""

    def __init__(self, texts: Callable[[], tuple[bytes, bytes]]) -> None:
        self._texts = texts  # they are read anew, since a history has too many to hold
        self._parts: dict[Edit, tuple[slice, slice]] = {}
        self.edits = list(self._cut(*texts(), [], (0, 0), (0, 0)))

    @classmethod
    def known(cls, edits: list[Edit]) -> "LineDiff":
        diff = cls(lambda: (b"", b""))
        diff.edits = edits
        return diff

    def exact(self) -> list[Edit]:
        while self._parts:
            self._refine(list(self._parts))
        return self.edits

    def exact_near(self, span: Span) -> list[Edit]:
        """Makes those edits exact that touch a span of the old text."""
        while self._parts and (parts := self._parts.keys() & edits_touching(self.edits, span)):
            self._refine(list(parts))
        return self.edits

    def _refine(self, parts: Sequence[Edit]) -> None:
        (old, new), finer = self._texts(), {}
        for part in parts:
            here, there = self._parts.pop(part)
            was, now, lines = old[here], new[there], (part.start, part.new_start)
            cuts = _cuts(was, now)
            offsets = here.start, there.start
            finer[part] = list(self._cut(was, now, cuts, offsets, lines) if cuts else _diff(was, now, *lines))
        self.edits = [edit for rough in self.edits for edit in finer.get(rough, (rough,))]

    def _cut(self, old: bytes, new: bytes, cuts: list[Span], offsets: Span, lines: Span) -> Iterator[Edit]:
        """Gives the parts that differ. `offsets` and `lines` say where in the whole texts these two begin."""
        line, new_line = lines
        for (start, new_start), (end, new_end) in pairwise([(0, 0), *cuts, (len(old), len(new))]):
            was, now = old[start:end], new[new_start:new_end]
            head, tail = (len(was), 0) if was == now else _shared_ends(was, now)
            skipped = was.count(b"\n", 0, head)
            line, new_line = line + skipped, new_line + skipped
            if was != now:
                size, new_size = (_count_lines(text, head, len(text) - tail) for text in (was, now))
                part = Edit(line, line + size, new_line, new_line + new_size)
                self._parts[part] = (
                    slice(offsets[0] + start + head, offsets[0] + end - tail),
                    slice(offsets[1] + new_start + head, offsets[1] + new_end - tail),
                )
                yield part
                skipped = was.count(b"\n", len(was) - tail) if cuts else 0
                line, new_line = part.end + skipped, part.new_end + skipped


def _diff(old: bytes, new: bytes, line: int, new_line: int) -> Iterator[Edit]:
    import pygit2

    flags = pygit2.enums.DiffOption.FORCE_TEXT | pygit2.enums.DiffOption.PATIENCE
    for hunk in pygit2.Patch.create_from(old, new, flag=flags, context_lines=0).hunks:
        # An empty side of a hunk names the line before it.
        start = line + hunk.old_start - bool(hunk.old_lines)
        new_start = new_line + hunk.new_start - bool(hunk.new_lines)
        yield Edit(start, start + hunk.old_lines, new_start, new_start + hunk.new_lines)


def _count_lines(text: bytes, start: int, end: int) -> int:
    return text.count(b"\n", start, end) + (start < end and not text.endswith(b"\n", start, end))


def _shared_ends(old: bytes, new: bytes) -> Span:
    """Measures whole lines that both texts begin and end with, less the margin."""
    most, view = min(len(old), len(new)), memoryview(new)
    head = bisect_left(range(0, most, _BLOCK), True, key=lambda size: not old.startswith(view[:size]))
    head = old.rfind(b"\n", 0, max(head * _BLOCK - _MARGIN, 0)) + 1
    sizes = range(0, most - head - _MARGIN, _BLOCK)
    tail = bisect_left(sizes, True, key=lambda size: not old.endswith(view[len(new) - size :]))
    tail = len(old) - old.find(b"\n", len(old) - max(tail * _BLOCK - _MARGIN, 0)) - 1
    return head, tail if tail < len(old) else 0


def _cuts(old: bytes, new: bytes) -> list[Span]:
    """Finds line starts amid text that both have once, at about the same place, and in the same order."""
    if min(len(old), len(new)) < _WORTH_CUTTING:
        return []
    found, growth = {}, len(new) - len(old)
    reach = abs(growth) + len(old) // _PARTS
    for number in range(1, _PARTS):
        cut = old.rfind(b"\n", 0, number * len(old) // _PARTS) + 1
        around, near = old[cut - _BLOCK : cut + _BLOCK], (max(cut - reach, 0), cut + reach)
        at = new.find(around, *near) if cut >= _BLOCK else -1
        if at >= 0 and new.find(around, at + 1, near[1]) < 0 and old.count(around, *near) == 1:
            found[cut] = at + _BLOCK
    return list(found.items()) if all(one < other for one, other in pairwise(found.values())) else []
