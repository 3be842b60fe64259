"""Finds where the lines around a hunk stand now, among the lines that a file has gained.

This isn't the job of the tracker in `judge/`. That one goes from commit to commit, says which commits changed
some lines, and ends at one approximate place. Its files are among those that are searched here.

A suggestion needs more: the exact lines, in a text that no commit has, because the earlier patches and this
patch's other hunks are in it. It also needs every place that fits, since two of them mean no suggestion.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from patchq.merge.alignment import Pairs, edits_between, equal_pairs, pair_lines, squeeze
from patchq.merge.blobs import WORD, Lines, indentation, is_significant
from patchq.merge.budget import Budget, steps_to_scan

_CONTEXT = 6  # lines with a word in them, on each side of a hunk
_SLACK = 12  # lines that the code may have gained there
_LEAST_BYTES = 24  # less than this matches by chance
_EDITED = 0.7  # what an edited line counts for, beside an equal one
_OUTSIDE = 8  # how many times less a line outside the hunk's block counts
_MOST_PLACES = 12
_WIDEST_GAP = 60
_LEAST_SHARED_LINES = 3  # what a rewritten file has kept of the old one
_LEAST_SHARE = 0.1


@dataclass(frozen=True)
class Needle:
    """A hunk's lines `start:end` in the text that it was written for."""

    lines: Lines
    start: int
    end: int
    is_gone: Callable[[int], bool]  # whether upstream took a line away from there
    is_indented: bool

    @cached_property
    def above(self) -> list[int]:
        return self._context(range(self.start - 1, -1, -1))

    @cached_property
    def below(self) -> list[int]:
        return self._context(range(self.end, len(self.lines)))

    def _context(self, outwards: range) -> list[int]:
        return list(islice((line for line in outwards if is_significant(self.lines[line])), _CONTEXT))

    @cached_property
    def weights(self) -> dict[int, float]:
        """Weighs each line that upstream took away. A long line near the hunk counts most."""
        distances = dict.fromkeys(range(self.start, self.end), 1)
        for side in (self.above, self.below):
            # What stands outside the hunk's function may well have gone another way.
            edge = next((n for n, line in enumerate(side) if not indentation(self.lines[line])), len(side))
            inside = edge if self.is_indented else len(side)
            if side is self.above:
                inside += 1  # the function's first line belongs to it
            distances |= {line: (n + 2) * (1 if n < inside else _OUTSIDE) for n, line in enumerate(side)}
        return {
            line: min(len(squeeze(self.lines[line])), 60) / far
            for line, far in distances.items()
            if self.is_gone(line) and is_significant(self.lines[line])
        }

    @cached_property
    def telling(self) -> list[int]:
        return sorted(self.weights, key=lambda line: -self.weights[line])[: 2 * _CONTEXT]

    @property
    def window(self) -> range:
        first, last = min([self.start, *self.above]), max([self.end - 1, *self.below])
        return range(max(first - 2, 0), min(last + 3, len(self.lines)))


@dataclass(frozen=True)
class Candidate:
    path: str
    start: int
    end: int
    share: float  # of the needle's weight
    is_rough: bool  # the hunk's own lines or neighbours aren't all there
    above: Sequence[tuple[bytes, bytes]] = ()
    below: Sequence[tuple[bytes, bytes]] = ()


class Haystack:
    """A file that is searched for a `Needle`: the lines around a hunk."""

    def __init__(
        self, path: str, lines: Lines, earlier: Callable[[], Lines], patched: Lines, budget: Budget
    ) -> None:
        """`patched` are the lines that the patch itself has put there."""
        self.path, self._lines, self._earlier, self._patched = path, lines, earlier, set(patched)
        self._budget = budget

    @property
    def is_new(self) -> bool:
        return not self._earlier()

    def descends_from(self, lines: Lines) -> bool:
        telling = {key for key in map(squeeze, lines) if len(key) >= _LEAST_BYTES // 2}
        shared = len(telling & self._gained.keys())
        return shared >= max(_LEAST_SHARED_LINES, _LEAST_SHARE * len(telling))

    @cached_property
    def _squeezed(self) -> bytes:
        return b"".join(self._lines).translate(None, b" \t\r")

    @cached_property
    def _gained(self) -> dict[bytes, list[int]]:
        """Indexes the file's new lines. Code that was here before only looks like the code that moved."""
        self._budget.spend(len(self._lines))
        gained = defaultdict(list)
        for edit in edits_between(self._earlier(), self._lines):
            for line in range(edit.new_start, edit.new_end):
                if self._lines[line] not in self._patched:
                    gained[squeeze(self._lines[line])].append(line)
        return gained

    def places(self, needle: Needle, *, loosely: bool) -> list[Candidate]:
        found: dict[tuple[int, int], Candidate] = {}
        explained: set[tuple[int, int]] = set()
        seeds = (seed for seed in self._seeds(needle, loosely) if seed not in explained)
        for line, at in islice(seeds, _MOST_PLACES):
            pairs = self._pairs_around(needle, line, at)
            explained.update(pairs.items())
            if place := self._place(needle, pairs):
                rival = next((key for key in found if key[0] <= place.end and place.start <= key[1]), None)
                if rival is None or found[rival].share < place.share:
                    found[rival or (place.start, place.end)] = place
        return list(found.values())

    def _seeds(self, needle: Needle, loosely: bool) -> Iterator[tuple[int, int]]:
        """Gives lines of the needle with where they may stand, the rarest first."""
        self._budget.spend(1 + steps_to_scan(len(self._squeezed)))
        keys = {line: squeeze(needle.lines[line]) for line in needle.telling}
        seeds = [(line, self._gained.get(key, [])) for line, key in keys.items() if key in self._squeezed]
        if loosely:
            seeds += [(line, self._resembling(needle.lines[line])) for line in keys]
        for line, places in sorted(seeds, key=lambda seed: len(seed[1])):
            yield from ((line, at) for at in places)

    @cached_property
    def _words(self) -> list[set[bytes]]:
        return [set(WORD.findall(line)) for line in self._lines]

    def _resembling(self, line: bytes) -> list[int]:
        self._budget.spend(len(self._lines))
        wanted = set(WORD.findall(line))
        return [at for at, has in enumerate(self._words) if 3 * len(wanted & has) >= 2 * len(wanted | has)]

    def _pairs_around(self, needle: Needle, line: int, at: int) -> Pairs:
        """Pairs the lines above and below one known pair, so a second copy nearby isn't taken for it."""
        window, pairs = needle.window, {line: at}
        self._budget.spend(len(window) * _SLACK)
        reach = max(at - (line - window.start) - _SLACK, 0)
        upwards = pair_lines(needle.lines[window.start : line][::-1], self._lines[reach:at][::-1])
        pairs |= {line - 1 - i: at - 1 - j for i, j in upwards.items()}
        reach = at + window.stop - line + _SLACK
        downwards = pair_lines(needle.lines[line + 1 : window.stop], self._lines[at + 1 : reach])
        pairs |= {line + 1 + i: at + 1 + j for i, j in downwards.items()}
        return dict(sorted(pairs.items()))

    def _place(self, needle: Needle, pairs: Pairs) -> Candidate | None:
        matched = {
            line: 1 if squeeze(needle.lines[line]) == squeeze(self._lines[pairs[line]]) else _EDITED
            for line in needle.weights.keys() & pairs.keys()
        }
        if sum(len(squeeze(needle.lines[line])) for line in matched) < _LEAST_BYTES:
            return None
        share = sum(needle.weights[line] * worth for line, worth in matched.items())
        # What stayed at the old place can't be the same code here.
        anchors = {i: j for i, j in pairs.items() if needle.lines[i].strip() and _went(needle, i)}
        exact = self._exact_span(needle, anchors)
        above, below = (
            [(needle.lines[i], self._lines[j]) for i, j in anchors.items() if i in side]
            for side in (range(needle.start), range(needle.end, len(needle.lines)))
        )
        start, end = exact or _rough_span(needle, anchors, self._lines)
        return Candidate(self.path, start, end, share / sum(needle.weights.values()), not exact, above, below)

    def _exact_span(self, needle: Needle, anchors: Pairs) -> tuple[int, int] | None:
        old, new = needle.lines, self._lines
        if own := [line for line in range(needle.start, needle.end) if old[line].strip()]:
            if own[0] not in anchors or own[-1] not in anchors:
                return None
            start = _past_blanks(new, anchors[own[0]] - 1, needle.start - own[0]) + 1
            return start, _past_blanks(new, anchors[own[-1]] + 1, needle.end - own[-1] - 1)
        above = next((line for line in range(needle.start - 1, -1, -1) if old[line].strip()), -1)
        below = next((line for line in range(needle.end, len(old)) if old[line].strip()), -1)
        if any(line >= 0 and line not in anchors and _went(needle, line) for line in (above, below)):
            return None
        blanks = needle.end - needle.start
        if above in anchors:
            start = _past_blanks(new, anchors[above] + 1, needle.start - above - 1)
            if below not in anchors:
                return start, _past_blanks(new, start, blanks)
            return start, max(start, _past_blanks(new, anchors[below] - 1, needle.end - below) + 1)
        if below not in anchors:
            return None
        end = _past_blanks(new, anchors[below] - 1, needle.end - below) + 1
        return _past_blanks(new, end - 1, -blanks) + 1, end

    def rough_place(self, needle: Needle) -> Candidate | None:
        """Places a hunk in a rewritten file by the lines that the two files share, however far away."""
        self._budget.spend(len(needle.lines) + len(self._lines))
        pairs = equal_pairs(needle.lines, self._lines)
        anchors = {i: j for i, j in pairs.items() if len(squeeze(needle.lines[i])) >= _LEAST_BYTES // 2}
        if len(anchors) < _LEAST_SHARED_LINES:
            return None
        return Candidate(self.path, *_rough_span(needle, anchors, self._lines), 0, is_rough=True)


def _went(needle: Needle, line: int) -> bool:
    """Says whether a line left its place. A bracket counts as gone with its neighbours."""
    if is_significant(needle.lines[line]) or needle.start <= line < needle.end:
        return needle.is_gone(line) or needle.start <= line < needle.end
    return needle.is_gone(line) or any(map(needle.is_gone, [*needle.above[:1], *needle.below[:1]]))


def _past_blanks(lines: Lines, at: int, most: int) -> int:
    """Steps over up to `most` blank lines, upwards if that is negative."""
    step = 1 if most > 0 else -1
    for _ in range(abs(most)):
        if not 0 <= at < len(lines) or lines[at].strip():
            break
        at += step
    return at


def _rough_span(needle: Needle, anchors: Pairs, lines: Lines) -> tuple[int, int]:
    """Gives what stands between the nearest lines that are known on each side."""
    starts = [j + 1 for i, j in anchors.items() if i < needle.start][-1:]
    ends = [j for i, j in anchors.items() if i >= needle.end][:1]
    if starts and ends and ends[0] - starts[0] <= _WIDEST_GAP:
        # A common line, such as `return false;`, may have been paired with a later one of its kind.
        following = [squeeze(needle.lines[line]) for line in needle.below[:1]]
        gap = range(starts[0], ends[0])
        return starts[0], next((line for line in gap if squeeze(lines[line]) in following), ends[0])
    own = [j for i, j in anchors.items() if needle.start <= i < needle.end]
    if own:
        return own[0], own[-1] + 1
    nearest = starts[0] if starts else ends[0]
    return nearest, nearest
