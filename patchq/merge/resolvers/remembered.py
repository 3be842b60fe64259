"""A person settled these very lines before."""

from patchq.merge.blobs import split_lines
from patchq.merge.resolvers.seam import Clash, Proposal, Trees

REASON = "resolved this way before"


def propose(clash: Clash, trees: Trees) -> Proposal | None:
    answer = trees.recall(clash.region.key)
    return None if answer is None else clash.settled_as(split_lines(answer), REASON)
