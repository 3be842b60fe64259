"""`patchq copy`: ports patches to another version, forwards or back, as one change."""

from collections.abc import Sequence

from patchq.context import Context
from patchq.job.incoming import warn_of_other_keys
from patchq.job.run import run_task
from patchq.job.task import Copied, Task
from patchq.model.errors import BadInput
from patchq.model.results import RebaseResult
from patchq.model.series import PatchEntry, Series
from patchq.series.matching import twins
from patchq.series.rearranging import select_entries
from patchq.series.sides import patches_of
from patchq.series.writing import changing
from patchq.upstream.session import Session


def copy_patches(
    context: Context,
    project_name: str,
    names: Sequence[str],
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
                if set(names) <= {entry.name for entry in workspace.series(project.name, version).patches}
            ]
            if holders and workspace.default_version(project.name) not in holders:
                source = holders[-1]
                context.events.note(f"copying from {project.name}@{source}")
        _, other = context.series(project.name, source)
        if other.version == series.version:
            raise BadInput(
                f"{series.label} is both the source and the target", "Name the source with --from."
            )
        # In the source's order, because a patch may build on an earlier one.
        entries = sorted(select_entries(other, names), key=other.patches.index)

        def run(session: Session) -> RebaseResult:
            own = _own_names(context, session, other, entries, series) if replacing else {}
            copied = tuple(Copied(other.version, entry.name, own.get(entry.name)) for entry in entries)
            task = Task(project.name, series.version, series.version, series.base, copied=copied)
            return run_task(context, session, task, dry_run=dry_run)

        return context.run(run)


def _own_names(
    context: Context, session: Session, source: Series, entries: Sequence[PatchEntry], target: Series
) -> dict[str, str]:
    """Finds the target's own form of each patch, and warns if its arch or os keys differ."""
    found = twins(patches_of(context, session, source), patches_of(context, session, target))
    names = {}
    for entry in entries:
        if own := found.get(source.patches.index(entry)):
            warn_of_other_keys(context.events, target, own.entry, entry)
            names[entry.name] = own.entry.name
        else:
            context.events.note(f"{target.label} has no {entry.name} to replace, so it is added")
    return names
