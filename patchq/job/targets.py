"""Makes the task of a rebase or a bump: which base it goes to, and which version it writes.

This module loads none of the engine, so a rebase can start git's history walk before that is loaded.
"""

from dataclasses import replace

from patchq.context import Context
from patchq.git.history import is_ancestor
from patchq.job.task import Task
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.project import Project
from patchq.model.rebasing import Destination
from patchq.model.series import Base, Series
from patchq.series.bases import require_recorded_digest, resolve_base
from patchq.series.removals import leaving, names
from patchq.upstream.base_tree import upstream_with
from patchq.upstream.latest import LATEST, is_same_scheme
from patchq.upstream.session import Session
from patchq.workspace.contents import Contents
from patchq.workspace.layout import MAP_FILE
from patchq.workspace.names import version_name
from patchq.workspace.versions import is_prerelease, version_key


def rebase_task(context: Context, series: Series, base: Base, to: Destination, *, dry_run: bool) -> Task:
    """`base` is what `to.ref` stands for. Refuses to overwrite another version without --force."""
    name = to.new_name or base.ref.replace("~", "-").replace("^", "-")
    task = Task(series.project, series.version, series.version if to.in_place else version_name(name), base)
    if not task.writes_new_version or (dry_run and not to.force):
        return task
    existing = context.workspace.fingerprint(task.project, task.version)
    if not existing:
        return task
    other = context.workspace.series(task.project, task.version)
    only_there = ", ".join(names(leaving(other, series)))
    if not to.force:
        lacks = f", and has patches that {series.version} lacks: {only_there}" if only_there else ""
        raise BadInput(
            f"{other.label} exists already{lacks}",
            "Pass --force to replace it, or --as NAME to write another version.",
        )
    if only_there:
        context.events.warn(
            f"{other.label} has patches that {series.version} lacks, and will lose them: {only_there}"
        )
    return replace(task, overwrites=existing)


def bump_task(context: Context, project_name: str, onto: str | None) -> Task | None:
    """Gives the task that bumps a project's default version, or None if that is up to date."""
    project, series = context.series(project_name, context.workspace.default_version(project_name))
    return context.run(lambda session: _bump_task(context, session, project, series, onto))


def _bump_task(
    context: Context, session: Session, project: Project, series: Series, onto: str | None
) -> Task | None:
    ref = onto or project.pin or LATEST
    base = resolve_base(session, project, ref, moved=series.base.moved, current=series.base.ref)
    if base.commit == series.base.commit or (ref == LATEST and _is_past(session, project, series.base, base)):
        return None
    require_recorded_digest(context, session, project, base)
    # A version with a name of its own, such as `therock`, follows its pin and keeps that name.
    keeps_name = ref.startswith("gitlink:") and series.version != series.base.ref.replace("/", "-")
    task = rebase_task(context, series, base, Destination(ref, in_place=keeps_name), dry_run=True)
    if task.writes_new_version and task.version in context.workspace.versions(project.name):
        raise ActionNeeded(
            f"{project.name}@{task.version} exists already, and {series.version} is the default",
            f"Make it the `default` in {MAP_FILE}, or first write it anew with `$COMMAND`.",
            Command("rebase", project.name, "--version", series.version, "--onto", base.ref, "--force"),
        )
    return task


def _is_past(session: Session, project: Project, now: Base, latest: Base) -> bool:
    """A series on a pre-release or on a recent commit must not go back to the last release."""
    if is_same_scheme(now.ref, latest.ref) and not now.commit.startswith(now.ref):
        return version_key(now.ref) >= version_key(latest.ref)
    upstream_with(session, project, now)
    return is_ancestor(session.store, latest.commit, now.commit)


def with_new_default(contents: Contents, task: Task) -> Project | None:
    """Gives the project with the task's version as its `default`, or None if the map needs no change."""
    project = contents.project(task.project)
    versions = {*contents.versions(project.name), task.version}
    highest = max(versions, key=lambda version: (not is_prerelease(version), version_key(version)))
    if not task.writes_new_version or (project.default is None and highest == task.version):
        return None
    return replace(project, default=task.version)
