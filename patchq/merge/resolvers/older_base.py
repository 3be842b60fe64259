"""The patch goes to a base that lacks the commits behind the conflict, as a backport does.

Such a base has no work of its own in these lines, only their earlier form. So the patch's lines can
replace that form, and an edit to code that the base doesn't have yet has nothing to change. On any other
base the same steps would lose upstream's work or the patch's, so history has to allow them.
"""

import re
from bisect import bisect_left
from dataclasses import replace
from functools import partial

from patchq.code.languages import language_of
from patchq.git.line_diff import Edit
from patchq.merge.alignment import edits_between, fine_edits
from patchq.merge.blobs import Lines, is_significant, resembles, words
from patchq.merge.lines import Cluster, overlapping_clusters, sides_of, splice
from patchq.merge.resolvers.adjacent import interleave
from patchq.merge.resolvers.seam import Clash, SuggestedEdit, Trees
from patchq.merge.token_merge import merge_tokens

_TELLING_WORDS = 3
_MOST_COMPARISONS = 20_000
_COMMIT = re.compile(rb"\b[0-9a-f]{40}\b")
_REPLACES = "this base has an earlier form of the lines that the patch changes, so the patch's replace them"
_REPLACES_PIN = "this base has an earlier pin than the one that the patch moves, so the patch's replaces it"
_REMOVES_MORE = "that also removes lines which the patch never saw, so check that they can go"
_LEAVES_OUT = "this base doesn't have some code yet, so the patch's change to that code is left out"


def suggest(clash: Clash, trees: Trees) -> SuggestedEdit | None:
    if clash.is_moved or not clash.file.ours:
        return None
    merge = partial(merge_tokens, language_of(clash.path))
    ours: list[Edit] = []
    theirs: list[Edit] = []
    reasons = []
    for cluster in overlapping_clusters(clash.our_hunks, clash.their_hunks):
        if cluster.ours and cluster.theirs and _patch_replaces_it(clash, cluster):
            theirs += cluster.theirs
            reasons.append(_reason_to_replace(clash, cluster))
        elif cluster.ours and cluster.theirs and _base_lacks_the_code(clash, cluster):
            ours += cluster.ours
            reasons.append(_LEAVES_OUT)
        else:
            ours += cluster.ours
            theirs += cluster.theirs
    if not reasons or not trees.is_only_older(clash.path):
        return None
    rest = replace(
        clash, ours=_with_only(clash, ours, clash.ours), theirs=_with_only(clash, theirs, clash.theirs)
    )
    if (merged := interleave(rest, merge) if ours and theirs else _one_side(rest)) is None:
        return None
    suggestion = clash.resolved_as(merged, "; ".join(dict.fromkeys(reasons)))
    return replace(suggestion, leaves_out=_LEAVES_OUT in reasons)


def _with_only(clash: Clash, hunks: list[Edit], side: Lines) -> Lines:
    return splice(clash.base, 0, len(clash.base), [(hunk, side) for hunk in hunks])


def _one_side(clash: Clash) -> Lines:
    return clash.ours if list(clash.theirs) == list(clash.base) else clash.theirs


def _patch_replaces_it(clash: Clash, cluster: Cluster) -> bool:
    """The patch removes every line that differs on this base, and its own need no word that this lacks."""
    if len(cluster.theirs) > 1 or cluster.theirs[0][:2] != (cluster.start, cluster.end):
        return False
    base = clash.base[cluster.start : cluster.end]
    ours, theirs = sides_of(clash.base, clash.ours, clash.theirs, cluster)
    lacking = words(base).keys() - words(ours).keys()
    if not any(map(is_significant, base)) or not lacking.isdisjoint(words(theirs)):
        return False
    # Extra lines at the edge, such as an `#include`, are no part of the code that the patch rewrites.
    return all(0 < edit.start < len(base) for edit in _extra_lines(base, ours, theirs))


def _extra_lines(base: Lines, ours: Lines, theirs: Lines) -> list[Edit]:
    """Finds lines of this base that are no form of the patch's. A missing commit removed them."""
    known = words([*base, *theirs]).keys()
    return [
        edit
        for edit in fine_edits(edits_between(base, ours), base, ours)
        if edit.start == edit.end and words(ours[edit.new_start : edit.new_end]).keys() - known
    ]


def _reason_to_replace(clash: Clash, cluster: Cluster) -> str:
    base = clash.base[cluster.start : cluster.end]
    ours, theirs = sides_of(clash.base, clash.ours, clash.theirs, cluster)
    reason = _REPLACES_PIN if _COMMIT.search(b"".join(base)) else _REPLACES
    is_longer = sum(map(is_significant, ours)) > sum(map(is_significant, base))
    return f"{reason}; {_REMOVES_MORE}" if is_longer or _extra_lines(base, ours, theirs) else reason


def _base_lacks_the_code(clash: Clash, cluster: Cluster) -> bool:
    """All of the patch's hunks lie in one run of lines that this base doesn't have."""
    base, absent = clash.base, cluster.ours[0]
    if absent != Edit(cluster.start, cluster.end, absent.new_start, absent.new_start):
        return False
    said = [line for line in range(absent.start, absent.end) if is_significant(base[line])]
    for hunk in cluster.theirs:
        if not said or not _is_only_about_its_own_lines(clash, hunk):
            return False
        # The base may have the same code in other words, which a diff doesn't pair with these lines.
        near = said[max(bisect_left(said, hunk.start) - 1, 0) : bisect_left(said, hunk.end) + 1]
        if _has_a_look_alike([base[line] for line in near], clash.file.we_added):
            return False
    return True


def _is_only_about_its_own_lines(clash: Clash, hunk: Edit) -> bool:
    """Says whether a hunk just edits or removes lines, so that it has no use on a base without them."""
    removed, added = clash.base[hunk.start : hunk.end], clash.theirs[hunk.new_start : hunk.new_end]
    # New lines may be needed even where the code around them is absent.
    old_words = words(removed).keys()
    is_new = (is_significant(line) and old_words.isdisjoint(words([line])) for line in added)
    if len(added) > len(removed) or any(is_new):
        return False
    # The base may have these lines in another place, or the patch may move them to one.
    gone = _stripped(removed) - _stripped(added)
    return not gone or not any(gone <= _stripped(one) for one in (clash.file.we_added, clash.file.they_added))


def _stripped(lines: Lines) -> set[bytes]:
    return {line.strip() for line in lines if is_significant(line)}


def _has_a_look_alike(lines: Lines, others: Lines) -> bool:
    """Says yes if there are too many to compare, since then nothing shows that the code is absent."""
    telling = [line for line in lines if len(words([line])) >= _TELLING_WORDS]
    if len(telling) * len(others) > _MOST_COMPARISONS:
        return True
    return any(resembles(line, other) for line in telling for other in others)
