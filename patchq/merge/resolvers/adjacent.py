"""The sides changed neighbouring lines, or added different lines at one place. Upstream's come first."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from patchq.git.line_diff import Edit
from patchq.merge.blobs import Lines, overlaps
from patchq.merge.lines import Cluster, loses_its_block, sides_of
from patchq.merge.resolvers.indented import is_indented_anew
from patchq.merge.resolvers.seam import Clash, Proposal, Trees

REASON = "adjacent lines"
MergeLines = Callable[[Lines, Lines, Lines], Lines | None]


def propose(clash: Clash, trees: Trees) -> Proposal | None:
    merged = interleave(clash, lambda *_: None)
    return None if merged is None else clash.settled_as(merged, REASON)


def interleave(clash: Clash, merge_shared: MergeLines) -> Lines | None:
    """Makes both sides' edits. `merge_shared` is given the lines that both changed."""
    whole = Cluster(0, len(clash.base), clash.our_edits, clash.their_edits)
    if not clash.file.base or loses_its_block(clash.base, clash.theirs, whole) or is_indented_anew(clash):
        return None
    our_hunks, their_hunks = clash.our_hunks, clash.their_hunks
    if _splits(our_hunks, clash.their_edits, clash.base) or _splits(their_hunks, clash.our_edits, clash.base):
        return None
    result: list[bytes] = []
    position = 0
    for group in _overlapping(clash):
        was = clash.base[group.start : group.end]
        ours, theirs = sides_of(clash.base, clash.ours, clash.theirs, group)
        merged: Lines | None
        if ours == theirs or not group.theirs:
            merged = ours
        elif not group.ours or (not theirs and all(line in was for line in ours)):
            merged = theirs
        elif any(line.strip() for line in was):
            merged = merge_shared(was, ours, theirs)
        else:
            # New lines stay next to the changed line that they came with.
            ends_theirs = any(hunk.start < group.start == hunk.end for hunk in their_hunks)
            starts_ours = any(hunk.start == group.end < hunk.end for hunk in our_hunks)
            merged = [*theirs, *ours] if ends_theirs or starts_ours else [*ours, *theirs]
        if merged is None:
            return None
        result += [*clash.base[position : group.start], *merged]
        position = group.end
    result += clash.base[position:]
    return result if _continues_as_written(clash, result) else None


def _splits(hunks: Sequence[Edit], others: Sequence[Edit], base: Lines) -> bool:
    """Says whether the other side adds lines in the middle of a hunk that isn't line for line."""
    return any(
        hunk.start < other.start == other.end
        and any(line.strip() for line in base[other.end : hunk.end])
        and hunk.end - hunk.start != hunk.new_end - hunk.new_start
        and other not in hunks
        for hunk in hunks
        for other in others
    )


def _continues_as_written(clash: Clash, merged: Lines) -> bool:
    """A new line must follow a backslash if it did so on its own side, and only then."""

    def continuing(lines: Lines) -> set[tuple[bytes, bool]]:
        above = clash.above[-1][1] if clash.above else b""
        return {(line, before.rstrip().endswith(b"\\")) for before, line in pairwise([above, *lines])}

    written = continuing(clash.ours) | continuing(clash.theirs)
    return not any((line, not continues) in written for line, continues in continuing(merged) - written)


def _overlapping(clash: Clash) -> Iterator[Cluster]:
    """Groups the edits that share a line or a point of insertion, and not those that only touch."""
    sides: list[tuple[Edit, bool]] = [(edit, True) for edit in clash.our_edits]
    sides += [(edit, False) for edit in clash.their_edits]
    group: Cluster | None = None
    for edit, is_ours in sorted(sides, key=lambda item: item[0][:2]):
        span = (group.start, group.end) if group else (-1, -1)
        if group is None or not (overlaps(span, edit[:2]) or span == edit[:2]):
            if group:
                yield group
            group = Cluster(edit.start, edit.end, [], [])
        group.end = max(group.end, edit.end)
        (group.ours if is_ours else group.theirs).append(edit)
    if group:
        yield group
