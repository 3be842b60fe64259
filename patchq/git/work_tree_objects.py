"""Creates a checkout's repository, and copies objects into it so that it needs neither store nor cache."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from patchq.git.folders import create_work_git_dir
from patchq.git.repository import Repository
from patchq.git.store import Store
from patchq.git.trees import graft
from patchq.git.work_tree import BASE_BRANCH, BRANCH, NOTES, WorkTree
from patchq.model.encoding import encode
from patchq.model.objects import EMPTY_TREE, FILE, Entry

# The base is the branch's upstream, so that a bare `git rebase -i` lists just the series.
# Git carries a note over to a commit's rewritten form, and that tells `save` which patch it was.
_CONFIG = f"""autocrlf = false
logAllRefUpdates = true
[branch "{BRANCH}"]
remote = .
merge = refs/heads/{BASE_BRANCH}
[notes]
displayRef = {NOTES}
rewriteRef = {NOTES}
rewriteMode = concatenate
[commit]
gpgSign = false
[submodule]
recurse = false
[remote "origin"]
fetch = +refs/heads/*:refs/remotes/origin/*
"""


def create_repository(tree: WorkTree) -> None:
    create_work_git_dir(tree.path / ".git", _CONFIG)


def borrow_history(tree: WorkTree, clone: Repository) -> None:
    """Reads a local clone's objects in place, as `git clone --shared` does."""
    _add_lines(tree.git_dir / "objects/info/alternates", [encode((clone.common_dir / "objects").as_posix())])
    if (shallow := clone.common_dir / "shallow").is_file():
        _add_lines(tree.git_dir / "shallow", shallow.read_bytes().split())


def _add_lines(file: Path, lines: Iterable[bytes]) -> None:
    present = file.read_bytes().splitlines() if file.is_file() else []
    unfinished = file.with_suffix(".part")
    unfinished.write_bytes(b"".join(line + b"\n" for line in dict.fromkeys([*present, *lines])))
    unfinished.replace(file)


def take_packs(tree: WorkTree, folder: Path) -> None:
    """Copies a folder's packs into the work tree's repository, as hard links if the disk allows."""
    for index in folder.glob("pack-*.idx"):
        # Git finds a pack by its index, so that comes last.
        for file in (index.with_suffix(".pack"), index.with_suffix(".promisor"), index):
            target = tree.git_dir / "objects/pack" / file.name
            if file.exists() and not target.exists():
                try:
                    os.link(file, target)
                except OSError:
                    shutil.copyfile(file, target.with_suffix(".part"))
                    target.with_suffix(".part").replace(target)


def take_commits(tree: WorkTree, store: Store, head: str, base: str) -> None:
    """Copies the series' commits out of the store, with any file of the base that the history lacks."""
    if head != base:
        _take_objects(tree, store, [head, f"^{base}"], "--revs")
    # The store fetches a file once, though several repositories may hold it.
    if missing := tree.missing_objects(base):
        _take_objects(tree, store, missing)


def _take_objects(tree: WorkTree, store: Store, wanted: Iterable[str], *options: str) -> None:
    outbox = Path(tempfile.mkdtemp(dir=store.path))
    request = "".join(f"{line}\n" for line in wanted).encode()
    store.git(["pack-objects", "-q", "--window=0", *options, str(outbox / "pack")], request)
    take_packs(tree, outbox)


def label_commits(
    tree: WorkTree,
    store: Store,
    head: str,
    labels: Mapping[str, str],
    other_refs: Mapping[str, str] | None = None,
) -> None:
    """Adds a git note with its patch's name to each commit, and a ref that keeps `head` from being pruned."""
    refs = {"refs/patchq/saved": head}
    if labels:
        notes = {one: Entry(FILE, store.write("blob", encode(f"{name}\n"))) for one, name in labels.items()}
        refs[NOTES] = store.write_commit(graft(store, EMPTY_TREE, notes))
        _take_objects(tree, store, [refs[NOTES]], "--revs")
    for ref in refs:  # only patchq writes these, so a lock was left by a killed run
        (tree.git_dir / f"{ref}.lock").unlink(missing_ok=True)
    tree.set_refs({**(other_refs or {}), **refs})
