"""One side already holds all of the other's change, so there is nothing to merge.

That is often so once a move, a new name or new indentation has been allowed for.
"""

from patchq.merge.lines import only_adds_to
from patchq.merge.resolvers.seam import Clash, SuggestedEdit, Trees

UPSTREAM_HAS_IT = "upstream has this change already"


def suggest(clash: Clash, trees: Trees) -> SuggestedEdit | None:
    base, ours, theirs = list(clash.base), list(clash.ours), list(clash.theirs)
    if ours == base:
        return clash.resolved_as(theirs, "")
    if theirs in (ours, base):
        return clash.resolved_as(ours, UPSTREAM_HAS_IT)
    if only_adds_to(base, ours, theirs):
        return clash.resolved_as(theirs, "upstream's lines, and the ones that the patch adds to them")
    return None
