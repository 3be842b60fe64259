"""Makes the task of a rebase or a bump: which base it goes to, and which version it writes.

This module loads none of the engine, so a rebase can start git's history walk before that is loaded.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from patchq.context import Context
from patchq.job.task import Task
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.project import Project
from patchq.model.rebasing import Destination
from patchq.model.series import Base, Series
from patchq.series.bases import base_at, require_recorded_digest
from patchq.series.removals import leaving, names
from patchq.upstream.base import LATEST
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


class Target(NamedTuple):
    task: Task | None  # None: the project is up to date
    reason: str = ""  # why that release was chosen, if patchq chose it


def bump_target(
    context: Context, project_name: str, onto: str | None, among: Collection[str] | None = None
) -> Target:
    """Finds where a project's default version goes. `among` holds the releases that its group shares."""
    project, series = context.series(project_name, context.workspace.default_version(project_name))

    def find(session: Session) -> Target:
        from patchq.upstream.latest import latest_release

        ref, reason = onto or project.pin or LATEST, ""
        if ref == LATEST:
            ref, is_newer, reason = latest_release(
                session, project, series.base, moved=series.base.moved, among=among
            )
            if not is_newer:
                return Target(None, reason)
        return Target(_bump_task(context, session, project, series, ref), reason)

    return context.run(find)


def with_their_groups(contents: Contents, projects: Collection[str]) -> list[str]:
    """Adds every project that has a series, and shares a group with one of these."""
    groups = {contents.project(name).group for name in projects} - {None}
    mates = (one.name for one in contents.map.projects.values() if one.group in groups)
    return list(dict.fromkeys([*projects, *filter(contents.versions, mates)]))


def follows_releases(project: Project, onto: str | None) -> bool:
    return (onto or project.pin or LATEST) == LATEST


def releases_of(context: Context, project_name: str) -> set[str]:
    from patchq.upstream.latest import release_names

    project, series = context.series(project_name, context.workspace.default_version(project_name))
    return context.run(lambda session: release_names(session, project, series.base))


def _bump_task(context: Context, session: Session, project: Project, series: Series, ref: str) -> Task | None:
    from patchq.job.pins import require_movable
    from patchq.workspace.recipe import own_gitlink, read_pin

    gitlink = own_gitlink(project)
    if gitlink and ref == project.pin:  # an earlier bump has moved it in the index, and HEAD may lag behind
        commit = read_pin(context.workspace.build_files, gitlink).decode()
        base = replace(base_at(session, project, commit, moved=series.base.moved), ref=commit[:12])
    else:
        base = base_at(session, project, ref, moved=series.base.moved)
    # A group's release often tags a project that hasn't changed, and the build then asks for the new name.
    is_renamed = project.group and base.ref != series.base.ref and not ref.startswith("gitlink:")
    if base.commit == series.base.commit and not is_renamed:
        return None
    require_recorded_digest(context, session, project, base)
    require_movable(context.workspace, project, series.base, base)
    # A version with a name of its own, such as `therock`, follows its pin and keeps that name.
    is_pinned = gitlink is not None or ref.startswith("gitlink:")
    keeps_name = is_pinned and series.version != series.base.ref.replace("/", "-")
    task = rebase_task(context, series, base, Destination(ref, in_place=keeps_name), dry_run=True)
    if task.writes_new_version and task.version in context.workspace.versions(project.name):
        raise ActionNeeded(
            f"{project.name}@{task.version} exists already, and {series.version} is the default",
            f"Make it the `default` in {MAP_FILE}, or first write it anew with `$COMMAND`.",
            Command("rebase", project.name, "--version", series.version, "--onto", base.ref, "--force"),
        )
    return task


def with_new_default(contents: Contents, task: Task) -> Project | None:
    """Gives the project with the task's version as its `default`, or None if the map needs no change."""
    project = contents.project(task.project)
    versions = {*contents.versions(project.name), task.version}
    highest = max(versions, key=lambda version: (not is_prerelease(version), version_key(version)))
    if not task.writes_new_version or (project.default is None and highest == task.version):
        return None
    return replace(project, default=task.version)
