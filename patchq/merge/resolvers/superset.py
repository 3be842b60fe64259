"""The patch has all of upstream's new lines, and some more."""

from patchq.merge.lines import only_adds_to
from patchq.merge.resolvers.seam import Clash, Proposal, Trees

REASON = "upstream's lines, and the ones that the patch adds to them"


def propose(clash: Clash, trees: Trees) -> Proposal | None:
    if not only_adds_to(clash.base, clash.ours, clash.theirs):
        return None
    return clash.settled_as(clash.theirs, REASON)
