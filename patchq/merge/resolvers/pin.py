"""The patch moves a pin to another commit, and goes to a base from before that pin, as a backport does.

Commit ids have no order, so history has to say it: the new base never changed the pin on its own.
"""

import re

from patchq.merge.blobs import Lines
from patchq.merge.resolvers.adjacent import interleave
from patchq.merge.resolvers.seam import Clash, Proposal, Trees

_COMMIT = re.compile(rb"\b[0-9a-f]{40}\b")


def propose(clash: Clash, trees: Trees) -> Proposal | None:
    merged = interleave(clash, _repinned)
    if merged is None or clash.is_moved or not trees.is_only_older(clash.path):
        return None
    reason = "this base has an earlier pin than the one that the patch moves, so the patch's replaces it"
    return clash.settled_as(merged, reason)


def _repinned(base: Lines, ours: Lines, theirs: Lines) -> Lines | None:
    was, mine, yours = (_COMMIT.split(b"".join(side)) for side in (base, ours, theirs))
    return theirs if len(was) == 2 and was == mine == yours else None
