"""Nothing is left to merge, once a move, a new name or new indentation is allowed for."""

from patchq.merge.resolvers.seam import Clash, Proposal, Trees

IS_THERE = "upstream has this change already"


def propose(clash: Clash, trees: Trees) -> Proposal | None:
    if list(clash.ours) == list(clash.base):
        return clash.settled_as(clash.theirs, "")
    if list(clash.theirs) in (list(clash.ours), list(clash.base)):
        return clash.settled_as(clash.ours, IS_THERE)
    return None
