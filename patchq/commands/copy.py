"""`patchq copy`: ports one patch to another version, forwards or back."""

from patchq.context import Context
from patchq.job.incoming import warn_of_other_keys
from patchq.job.run import run_task
from patchq.job.task import Copied, Task
from patchq.model.errors import BadInput
from patchq.model.results import RebaseResult
from patchq.model.series import PatchEntry, Series
from patchq.series.matching import twins
from patchq.series.sides import patches_of
from patchq.series.writing import changing
from patchq.upstream.session import Session


def copy_patch(
    context: Context,
    project_name: str,
    patch: str,
    source: str | None,
    target: str,
    *,
    replacing: bool = False,
    dry_run: bool = False,
) -> RebaseResult:
    workspace = context.workspace
    with changing(context, project_name, target, dry_run=dry_run) as (project, series):
        if source is None:
            others = [version for version in workspace.versions(project.name) if version != series.version]
            holders = [
                version
                for version in others
                if any(entry.name == patch for entry in workspace.series(project.name, version).patches)
            ]
            if holders and workspace.default_version(project.name) not in holders:
                source = holders[-1]
                context.events.note(f"copying from {project.name}@{source}")
        _, other = context.series(project.name, source)
        if other.version == series.version:
            raise BadInput(
                f"{series.label} is both the source and the target", "Name the source with --from."
            )
        entry = other.find(patch)

        def run(session: Session) -> RebaseResult:
            own = _twin(context, session, other, entry, series) if replacing else None
            copied = Copied(other.version, entry.name, own.name if own else None)
            task = Task(project.name, series.version, series.version, series.base, copied=copied)
            return run_task(context, session, task, dry_run=dry_run)

        return context.run(run)


def _twin(
    context: Context, session: Session, source: Series, entry: PatchEntry, target: Series
) -> PatchEntry | None:
    """Finds the target's own form of the patch, and warns if its arch or os keys differ."""
    theirs, place = patches_of(context, session, source), source.patches.index(entry)
    own = twins(theirs, patches_of(context, session, target)).get(place)
    if own is None:
        context.events.note(f"{target.label} has no {entry.name} to replace, so it is added")
        return None
    warn_of_other_keys(context.events, target, own.entry, entry)
    return own.entry
