"""Makes the draft of a conflicting file, which has upstream's side of each clash, and applies edits to it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from patchq.merge.blobs import Lines, overlaps
from patchq.merge.lines import clusters, sides_of
from patchq.merge.markers import Marked, Region
from patchq.merge.resolvers.seam import Clash, Replacement, Sides

_CONTEXT = 12  # enough lines, as a rule, to reach the one that opens the block


def draft(path: str, file: Sides) -> tuple[list[bytes], list[Clash]]:
    """Merges the hunks that can be merged, and gives the rest as clashes."""
    text: list[bytes] = []
    clashes = []
    position = 0
    found = list(clusters(file.our_edits, file.their_edits))
    for cluster, limit in zip(found, [*(one.start for one in found[1:]), len(file.base)], strict=False):
        before = file.base[position : cluster.start]
        text += before
        ours, theirs = sides_of(file.base, file.ours, file.theirs, cluster)
        if cluster.ours and cluster.theirs and ours != theirs:
            after = file.base[cluster.end : min(limit, cluster.end + _CONTEXT)]
            above, below = ([(line, line) for line in side] for side in (before[-_CONTEXT:], after))
            was = file.base[cluster.start : cluster.end]
            clashes.append(Clash(path, len(text), was, ours, theirs, file, cluster.start, above, below))
        text += ours if cluster.ours else theirs
        position = cluster.end
    return [*text, *file.base[position:]], clashes


def collide(first: Clash | Replacement, second: Clash | Replacement) -> bool:
    spans = (first.start, first.end), (second.start, second.end)
    return first.path == second.path and (overlaps(*spans) or spans[0] == spans[1])


def united(first: Clash, second: Clash, text: Lines) -> Clash:
    """Makes one clash of two that came to one place. Only a person can say how they go together."""
    first, second = sorted((first, second), key=lambda clash: (clash.start, clash.base_start))
    return replace(
        first,
        base=[*first.base, *second.base],
        ours=text[first.start : max(first.end, second.end)],
        theirs=[*first.theirs, *second.theirs],
        is_rough=True,
    )


def overlay(text: Lines, replacements: Iterable[Replacement], clashes: Sequence[Clash] = ()) -> Marked:
    """Makes the replacements, and shows each clash as a region."""
    parts: list[bytes | Region] = []
    position = 0
    laid: list[Replacement | Clash] = [*dict.fromkeys(replacements), *clashes]
    for one in sorted(laid, key=lambda one: (one.start, one.end)):
        shown = one.region if isinstance(one, Clash) else b"".join(one.lines)
        parts += [b"".join(text[position : one.start]), shown]
        position = one.end
    return (*parts, b"".join(text[position:]))


def runs_lines_together(text: Lines, replacement: Replacement) -> bool:
    """Says whether a line would follow one that ends the file without a newline."""
    _, start, end, lines = replacement
    around = [*text[max(start - 1, 0) : start], *lines, *text[end : end + 1]]
    return not all(line.endswith(b"\n") for line in around[:-1])
