"""Places hunks where GNU patch does: at an offset, with no context, or with fuzz."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, takewhile

from patchq.patch.apply import matches
from patchq.patch.hunk import Hunk


@dataclass(frozen=True)
class Placed:
    hunk: Hunk
    index: int  # of its first line in the old file
    fuzz: int = 0
    left_its_edge: bool = False  # its short context tied it to the file's start or end, and it isn't there


def place_hunks(hunks: list[Hunk], lines: list[bytes], most_fuzz: int) -> list[Placed]:
    """Places hunks in turn, and stops before the first that fits nowhere."""
    placed: list[Placed] = []
    offset = done_until = 0
    for hunk in hunks:
        found = next(_placements(hunk, lines, stated_index(hunk) + offset, done_until, most_fuzz), None)
        if found is None:
            break
        placed.append(found)
        offset = found.index - stated_index(hunk)
        done_until = found.index + len(hunk.before) - _context(hunk)[1]
    return placed


def stated_index(hunk: Hunk) -> int:
    """Returns the index that the hunk's header names. With no old lines, the header names the line above."""
    return max(hunk.old_start - 1, 0) if hunk.before else hunk.old_start


def patched(lines: list[bytes], placed: list[Placed]) -> list[bytes]:
    """Makes the changes. Context comes from the file, since with fuzz the hunk's own may differ."""
    result: list[bytes] = []
    copied = 0
    for one in placed:
        index = one.index
        for line in one.hunk.lines:
            if line.startswith(b"+"):
                result += [*lines[copied:index], line[1:]]
                copied = index
                continue
            if line.startswith(b"-"):
                result += lines[copied:index]
                copied = index + 1
            index += 1
    result += lines[copied:]
    return [line if line.endswith(b"\n") else line + b"\n" for line in result[:-1]] + result[-1:]


def already_at(placed: Placed, lines: list[bytes]) -> int | None:
    """Finds the hunk's added lines in the file, which suggests that it was applied before.

    Returns the line of the longest run of added lines, or None unless every run is there.
    """
    hunk = placed.hunk
    runs = [[line[1:] for line in run] for adds, run in groupby(hunk.lines, _is_added) if adds]
    squeezed, before = _squeezed(lines), _squeezed(hunk.before)
    found = []
    for run in map(_squeezed, runs):
        wanted = [line for line in run if line]
        if re.search(rb"\w", b"".join(wanted)) and not set(wanted) <= set(before):
            core = run[run.index(wanted[0]) : len(run) - run[::-1].index(wanted[-1])]
            found.append((len(core), next(matches(core, squeezed, placed.index), -1)))
    return max(found)[1] + 1 if found and all(index >= 0 for _, index in found) else None


def _is_added(line: bytes) -> bool:
    return line.startswith(b"+")


def _squeezed(lines: list[bytes]) -> list[bytes]:
    return [b"".join(line.split()) for line in lines]


def _context(hunk: Hunk) -> tuple[int, int]:
    """Counts the context lines above the first change, and below the last."""
    above, below = (
        sum(1 for _ in takewhile(lambda line: line.startswith(b" "), lines))
        for lines in (hunk.lines, hunk.lines[::-1])
    )
    return above, below


def _placements(
    hunk: Hunk, lines: list[bytes], guess: int, done_until: int, most_fuzz: int
) -> Iterator[Placed]:
    """Yields the best place first. Earlier hunks have changed the lines before `done_until`."""
    if not hunk.before:
        if guess >= done_until:
            yield Placed(hunk, min(guess, len(lines)))
        return
    above, below = _context(hunk)
    for fuzz in range(min(most_fuzz, max(above, below)) + 1):
        for index in _indexes(hunk, lines, guess, fuzz):
            if index >= done_until or (index >= guess and index + above >= done_until):
                yield Placed(hunk, index, fuzz)
    # GNU patch calls it fuzz when a hunk with little context on one side leaves the edge of the file.
    # Every line still matches, and git asks for no more than that, except at line 1.
    if above and below:
        whole = matches(hunk.before, lines, guess)
        yield from (Placed(hunk, index, left_its_edge=True) for index in whole if index + above >= done_until)


def _indexes(hunk: Hunk, lines: list[bytes], guess: int, fuzz: int) -> Iterator[int]:
    """Yields where the hunk matches with this much fuzz.

    As in GNU patch, fuzz shortens the longer context first. If one side is still shorter, the hunk must be
    at that end of the file.
    """
    above, below = _context(hunk)
    skip_above, skip_below = (fuzz + side - max(above, below) for side in (above, below))
    first = max(skip_above, 0)
    wanted = hunk.before[first : len(hunk.before) - max(skip_below, 0)]
    at_start = skip_above < 0 and hunk.old_start <= 1
    if at_start or skip_below < 0:
        index = 0 if at_start else len(lines) - len(hunk.before)
        if index >= 0 and lines[index + first : index + first + len(wanted)] == wanted:
            yield index
        return
    yield from (index - first for index in matches(wanted, lines, guess + first) if index >= first)
