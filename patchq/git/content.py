"""Git's own apply, merge, diff and rename detection, on just the files concerned."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from patchq.git.process import decode, encode, failure, last_words
from patchq.git.store import ObjectScope, Store
from patchq.git.trees import file_at, graft
from patchq.model.objects import EMPTY_TREE, FILE, Entry


class Edit(NamedTuple):
    """Lines `start:end` of the old text became `new_start:new_end`, counted from 0."""

    start: int
    end: int
    new_start: int
    new_end: int


def line_edits(old: bytes, new: bytes) -> list[Edit]:
    import pygit2
    from pygit2.enums import DiffOption

    flags = DiffOption.FORCE_TEXT | DiffOption.PATIENCE
    edits = []
    for hunk in pygit2.Patch.create_from(old, new, flag=flags, context_lines=0).hunks:
        # An empty side of a hunk names the line before it.
        start = hunk.old_start - bool(hunk.old_lines)
        new_start = hunk.new_start - bool(hunk.new_lines)
        edits.append(Edit(start, start + hunk.old_lines, new_start, new_start + hunk.new_lines))
    return edits


def apply_diff(store: Store, tree: str, diff: bytes, paths: Iterable[str]) -> dict[str, Entry | None] | str:
    """Applies a diff with no fuzz. Gives the paths' new entries, or git's complaint."""
    before = {path: entry for path in paths if (entry := file_at(store, tree, path))}
    store.put_on_disk(entry.id for entry in before.values() if entry.is_blob)
    index = store.path / "apply-index"
    index.unlink(missing_ok=True)
    on_index = {"GIT_INDEX_FILE": str(index)}
    listing = b"".join(b"%o %s\t%s\0" % (e.mode, e.id.encode(), encode(path)) for path, e in before.items())
    if listing:
        store.git(["update-index", "-z", "--index-info"], listing, ObjectScope.PUT_ON_DISK, **on_index)
    done = store.try_git(
        ["apply", "--cached", "--whitespace=nowarn", "-"], diff, ObjectScope.PUT_ON_DISK, **on_index
    )
    if done.returncode:
        if b"unable to" in done.stderr or b"No space" in done.stderr:
            raise failure(done)
        return last_words(done.stderr)
    after: dict[str, Entry | None] = dict.fromkeys(before)
    for line in store.git(["ls-files", "-sz"], b"", ObjectScope.PUT_ON_DISK, **on_index).split(b"\0")[:-1]:
        fields, _, path_bytes = line.partition(b"\t")
        mode, blob, _ = fields.split()
        after[decode(path_bytes)] = Entry(int(mode, 8), blob.decode())
    return after


def merge_blobs(store: Store, base: str, ours: str, theirs: str) -> tuple[str, bool]:
    """Merges three versions of a text as `git rebase` would. Gives the blob, and whether it is clean."""
    trees = [graft(store, EMPTY_TREE, {"file": Entry(FILE, blob)}) for blob in (base, ours, theirs)]
    # `merge-tree --merge-base` needs git 2.40, so the base is given as a common parent.
    parent = store.write_commit(trees[0])
    sides = [store.write_commit(tree, [parent]) for tree in trees[1:]]
    store.put_on_disk((base, ours, theirs, *trees, parent, *sides))
    done = store.try_git(
        ["merge-tree", "--write-tree", "--no-messages", *sides], b"", ObjectScope.PUT_ON_DISK
    )
    merged = file_at(store, done.stdout[:40].decode(), "file") if done.stdout else None
    if done.returncode > 1 or merged is None:
        raise failure(done)
    return merged.id, done.returncode == 0


def diff_trees(store: Store, old: str, new: str, *, context: int = 3, binary: bool = True) -> bytes:
    options = ["--binary", "--full-index"] if binary else []
    return store.git(["diff-tree", "-p", "-M", f"-U{context}", *options, old, new])


def find_renames(store: Store, removed: Mapping[str, Entry], added: Mapping[str, Entry]) -> dict[str, str]:
    """Pairs removed files with the added ones that git takes for their new names."""
    if not removed or not added:
        return {}
    trees = [graft(store, EMPTY_TREE, side) for side in (removed, added)]
    output = store.git(["diff-tree", "-r", "-z", "-M", "-l0", "--diff-filter=R", "--name-status", *trees])
    fields = decode(output).split("\0")
    return dict(zip(fields[1::3], fields[2::3], strict=True))
