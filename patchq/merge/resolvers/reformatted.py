"""Upstream changed nothing but spacing and line breaks, as a formatter does."""

import re

from patchq.merge.blobs import Lines, split_lines
from patchq.merge.resolvers.adjacent import interleave
from patchq.merge.resolvers.seam import Clash, Proposal, Trees
from patchq.merge.resolvers.words import is_faithful, token_edits

# A string is one token, since the spaces inside it are no layout.
_SPACED_TOKEN = re.compile(rb"""(\s*)("(?:\\.|[^"\\\n])*"|[\w\x80-\xff]+|\S)""")
_MOST_TOKENS = 4000


def propose(clash: Clash, trees: Trees) -> Proposal | None:
    merged = interleave(clash, _in_our_layout)
    if merged is None:
        merged = _in_our_layout(clash.base, clash.ours, clash.theirs)
    reason = "upstream reformatted these lines, so the patch's words take the new layout"
    return None if merged is None else clash.settled_as(merged, reason)


def _in_our_layout(base: Lines, ours: Lines, theirs: Lines) -> Lines | None:
    was, mine, yours = (_SPACED_TOKEN.findall(b"".join(side)) for side in (base, ours, theirs))
    old, same, new = ([token for _, token in side] for side in (was, mine, yours))
    if not old or old != same or old == new or max(len(old), len(new)) > _MOST_TOKENS:
        return None
    merged: list[tuple[bytes, bytes]] = []
    position = 0
    for edit in token_edits(old, new):
        added = yours[edit.new_start : edit.new_end]
        starts_a_line = any(b"\n" in space for space, _ in [*added, *was[edit.start : edit.end]])
        if starts_a_line or (edit.start == 0 and not (added and edit.end)):
            return None  # whole lines have no layout to take
        if added and edit.end > edit.start:
            added[0] = mine[edit.start][0], added[0][1]
        merged += [*mine[position : edit.start], *added]
        position = edit.end
    text = b"".join(ours)
    ending = text[len(text.rstrip()) :]
    lines = split_lines(b"".join(space + token for space, token in [*merged, *mine[position:]]) + ending)
    return lines if is_faithful(base, ours, theirs, lines) else None
