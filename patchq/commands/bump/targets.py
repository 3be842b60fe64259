"""Where a bump takes each project."""

from dataclasses import replace

from patchq.commands.bump.waiting import Member, is_current
from patchq.commands.rebase import job_for
from patchq.context import Context
from patchq.git.history import is_ancestor
from patchq.job.job import Job
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded
from patchq.model.project import Project
from patchq.model.rebasing import Destination
from patchq.model.series import Base, Series
from patchq.series.bases import require_recorded_digest, resolve_base
from patchq.upstream.base_tree import upstream_with
from patchq.upstream.latest import LATEST, is_same_scheme
from patchq.upstream.session import Session
from patchq.workspace.contents import Contents
from patchq.workspace.layout import MAP_FILE
from patchq.workspace.versions import is_prerelease, version_key


def find_job(context: Context, member: Member) -> Job | None:
    """Gives None for a project that is up to date. A bump that waited keeps the target that it had."""
    workspace = context.workspace
    if is_current(workspace, member):
        return member.job
    project, series = context.series(member.project, workspace.default_version(member.project))
    return context.run(lambda session: _job(context, session, project, series, member.onto))


def _job(
    context: Context, session: Session, project: Project, series: Series, onto: str | None
) -> Job | None:
    ref = onto or project.pin or LATEST
    base = resolve_base(session, project, ref, moved=series.base.moved, current=series.base.ref)
    if base.commit == series.base.commit or (ref == LATEST and _is_past(session, project, series.base, base)):
        return None
    require_recorded_digest(context, session, project, base)
    # A version with a name of its own, such as `therock`, stands for whatever its pin is at.
    keeps_name = ref.startswith("gitlink:") and series.version != series.base.ref.replace("/", "-")
    job = job_for(context, series, base, Destination(ref, in_place=keeps_name), dry_run=True)
    if job.version != series.version and job.version in context.workspace.versions(project.name):
        raise ActionNeeded(
            f"{project.name}@{job.version} exists already, and {series.version} is the default",
            f"Make it the `default` in {MAP_FILE}, or first write it anew with `$COMMAND`.",
            Command("rebase", project.name, "--version", series.version, "--onto", base.ref, "--force"),
        )
    return job


def _is_past(session: Session, project: Project, now: Base, latest: Base) -> bool:
    """A series on a pre-release or on a recent commit must not go back to the last release."""
    if is_same_scheme(now.ref, latest.ref) and not now.commit.startswith(now.ref):
        return version_key(now.ref) >= version_key(latest.ref)
    upstream_with(session, project, now)
    return is_ancestor(session.store, latest.commit, now.commit)


def with_moved_default(contents: Contents, job: Job) -> Project | None:
    """Gives the project as the map must have it for the job's version to be its default, if that differs."""
    project = contents.project(job.project)
    versions = {*contents.versions(project.name), job.version}
    highest = max(versions, key=lambda version: (not is_prerelease(version), version_key(version)))
    if job.version == job.from_version or (project.default is None and highest == job.version):
        return None
    return replace(project, default=job.version)
