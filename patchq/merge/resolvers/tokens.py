"""The sides changed different words of the same lines, however each of them wrapped those lines."""

from functools import partial

from patchq.code.languages import language_of
from patchq.merge.alignment import squeeze
from patchq.merge.blobs import Lines
from patchq.merge.hazards import repeats_an_item
from patchq.merge.resolvers.adjacent import interleave
from patchq.merge.resolvers.seam import Clash, SuggestedEdit, Trees
from patchq.merge.token_merge import merge_tokens

_DIFFERENT_ITEMS = "different items of one line"
_REFORMATTED = "upstream reformatted these lines, so the patch's words take the new layout"


def suggest(clash: Clash, trees: Trees) -> SuggestedEdit | None:
    merge = partial(merge_tokens, language_of(clash.path))
    # Line by line is the safer way. It fails where a side has wrapped the lines anew.
    merged = interleave(clash, merge)
    if (merged is None or _spoils_a_list(clash, merged)) and _is_one_statement(clash):
        merged = merge(clash.base, clash.ours, clash.theirs)
    if merged is None or _spoils_a_list(clash, merged):
        return None
    is_reformatted = _without_layout(clash.base) == _without_layout(clash.ours)
    return clash.resolved_as(merged, _REFORMATTED if is_reformatted else _DIFFERENT_ITEMS)


def _spoils_a_list(clash: Clash, merged: Lines) -> bool:
    """Says whether an item is there twice, or the merge alone changes the number of items.

    When both sides replace an argument of `f(0, 0)`, a diff may see two different edits.
    """
    sides = (clash.base, clash.ours, clash.theirs, merged)
    was, ours, theirs, got = (b"".join(side).count(b",") for side in sides)
    return was == ours == theirs != got or repeats_an_item(clash, merged)


def _is_one_statement(clash: Clash) -> bool:
    """Across several statements a diff lines up unrelated words, unless only the layout changed."""
    base = _without_layout(clash.base)
    if base in (_without_layout(clash.ours), _without_layout(clash.theirs)):
        return True
    return not any(line.rstrip().endswith((b";", b"{", b"}")) for line in clash.base[:-1])


def _without_layout(lines: Lines) -> bytes:
    return squeeze(b"".join(lines))
