"""`patchq copy`: ports one patch to another version, forwards or back."""

from patchq.model.errors import BadInput
from patchq.model.rebasing import Answers
from patchq.model.results import RebaseResult
from patchq.service.context import Context
from patchq.service.jobs import settling
from patchq.service.jobs.job import Copied, Job
from patchq.service.writing import changing


def copy_patch(
    context: Context, project_name: str, patch: str, source: str | None, target: str, *, dry_run: bool = False
) -> RebaseResult:
    workspace = context.workspace
    with changing(context, project_name, target, dry_run=dry_run) as (project, series):
        if source is None:
            others = [version for version in workspace.versions(project.name) if version != series.version]
            holders = [
                v for v in others if any(e.name == patch for e in workspace.series(project.name, v).patches)
            ]
            if holders and workspace.default_version(project.name) not in holders:
                source = holders[-1]
                context.events.note(f"copying from {project.name}@{source}")
        _, other = context.series(project.name, source)
        if other.version == series.version:
            raise BadInput(
                f"{series.label} is both the source and the target", "Name the source with --from."
            )
        copied = Copied(other.version, other.find(patch).name)
        job = Job(project.name, series.version, series.version, series.base, copied=copied)
        return context.run(lambda session: settling.run(context, session, job, Answers(), dry_run=dry_run))
