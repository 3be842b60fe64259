"""Keeps the commits that `pr --overwrite` takes off a branch, as patch files."""

from collections.abc import Sequence

from patchq.context import Context
from patchq.git.content import diff_trees
from patchq.git.pushing import Remote
from patchq.git.trees import changes
from patchq.model.objects import Commit
from patchq.patch.writer import stored_patch
from patchq.upstream.sources import blobs_of, message_of
from patchq.workspace.names import patch_name
from patchq.workspace.set_aside import set_aside

_MOST_KEPT = 100  # a branch that was cut from another base holds much of upstream's history


def keep_replaced(context: Context, remote: Remote, branch: str, commits: Sequence[Commit]) -> None:
    """`commits` come oldest first. A merge has no change of its own to keep."""
    store = remote.store
    kept = [one for one in commits if len(one.parents) == 1][-_MOST_KEPT:]
    trees = [(store.commit(one.parents[0]).tree, one.tree) for one in kept]
    remote.fetch_blobs({blob for pair in trees for blob in blobs_of(changes(store, *pair))})
    files = {
        f"{number:04}-{patch_name(one.subject, ())}.patch": stored_patch(
            message_of(one), diff_trees(store, *pair)
        )
        for number, (one, pair) in enumerate(zip(kept, trees, strict=True), 1)
    }
    if files:
        context.events.note(
            f"--overwrite replaces {len(commits)} commit(s) of {branch}, up to {commits[-1].id[:12]}. "
            f"A patch for each of {len(files)} is in {set_aside(context.workspace, files)}"
        )
