"""`patchq copy`: ports patches to another version, forwards or back, as one change."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from patchq.context import Context
from patchq.job.incoming import own_work, warn_of_other_keys
from patchq.job.run import run_task
from patchq.job.task import Copied, Task
from patchq.model.commands import Command
from patchq.model.errors import BadInput, PatchqError
from patchq.model.results import RebaseResult
from patchq.model.series import PatchEntry, Series
from patchq.series.ancestry import sources_of
from patchq.series.lacking import fixed_patches
from patchq.series.matching import twins
from patchq.series.rearranging import select_entries
from patchq.series.sides import patches_of
from patchq.series.writing import changing
from patchq.upstream.session import Session
from patchq.workspace.workspace import Workspace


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
            own = _own_names(context, session, other, entries, series, dry_run=dry_run) if replacing else {}
            copied = tuple(Copied(other.version, entry.name, own.get(entry.name)) for entry in entries)
            task = Task(project.name, series.version, series.version, series.base, copied=copied)
            return run_task(context, session, task, dry_run=dry_run)

        return context.run(run)


def copy_fixes(context: Context, project_name: str, *, dry_run: bool) -> RebaseResult:
    """Gives each version the fixes of the one that it was rebased from, as one change for each version.

    A version gets them after its source has, so a conflict that was resolved there doesn't come back.
    """
    workspace, events = context.workspace, context.events
    version = workspace.default_version(project_name)
    with changing(context, project_name, version, dry_run=dry_run) as (project, default):
        result = None
        written: list[str] = []
        for series in _sources_first(workspace, project.name):
            names = [
                patch.entry.name for patch in context.run(partial(fixed_patches, context, series=series))
            ]
            if not names:
                continue
            source = series.rebased_from
            events.note(f"copying {', '.join(names)} from {source} to {series.label}")
            try:
                result = copy_patches(
                    context, project.name, names, source, series.version, replacing=True, dry_run=dry_run
                )
            except PatchqError:
                if written:
                    events.note(f"already written, before this error: {', '.join(written)}")
                raise
            if dry_run:
                events.note(f"a dry run ends at {series.label}, since other versions may build on its result")
                break
            if result.stopped:
                again = Command("copy", project.name, "--fixes")
                events.note(f"once {series.label} is written, run `{again}` again for any other version")
                break
            written.append(series.label)
        if result:
            others = [label for label in written if label != f"{project.name}@{result.version}"]
            return replace(result, written_with=tuple(others))
        events.note(f"no version of {project.name} lacks a later fix of the version it was rebased from")
        unchanged = Task(project.name, default.version, default.version, default.base)
        result = context.run(partial(run_task, context, task=unchanged, dry_run=True))
        return replace(result, dry_run=dry_run)


def _sources_first(workspace: Workspace, project: str) -> list[Series]:
    every = [workspace.series(project, version) for version in workspace.versions(project)]
    return sorted(every, key=lambda series: len(list(sources_of(workspace, series))))


def _own_names(
    context: Context,
    session: Session,
    source: Series,
    entries: Sequence[PatchEntry],
    target: Series,
    *,
    dry_run: bool,
) -> dict[str, str]:
    """Finds the target's own form of each patch, and warns if its arch or os keys differ.

    A dry run also warns of what the replacement would lose. A real run does that when it writes.
    """
    theirs = patches_of(context, session, source)
    found = twins(theirs, patches_of(context, session, target))
    names = {}
    for entry in entries:
        place = source.patches.index(entry)
        if own := found.get(place):
            if dry_run and (loss := own_work(target, own, theirs[place])):
                context.events.warn(f"{loss}. A real run replaces it, and keeps a copy")
            warn_of_other_keys(context.events, target, own.entry, entry)
            names[entry.name] = own.entry.name
        else:
            context.events.note(f"{target.label} has no {entry.name} to replace, so it is added")
    return names
