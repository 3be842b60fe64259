"""Drives a job to its end: stops for a person, takes their decisions, and writes the series."""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from patchq.context import Context
from patchq.job import accepting, deciding, taking_up
from patchq.job.attempt import Attempt
from patchq.job.job import Job
from patchq.job.pending import CheckoutPlace, Pending, PendingStore
from patchq.job.plans import JobPlan, commit
from patchq.job.stops import Workplace
from patchq.judge.early_walk import start_history_walk, walk_new_names_too
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.rebasing import Action, Answers
from patchq.model.results import Done, RebaseResult
from patchq.upstream.session import Session


def plan(context: Context, session: Session, job: Job, answers: Answers, *, dry_run: bool) -> JobPlan:
    """Replays a job, and writes no series. Unless it is a dry run, a stop is saved for a person to settle.

    For a real run, the caller holds the workspace's lock.
    """
    if dry_run:
        attempt, pending = Attempt(context, session, job, writing=False), Pending(job)
        recorded = deciding.record(attempt, pending.decisions, answers)
        accepting.accept_each(attempt, pending.decisions, answers.accept)
        deciding.replay(attempt, pending.decisions, recorded)
        return JobPlan(pending, attempt.result(dry_run=True), None)
    store = PendingStore(context.workspace, job.project)
    earlier = store.load()
    if earlier and earlier.job != job:
        place = Workplace(context, store, earlier)
        if earlier.decisions or place.read().has_edits:
            raise ActionNeeded(
                f"another job is pending and holds your edits: {earlier.job}",
                "Finish it with `$COMMAND`, or give it up with --abort.",
                Command("rebase", job.project, "--continue"),
            )
        place.leave(edits_were_used=False)
        earlier = None
    return _advance(context, session, store, earlier or Pending(job), answers)


def run(context: Context, session: Session, job: Job, answers: Answers, *, dry_run: bool) -> RebaseResult:
    """Plans one job, and commits it if nothing stops it."""
    return commit(context, str(job), [plan(context, session, job, answers, dry_run=dry_run)])[0]


def plan_on(context: Context, project: str, answers: Answers) -> JobPlan:
    """Goes on with a project's pending job, and writes no series. The caller holds the workspace's lock."""
    store = PendingStore(context.workspace, context.workspace.project(project).name)
    if answers.mergetool:
        Workplace(context, store, _require(store)).run_mergetool()

    def step(session: Session) -> JobPlan:
        pending, workspace = _require(store), context.workspace
        if pending.job.action is Action.REBASE:
            found, onto = workspace.project(project), pending.job.onto
            series = workspace.series(found.name, pending.job.from_version)
            paths = start_history_walk(workspace, session, found, series, onto)
            walk_new_names_too(session, found, series, onto, paths)
        return _advance(context, session, store, pending, answers)

    return context.run(step)


def checkout_of(context: Context, project: str) -> CheckoutPlace | None:
    pending = PendingStore(context.workspace, context.workspace.project(project).name).load()
    return pending.checkout if pending else None


def check_out(context: Context, project: str, place: CheckoutPlace) -> tuple[str, Path, list[str]]:
    """Shows the stop in a checkout. Gives the patch's name, its repository's folder and the open files."""
    with context.workspace.lock():
        store = PendingStore(context.workspace, context.workspace.project(project).name)

        def show(session: Session) -> tuple[str, Path, list[str]]:
            workplace = Workplace(context, store, pending := _require(store))
            attempt = Attempt(context, session, pending.job, writing=True)
            attempt.take_up_findings(pending.patch)
            accepting.forget_changed(attempt, pending)
            attempt.replay_with(pending.decisions)
            if (stop := attempt.replay.first_stop) is None:
                raise BadInput(
                    f"no patch of {store.project} is stopped any more",
                    "Finish with `$COMMAND`.",
                    Command("rebase", store.project, "--continue"),
                )
            workplace.move_to(place, attempt, stop)
            return stop.applied.name, workplace.path, list(pending.files)

        return context.run(show)


def abort(context: Context, project: str) -> Done:
    with context.workspace.lock():
        store = PendingStore(context.workspace, context.workspace.project(project).name)
        try:
            pending = _require(store)
        except BadInput:
            if not store.home.exists():
                raise
            store.clear()
            return Done(f"Removed what was left of a rebase of {store.project}.")
        place = Workplace(context, store, pending)
        taking_up.remember_at_abort(place)
        place.set_resolutions_aside()
        place.leave(edits_were_used=False)
        store.clear()
    return Done(f"Gave up: {pending.job}. The series is as it was.")


def _require(store: PendingStore) -> Pending:
    if pending := store.load():
        return pending
    raise BadInput(
        f"no rebase of {store.project} is pending",
        "Start one with `$COMMAND`.",
        Command("rebase", store.project, "--onto", "REF"),
    )


def _advance(
    context: Context, session: Session, store: PendingStore, pending: Pending, answers: Answers
) -> JobPlan:
    """Takes in the answers and the person's edits first, so that one replay serves."""
    attempt, place = Attempt(context, session, pending.job, writing=True), Workplace(context, store, pending)
    attempt.take_up_findings(pending.patch)
    accepting.forget_changed(attempt, pending)
    seen = deepcopy(pending.decisions)
    accepting.accept_each(attempt, pending.decisions, answers.accept)
    recorded = deciding.record(attempt, pending.decisions, answers)
    is_open = pending.patch and pending.patch not in pending.decisions.dropped
    if is_open and not pending.checkout:
        place.folder.restore_missing()
    is_ready = is_open and answers and not answers.open_paths
    taken_up = bool(is_ready and taking_up.take_up_edits(attempt, place, answers, seen))
    deciding.replay(attempt, pending.decisions, recorded)
    if is_open and answers.open_paths:
        taking_up.open_more(attempt, place, answers.open_paths)
    # The series may have changed since the stop, so that the patch no longer has a use for the edits.
    outcome = attempt.replay.outcomes.get(pending.patch or "")
    taken_up = taken_up and bool(outcome and (outcome.judgement.settled or outcome.judgement.stops))
    stop = attempt.replay.first_stop
    accepting.note_judged(attempt, pending)
    if stop and not taken_up and place.shows(attempt, stop):
        place.describe(attempt, stop)
    else:
        place.leave(edits_were_used=taken_up)
        if stop is None:
            deciding.list_bulk_drop(attempt, pending.decisions)
            return JobPlan(pending, attempt.result(), attempt.rewrite())
        place.show(attempt, stop)
    store.save(pending)
    attempt.save_findings()
    return JobPlan(pending, replace(attempt.result(), workdir=str(place.path)), None)
