"""`patchq rebase`: moves a series to another upstream commit, or goes on with a move that has stopped.

The modules of `job` load the whole engine. They are imported late, so that git is at work meanwhile.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from patchq.context import Context
from patchq.job.targets import rebase_task
from patchq.job.task import Task
from patchq.judge.early_walk import start_history_walk, walk_new_names_too
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.rebasing import Action, Answers, Destination
from patchq.model.results import Done, RebaseResult
from patchq.series.bases import require_recorded_digest, resolve_base
from patchq.upstream.session import Session

if TYPE_CHECKING:
    from patchq.job.state import ProjectState
    from patchq.job.step import Step


def rebase(
    context: Context,
    project_name: str,
    version: str | None,
    to: Destination,
    answers: Answers,
    *,
    dry_run: bool,
    share: bool = False,
) -> RebaseResult:
    with nullcontext() if dry_run else _locked(context, project_name, share=share):
        project, series = context.series(project_name, version)

        def first_step(session: Session) -> "Step":
            moved = to.moved or series.base.moved
            base = resolve_base(session, project, to.ref, moved=moved, current=series.base)
            require_recorded_digest(context, session, project, base)
            is_there_already = base.commit == series.base.commit and not to.new_name and not answers
            if is_there_already:
                task = Task(project.name, series.version, series.version, series.base)
            else:
                task = rebase_task(context, series, base, to, dry_run=dry_run)
                paths = start_history_walk(context.workspace, session, project, series, base)
                walk_new_names_too(session, project, series, base, paths)
            from patchq.job.run import start

            return start(context, session, task, answers, dry_run=dry_run or is_there_already)

        step = context.run(first_step)
        from patchq.job.run import finish

        return replace(finish(context, step), dry_run=dry_run)


def resume(
    context: Context, project_name: str, version: str | None, answers: Answers, *, share: bool = False
) -> RebaseResult:
    """Takes the next step in a pending job."""
    from patchq.job.run import finish
    from patchq.job.step import catch_up, step
    from patchq.job.workplace import run_mergetool

    def next_step(answers: Answers) -> "Step":
        return context.run(
            lambda session: step(context, session, _pending(context, session, project_name, version), answers)
        )

    with _locked(context, project_name, share=share):
        if not answers.mergetool:
            return finish(context, next_step(answers))
        # The tool gets only what the other answers leave open, and `--take` gets what the tool leaves.
        first = replace(answers, mergetool=False, resolved=False, take=None, only=())
        if first and (last := next_step(first)).rewrite:
            context.events.note("no conflict was left, so the merge tool wasn't started")
            return finish(context, last)
        state = _state(context, project_name, version)
        run_mergetool(context, context.run(lambda session: catch_up(context, session, state)))
        return finish(context, next_step(Answers(resolved=True, take=answers.take, only=answers.only)))


def show_pending(
    context: Context, project_name: str, version: str | None, *, share: bool = False
) -> RebaseResult:
    """Reports where a pending job has stopped. It only brings the work folder up to date with `pending/`."""
    from patchq.job.state import load_job
    from patchq.job.step import catch_up, describe

    def run(session: Session) -> RebaseResult:
        state = _pending(context, session, project_name, version)
        if share:  # the series may have changed since the last step, and the files must fit it as it is now
            state = replace(state, is_behind=True)
        return describe(context, session, catch_up(context, session, state))

    with _locked(context, project_name, share=share):
        job = load_job(context.workspace, _state(context, project_name, version).task)
        result = context.run(run)
    return result if result.stopped else replace(result, waits_for=job.stopped_projects(result.project))


def abort(context: Context, project_name: str, version: str | None) -> Done:
    from patchq.job import step
    from patchq.job.state import load_bump

    project = context.workspace.project(project_name).name
    with _locked(context, project):
        if version:
            _state(context, project, version)
        task = step.abort(context, project)
        is_in_bump = any(member.project == project for member in load_bump(context.workspace).members)
    if task is None:
        return Done(f"Removed what was left of a rebase of {project}.")
    summary = f"Gave up: {task}. The series is as it was."
    if not is_in_bump:
        return Done(summary)
    fact = f"Its bump is still pending, and needs this rebase. `{Command('bump', '--abort')}` ends that."
    return Done(summary, (fact,))


@contextmanager
def _locked(context: Context, project_name: str, *, share: bool = False) -> Iterator[None]:
    """Locks the workspace. The code for `pending/` is loaded only if a job is shared."""
    workspace = context.workspace
    with workspace.lock():
        if not (share or workspace.shared_projects() or workspace.marked_projects()):
            yield
            return
        from patchq.job.sharing import following_pending, projects_of_job, refuse_to_share_pick

        project = workspace.project(project_name).name
        with following_pending(context) as newly_shared:
            if share:
                refuse_to_share_pick(workspace, project)
            yield
            if share:
                newly_shared += projects_of_job(workspace, project)


def _state(context: Context, project_name: str, version: str | None) -> "ProjectState":
    from patchq.job.state import require_state

    state = require_state(context.workspace, context.workspace.project(project_name).name)
    if version and version.casefold() not in (
        state.task.from_version.casefold(),
        state.task.version.casefold(),
    ):
        raise BadInput(
            f"--version names {version}, and the pending job is: {state.task}", "Leave out --version."
        )
    return state


def _pending(context: Context, session: Session, project_name: str, version: str | None) -> "ProjectState":
    """Loads the state, and starts the history walk that its replay will need."""
    state, workspace = _state(context, project_name, version), context.workspace
    task = state.task
    if task.action is Action.REBASE:
        project, series = workspace.project(task.project), workspace.series(task.project, task.from_version)
        paths = start_history_walk(workspace, session, project, series, task.onto)
        walk_new_names_too(session, project, series, task.onto, paths)
    return state
