"""The end of a job: one transaction writes the series of all its projects."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from patchq.context import Context
from patchq.job.pins import BuildChanges, move_build
from patchq.job.state import CheckoutPlace, ProjectState, clear_state, save_state
from patchq.job.step import Step
from patchq.job.targets import with_new_default
from patchq.job.task import Task
from patchq.model.errors import ActionNeeded, PatchqError
from patchq.model.results import RebaseResult
from patchq.model.selection import Selection
from patchq.model.series import PatchEntry
from patchq.series.removals import leaving, names
from patchq.series.writing import Rewrite, write
from patchq.workspace.transaction import Transaction


def write_job(context: Context, steps: Sequence[Step], *, is_bump: bool) -> dict[str, RebaseResult]:
    """Writes the steps that have a series, and ends their tasks. The lock is held since those steps."""
    workspace = context.workspace
    ready = [(step, step.rewrite) for step in steps if step.rewrite]
    if not ready:
        return {}
    tasks = [step.state.task for step, _ in ready]
    fingerprints = [_prepare(context, step.state, rewrite) for step, rewrite in ready]
    rewrites = [_with_force(context, step.state.task, rewrite) for step, rewrite in ready]
    build: dict[str, BuildChanges] = {}

    shared = [task.project for task in tasks if workspace.shared_mark(task.project).exists()]

    def write_the_rest(transaction: Transaction) -> None:
        build.update(move_build(workspace, transaction, [task.project for task in tasks]))
        if shared:
            from patchq.job.sharing import remove_finished

            remove_finished(context, transaction, shared)

    if is_bump:
        label = "bump " + ", ".join(f"{task.project} to {task.onto.ref}" for task in tasks)
        defaults = [project for task in tasks if (project := with_new_default(workspace, task))]
        write(context, label, *rewrites, projects=defaults, then=write_the_rest)
    else:
        write(context, str(tasks[0]), *rewrites, then=write_the_rest)
    for task in tasks:
        clear_state(workspace, task.project)
        workspace.shared_mark(task.project).unlink(missing_ok=True)

    results = {}
    for (step, rewrite), task, before in zip(ready, tasks, fingerprints, strict=True):
        written = bool(task.overwrites) or workspace.fingerprint(task.project, task.version) != before
        pins, warnings = tuple(build[task.project].pins), tuple(build[task.project].warnings)
        for warning in warnings:
            context.events.warn(warning)
        if pins and not is_bump and workspace.project(task.project).export:
            context.events.note(f"the build names {task.onto.ref} now, so run `patchq export`")
        results[task.project] = replace(
            step.result, written=written, rewritten=rewrite.rewritten, pins=pins, build_warnings=warnings
        )
        if step.state.checkout:
            _finish_checkout(context, step.state.checkout, task)
    return results


def _prepare(context: Context, state: ProjectState, rewrite: Rewrite) -> str:
    """Checks that nobody's work is in the way, and gives the fingerprint of what will be replaced."""
    workspace, task = context.workspace, state.task
    if task.writes_new_version and rewrite.like and (unlisted := workspace.unlisted_files(rewrite.like)):
        context.events.warn(f"{', '.join(unlisted)} isn't listed in {rewrite.like.label}, so it stays behind")
    before = workspace.fingerprint(task.project, task.version)
    if task.writes_new_version and before not in ("", task.overwrites):
        raise ActionNeeded(
            f"{task.project}@{task.version} was written while this rebase waited",
            f"Move {workspace.folder(task.project, task.version)} away, then use --continue.",
        )
    if workspace.rebase_home(task.project).exists():
        save_state(workspace, replace(state, finishing_over=before))
    return before


def _with_force(context: Context, task: Task, rewrite: Rewrite) -> Rewrite:
    """If --force replaces another version, names what that version loses, and keeps its dropped records."""
    workspace, new = context.workspace, rewrite.series
    if not (task.overwrites and workspace.fingerprint(task.project, task.version)):
        return rewrite
    old, draft = workspace.series(new.project, new.version), workspace.draft()
    draft.write_series(new, rewrite.files, rewrite.like)
    folder, incoming = workspace.folder(new.project, new.version), {one.name: one for one in new.patches}

    def differs(entry: PatchEntry) -> bool:
        path = f"{folder}/{entry.file}"
        return entry != incoming[entry.name] or draft.read(path) != workspace.read(path)

    effects: Mapping[str, Sequence[str]] = {
        "removes": names(leaving(old, new)),
        "replaces": [entry.name for entry in old.patches if entry.name in incoming and differs(entry)],
        "brings back": [record.name for record in old.dropped if record.name in incoming],
    }
    for effect, patches in effects.items():
        if patches:
            context.events.warn(f"in {old.label}, --force {effect} {', '.join(patches)}")
    known = {*incoming, *names(new.dropped)}
    kept = (record for record in old.dropped if record.name not in known)
    return replace(rewrite, series=replace(new, dropped=(*new.dropped, *kept)), overwrites=True)


def _finish_checkout(context: Context, place: CheckoutPlace, task: Task) -> None:
    """Moves the pending checkout on to the whole series. That is written, so a failure is only a warning."""
    from patchq.checkout.record import read_record
    from patchq.checkout.series import check_out_series

    folder, everything = Path(place.folder), Selection(families=context.workspace.map.families)
    if read_record(folder) is None:
        return
    try:
        check_out_series(
            context, task.project, folder, task.version, everything, all_submodules=place.all_submodules
        )
    except PatchqError as error:
        context.events.warn(f"{folder} stays at the last stop: {error.message}")
    else:
        context.events.note(f"{folder} now holds all of {task.project}@{task.version}")
