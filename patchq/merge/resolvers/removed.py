"""The patch only tidies the white space of lines that upstream has removed."""

from patchq.merge.blobs import Lines
from patchq.merge.resolvers.adjacent import interleave
from patchq.merge.resolvers.seam import Clash, SuggestedEdit, Trees


def suggest(clash: Clash, trees: Trees) -> SuggestedEdit | None:
    merged = interleave(clash, _nothing_to_tidy)
    reason = "the patch changes only white space in lines that upstream removed, so that is left out"
    return None if merged is None else clash.resolved_as(merged, reason)


def _nothing_to_tidy(base: Lines, ours: Lines, theirs: Lines) -> Lines | None:
    """Indentation can be the very fix, so it doesn't count as tidying."""
    was, tidied = ([line.rstrip() for line in side if line.strip()] for side in (base, theirs))
    return ours if not ours and was == tidied else None
