"""The patches that a pick brings, and the records of dropped patches that a new patch ends."""

import fnmatch
from collections.abc import Sequence

from patchq.git.content import diff_trees
from patchq.git.trees import changes, graft
from patchq.job.job import Picked
from patchq.merge.change import change_between
from patchq.model.mail import PatchText
from patchq.model.objects import PathChange, TreeId
from patchq.model.series import DroppedPatch
from patchq.series.stack import AppliedPatch, Patch, Stack
from patchq.upstream.base_tree import Pin, upstream_of
from patchq.upstream.sources import blobs_of


def is_excluded(path: str, pattern: str, subdir: str) -> bool:
    forms = (pattern, f"{subdir}/{pattern}")
    return any(fnmatch.fnmatchcase(path, one) or path.startswith(one.rstrip("/") + "/") for one in forms)


def wanted_changes(start: Pin, end: str, exclude: Sequence[str]) -> list[PathChange]:
    """Gives what a commit changes in the project's own folder, less the excluded paths."""
    store, subdir = start.upstream.store, start.subdir
    return [
        change
        for change in changes(store, start.tree, store.commit(end).tree)
        if (not subdir or change.path.startswith(subdir + "/"))
        and not any(is_excluded(change.path, pattern, subdir) for pattern in exclude)
    ]


def tree_after(start: Pin, end: str, exclude: Sequence[str]) -> TreeId:
    changed = wanted_changes(start, end, exclude)
    start.upstream.need_blobs(blobs_of(changed))
    return graft(start.upstream.store, start.tree, {change.path: change.new for change in changed})


def picked_patch(stack: Stack, picked: Picked) -> AppliedPatch:
    session, project, store = stack.base_tree.session, stack.base_tree.project, stack.store
    upstream = upstream_of(session, project, moved=picked.moved)
    subdir = project.moved_to.subdir if picked.moved and project.moved_to else ""
    if picked.entry.submodule:
        upstream, subdir = stack.open(picked.entry.submodule).upstream, ""
    upstream.need_commit(picked.end)
    pin = Pin.at(upstream, picked.start, subdir)
    after = tree_after(pin, picked.end, picked.exclude)
    patch = Patch(picked.entry, PatchText(picked.message, diff_trees(store, pin.tree, after)))
    return AppliedPatch(patch, pin, pin.tree, pin.tree, after, change_between(store, pin.tree, after))


def brings_back(incoming: AppliedPatch, record: DroppedPatch, *, is_whole: bool) -> bool:
    """Several patches may have left for one commit, so a part of it brings back only those that it holds."""
    commit, landing = incoming.entry.upstream.commit, record.upstream_commit
    if commit and landing and (commit.startswith(landing) or landing.startswith(commit)):
        return is_whole or (bool(record.files) and {*record.files} <= {*incoming.patch.paths})
    return record.name == incoming.name
