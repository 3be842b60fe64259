"""`patchq restack`: puts patches that were each made on the same tree on top of each other.

That is what a git merge of two people's patches needs, so it also resolves git's conflict in series.yaml.
"""

from contextlib import nullcontext
from dataclasses import replace

from patchq.context import Context
from patchq.git.revision_files import merge_base_of
from patchq.job.attempt import Attempt
from patchq.job.run import run_task
from patchq.job.sharing import following_pending
from patchq.job.state import ProjectState, load_state
from patchq.job.task import Task
from patchq.job.workplace import holds_work, repair
from patchq.judge.decisions import Decisions
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded
from patchq.model.project import Project
from patchq.model.results import RebaseResult
from patchq.series.writing import write
from patchq.upstream.session import Session
from patchq.workspace.layout import PENDING_FOLDER, SERIES_FILE
from patchq.workspace.series_merge import has_conflict, merged_series_file


def restack_series(
    context: Context, project_name: str, version: str | None, *, dry_run: bool
) -> RebaseResult:
    workspace = context.workspace
    with nullcontext() if dry_run else workspace.lock():
        project = workspace.project(project_name)
        version = workspace.resolve_version(project.name, version, context.events)
        path = f"{workspace.folder(project.name, version)}/{SERIES_FILE}"
        if not has_conflict(workspace.read(path) or b""):
            return _restack(context, project, version, dry_run=dry_run)
        merged = merged_series_file(workspace, project, version, merge_base_of(workspace.root, path))
        with workspace.assuming(path, merged):
            result = _restack(context, project, version, dry_run=dry_run)
        if dry_run:
            context.events.note(f"git's conflict in {path} can be resolved")
            return result
        if result.stopped:  # the next step needs the file, and this one has written nothing
            with workspace.transaction(f"the resolution of git's conflict in {path}") as transaction:
                transaction.write(path, merged)
        context.events.note(
            f"resolved git's conflict in {path}. Once the restack is done, `git add` its folder"
        )
        return replace(result, written=not result.stopped)


def _restack(context: Context, project: Project, version: str, *, dry_run: bool) -> RebaseResult:
    task = Task(
        project.name, version, version, context.workspace.series(project.name, version).base, restacks=True
    )
    with nullcontext() if dry_run else following_pending(context):
        pending = None if dry_run else load_state(context.workspace, project.name)
        if pending and pending.task != task:
            return context.run(lambda session: _beside(context, session, task, pending))
        return context.run(lambda session: run_task(context, session, task, dry_run=dry_run))


def _beside(context: Context, session: Session, task: Task, pending: ProjectState) -> RebaseResult:
    """Restacks while another job is pending. That job may need the series to apply again first."""
    workspace, attempt = context.workspace, Attempt(context, session, task, writing=True)
    attempt.replay_with(Decisions())
    if stop := attempt.replay.first_stop:
        if not holds_work(context, repair(context, pending)):
            return run_task(context, session, task, dry_run=False)
        hint = "Run `$COMMAND`, which keeps a copy of your work, and restack again."
        if workspace.shared_mark(task.project).exists():
            hint += f" Commit {PENDING_FOLDER}/ first, and restore it with git once the restack is done."
        raise ActionNeeded(
            f"the restack stops at {stop.applied.name}, and another job holds your edits: {pending.task}",
            hint,
            Command("rebase", task.project, "--abort"),
        )
    result, rewrite = attempt.result(), attempt.rewrite()
    before = workspace.fingerprint(task.project, task.version)
    write(context, str(task), rewrite)
    written = workspace.fingerprint(task.project, task.version) != before
    return replace(result, written=written, rewritten=rewrite.rewritten)
