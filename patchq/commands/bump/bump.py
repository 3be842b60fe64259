"""`patchq bump`: rebases every project as one job, which writes all of them or none."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

from patchq.context import Context
from patchq.job.run import BumpRun, note_stale_exports
from patchq.job.state import Job, Member, load_bump, save_bump
from patchq.job.step import abort
from patchq.model.bumping import BumpRequest, BumpResult
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.results import Done
from patchq.series.projects import projects_with_series


def bump(context: Context, request: BumpRequest) -> BumpResult:
    workspace = context.workspace
    with nullcontext() if request.dry_run else workspace.lock():
        pending = Job() if request.dry_run else load_bump(workspace)
        is_going_on = (request.partial or request.answers) and not (request.projects or request.onto)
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
    return [Member(name, request.onto) for name in dict.fromkeys(names or projects_with_series(workspace))]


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
