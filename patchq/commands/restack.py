"""`patchq restack`: puts patches that were each made on the same tree on top of each other."""

from patchq.context import Context
from patchq.job.run import run_task
from patchq.job.task import Task
from patchq.model.results import RebaseResult
from patchq.series.writing import changing


def restack_series(
    context: Context, project_name: str, version: str | None, *, dry_run: bool
) -> RebaseResult:
    with changing(context, project_name, version, dry_run=dry_run) as (project, series):
        task = Task(project.name, series.version, series.version, series.base, restacks=True)
        return context.run(lambda session: run_task(context, session, task, dry_run=dry_run))
