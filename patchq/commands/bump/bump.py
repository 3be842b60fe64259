"""`patchq bump`: rebases every project as one job, which writes all of them or none."""

from dataclasses import replace

from patchq.context import Context
from patchq.job.run import BumpRun, note_stale_exports
from patchq.job.sharing import following_pending
from patchq.job.state import Job, Member, is_shared, listed_bump, load_bump, save_bump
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
    if request.dry_run:
        return BumpRun(context, request, Job()).run(members_of(context, request))
    with following_pending(context) as newly_shared:
        result = take_step(context, request)
        if request.share:
            newly_shared += [member.project for member in listed_bump(context.workspace).members]
    note_stale_exports(context, result)
    return result


def take_step(context: Context, request: BumpRequest) -> BumpResult:
    """Starts a bump, or goes on with the pending one. A shared one always keeps its targets."""
    pending = load_bump(context.workspace)
    is_in_pending = is_shared(context.workspace, pending)
    wants_to_go_on = request.partial or request.answers or request.share or is_in_pending
    if pending.members and wants_to_go_on and not (request.projects or request.onto or request.group):
        context.events.note("going on with the bump that is pending")
        request = replace(request, test=request.test or pending.test)
        return BumpRun(context, request, pending).run(pending.members)
    members = members_of(context, request)
    if is_in_pending:
        request = replace(request, test=request.test or pending.test)
        if request.onto is None:
            known = {member.project: member for member in pending.members}
            members = [known.get(member.project, member) for member in members]
    return BumpRun(context, request, pending).run(members)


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
    with following_pending(context):
        pending = load_bump(workspace)
        if not pending.members:
            raise BadInput("no bump is pending", "Start one with `$COMMAND`.", Command("bump"))
        for member in pending.members:
            if member.state:
                abort(context, member.project)
        save_bump(workspace, Job())
    names = ", ".join(member.project for member in pending.members)
    return Done(f"Gave up the bump of {names}. Every series is as it was.")
