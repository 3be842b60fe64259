"""`patchq rebase`: moves a series to another upstream commit."""

from dataclasses import replace

from patchq.model.errors import BadInput
from patchq.model.project import Project
from patchq.model.rebasing import Answers, Destination
from patchq.model.results import Done, RebaseResult
from patchq.model.series import Base, Series
from patchq.service.context import Context
from patchq.service.jobs.job import Job
from patchq.service.patch_texts import start_history_walk
from patchq.service.writing import changing
from patchq.upstream.base_tree import names_release, upstream_of
from patchq.upstream.session import Session
from patchq.workspace.names import version_name


def resolve_base(session: Session, project: Project, ref: str, *, moved: bool = False) -> Base:
    if not moved and names_release(project, ref):
        return session.open_archives(project).release(ref)
    commit = session.resolve(upstream_of(session, project, moved=moved), ref)
    return Base(commit[:12] if ref.startswith("gitlink:") else ref, commit, moved)


def require_recorded_digest(context: Context, session: Session, project: Project, base: Base) -> None:
    """An archive that any series stands on must not come in changed under another name."""
    for version in context.workspace.versions(project.name) if base.sha256 else ():
        other = context.workspace.series(project.name, version).base
        if other.sha256 and other.ref == base.ref:
            session.open_archives(project).need_release(other)


def job_for(context: Context, series: Series, base: Base, to: Destination, *, dry_run: bool) -> Job:
    """Gives the job for `settling.plan`. `base` is what `to` resolved to."""
    name = to.new_name or base.ref.replace("~", "-").replace("^", "-")
    job = Job(series.project, series.version, series.version if to.in_place else version_name(name), base)
    if dry_run or job.version == series.version:
        return job
    existing = context.workspace.fingerprint(job.project, job.version)
    if existing and not to.force:
        raise BadInput(
            f"{job.project}@{job.version} exists already",
            "Pass --force to replace it, or --as NAME to write another version.",
        )
    return replace(job, overwrites=existing)


def rebase(
    context: Context,
    project_name: str,
    version: str | None,
    to: Destination,
    answers: Answers,
    *,
    dry_run: bool,
) -> RebaseResult:
    with changing(context, project_name, version, dry_run=dry_run) as (project, series):

        def run(session: Session) -> RebaseResult:
            base = resolve_base(session, project, to.ref, moved=to.moved or series.base.moved)
            require_recorded_digest(context, session, project, base)
            is_there = base.commit == series.base.commit and not to.new_name and not answers
            if is_there:
                job = Job(project.name, series.version, series.version, series.base)
            else:
                job = job_for(context, series, base, to, dry_run=dry_run)
                start_history_walk(context.workspace, session, project, series, base)
            from patchq.service.jobs import settling  # loads the engine while git walks

            result = settling.run(context, session, job, answers, dry_run=dry_run or is_there)
            return replace(result, dry_run=dry_run)

        return context.run(run)


def resume(context: Context, project_name: str, answers: Answers) -> RebaseResult:
    from patchq.service.jobs import settling

    place = settling.checkout_of(context, project_name)
    result = settling.resume(context, project_name, answers)
    if place and not result.stopped:
        from patchq.ops.work_tree.pending import finish_checkout

        finish_checkout(context, place, result)
    return result


def abort(context: Context, project_name: str) -> Done:
    from patchq.service.jobs import settling

    return settling.abort(context, project_name)
