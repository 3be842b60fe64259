"""`patchq migrate`: imports each queue as a change of its own, so that a second run does the rest."""

from dataclasses import replace
from pathlib import Path

from patchq.commands.migrate import rocm_sdk_builder, therock
from patchq.commands.migrate.queue import Queue, Unknown
from patchq.context import Context
from patchq.export.folder import recording_originals
from patchq.model.commands import Command
from patchq.model.errors import BadInput, PatchqError
from patchq.model.events import Events
from patchq.model.imports import MigratedQueue, Migration, QueueState
from patchq.model.project import Format, Project
from patchq.model.series import Series
from patchq.patch.importing.sources import name_the_rest
from patchq.series.bases import resolve_base
from patchq.series.importing import add_patches, find_patches
from patchq.series.target import Keys
from patchq.upstream.session import Session
from patchq.workspace.layout import MAP_FILE
from patchq.workspace.names import check_project_name, version_name
from patchq.workspace.recipe import read_pin
from patchq.workspace.workspace import Workspace


def find_queues(checkout: Path, root: Path, events: Events) -> list[Queue | Unknown]:
    """Finds the folders of patches in a checkout. Paths for the map are made relative to `root`."""
    checkout = checkout.resolve()
    layout = next((one for one in (rocm_sdk_builder, therock) if one.is_checkout(checkout)), None)
    found = list(layout.queues(checkout, root, events)) if layout else []
    if not found:
        raise BadInput(
            f"{checkout} is no checkout of rocm_sdk_builder or TheRock with patches in it",
            "Give the checkout's top folder. For any other queue, use `$COMMAND` and `$COMMAND`.",
            Command("add"),
            Command("import"),
        )
    return found


def migrate(context: Context, queues: list[Queue | Unknown], *, dry_run: bool) -> Migration:
    outcomes = []
    for number, queue in enumerate(queues, 1):
        if isinstance(queue, Unknown):
            outcomes.append(
                MigratedQueue(queue.name, QueueState.FAILED, str(queue.folder), reason=queue.reason)
            )
            continue
        if not dry_run:
            context.events.note(f"[{number}/{len(queues)}] {queue.project.name}")
        outcomes.append(_outcome(context, queue, dry_run))
    return Migration(tuple(outcomes), dry_run)


def _outcome(context: Context, queue: Queue, dry_run: bool) -> MigratedQueue:
    project = queue.project
    outcome = MigratedQueue(project.name, QueueState.PLANNED, str(queue.folder), len(queue.files))
    try:
        project = _with_usable_recipe(context, queue)
        queue = replace(
            queue, project=_as_mapped(context.workspace, project), version=version_name(queue.version)
        )
        assert queue.project.export
        out = queue.project.export.out.replace("{version}", queue.version)
        outcome = replace(
            outcome, version=queue.version, upstream=queue.project.address, base=queue.base, out=out
        )
        if _is_present(context.workspace, queue):
            if not dry_run and queue.project != _mapped(context.workspace, project.name):
                with context.workspace.transaction(f"record how {project.name} is built") as transaction:
                    transaction.add_project(queue.project, updating=True)
            return replace(outcome, state=QueueState.PRESENT)
        if not queue.files:
            raise BadInput("its folder holds no patch that the build applies")
        return (
            outcome
            if dry_run
            else replace(outcome, state=QueueState.IMPORTED, patches=_import(context, queue))
        )
    except PatchqError as error:
        return replace(outcome, state=QueueState.FAILED, reason=f"{error.message}. {error.hint}".strip())


def _with_usable_recipe(context: Context, queue: Queue) -> Project:
    """Warns if a bump would leave the build behind, unless the map has a recipe already."""
    project, why = queue.project, queue.unpinned
    try:
        for pin in project.recipe:
            read_pin(context.workspace.build_files, pin)
    except BadInput as error:
        project, why = replace(project, recipe=()), error.message
    known = _mapped(context.workspace, project.name)
    if why and not (known and known.recipe):
        context.events.warn(f"after a bump of {project.name}, correct its pin in the build by hand: {why}")
    return project


def _mapped(workspace: Workspace, name: str) -> Project | None:
    return workspace.map.projects.get(name) if (workspace.root / MAP_FILE).is_file() else None


def _as_mapped(workspace: Workspace, project: Project) -> Project:
    """Merges a project with its entry in the map. The map wins, because a person may have corrected it."""
    known = _mapped(workspace, check_project_name(project.name))
    if known is None:
        return project
    return replace(
        known,
        archive=known.archive or project.archive,
        export=known.export or project.export,
        group=known.group or project.group,
        recipe=known.recipe or project.recipe,
    )


def _is_present(workspace: Workspace, queue: Queue) -> bool:
    name = queue.project.name
    return bool(_mapped(workspace, name)) and queue.version in workspace.versions(name)


def _import(context: Context, queue: Queue) -> int:
    project = queue.project
    is_staged = project.export is not None and project.export.format == Format.STAGED
    paths = [queue.folder] if is_staged else queue.files
    found = find_patches(context, project, paths, Keys(), queue.options)
    if not is_staged:
        name_the_rest([queue.folder], paths, queue.options, context.events.warn)

    def run(session: Session) -> int:
        base = resolve_base(session, project, queue.base)
        if queue.sha256 and base.sha256 != queue.sha256:
            raise BadInput(f"its archive's sha256 is {base.sha256}, but the build expects {queue.sha256}")
        series = Series(project.name, queue.version, base)
        return len(add_patches(context, session, project, series, found, with_project=True).details)

    with context.workspace.lock():
        if _is_present(context.workspace, queue):
            raise BadInput("another patchq has just imported it")
        if project.export and project.export.format == Format.IN_PLACE:
            return context.run(run)  # such an export recognises the files by their content
        with recording_originals(context.workspace.root, project.name, queue.folder, queue.files):
            return context.run(run)
