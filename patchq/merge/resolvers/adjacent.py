"""The sides changed neighbouring lines, or added different lines at one place. Upstream's come first."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from patchq.git.line_diff import Edit, edits_touching
from patchq.merge.blobs import Lines
from patchq.merge.hazards import repeats_an_item
from patchq.merge.lines import Cluster, loses_its_block, overlapping_clusters, sides_of
from patchq.merge.resolvers.contained import UPSTREAM_HAS_IT
from patchq.merge.resolvers.indented import is_indented_anew
from patchq.merge.resolvers.seam import Clash, SuggestedEdit, Trees

REASON = "adjacent lines"
MergeLines = Callable[[Lines, Lines, Lines], Lines | None]


def suggest(clash: Clash, trees: Trees) -> SuggestedEdit | None:
    merged = interleave(clash, lambda *_: None)
    if merged is None or repeats_an_item(clash, merged):
        return None
    return clash.resolved_as(merged, UPSTREAM_HAS_IT if list(merged) == list(clash.ours) else REASON)


def interleave(clash: Clash, merge_shared: MergeLines) -> Lines | None:
    """Makes both sides' edits. `merge_shared` is given the lines that both changed."""
    whole = Cluster(0, len(clash.base), clash.our_edits, clash.their_edits)
    if not clash.file.base or loses_its_block(clash.base, clash.theirs, whole) or is_indented_anew(clash):
        return None
    our_hunks, their_hunks = clash.our_hunks, clash.their_hunks
    if _splits(our_hunks, clash.their_edits, clash.base) or _splits(their_hunks, clash.our_edits, clash.base):
        return None
    their_ends = {hunk.end for hunk in their_hunks if hunk.start < hunk.end}
    our_starts = {hunk.start for hunk in our_hunks if hunk.start < hunk.end}
    result: list[bytes] = []
    position = 0
    for group in overlapping_clusters(clash.our_edits, clash.their_edits):
        was = clash.base[group.start : group.end]
        ours, theirs = sides_of(clash.base, clash.ours, clash.theirs, group)
        merged: Lines | None
        if ours == theirs or not group.theirs:
            merged = ours
        elif not group.ours or (not theirs and set(was).issuperset(ours)):
            merged = theirs
        elif any(line.strip() for line in was):
            merged = merge_shared(was, ours, theirs)
        else:
            # New lines stay next to the changed line that they came with.
            ends_theirs = group.start in their_ends
            starts_ours = group.end in our_starts
            merged = [*theirs, *ours] if ends_theirs or starts_ours else [*ours, *theirs]
        if merged is None:
            return None
        result += [*clash.base[position : group.start], *merged]
        position = group.end
    result += clash.base[position:]
    return result if _continues_as_written(clash, result) else None


def _splits(hunks: Sequence[Edit], others: Sequence[Edit], base: Lines) -> bool:
    """Says whether the other side adds lines in the middle of a hunk that isn't line for line."""
    own = set(hunks)
    insertions = [other for other in others if other.start == other.end and other not in own]
    for hunk in hunks:
        if hunk.end - hunk.start == hunk.new_end - hunk.new_start:
            continue
        inside = [one.start for one in edits_touching(insertions, hunk[:2]) if one.start > hunk.start]
        if inside and any(line.strip() for line in base[inside[0] : hunk.end]):
            return True
    return False


def _continues_as_written(clash: Clash, merged: Lines) -> bool:
    """A new line must follow a backslash if it did so on its own side, and only then."""

    def continuing(lines: Lines) -> set[tuple[bytes, bool]]:
        above = clash.above[-1][1] if clash.above else b""
        return {(line, before.rstrip().endswith(b"\\")) for before, line in pairwise([above, *lines])}

    written = continuing(clash.ours) | continuing(clash.theirs)
    return not any((line, not continues) in written for line, continues in continuing(merged) - written)
