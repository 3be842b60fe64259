"""Shows a stop in the work folder or in the pending checkout, and ends it.

Every change of view goes through here, so this is where no edit may be lost. An edit that no resolution
used is copied to `.patchq/set-aside/`, or committed to a branch, and the user is told where it is.
"""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from patchq.context import Context
from patchq.job.attempt import Attempt
from patchq.job.conflict import Edits, Stop, read_resolution
from patchq.job.state import CheckoutPlace, ProjectState, save_state
from patchq.job.work_folder import WorkFolder
from patchq.judge.decisions import Content
from patchq.judge.outcome import Outcome
from patchq.model.wording import first_few
from patchq.workspace.set_aside import set_aside

if TYPE_CHECKING:
    from patchq.job.pending_checkout import PendingCheckout


def work_folder(context: Context, state: ProjectState) -> WorkFolder:
    return WorkFolder(context.workspace.rebase_home(state.task.project))


def view_of(context: Context, state: ProjectState) -> "WorkFolder | PendingCheckout":
    if state.checkout:
        return _checkout(context, state.checkout, state.stop)
    return work_folder(context, state)


def _checkout(context: Context, place: CheckoutPlace, stop: Stop | None) -> "PendingCheckout":
    from patchq.job.pending_checkout import PendingCheckout

    return PendingCheckout(place, stop.submodule if stop else "", context.events)


def read_edits(context: Context, state: ProjectState) -> Edits:
    return read_resolution(state.stop, view_of(context, state)) if state.stop else Edits()


def holds_work(context: Context, state: ProjectState) -> bool:
    """True if giving up this task would discard something that the user decided or wrote."""
    return state.decisions.took_work or bool(state.unread or read_edits(context, state))


def repair(context: Context, state: ProjectState) -> ProjectState:
    """Deals with files that were deleted since the last step, and gives the state that matches the disk."""
    stop = state.stop
    if state.checkout:
        checkout = _checkout(context, state.checkout, stop)
        if not checkout.exists:
            context.events.warn(f"{state.checkout.folder} is gone, so the work folder takes its place")
            return replace(state, checkout=None, stop=None)
        return replace(state, stop=None) if stop and stop.tree and not checkout.shows_a_stop else state
    if stop is None:
        return state
    folder = work_folder(context, state)
    for path in folder.missing_conflicts(stop):
        context.events.note(f"{folder.path / path} was missing, so it is back with its conflict")
    return replace(state, stop=folder.restore_missing(stop))


def show(context: Context, state: ProjectState, attempt: Attempt, outcome: Outcome) -> ProjectState:
    """Makes the view show this stop. Edits that still fit stay where they are."""
    old, new = state.stop, attempt.stop_at(outcome)
    if old and is_shown(state, new):
        return replace(state, stop=_continued(old, new, old.opened.keys()))
    if place := state.checkout:
        checkout = _checkout(context, place, new)
        half_done = _half_done_and_fitting(checkout, old, new)
        state = close(context, state)
        checkout.show(attempt, outcome, new)
        for path, content in half_done.items():
            if checkout.bring_edit(new, path, content):
                context.events.note(f"your edit of {path} is still in the checkout, and waits for `git add`")
        return replace(state, stop=new)
    keep = _still_fitting(context, state, new)
    if old and keep:
        new = _continued(old, new, keep)
    _set_aside_edits(context, state, staying=keep)
    save_state(context.workspace, replace(state, stop=None))  # a half-made folder must not be read as edits
    shown = work_folder(context, state).show(new, keep=keep)
    return replace(state, stop=shown)


def is_shown(state: ProjectState, new: Stop) -> bool:
    """True if the view already shows what `new` would show."""
    old = state.stop
    if old is None or (old.patch, old.patch_id, old.files) != (new.patch, new.patch_id, new.files):
        return False
    # A checkout also shows the files around the conflicts, and an earlier patch may have changed those.
    return old.tree == new.tree if state.checkout else old.resolved == new.resolved


def _continued(old: Stop, new: Stop, kept: Collection[str]) -> Stop:
    """The new stop, with what is known about the files that stay on disk from the old one."""
    opened = {path: file for path, file in old.opened.items() if path in kept}
    return replace(new, onto=old.onto, opened=opened, executable=old.executable)


def _still_fitting(context: Context, state: ProjectState, new: Stop) -> set[str]:
    """Lists the files of the work folder that mean the same at the new stop as at the old one."""
    old = state.stop
    if old is None or old.patch != new.patch:
        return set()
    edited = work_folder(context, state).edited_files(old)
    fitting = {path for path in edited if path in old.files and old.files[path] == new.files.get(path)}
    if old.patch_id == new.patch_id:
        others = {*edited, *old.opened} - old.files.keys() - new.files.keys()
        fitting |= {path for path in others if old.resolved.get(path) == new.resolved.get(path)}
    return fitting


def _half_done_and_fitting(checkout: "PendingCheckout", old: Stop | None, new: Stop) -> dict[str, Content]:
    """Gives the user's unstaged edits to the conflicts that are the same at both stops."""
    if old is None or old.patch != new.patch:
        return {}
    return {
        path: Content(old.files[path].mode, data)
        for path, data in checkout.half_done_files(old).items()
        if old.files[path] == new.files.get(path)
    }


def close(context: Context, state: ProjectState, *, edits_were_used: bool = False) -> ProjectState:
    """Ends the stop, and gives the state without it. That state is saved before any used edit is deleted."""
    stop, closed = state.stop, replace(state, stop=None)
    if state.checkout is None:
        _set_aside_edits(context, state, were_used=edits_were_used)
        if context.workspace.rebase_home(state.task.project).exists():
            save_state(context.workspace, closed)
        work_folder(context, state).remove()
        return closed
    _move_edits_to_checkout(context, state)
    checkout, name = _checkout(context, state.checkout, stop), stop.patch if stop else "a patch"
    if not edits_were_used and read_edits(context, state):
        checkout.close(name, keep_edits=True)
        save_state(context.workspace, closed)
    else:
        save_state(context.workspace, closed)
        checkout.close(name, keep_edits=False)
    return closed


def run_mergetool(context: Context, state: ProjectState) -> None:
    """Lets the user's merge tool work on the stop. The next step reads what it left."""
    state = repair(context, state)
    if state.stop is None or not state.stop.files:
        context.events.warn("no file has a conflict, so the merge tool wasn't started")
        return
    view = view_of(context, state)
    # Most tools start again from the three sides, and overwrite the file.
    if files := view.half_done_files(state.stop):
        copy = set_aside(context.workspace, files)
        context.events.note(f"a copy of your unfinished edits to {first_few(files)} is kept in {copy}")
    view.run_mergetool(state.stop, context.workspace.root)


def move_to_checkout(
    context: Context, state: ProjectState, place: CheckoutPlace, attempt: Attempt, outcome: Outcome
) -> ProjectState:
    """Shows the stop in a checkout from now on. Edits in the work folder go along, unstaged."""
    new = attempt.stop_at(outcome)
    already = is_shown(state, new)
    if not (already and state.checkout and state.checkout.folder == place.folder):
        if state.checkout or not already:
            state = close(context, state)
        if state.stop:
            new = _continued(state.stop, new, state.stop.opened.keys())
        _checkout(context, place, new).show(attempt, outcome, new)
        state = replace(state, stop=new, checkout=place)
        save_state(context.workspace, state)
    _move_edits_to_checkout(context, state)
    return state


def _move_edits_to_checkout(context: Context, state: ProjectState) -> None:
    """It is safe to run this again, so the edits survive a run that is cut short."""
    folder, stop = work_folder(context, state), state.stop
    if stop and state.checkout and folder.path.is_dir():
        checkout, now = _checkout(context, state.checkout, stop), folder.snapshot(stop)
        if files := folder.edited_files(stop):
            copy = set_aside(context.workspace, files)
            context.events.note(f"a copy of what you edited in the work folder is kept in {copy}")
        edits = {**now.finished, **now.added, **{path: file.after for path, file in now.changed.items()}}
        for path, edited in edits.items():
            if checkout.bring_edit(stop, path, edited):
                context.events.note(f"your edit of {path} is in the checkout now, and waits for `git add`")
            else:
                context.events.warn(f"the checkout has another {path}, so your edit of it stays behind")
    folder.remove()


def _set_aside_edits(
    context: Context, state: ProjectState, *, were_used: bool = False, staying: Collection[str] = ()
) -> None:
    """Copies what the work folder is about to lose. Even after a resolution, that is the files left out."""
    if state.stop is None:
        return
    folder = work_folder(context, state)
    files = folder.edited_files(state.stop)
    if were_used:
        files = {path: files[path] for path in folder.snapshot(state.stop).left_out}
    if files:
        copy = set_aside(context.workspace, files)
        if unused := sorted(files.keys() - staying):
            warn_of_unused(context, state.stop.patch, unused, copy)


def warn_of_unused(context: Context, patch: str, paths: Collection[str], copy: Path) -> None:
    context.events.warn(f"your edits to {first_few(paths)} aren't used in {patch}, and are kept in {copy}")
