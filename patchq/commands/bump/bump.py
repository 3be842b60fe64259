"""`patchq bump`: rebases every project as one job, which writes all of them or none."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

from patchq.context import Context
from patchq.job.run import BumpRun, note_stale_exports
from patchq.job.state import Job, Member, load_bump, save_bump
from patchq.job.step import abort
from patchq.job.targets import with_their_groups
from patchq.model.bumping import BumpRequest, BumpResult
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.results import Done
from patchq.series.projects import projects_with_series
from patchq.workspace.layout import MAP_FILE
from patchq.workspace.workspace import Workspace


def bump(context: Context, request: BumpRequest) -> BumpResult:
    workspace = context.workspace
    with nullcontext() if request.dry_run else workspace.lock():
        pending = Job() if request.dry_run else load_bump(workspace)
        is_going_on = (request.partial or request.answers) and not (
            request.projects or request.onto or request.group
        )
        if is_going_on and pending.members:
            context.events.note("going on with the bump that is pending")
            members: Sequence[Member] = pending.members
            request = replace(request, test=request.test or pending.test)
        else:
            members = members_of(context, request)
        result = BumpRun(context, request, pending).run(members)
        note_stale_exports(context, result)
        return result


def members_of(context: Context, request: BumpRequest) -> list[Member]:
    workspace = context.workspace
    names = [context.series(name, workspace.default_version(name))[0].name for name in request.projects]
    if request.group is not None:
        names += _group(workspace, request.group)
    everyone = with_their_groups(workspace, names or projects_with_series(workspace))
    if names and (added := [name for name in everyone if name not in names]):
        context.events.note(f"a group moves together, so this also bumps {', '.join(added)}")
    return [Member(name, request.onto) for name in everyone]


def _group(workspace: Workspace, group: str) -> list[str]:
    groups = {name: workspace.project(name).group for name in projects_with_series(workspace)}
    if names := [name for name in groups if groups[name] == group]:
        return names
    known = ", ".join(sorted(set(filter(None, groups.values()))))
    hint = f"The groups are: {known}." if known else f"Give its projects the key `group` in {MAP_FILE}."
    raise BadInput(f"no project with a series is in a group {group!r}", hint)


def abort_bump(context: Context) -> Done:
    workspace = context.workspace
    with workspace.lock():
        pending = load_bump(workspace)
        if not pending.members:
            raise BadInput("no bump is pending", "Start one with `$COMMAND`.", Command("bump"))
        for member in pending.members:
            if member.state:
                abort(context, member.project)
        save_bump(workspace, Job())
    names = ", ".join(member.project for member in pending.members)
    return Done(f"Gave up the bump of {names}. Every series is as it was.")
