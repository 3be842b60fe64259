"""`patchq rebase`: moves a series to another upstream commit."""

from contextlib import nullcontext
from dataclasses import replace

from patchq.model.errors import BadInput
from patchq.model.project import Project
from patchq.model.rebasing import Answers, Destination
from patchq.model.results import Done, RebaseResult
from patchq.model.series import Base
from patchq.service.context import Context
from patchq.service.jobs.job import Job
from patchq.service.patch_texts import start_history_walk
from patchq.upstream.base_tree import upstream_of
from patchq.upstream.session import Session
from patchq.workspace.names import version_name


def resolve_base(session: Session, project: Project, ref: str, *, moved: bool = False) -> Base:
    commit = session.resolve(upstream_of(session, project, moved=moved), ref)
    return Base(commit[:12] if ref.startswith("gitlink:") else ref, commit, moved)


def rebase(
    context: Context,
    project_name: str,
    version: str | None,
    to: Destination,
    answers: Answers,
    *,
    dry_run: bool,
) -> RebaseResult:
    workspace = context.workspace

    def run(session: Session) -> RebaseResult:
        project, series = context.series(project_name, version)
        base = resolve_base(session, project, to.ref, moved=to.moved or series.base.moved)
        start_history_walk(workspace, session, project, series, base)
        from patchq.service.jobs import settling  # loads the engine while git walks

        if base.commit == series.base.commit and not to.new_name and not answers:
            job = Job(project.name, series.version, series.version, series.base)
            return replace(settling.preview(context, session, job, Answers()), dry_run=dry_run)
        target = (
            series.version
            if to.in_place
            else version_name(to.new_name or base.ref.replace("~", "-").replace("^", "-"))
        )
        job = Job(project.name, series.version, target, base)
        if dry_run:
            return settling.preview(context, session, job, answers)
        if target != series.version and (existing := workspace.fingerprint(project.name, target)):
            if not to.force:
                raise BadInput(
                    f"{project.name}@{target} exists already",
                    "Pass --force to replace it, or --as NAME to write another version.",
                )
            job = replace(job, overwrites=existing)
        return settling.start(context, session, job, answers)

    with nullcontext() if dry_run else workspace.lock():
        return context.run(run)


def resume(context: Context, project_name: str, answers: Answers) -> RebaseResult:
    from patchq.service.jobs import settling

    return settling.resume(context, project_name, answers)


def abort(context: Context, project_name: str) -> Done:
    from patchq.service.jobs import settling

    return settling.abort(context, project_name)
