"""What a job would write, and the one transaction that writes any number of jobs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from patchq.context import Context
from patchq.job.job import Job
from patchq.job.overwriting import overwrite
from patchq.job.pending import Pending, PendingStore
from patchq.model.errors import ActionNeeded
from patchq.model.project import Project
from patchq.model.results import RebaseResult
from patchq.series.writing import Rewrite, write


class JobPlan(NamedTuple):
    """Holds plain values, so it outlasts the session that made it."""

    pending: Pending  # the job, with the decisions that it took
    result: RebaseResult
    rewrite: Rewrite | None  # None: the job stopped, or this is a dry run


def commit(
    context: Context, label: str, plans: Sequence[JobPlan], projects: Sequence[Project] = ()
) -> list[RebaseResult]:
    """Writes the plans that are ready and ends their jobs. The caller has held the lock since planning."""
    ready = {plan.pending.job: (plan.pending, plan.rewrite) for plan in plans if plan.rewrite}
    before = {job: _prepare(context, pending, rewrite) for job, (pending, rewrite) in ready.items()}
    if ready:
        write(
            context,
            label,
            *(_sparing(context, job, rewrite) for job, (_, rewrite) in ready.items()),
            projects=projects,
        )
    for job in ready:
        PendingStore(context.workspace, job.project).clear()
    return [_result(context, plan, before.get(plan.pending.job, "")) for plan in plans]


def _sparing(context: Context, job: Job, rewrite: Rewrite) -> Rewrite:
    is_there = job.overwrites and context.workspace.fingerprint(job.project, job.version)
    return overwrite(context, rewrite) if is_there else rewrite


def _prepare(context: Context, pending: Pending, rewrite: Rewrite) -> str:
    """Checks that nobody's work is in the way, and gives the fingerprint of what will be replaced."""
    workspace, job = context.workspace, pending.job
    is_new = job.version != job.from_version
    if is_new and rewrite.like and (unlisted := workspace.unlisted_files(rewrite.like)):
        context.events.warn(f"{', '.join(unlisted)} isn't listed in {rewrite.like.label}, so it stays behind")
    before = workspace.fingerprint(job.project, job.version)
    store = PendingStore(workspace, job.project)
    if store.home.exists():
        store.save(replace(pending, finishing_over=before))
    if is_new and before not in ("", job.overwrites):
        raise ActionNeeded(
            f"{job.project}@{job.version} was written while this rebase waited",
            f"Move {workspace.folder(job.project, job.version)} away, then use --continue.",
        )
    return before


def _result(context: Context, plan: JobPlan, before: str) -> RebaseResult:
    job: Job = plan.pending.job
    if plan.rewrite is None:
        return plan.result
    rewritten = tuple(entry.name for entry in plan.rewrite.series.patches if entry.file in plan.rewrite.files)
    written = bool(job.overwrites) or context.workspace.fingerprint(job.project, job.version) != before
    return replace(plan.result, written=written, rewritten=rewritten)
