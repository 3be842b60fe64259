"""The state machine of one project: `step` takes its state and the user's answers to the next state.

A step replays the whole series with every decision so far. If a patch still stops, the step shows it and
saves the state. Otherwise it gives the new series, and `run.py` writes that. Unless a function says that
it changes nothing, its caller holds the workspace's lock.
"""

from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

from patchq.context import Context
from patchq.job import resolving, workplace
from patchq.job.answers import (
    Recorded,
    accept_from_command,
    forget_changed,
    limit_to_what_was_seen,
    note_bulk_drop,
    record_answers,
    replay_and_check,
)
from patchq.job.attempt import Attempt
from patchq.job.conflict import CommandSuggestion
from patchq.job.state import (
    CheckoutPlace,
    ProjectState,
    SharedResolution,
    clear_state,
    forget_finished_bump,
    load_state,
    require_state,
    save_state,
)
from patchq.job.task import Task
from patchq.job.work_folder import WorkFolder
from patchq.judge.decisions import Decisions
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.rebasing import Action, Answers
from patchq.model.results import RebaseResult
from patchq.series.writing import Rewrite
from patchq.upstream.session import Session
from patchq.workspace.set_aside import set_aside

Unread = dict[str, SharedResolution]  # by the patch's name


class Step(NamedTuple):
    """What a step came to. It holds plain values only, so it can be used after its session has ended."""

    state: ProjectState
    result: RebaseResult
    rewrite: Rewrite | None = None  # the series to write; None if a patch stops, or in a dry run


def step(context: Context, session: Session, state: ProjectState, answers: Answers) -> Step:
    """Uses the answers and the user's edits, replays the series, and shows the next stop if there is one."""
    if answers and state.is_behind:
        state = _catch_up_for(context, session, state, answers)
    attempt = Attempt(context, session, state.task, writing=True)
    state = workplace.repair(context, state)
    shown = state.stop.patch if state.stop else ""
    attempt.load_cached_verdicts(shown)
    attempt.load_suggestions(_usable_suggestions(context, state, answers))
    # The drops of `--accept-likely` become decisions, so a later fresh replay wouldn't take them back. And a
    # command needs each conflict's files, which the cache lacks.
    if answers.accept_likely or answers.resolve_with:
        attempt.forget_cached_verdicts()

    # Every refusal comes in this part, before any file or saved decision has changed.
    decisions = deepcopy(state.decisions)
    forget_changed(attempt, decisions, state.judged)
    if answers.decides_something:
        decisions.paused_at = shown if answers.open_paths else ""
    recorded = record_answers(attempt, decisions, answers)
    accepted_paths = recorded.accepted_paths.get(shown, {})
    is_resolved = resolving.resolve_stop(attempt, state, decisions, answers, accepted_paths)
    unread = _read_shared_resolutions(attempt, state.unread, decisions, answers)
    replay_and_check(attempt, decisions, recorded)
    if attempt.replay.first_stop is None and attempt.used_cached_verdicts:
        # The cache only saves time. What is written must come from fresh verdicts.
        attempt.forget_cached_verdicts()
        replay_and_check(attempt, decisions, recorded)
    if answers.resolve_with:
        spared = [] if is_resolved else _being_edited(context, state, answers)
        unread = _run_command(attempt, decisions, recorded, unread, spared, state)
    to_open = resolving.files_to_open(attempt, state, answers.open_paths)

    state, stopped = _after_replay(attempt, state, decisions, unread), attempt.replay.first_stop
    if is_resolved or stopped is None:
        state = workplace.close(context, state, edits_were_used=is_resolved)
    if stopped is None:
        resolving.set_aside_unused(attempt, state)
        note_bulk_drop(attempt, decisions)
        return Step(state, attempt.result(), attempt.rewrite())
    state = workplace.show(context, state, attempt, stopped)
    state = resolving.open_files(attempt, state, to_open)
    save_state(context.workspace, state)
    attempt.save_cached_verdicts()
    return Step(state, replace(attempt.result(), workdir=str(workplace.view_of(context, state).path)))


def _after_replay(
    attempt: Attempt, state: ProjectState, decisions: Decisions, unread: Unread
) -> ProjectState:
    """Gives the state with the new decisions. A command's suggestion ends once its patch needs none."""
    is_shared = attempt.context.workspace.shared_mark(state.task.project).exists()
    seen_elsewhere = state.decisions.suggestions_accepted if is_shared else ()
    return replace(
        state,
        decisions=decisions,
        judged=limit_to_what_was_seen(attempt, decisions, seen_elsewhere),
        unread=unread,
        is_behind=False,
        as_merged=attempt.resolutions_as_merged(),
        suggested={
            name: one
            for name, one in attempt.suggested.items()
            if one.is_accepted or attempt.judgements[name].stops
        },
    )


def catch_up(context: Context, session: Session, state: ProjectState) -> ProjectState:
    """Shows the stop that the decisions from `pending/` lead to. It never finishes the job."""
    if state.is_behind:
        state = step(context, session, state, Answers()).state
        save_state(context.workspace, state)
    return state


def _catch_up_for(context: Context, session: Session, state: ProjectState, answers: Answers) -> ProjectState:
    """Refuses a `--take` that was meant for another stop than the one that `pending/` leads to."""
    seen, state = state.stop, catch_up(context, session, state)
    if answers.take and seen and not (state.stop and state.stop.patch == seen.patch):
        raise BadInput(
            f"--take is for {seen.patch}, and with what pending/ holds now, that is no longer the stop",
            "It wasn't used. `$COMMAND` shows where the rebase has stopped.",
            Command("rebase", state.task.project),
        )
    if answers.take and not seen and state.stop and state.stop.patch in state.unread:
        raise BadInput(
            f"--take would replace the resolution of {state.stop.patch} in pending/, which can't be used",
            "It wasn't used. `$COMMAND` shows where the rebase has stopped.",
            Command("rebase", state.task.project),
        )
    return state


def _read_shared_resolutions(
    attempt: Attempt, shared: Unread, decisions: Decisions, answers: Answers
) -> Unread:
    """Gives those that are still unread. One that the user has just replaced is no longer needed."""
    unread = {name: text for name, text in shared.items() if name not in decisions.resolutions}
    if not unread:
        return {}
    from patchq.job.sharing import read_resolutions

    return read_resolutions(attempt, decisions, unread, drops_likely=answers.accept_likely)


def _usable_suggestions(
    context: Context, state: ProjectState, answers: Answers
) -> dict[str, CommandSuggestion]:
    """A command's suggestion may change other files too, so it isn't added to a finished resolution."""
    suggested = dict(state.suggested)
    if state.stop and state.stop.patch in suggested and answers.accept_suggestions and not answers.accept:
        edits = workplace.read_edits(context, state)
        if edits.resolved and not (edits.unresolved or edits.problems):
            del suggested[state.stop.patch]
    return suggested


def _being_edited(context: Context, state: ProjectState, answers: Answers) -> list[str]:
    """Accepting a command's work on such a patch would clear the user's edits away."""
    if not (state.stop and answers.accept_suggestions and workplace.read_edits(context, state)):
        return []
    context.events.note(f"you have begun to edit {state.stop.patch}, so the command leaves that patch alone")
    return [state.stop.patch]


def _run_command(
    attempt: Attempt,
    decisions: Decisions,
    recorded: Recorded,
    unread: Unread,
    spared: list[str],
    saved: ProjectState | None,
) -> Unread:
    """Runs the command of `--resolve-with`. With `--accept-suggestions`, it goes on from stop to stop.

    A command may take minutes for each patch. So each suggestion is added to the `saved` state at once, and
    an interrupted run keeps it.
    """
    from patchq.job.resolve_command import try_conflicts

    answers = recorded.answers
    assert answers.resolve_with

    def go_on(name: str) -> None:
        nonlocal unread, saved
        if saved:
            saved = replace(saved, suggested={**saved.suggested, name: attempt.suggested[name]})
            save_state(attempt.context.workspace, saved)
        if answers.accept_suggestions:
            accept_from_command(attempt, decisions, everything=True)
            unread = _read_shared_resolutions(attempt, unread, decisions, answers)
            replay_and_check(attempt, decisions, recorded)

    # A shared resolution is a person's work, even if it can't be read yet.
    try_conflicts(attempt, answers.resolve_with, [*spared, *unread], go_on)
    if not answers.accept_suggestions:
        replay_and_check(attempt, decisions, recorded)  # its verdicts show the new suggestions
    return unread


def begin(context: Context, task: Task) -> ProjectState:
    """Gives the state to start a task from. Another pending task gives way only if it holds no work."""
    earlier, mark = load_state(context.workspace, task.project), context.workspace.shared_mark(task.project)
    if earlier is None:
        if task.action is not Action.REBASE or task.restacks:
            mark.unlink(missing_ok=True)
        return ProjectState(task)
    if earlier.task == task:
        return earlier
    if mark.exists() and task.action is Action.REBASE and not task.restacks:
        raise ActionNeeded(
            f"pending/{task.project} holds another job: {earlier.task}",
            "Finish it with `$COMMAND`, or give it up with --abort.",
            Command("rebase", task.project, "--continue"),
        )
    earlier = workplace.repair(context, earlier)
    if workplace.holds_work(context, earlier):
        raise ActionNeeded(
            f"another job is pending and holds your edits: {earlier.task}",
            "Finish it with `$COMMAND`, or give it up with --abort.",
            Command("rebase", task.project, "--continue"),
        )
    workplace.close(context, earlier)
    mark.unlink(missing_ok=True)  # a shared job only waits, and is read again once this task has ended
    return ProjectState(task)


def dry_step(context: Context, session: Session, task: Task, answers: Answers) -> Step:
    """Replays a task from its start, and changes nothing."""
    attempt, decisions = Attempt(context, session, task, writing=False), Decisions()
    recorded = record_answers(attempt, decisions, answers)
    replay_and_check(attempt, decisions, recorded)
    if answers.resolve_with:
        _run_command(attempt, decisions, recorded, {}, spared=[], saved=None)
    return Step(ProjectState(task, decisions), attempt.result(dry_run=True))


def describe(context: Context, session: Session, state: ProjectState) -> RebaseResult:
    """Reports where a pending task has stopped, and changes nothing."""
    attempt = _replay_as_decided(context, session, state, writing=False)[0]
    stopped, result = attempt.replay.first_stop, replace(attempt.result(), is_pending=True)
    if stopped is None:
        return result
    if state.stop is None or state.stop.patch != stopped.applied.name:
        return result  # the files on disk are another patch's, so the user must not be sent to edit them
    if not workplace.is_shown(state, attempt.stop_at(stopped)):
        go_on = Command("rebase", state.task.project, "--continue")
        context.events.warn(f"the files to edit are out of date. `{go_on}` renews them, and keeps your edits")
    return replace(result, workdir=str(workplace.view_of(context, state).path))


def move_to_checkout(
    context: Context, session: Session, state: ProjectState, place: CheckoutPlace
) -> ProjectState:
    """Shows the stop in a checkout from now on."""
    state = catch_up(context, session, state)
    attempt, state = _replay_as_decided(context, session, workplace.repair(context, state), writing=True)
    if (stopped := attempt.replay.first_stop) is None:
        raise BadInput(
            f"no patch of {state.task.project} is stopped any more",
            "Finish with `$COMMAND`.",
            Command("rebase", state.task.project, "--continue"),
        )
    return workplace.move_to_checkout(context, state, place, attempt, stopped)


def _replay_as_decided(
    context: Context, session: Session, state: ProjectState, *, writing: bool
) -> tuple[Attempt, ProjectState]:
    attempt, decisions = Attempt(context, session, state.task, writing=writing), deepcopy(state.decisions)
    attempt.load_cached_verdicts(state.stop.patch if state.stop else "")
    attempt.load_suggestions(state.suggested)
    forget_changed(attempt, decisions, state.judged)
    attempt.replay_with(decisions)
    judged = {name: patch for name, patch in state.judged.items() if name in decisions.names}
    return attempt, replace(state, decisions=decisions, judged=judged)


def abort(context: Context, project: str) -> Task | None:
    """Gives up a project's task, and keeps the user's work. Gives None if the task couldn't be read."""
    workspace, task = context.workspace, None
    try:
        state = require_state(workspace, project)
    except BadInput:
        if not workspace.rebase_home(project).exists():
            raise
        folder = WorkFolder(workspace.rebase_home(project))
        if files := folder.all_files():
            context.events.note(f"a copy of the work folder is kept in {set_aside(workspace, files)}")
    else:
        state, task = workplace.repair(context, state), state.task
        resolving.keep_work_at_abort(context, state)
        workplace.close(context, state)
    clear_state(workspace, project)
    forget_finished_bump(workspace)
    return task
