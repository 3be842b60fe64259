"""Runs git's own apply, merge, diff and rename detection. Git sees only the files involved, for speed."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from patchq.git.process import GitFailed, failure, last_words, try_git
from patchq.git.store import ObjectScope, Store
from patchq.git.trees import file_at, files_in, graft, objects_in
from patchq.model.encoding import decode, encode
from patchq.model.objects import EMPTY_TREE, FILE, Entry

_END_OF_DIFF = b"#\n"  # no line of a diff begins so


def apply_diff(store: Store, tree: str, diff: bytes, paths: Iterable[str]) -> dict[str, Entry | None] | str:
    """Applies a diff with no fuzz. Returns the new entry of each path, or git's error message."""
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


def merge_blobs(store: Store, files: Sequence[tuple[str, str, str]]) -> list[tuple[str, bool]]:
    """Merges texts, each given as base, ours and theirs, as `git rebase` would, in one process.

    Returns each one's blob, and whether it is clean.
    """
    trees = [
        graft(store, EMPTY_TREE, {str(name): Entry(FILE, blob) for name, blob in enumerate(side)})
        for side in zip(*files, strict=True)
    ]
    # `merge-tree --merge-base` needs git 2.40, so the base is given as a common parent.
    parent = store.write_commit(trees[0])
    sides = [store.write_commit(tree, [parent]) for tree in trees[1:]]
    uncompressed = ["-c", "core.looseCompression=0"]  # here alone, since it would alter a binary diff
    command = [*uncompressed, "merge-tree", "--write-tree", "--no-messages", "--name-only", *sides]
    with store.lending({*chain(*files), *trees, parent, *sides}, ObjectScope.PUT_ON_DISK) as loan:
        done = try_git(command, store.environment(ObjectScope.PUT_ON_DISK, **loan), store.path)
    if done.returncode > 1 or not done.stdout:
        raise failure(done)
    tree, *conflicted = done.stdout.decode().split()
    merged = dict(files_in(store, tree))
    return [(merged[str(name)].id, str(name) not in conflicted) for name in range(len(files))]


def diff_trees(
    store: Store, old: str, new: str, *, context: int = 3, binary: bool = True, as_text: bool = False
) -> bytes:
    """Returns the diff between two trees, which must be tree ids.

    One process makes all diffs of a session.
    """
    options = ["--binary", "--full-index"] if binary else []
    if as_text:
        options = ["--text", "--full-index"]
    command, pair = ["diff-tree", "--stdin", "-p", "-M", f"-U{context}", *options], encode(f"{old} {new}\n")
    answer = store.batches.ask(command, store.environment(), store.path, pair, _END_OF_DIFF)
    if not answer.startswith(pair):  # git silently skips a tree that it can't read
        raise GitFailed(f"git can't compare the trees {old} and {new}", "In a local clone, run `git fsck`.")
    return answer.removeprefix(pair)


def diffstat(store: Store, old: str, new: str) -> bytes:
    """Returns the summary that `git format-patch` writes above a diff."""
    command = ["diff-tree", "--stdin", "-r", "-M", "--stat=72", "--summary"]
    pair = encode(f"{old} {new}\n")
    return store.batches.ask(command, store.environment(), store.path, pair, _END_OF_DIFF).removeprefix(pair)


def find_renames(store: Store, removed: Mapping[str, Entry], added: Mapping[str, Entry]) -> dict[str, str]:
    """Maps each removed path to the added path that git detects as its new name."""
    if not removed or not added:
        return {}
    trees = tuple(graft(store, EMPTY_TREE, side) for side in (removed, added))
    if trees not in store.renames:
        command = ["diff-tree", "-r", "-z", "-M", "-l0", "--diff-filter=R", "--name-status", *trees]
        own = store.in_memory(chain.from_iterable(objects_in(store, tree) for tree in trees))
        with store.lending(own, ObjectScope.BORROWED) as loan:
            fields = decode(store.git(command, b"", ObjectScope.BORROWED, **loan)).split("\0")
        store.renames[trees] = dict(zip(fields[1::3], fields[2::3], strict=True))
    return store.renames[trees]
