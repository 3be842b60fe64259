"""`patchq rebase`: moves a series to another upstream commit."""

from dataclasses import replace
from typing import TYPE_CHECKING

from patchq.context import Context
from patchq.job.job import Job
from patchq.job.overwriting import own_patches
from patchq.judge.early_walk import start_history_walk, walk_new_names_too
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.rebasing import Answers, Destination
from patchq.model.series import Base, Series
from patchq.series.bases import require_recorded_digest, resolve_base
from patchq.series.writing import changing
from patchq.upstream.session import Session
from patchq.workspace.layout import BUMP_FILE
from patchq.workspace.names import version_name

if TYPE_CHECKING:
    from patchq.commands.bump.waiting import WaitingBump
    from patchq.job.plans import JobPlan
    from patchq.model.results import Done, RebaseResult


def job_for(context: Context, series: Series, base: Base, to: Destination, *, dry_run: bool) -> Job:
    """Gives the job for `settling.plan`. `base` is what `to` resolved to."""
    name = to.new_name or base.ref.replace("~", "-").replace("^", "-")
    job = Job(series.project, series.version, series.version if to.in_place else version_name(name), base)
    if job.version == series.version or (dry_run and not to.force):
        return job
    existing = context.workspace.fingerprint(job.project, job.version)
    label = f"{job.project}@{job.version}"
    own = ", ".join(own_patches(context.workspace, series, job.version) if existing else ())
    if existing and not to.force:
        raise BadInput(
            f"{label} exists already" + f", and has patches that {series.version} lacks: {own}" * bool(own),
            "Pass --force to replace it, or --as NAME to write another version.",
        )
    if own:
        context.events.warn(f"{label} has patches that {series.version} lacks, and will lose them: {own}")
    return replace(job, overwrites=existing)


def rebase(
    context: Context,
    project_name: str,
    version: str | None,
    to: Destination,
    answers: Answers,
    *,
    dry_run: bool,
) -> "RebaseResult":
    with changing(context, project_name, version, dry_run=dry_run) as (project, series):
        waiting = None if dry_run else _waiting_bump(context)

        def plan(session: Session) -> "JobPlan":
            moved = to.moved or series.base.moved
            base = resolve_base(session, project, to.ref, moved=moved, current=series.base.ref)
            require_recorded_digest(context, session, project, base)
            is_there = base.commit == series.base.commit and not to.new_name and not answers
            if is_there:
                job = Job(project.name, series.version, series.version, series.base)
            else:
                job = job_for(context, series, base, to, dry_run=dry_run)
                paths = start_history_walk(context.workspace, session, project, series, base)
                walk_new_names_too(session, project, series, base, paths)
            from patchq.job import settling  # loads the engine while git walks

            return settling.plan(context, session, job, answers, dry_run=dry_run or is_there)

        return replace(_finish(context, waiting, context.run(plan)), dry_run=dry_run)


def _waiting_bump(context: Context) -> "WaitingBump | None":
    if not (context.workspace.state_path / BUMP_FILE).exists():
        return None
    from patchq.commands.bump.waiting import load_waiting

    return load_waiting(context.workspace)


def _finish(context: Context, waiting: "WaitingBump | None", plan: "JobPlan") -> "RebaseResult":
    """Writes a job that has no stop, unless it is part of a bump and others still have."""
    from patchq.job.plans import commit

    if waiting and waiting.has(plan.pending.job):
        from patchq.commands.bump.settling import finish_member

        return finish_member(context, waiting, plan)
    result = commit(context, str(plan.pending.job), [plan])[0]
    if plan.rewrite and plan.pending.checkout:
        from patchq.commands.work_tree.pending import finish_checkout

        finish_checkout(context, plan.pending.checkout, result)
    return result


def resume(context: Context, project_name: str, answers: Answers) -> "RebaseResult":
    from patchq.job import settling

    with context.workspace.lock():
        return _finish(context, _waiting_bump(context), settling.plan_on(context, project_name, answers))


def abort(context: Context, project_name: str) -> "Done":
    from patchq.job import settling

    with context.workspace.lock():
        done = settling.abort(context, project_name)
        waiting = _waiting_bump(context)
    if waiting and any(member.project.casefold() == project_name.casefold() for member in waiting.members):
        fact = f"Its bump is still pending, and needs this rebase. `{Command('bump', '--abort')}` ends that."
        return replace(done, details=(fact,))
    return done
