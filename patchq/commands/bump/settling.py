"""Settles a stopped bump one `rebase` at a time. The last of them writes every project."""

from dataclasses import replace

from patchq.commands.bump.bump import Bump, note_stale_exports
from patchq.commands.bump.waiting import WaitingBump, load_waiting, pending_of, save_waiting
from patchq.context import Context
from patchq.job import settling
from patchq.job.pending import PendingStore
from patchq.job.plans import JobPlan
from patchq.model.bumping import BumpRequest
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, BadInput, ExternalFailure
from patchq.model.results import Done, RebaseResult


def finish_member(context: Context, waiting: WaitingBump, plan: JobPlan) -> RebaseResult:
    """Takes the plan of one of the bump's jobs. The caller has held the lock since planning."""
    workspace, name = context.workspace, plan.result.project
    if plan.rewrite is None:
        return plan.result
    PendingStore(workspace, name).hold(plan.pending)
    pendings = (pending_of(workspace, member) for member in waiting.members)
    if stopped := tuple(pending.job.project for pending in pendings if pending and pending.patch):
        return replace(plan.result, waits_for=stopped)
    # The others are replayed again, since a series may have gained a patch while the bump waited.
    result = Bump(context, BumpRequest(test=waiting.test), waiting).run(waiting.members, [plan])
    if result.failed:
        kind = ExternalFailure if result.exit_code == ExternalFailure.exit_code else ActionNeeded
        raise kind(
            f"{name} is settled, but the bump isn't written: "
            + "; ".join(f"{one.project}: {one.error}" for one in result.failed),
            f"{result.failed[0].hint} Then run `$COMMAND`, or write the others with `$COMMAND`.".strip(),
            Command("rebase", name, "--continue"),
            Command("bump", "--partial"),
        )
    if runs := [(one.project, run) for one in result.tests for run in one.runs if not run.passed]:
        raise ActionNeeded(
            f"{name} is settled, but the bump isn't written: "
            + "; ".join(f"the test of {project} failed ({run.log or run.tail})" for project, run in runs),
            "Mend that, and run `$COMMAND`. A bump without --test keeps what you settled, and writes it.",
            Command("rebase", name, "--continue"),
        )
    note_stale_exports(context, result)
    own = next((one for one in result.projects if one.project == name), plan.result)
    others = tuple(
        f"{one.project}@{one.version}" for one in result.projects if one.written and one is not own
    )
    return replace(own, waits_for=result.held_up_by, written_with=others)


def abort_bump(context: Context) -> Done:
    workspace = context.workspace
    with workspace.lock():
        waiting = load_waiting(workspace)
        if not waiting.members:
            raise BadInput("no bump is pending", "Start one with `$COMMAND`.", Command("bump"))
        for member in waiting.members:
            if pending_of(workspace, member):
                settling.abort(context, member.project)
        save_waiting(workspace, WaitingBump())
    names = ", ".join(member.project for member in waiting.members)
    return Done(f"Gave up the bump of {names}. Every series is as it was.")
