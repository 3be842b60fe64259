"""The one driver for checkouts: for editing a series, for a pending stop, and for tests.

Each of them asks `Checkout.plan` for the commits, and gives those to `Checkout.write`. A checkout for
editing or for a stop has a record in its `.git`, which also tells the next run if this one was cut short.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from patchq.checkout.plan import Planned, plan_checkout
from patchq.checkout.record import Record, RepositoryRecord, is_vacant, read_record
from patchq.context import Context
from patchq.git.folders import case_twins, folds_case, remove_folder, unlimited
from patchq.git.store import Store
from patchq.git.trees import changes, files_in
from patchq.git.work_tree import BASE_BRANCH, BRANCH, InterruptedTree, WorkTree, blob_on_disk, write_entry
from patchq.git.work_tree_objects import (
    borrow_history,
    create_repository,
    label_commits,
    take_commits,
    take_packs,
)
from patchq.model.commands import Command
from patchq.model.edits import KeptBranch
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.events import Events
from patchq.model.objects import EMPTY_TREE, GITLINK
from patchq.model.series import Base
from patchq.model.wording import first_few
from patchq.series.stack import Stack
from patchq.upstream.archives.upstream import ArchiveUpstream
from patchq.upstream.base import Upstream
from patchq.upstream.cache import folder_lock, repository_dir
from patchq.upstream.local import LocalUpstream
from patchq.workspace.contents import Contents
from patchq.workspace.names import is_path

Present = Mapping[str, RepositoryRecord]  # the repositories on disk; "" is the project's own
Plans = Mapping[str, Planned]


@dataclass(frozen=True)
class Checkout:
    folder: Path
    events: Events
    present: Present
    record: Record | None = None

    @classmethod
    def at(cls, folder: Path, events: Events) -> "Checkout":
        record = read_record(folder)
        return cls(folder, events, record.on_disk(folder) if record else {}, record)

    @classmethod
    def recovered(cls, folder: Path, events: Events) -> "Checkout":
        """Like `at`, but first cleans up after a run that was cut short."""
        if record := read_record(folder):
            _recover(folder, record)
        return cls.at(folder, events)

    @classmethod
    def for_project(cls, context: Context, folder: Path, project: str) -> "Checkout":
        """Opens a folder that the user named. It must be new, empty, or a checkout of this project."""
        record = read_record(folder)
        if record is None:
            if not is_vacant(folder):
                raise BadInput(
                    f"{folder} is neither empty nor a checkout that patchq made",
                    "Name a new or an empty folder.",
                )
            return cls(folder, context.events, {})
        if record.project != project:
            raise BadInput(
                f"{folder} is a checkout of {record.project}, not of {project}", "Name another folder."
            )
        _recover(folder, record)
        record = record.up_to_date(context.workspace)
        return cls(folder, context.events, record.on_disk(folder), record)

    def plan(self, stack: Stack, *, all_submodules: bool) -> dict[str, Planned]:
        """A submodule that is on disk stays part of the checkout, even if nothing needs it."""
        return plan_checkout(stack, lambda path: all_submodules or path in self.present)

    def unsaved_commits(self, plans: Plans) -> dict[str, list[str]]:
        """Gives, by repository, the tips that are neither in the series nor about to be written."""
        found = {}
        for path, record in self.present.items():
            tree = WorkTree(self.folder / path)
            safe = {record.head, record.base, plans[path].record.head if path in plans else None}
            branch = tree.commit_of(f"refs/heads/{BRANCH}")
            tips = dict.fromkeys([tree.commit_of("HEAD"), None if branch in record.former_heads else branch])
            if commits := [tip for tip in tips if tip and tip not in safe]:
                found[path] = commits
        return found

    def refuse_unsaved_commits(self, plans: Plans, other_way: str) -> None:
        """`other_way` tells the user what they can do instead of saving."""
        if paths := list(self.unsaved_commits(plans)):
            raise ActionNeeded(
                f"{self.folder / paths[0]} has commits that aren't saved",
                f"Run `$COMMAND`, or {other_way}.",
                Command("save", self.folder),
            )

    def keep_saved_commits(self, workspace: Contents) -> list[KeptBranch]:
        """Keeps the last saved commits on a branch if the series has changed since, as by `undo`."""
        record = self.record
        if record is None or record.unfinished:
            return []
        if workspace.fingerprint(record.project, record.version) == record.fingerprint:
            return []
        return [
            KeptBranch(self.folder / path, branch)
            for path, repository in self.present.items()
            if repository.former_heads
            for branch in WorkTree(self.folder / path).keep_on_branch([repository.head])
        ]

    def refuse_to_overwrite(self, store: Store, plans: Plans) -> None:
        """Refuses if the user has untracked files where the plans put tracked ones."""
        if self.record:  # a new checkout starts in an empty folder
            _refuse_to_overwrite(store, self.folder, self.present, plans)

    def write(self, base: Base, plans: Plans, record: Record | None = None) -> "Checkout":
        """Puts the planned commits on disk. `record` is saved with the plans' repositories filled in."""
        repositories = {path: plan.record for path, plan in plans.items()}
        if record is None:
            _write_repositories(self.events, self.folder, base, self.present, plans)
        else:
            with _taken_back_on_failure(self.folder):
                replace(record, repositories=dict(self.present), unfinished=repositories).write(self.folder)
                _write_repositories(self.events, self.folder, base, self.present, plans)
                record = replace(record, repositories=repositories)
                record.write(self.folder)
        return replace(self, present=repositories, record=record)


def describe_saved_commits(kept: KeptBranch) -> str:
    return (
        f"the series has changed since the last save, whose commits are kept on the branch {kept.branch} "
        f"of {kept.repository}"
    )


def alone_in(context: Context, folder: Path) -> AbstractContextManager[None]:
    """Locks the folder. A second run would mistake the work in progress for that of an interrupted run."""
    return folder_lock(context.settings.cache_dir, folder, context.events)


def _recover(folder: Path, record: Record) -> None:
    """After a run that was cut short, leaves each repository at one commit, or not yet there."""
    for path in sorted({*record.repositories, *record.unfinished}):
        tree = InterruptedTree(folder / path)
        if not tree.exists:
            continue
        if record.unfinished:
            tree.remove_locks()
        tree.finish_move()
        if path and path not in record.repositories and not (tree.is_whole and tree.commit_of("HEAD")):
            remove_folder(tree.git_dir)


@contextmanager
def _taken_back_on_failure(folder: Path) -> Iterator[None]:
    """A first checkout that fails leaves nothing behind."""
    existed, is_new = folder.exists(), read_record(folder) is None
    try:
        yield
    except BaseException:
        if is_new:
            _take_back(folder, existed)
        raise


def _take_back(folder: Path, existed: bool) -> None:
    # The record goes last, so that what is left is always known as patchq's.
    for child in sorted(folder.glob("*"), key=lambda child: child.name == ".git"):
        if child.is_dir() and not child.is_symlink():
            remove_folder(child)
        else:
            child.unlink()
    if not existed:
        remove_folder(folder)


def _refuse_to_overwrite(store: Store, folder: Path, present: Present, plans: Mapping[str, Planned]) -> None:
    """Checks every repository before any is written. Git would stop halfway, and overwrite ignored files."""
    in_the_way = []
    for path, plan in plans.items():
        tree, old, ours = WorkTree(folder / path), EMPTY_TREE, {}
        if path in present:
            store.borrow(tree.git_dir)
            old, ours = store.commit(tree.commit_of("HEAD") or present[path].head).tree, present[path].ignored
        elif path and tree.exists:
            in_the_way.append(path)
        changed = list(changes(store, old, store.commit(plan.record.head).tree))
        tracked = {change.path for change in changed if change.old}
        for name, before, after in changed:
            file = unlimited(tree.path / name)
            if (
                after is None
                or after.mode == GITLINK
                or (before and before.is_blob)
                or not os.path.lexists(file)
            ):
                continue
            inside = file.rglob("*") if file.is_dir() and not file.is_symlink() else [file]
            for found in inside:
                own, blob = found.relative_to(unlimited(tree.path)).as_posix(), blob_on_disk(found)
                if own not in tracked and blob not in (None, ours.get(own)):
                    in_the_way.append(f"{path}/{own}".lstrip("/"))
    if in_the_way:
        raise ActionNeeded(
            f"{folder} has untracked files where the series puts its own: {first_few(in_the_way)}",
            "Move them away, or check out into another folder.",
        )


def _write_repositories(
    events: Events, folder: Path, base: Base, present: Present, plans: Mapping[str, Planned]
) -> None:
    for path, plan in plans.items():
        tree, upstream, record = WorkTree(folder / path), plan.pin.upstream, plan.record
        if is_new := not tree.is_whole:
            create_repository(tree)
        _connect(tree, upstream)
        take_commits(tree, upstream.store, record.head, record.base)
        generated_before = present[path].ignored if path in present else {}
        for name, blob in generated_before.items():
            if blob != record.ignored.get(name) and blob_on_disk(tree.path / name) == blob:
                unlimited(tree.path / name).unlink()
        tree.switch(None if is_new else tree.commit_of("HEAD"), record.head)
        _warn_of_case_twins(events, tree, upstream.store, record.head)
        refs = {f"refs/heads/{BASE_BRANCH}": record.base}
        if not path and upstream.tagged(tag := base.ref) == record.base:
            refs[f"refs/tags/{tag}"] = record.base  # builds read their version from `git describe --tags`
        label_commits(tree, upstream.store, record.head, record.labels, refs)
        for name, entry in plan.ignored.items():
            if not os.path.lexists(unlimited(file := tree.path / name)):
                write_entry(upstream.store, file, entry, tree.git_dir)
            elif blob_on_disk(file) != entry.id:
                events.warn(f"{file} was edited, so it wasn't generated again")
        _register_submodules(
            tree, {inner: plans.get(f"{path}/{inner}".lstrip("/")) for inner in plan.submodules}
        )


def _warn_of_case_twins(events: Events, tree: WorkTree, store: Store, head: str) -> None:
    if not folds_case(tree.git_dir):
        return
    for twins in case_twins(path for path, _ in files_in(store, store.commit(head).tree)):
        events.warn(
            f"{' and '.join(twins)} are one file on the disk of {tree.path}, so git may see a change. "
            "To edit or save there, use a folder that tells case apart"
        )


def _address(upstream: Upstream) -> str:
    if isinstance(upstream, LocalUpstream) and is_path(upstream.url):
        return str(upstream.path.resolve())
    return upstream.url


def _connect(tree: WorkTree, upstream: Upstream) -> None:
    """Gives a repository its history. Where that lacks old files, git fetches them when it needs them."""
    settings = {"remote.origin.url": _address(upstream)}
    if upstream.is_local:
        borrow_history(tree, upstream.repository)
    if isinstance(upstream, ArchiveUpstream):
        take_packs(tree, upstream.snapshots.path / "objects/pack")
    elif source := upstream.repository.promisor_url():
        take_packs(tree, repository_dir(upstream.settings.cache_dir, source) / "objects/pack")
        remote = "remote.origin" if source == upstream.url else "remote.files"
        settings |= {
            f"{remote}.url": source,
            f"{remote}.promisor": "true",
            f"{remote}.partialclonefilter": "blob:none",
        }
    tree.configure(settings)


def _register_submodules(tree: WorkTree, plans: Mapping[str, Planned | None]) -> None:
    names, settings = tree.submodule_names() if plans else {}, {}
    for path, plan in plans.items():
        if plan and path in names:
            section = f"submodule.{names[path]}"
            settings[f"{section}.url"] = _address(plan.pin.upstream)
            if plan.record.steps:
                # The pointer stays at upstream's commit. Git must neither report that nor go back to it.
                settings |= {f"{section}.ignore": "all", f"{section}.update": "none"}
    if settings:
        tree.configure(settings)
