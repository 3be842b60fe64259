"""Splits long conflict regions, so that the markers stay near the patch's own edits.

Git's region is as long as upstream's edit, even if that only indented the lines. After such an edit git's
diff also pairs the wrong lines, and the code that the patch changes may not be in the region at all. So the
whole file is lined up again, by words and without indentation.

This changes only what a person is shown. `--take` and remembered resolutions go by git's regions.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from patchq.git.line_diff import Edit
from patchq.merge.alignment import edits_between, pair_in_files, squeeze
from patchq.merge.blobs import Lines, Span, follow_span, is_significant, occurrences, shift, split_lines
from patchq.merge.budget import MOST_STEPS, steps_to_resolve
from patchq.merge.markers import Marked, Region, merged_lines, side_of

_LONG_REGION = 20  # lines


class _Cut(NamedTuple):
    """A line at which a region can end, with its number on each side."""

    ours: int
    base: int
    theirs: int


class _Placed(NamedTuple):
    """A region, and where the patch's side of it stands in a text."""

    span: Span
    region: Region


def narrowed(marked: Marked, patched: bytes) -> Marked:
    """Gives the same conflict with the fewest marked lines. `patched` is the file as the patch left it.

    Upstream's side of the result is the same text as before, and each of the patch's edits stays in a region.
    """
    has_long_region = any(isinstance(part, Region) and _is_long(part) for part in marked)
    if not has_long_region or steps_to_resolve(marked) > MOST_STEPS:
        return marked
    ours = split_lines(side_of(marked, "ours"))
    merged, in_merged = _with_the_patchs_side(marked)
    texts = [(merged, in_merged)]
    # The merged text has upstream's lines between the regions, so only the patch's own file shows where the
    # old code went.
    own = split_lines(patched)
    if own != merged and (in_own := _found_in(own, merged, in_merged)):
        texts.append((own, in_own))
    drawings = [marked]
    for theirs, regions in texts:
        drawing = _drawn(ours, theirs, regions)
        if _marked_lines(drawing) and _keeps_what_merged(drawing, marked, theirs):
            drawings.append(drawing)
    return min(drawings, key=_marked_lines)


def _keeps_what_merged(drawing: Marked, marked: Marked, theirs: Lines) -> bool:
    """Says whether the patch's side still has the hunks that merged.

    Git may have put one at a place that is now inside a region, and there it is on upstream's side alone.
    """
    needed = Counter(filter(is_significant, merged_lines(marked))) & Counter(theirs)
    return needed <= Counter(split_lines(side_of(drawing, "theirs")))


def _drawn(ours: Lines, theirs: Lines, regions: list[_Placed]) -> Marked:
    base, edits = _without_the_conflicting_edits(theirs, regions)
    cuts = [_Cut(-1, -1, -1), *_cuts(base, ours, edits), _Cut(len(ours), len(base), len(theirs))]
    parts: list[bytes | Region] = []
    for first, last in pairwise(cuts):
        parts += _between(
            ours[first.ours + 1 : last.ours],
            base[first.base + 1 : last.base],
            theirs[first.theirs + 1 : last.theirs],
            regions[0].region.line_end,
        )
        parts += ours[last.ours : last.ours + 1]
    return tuple(parts)


def _marked_lines(parts: Marked) -> int:
    return sum((one.ours + one.base + one.theirs).count(b"\n") for one in parts if isinstance(one, Region))


def _is_long(region: Region) -> bool:
    return max(region.ours.count(b"\n"), region.base.count(b"\n")) > _LONG_REGION


def _with_the_patchs_side(marked: Marked) -> tuple[Lines, list[_Placed]]:
    lines: list[bytes] = []
    regions = []
    for part in marked:
        start = len(lines)
        lines += split_lines(part.theirs if isinstance(part, Region) else part)
        if isinstance(part, Region):
            regions.append(_Placed((start, len(lines)), part))
    return lines, regions


def _found_in(patched: Lines, merged: Lines, regions: list[_Placed]) -> list[_Placed] | None:
    """Finds each region of the merged text in the patch's own file, or else gives None."""
    text, edits = b"\n" + b"".join(patched), edits_between(merged, patched)
    found = []
    for span, region in regions:
        start, end = follow_span(edits, span)
        if b"".join(patched[start:end]) != region.theirs:
            start = text.count(b"\n", 0, max(text.find(b"\n" + region.theirs), 0))
            end = start + span[1] - span[0]
            if not region.theirs or occurrences([text], merged[slice(*span)]) != 1:
                return None
        found.append(_Placed((start, end), region))
    is_in_order = all(first.span[1] <= second.span[0] for first, second in pairwise(found))
    return found if is_in_order else None


def _without_the_conflicting_edits(theirs: Lines, regions: list[_Placed]) -> tuple[Lines, list[Edit]]:
    """Gives the patch's file with only the hunks that merged, and the edits that bring the others back."""
    base: list[bytes] = []
    edits = []
    position = 0
    for (start, end), region in regions:
        base += theirs[position:start]
        was, at = split_lines(region.base), len(base)
        # A short region is easy to read as it is, so it stays in one piece.
        own = (
            edits_between(was, theirs[start:end]) if _is_long(region) else [Edit(0, len(was), 0, end - start)]
        )
        edits += [
            Edit(at + one.start, at + one.end, start + one.new_start, start + one.new_end) for one in own
        ]
        base += was
        position = end
    return [*base, *theirs[position:]], edits


def _cuts(base: Lines, ours: Lines, edits: list[Edit]) -> Iterator[_Cut]:
    """Finds the lines that the patch left alone, and that upstream has in some form."""
    # Blank lines and brackets would pair with any of their kind, which is how git went wrong.
    old, new = ([i for i, line in enumerate(side) if is_significant(line)] for side in (base, ours))
    edited = {line for edit in edits for line in range(edit.start, edit.end)}
    for i, j in pair_in_files([base[line] for line in old], [ours[line] for line in new]).items():
        if old[i] not in edited and ours[new[j]].endswith(b"\n"):
            yield _Cut(new[j], old[i], shift(edits, old[i]))


def _between(ours: Lines, base: Lines, theirs: Lines, line_end: bytes) -> list[bytes | Region]:
    """Shows the lines between two cuts. What all three sides begin or end with stays outside the markers."""
    if base == theirs:
        return [*ours]
    above = _shared_lines(ours, base, theirs)
    below = _shared_lines(*(side[above:][::-1] for side in (ours, base, theirs)))
    in_ours, was, in_theirs = (b"".join(side[above : len(side) - below]) for side in (ours, base, theirs))
    return [*ours[:above], Region(in_ours, was, in_theirs, line_end), *ours[len(ours) - below :]]


def _shared_lines(ours: Lines, base: Lines, theirs: Lines) -> int:
    count = 0
    for our_line, line, their_line in zip(ours, base, theirs, strict=False):
        if line != their_line or squeeze(line) != squeeze(our_line) or not our_line.endswith(b"\n"):
            break
        count += 1
    return count
