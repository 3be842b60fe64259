"""A person resolved these same lines before."""

from dataclasses import replace

from patchq.merge.blobs import split_lines
from patchq.merge.resolvers.seam import Clash, SuggestedEdit, Trees

REASON = "resolved this way before"


def suggest(clash: Clash, trees: Trees) -> SuggestedEdit | None:
    answer = trees.recall(clash.region.key)
    return None if answer is None else as_suggestion(clash, answer)


def as_suggestion(clash: Clash, answer: bytes) -> SuggestedEdit:
    return replace(clash.resolved_as(split_lines(answer), REASON), is_remembered=True)
