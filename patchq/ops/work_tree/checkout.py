"""`patchq checkout`: the series as commits in a real checkout."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from patchq.git.folders import remove_folder
from patchq.git.store import Store
from patchq.git.trees import changes
from patchq.git.work_tree import BASE_BRANCH, BRANCH, WorkTree
from patchq.git.work_tree_files import blob_on_disk, write_entry
from patchq.git.work_tree_objects import (
    borrow_history,
    create_repository,
    label_commits,
    take_commits,
    take_packs,
)
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.events import Events
from patchq.model.objects import EMPTY_TREE, GITLINK
from patchq.model.results import Done
from patchq.model.selection import Selection
from patchq.model.series import Series
from patchq.ops.work_tree.checkout_plan import Planned, load_with_stages, plan_checkout
from patchq.ops.work_tree.record import Record, RepositoryRecord, read_record, require_committed, some
from patchq.service.context import Context
from patchq.service.selecting import select
from patchq.upstream.archives.upstream import ArchiveUpstream
from patchq.upstream.base import Upstream
from patchq.upstream.cache import repository_dir
from patchq.upstream.local import LocalUpstream
from patchq.upstream.session import Session
from patchq.workspace.names import is_path

Present = Mapping[str, RepositoryRecord]


def checkout(
    context: Context,
    project_name: str,
    folder: Path,
    version: str | None,
    selection: Selection,
    *,
    all_submodules: bool = True,
    force: bool = False,
) -> Done:
    workspace, folder = context.workspace, folder.resolve()
    project, series = context.series(project_name, version)
    fingerprint = workspace.fingerprint(project.name, series.version)
    earlier = _earlier_checkout(folder, project.name)
    present = earlier.on_disk(folder) if earlier else {}
    for path in present:
        require_committed(WorkTree(folder / path))

    def run(session: Session) -> Done:
        stack = select(context, load_with_stages(context, session, project, series), selection)
        plans = plan_checkout(stack, lambda path: all_submodules or path in present)
        unsaved = _unsaved(folder, present, plans, force)
        if earlier:
            _refuse_to_overwrite(session.store, folder, present, plans)
        details = [
            f"kept unsaved commits on the branch {branch} of {folder / path}: "
            f"`git diff {present[path].head[:12]} {branch}` shows your edits"
            for path, commits in unsaved.items()
            for branch in WorkTree(folder / path).keep_on_branch(commits)
        ]
        records = {path: plan.record for path, plan in plans.items()}
        record = Record(
            str(workspace.root),
            project.name,
            series.version,
            selection.arch,
            selection.os,
            fingerprint,
            records,
        )
        existed = folder.exists()
        try:
            with context.events.task(f"Checking out {series.label}"):
                _write(context.events, folder, series, present, plans)
                record.write(folder)
        except BaseException:
            if not earlier:
                _take_back(folder, existed)
            raise
        for path in present.keys() - plans.keys():
            context.events.warn(f"{folder / path} is no longer part of the checkout, and was left as it is")
        if stack.generated:
            details.append(f"ran stage {', '.join(stack.generated)}")
        details += [
            f"{path}: {len(plan.record.labels)} patch(es)"
            for path, plan in plans.items()
            if path and plan.record.labels
        ]
        chosen = f" ({selection})" if selection.arch or selection.os else ""
        return Done(
            f"Checked out {series.label}{chosen} in {folder}, with {len(stack.applied_patches)} patch(es).",
            tuple(details),
            f"edit it with git, then patchq save {shlex.quote(str(folder))}",
        )

    return context.run(run)


def _earlier_checkout(folder: Path, project: str) -> Record | None:
    record = read_record(folder)
    if record and record.project != project:
        raise BadInput(
            f"{folder} is a checkout of {record.project}, not of {project}", "Name another folder."
        )
    if not record and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(
            f"{folder} is neither empty nor a checkout that patchq made", "Name a new or an empty folder."
        )
    return record


def _take_back(folder: Path, existed: bool) -> None:
    """Leaves no half-made checkout, which the next run would take for someone else's files."""
    if not existed:
        remove_folder(folder)
        return
    for child in folder.iterdir():
        if child.is_dir() and not child.is_symlink():
            remove_folder(child)
        else:
            child.unlink()


def _unsaved(
    folder: Path, present: Present, plans: Mapping[str, Planned], force: bool
) -> dict[str, list[str]]:
    found = {}
    for path, record in present.items():
        tree = WorkTree(folder / path)
        safe = {record.head, record.base, plans[path].record.head if path in plans else None}
        branch = tree.commit_of(f"refs/heads/{BRANCH}")
        tips = dict.fromkeys([tree.commit_of("HEAD"), None if branch in record.former_heads else branch])
        if commits := [tip for tip in tips if tip and tip not in safe]:
            if not force:
                raise ActionNeeded(
                    f"{tree.path} has commits that aren't saved",
                    f"Run `patchq save {folder}`, or pass --force, which keeps them on another branch.",
                )
            found[path] = commits
    return found


def _refuse_to_overwrite(store: Store, folder: Path, present: Present, plans: Mapping[str, Planned]) -> None:
    """Looks ahead in every repository. Git alone would stop halfway, and overwrite ignored files."""
    in_the_way = []
    for path, plan in plans.items():
        tree, old, ours = WorkTree(folder / path), EMPTY_TREE, {}
        if path in present:
            store.borrow(tree.git_dir)
            old, ours = store.commit(tree.commit_of("HEAD") or present[path].head).tree, present[path].ignored
        elif tree.exists:
            in_the_way.append(path)
        changed = list(changes(store, old, store.commit(plan.record.head).tree))
        tracked = {change.path for change in changed if change.old}
        for name, before, after in changed:
            file = tree.path / name
            if (
                after is None
                or after.mode == GITLINK
                or (before and before.is_blob)
                or not os.path.lexists(file)
            ):
                continue
            inside = file.rglob("*") if file.is_dir() and not file.is_symlink() else [file]
            for found in inside:
                own, blob = found.relative_to(tree.path).as_posix(), blob_on_disk(found)
                if own not in tracked and blob not in (None, ours.get(own)):
                    in_the_way.append(f"{path}/{own}".lstrip("/"))
    if in_the_way:
        raise ActionNeeded(
            f"{folder} has untracked files where the series puts its own: {some(in_the_way)}",
            "Move them away, or check out into another folder.",
        )


def _write(
    events: Events, folder: Path, series: Series, present: Present, plans: Mapping[str, Planned]
) -> None:
    for path, plan in plans.items():
        tree, upstream, record = WorkTree(folder / path), plan.pin.upstream, plan.record
        if not tree.exists:
            create_repository(tree)
        _connect(tree, upstream)
        take_commits(tree, upstream.store, record.head, record.base)
        for name, blob in present[path].ignored.items() if path in present else ():
            if blob != record.ignored.get(name) and blob_on_disk(tree.path / name) == blob:
                (tree.path / name).unlink()
        tree.switch(tree.commit_of("HEAD"), record.head)
        refs = {f"refs/heads/{BASE_BRANCH}": record.base}
        if not path and upstream.tagged(tag := series.base.ref) == record.base:
            refs[f"refs/tags/{tag}"] = record.base  # builds read their version from `git describe --tags`
        tree.set_refs(refs)
        label_commits(tree, upstream.store, record.head, record.labels)
        for name, entry in plan.ignored.items():
            if not os.path.lexists(file := tree.path / name):
                write_entry(upstream.store, file, entry)
            elif blob_on_disk(file) != entry.id:
                events.warn(f"{file} was edited, so it wasn't generated again")
        _register_submodules(
            tree, {inner: plans.get(f"{path}/{inner}".lstrip("/")) for inner in plan.submodules}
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
