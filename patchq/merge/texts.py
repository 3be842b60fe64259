"""Three-way merges of texts, with git's result, and with git itself only where its diff matters."""

from collections.abc import Iterable
from itertools import pairwise

from patchq.git.content import merge_blobs
from patchq.merge.blobs import BlobCache
from patchq.merge.lines import splice

Versions = tuple[str, str, str]  # the blobs of base, ours and theirs

_MOST_SEARCHES = 200  # past this, git is quicker
_MOST_EDITS = 40  # with more, two sides hardly ever stay apart
_LINES_SEARCHED = 12


def merge_texts(blobs: BlobCache, wanted: Iterable[Versions]) -> None:
    """Adds the merges to `blobs.merges`, with at most one git process for them all."""
    for_git = []
    for versions in dict.fromkeys(wanted).keys() - blobs.merges.keys():
        if (merged := _merge_far_apart(blobs, versions)) is None:
            for_git.append(versions)
        else:
            blobs.merges[versions] = blobs.write(merged).id, True
    if for_git:
        blobs.merges.update(zip(for_git, merge_blobs(blobs.store, for_git), strict=True))


def _merge_far_apart(blobs: BlobCache, versions: Versions) -> list[bytes] | None:
    """Merges when no way of diffing could give another result.

    That holds when a line that each version has just once stands between any two edits of different sides.
    """
    if len(blobs.edits(versions[0], versions[2])) > _MOST_EDITS:
        return None
    base, ours, theirs = map(blobs.lines, versions)
    edits = [(edit, ours) for edit in blobs.edits(versions[0], versions[1])]
    made = {edit[:2]: edit for edit, _ in edits}
    shared = set()
    for edit in blobs.edits(versions[0], versions[2]):
        same = made.get(edit[:2])
        if same and ours[same.new_start : same.new_end] == theirs[edit.new_start : edit.new_end]:
            shared.add(edit[:2])
        else:
            edits.append((edit, theirs))
    edits.sort(key=lambda item: item[0][:2])
    gaps = [
        base[first.end : min(second.start, first.end + _LINES_SEARCHED)]
        for (first, side), (second, next_side) in pairwise(edits)
        if side is not next_side or (first[:2] in shared) != (second[:2] in shared)
    ]

    def is_unique(line: bytes) -> bool:
        return all(text.count(line) == 1 for text in (base, ours, theirs))

    if len(gaps) > _MOST_SEARCHES or not all(gaps) or not all(any(map(is_unique, gap)) for gap in gaps):
        return None
    return splice(base, 0, len(base), edits)
