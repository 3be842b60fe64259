"""`patchq checkout`: the series as commits in a real checkout."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from patchq.checkout.plan import Planned, load_with_stages, plan_checkout
from patchq.checkout.record import Record, require_committed
from patchq.checkout.writing import (
    Present,
    alone_in,
    earlier_checkout,
    keep_saved_commits,
    refuse_to_overwrite,
    write_with_record,
)
from patchq.context import Context
from patchq.git.work_tree import BRANCH, WorkTree
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.results import Done
from patchq.model.selection import Selection
from patchq.series.selecting import select
from patchq.upstream.session import Session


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
    folder = folder.resolve()
    with alone_in(context, folder):
        return _checkout(context, project_name, folder, version, selection, all_submodules, force)


def _checkout(
    context: Context,
    project_name: str,
    folder: Path,
    version: str | None,
    selection: Selection,
    all_submodules: bool,
    force: bool,
) -> Done:
    workspace = context.workspace
    project, series = context.series(project_name, version)
    fingerprint = workspace.fingerprint(project.name, series.version)
    earlier = earlier_checkout(folder, project.name)
    earlier = earlier and earlier.up_to_date(workspace)
    if earlier and earlier.is_stopped:
        _refuse_while_stopped(context, folder, project.name)
    present = earlier.on_disk(folder) if earlier else {}
    for path in present:
        require_committed(WorkTree(folder / path))

    def run(session: Session) -> Done:
        stack = select(context, load_with_stages(context, session, project, series), selection)
        stack.enter(project.stage_order[-1])
        plans = plan_checkout(stack, lambda path: all_submodules or path in present)
        unsaved = _unsaved(folder, present, plans, force)
        if earlier:
            refuse_to_overwrite(session.store, folder, present, plans)
        details = [
            f"kept unsaved commits on the branch {branch} of {folder / path}: "
            f"`git diff {present[path].head[:12]} {branch}` shows your edits"
            for path, commits in unsaved.items()
            for branch in WorkTree(folder / path).keep_on_branch(commits)
        ]
        details += keep_saved_commits(workspace, folder, earlier, present) if earlier else []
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
        with context.events.task(f"Checking out {series.label}"):
            write_with_record(context.events, folder, series.base, present, plans, record)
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


def _refuse_while_stopped(context: Context, folder: Path, project: str) -> None:
    from patchq.job.pending import PendingStore

    pending = PendingStore(context.workspace, project).load()
    if pending and pending.checkout and Path(pending.checkout.folder) == folder:
        raise BadInput(
            f"{folder} shows the stopped patch of a pending {pending.job.action}",
            "Name another folder, or first go on with `$COMMAND`.",
            Command("rebase", project, "--continue"),
        )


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
                    "Run `$COMMAND`, or pass --force, which keeps them on another branch.",
                    Command("save", folder),
                )
            found[path] = commits
    return found
