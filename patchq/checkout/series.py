"""Checks out a whole series for editing, with one commit for each patch."""

import shlex
from pathlib import Path

from patchq.checkout.driver import Checkout, alone_in, describe_saved_commits
from patchq.checkout.plan import load_with_stages
from patchq.checkout.record import Record, require_committed
from patchq.context import Context
from patchq.git.work_tree import WorkTree
from patchq.model.edits import CheckedOut, KeptBranch
from patchq.model.selection import Selection
from patchq.model.series import Series
from patchq.series.selecting import select
from patchq.series.stack import Stack
from patchq.upstream.session import Session


def check_out_series(
    context: Context,
    project_name: str,
    folder: Path,
    version: str | None,
    selection: Selection,
    *,
    all_submodules: bool,
    force: bool = False,
) -> CheckedOut:
    """Makes or refreshes a checkout. With `force`, unsaved commits are moved to a branch, and not refused."""
    workspace = context.workspace
    with alone_in(context, folder):
        project, series = context.series(project_name, version)
        fingerprint = workspace.fingerprint(project.name, series.version)
        checkout = Checkout.for_project(context, folder, project.name)
        for path in checkout.present:
            require_committed(WorkTree(folder / path))
        record = Record(
            str(workspace.root), project.name, series.version, selection.arch, selection.os, fingerprint, {}
        )

        def run(session: Session) -> CheckedOut:
            stack = select(context, load_with_stages(context, session, project, series), selection)
            stack.enter(project.stage_order[-1])
            return _write(context, checkout, series, stack, record, all_submodules, force)

        return context.run(run)


def _write(
    context: Context,
    checkout: Checkout,
    series: Series,
    stack: Stack,
    record: Record,
    all_submodules: bool,
    force: bool,
) -> CheckedOut:
    folder, plans = checkout.folder, checkout.plan(stack, all_submodules=all_submodules)
    if not force:
        checkout.refuse_unsaved_commits(plans, "pass --force, which keeps them on another branch")
    checkout.refuse_to_overwrite(stack.store, plans)
    kept, details = [], []
    for path, commits in checkout.unsaved_commits(plans).items():
        for branch in WorkTree(folder / path).keep_on_branch(commits):
            kept.append(KeptBranch(folder / path, branch))
            details.append(
                f"kept unsaved commits on the branch {branch} of {folder / path}: "
                f"`git diff {checkout.present[path].head[:12]} {branch}` shows your edits"
            )
    saved_before = checkout.keep_saved_commits(context.workspace)
    details += map(describe_saved_commits, saved_before)
    with context.events.task(f"Checking out {series.label}"):
        checkout.write(series.base, plans, record)

    for path in checkout.present.keys() - plans.keys():
        context.events.warn(f"{folder / path} is no longer part of the checkout, and was left as it is")
    if stack.generated:
        details.append(f"ran stage {', '.join(stack.generated)}")
    for path, plan in plans.items():
        if path and plan.record.labels:
            details.append(f"{path}: {len(plan.record.labels)} patch(es)")
    chosen = f" ({Selection(record.arch, record.os)})" if record.arch or record.os else ""
    return CheckedOut(
        f"Checked out {series.label}{chosen} in {folder}, with {len(stack.applied_patches)} patch(es).",
        tuple(details),
        f"edit it with git, then patchq save {shlex.quote(str(folder))}",
        project=series.project,
        version=series.version,
        folder=folder,
        patches=tuple(applied.name for applied in stack.applied_patches),
        kept_branches=(*kept, *saved_before),
    )
