"""A git merge driver, such as Mergiraf, that the user has named in their own git config.

A driver merges whole files, so it is asked once for a file, when the chain has left some of it open.
"""

from patchq.git.merge_driver import MergeDriver
from patchq.merge.alignment import squeeze
from patchq.merge.blobs import split_lines, words
from patchq.merge.markers import leftover_marker
from patchq.merge.resolvers.seam import Clash, SuggestedEdit


def suggest(whole: Clash, driver: MergeDriver) -> SuggestedEdit | None:
    file = whole.file
    base, ours, theirs = (b"".join(side) for side in (file.base, file.ours, file.theirs))
    merged = driver.merge(whole.path, base, ours, theirs)
    if merged is None or leftover_marker(merged, (ours, theirs)):
        return None
    lines = split_lines(merged)
    was, got = words(file.base), words(lines)
    if any((words(side) - was) - got for side in (file.ours, file.theirs)):
        return None
    kept = set(map(squeeze, lines))
    changed = sum(squeeze(line) not in kept for line in (*file.we_added, *file.they_added))
    how = f", which rewrote {changed} of the added lines" if changed else ""
    return whole.resolved_as(lines, f"merged by the driver {driver.name}{how}")
