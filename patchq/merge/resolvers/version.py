"""The patch raises a version, and goes to a base that is older still, as a backport does."""

import re

from patchq.merge.blobs import Lines
from patchq.merge.resolvers.adjacent import interleave
from patchq.merge.resolvers.seam import Clash, SuggestedEdit, Trees

_VERSION = re.compile(rb"(?:[=>~]=)?(?<![\w.])v?(\d+(?:\.\d+)+)(?![\w.])")


def suggest(clash: Clash, trees: Trees) -> SuggestedEdit | None:
    merged = interleave(clash, _raised)
    reason = "the patch raises a version that is lower still here, so its version replaces upstream's"
    return None if merged is None else clash.resolved_as(merged, reason)


def _raised(base: Lines, ours: Lines, theirs: Lines) -> Lines | None:
    parts = [_VERSION.split(b"".join(side)) for side in (ours, base, theirs)]
    if any(len(one) != 3 or one[::2] != parts[0][::2] for one in parts):
        return None
    lowest, middle, highest = (tuple(map(int, one[1].split(b"."))) for one in parts)
    # Across a major version, the step is much more than the one that the patch made.
    return theirs if lowest < middle < highest and lowest[0] == middle[0] else None
