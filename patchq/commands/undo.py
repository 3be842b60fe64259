"""`patchq undo`: takes back the last change, which may be a bulk drop in a rebase that is still pending."""

import re
from collections.abc import Collection
from pathlib import Path

from patchq.context import Context
from patchq.model.commands import Command
from patchq.model.edits import Undone
from patchq.model.errors import ActionNeeded, BadInput
from patchq.workspace.recipe import path_of
from patchq.workspace.set_aside import set_aside
from patchq.workspace.workspace import Workspace


def undo(context: Context) -> Undone:
    with context.workspace.lock():
        return _undo_bulk_drop(context) or _undo_change(context.workspace)


def _undo_change(workspace: Workspace) -> Undone:
    """Keeps a copy of each file that it changes, since a patch may exist nowhere else by now."""
    paths: list[str] = []
    folder: Path | None = None

    def keep(files: dict[str, bytes | None]) -> None:
        nonlocal folder
        paths.extend(sorted(files))
        if present := {_as_file(path): data for path, data in files.items() if data}:
            folder = set_aside(workspace, present)

    label = workspace.undo(keep)
    removed = tuple(path for path in paths if workspace.build_files.read(path) is None)
    details = [f"{'removed' if path in removed else 'restored'} {path}" for path in paths]
    if folder:
        details.append(f"a copy of each as it was is in {folder}")
    if repinned := _exported_with_pin_in(workspace, paths):
        details.append(f"the pin of {', '.join(repinned)} went back, but an export stays as it is")
    return Undone(
        f"Took back: {label}.",
        tuple(details),
        str(Command("export")) if repinned else "",
        change=label,
        restored=tuple(path for path in paths if path not in removed),
        removed=removed,
        set_aside=folder,
    )


def _exported_with_pin_in(workspace: Workspace, paths: Collection[str]) -> list[str]:
    """Names the projects whose build may now have one version's pin and another version's patches."""
    try:
        projects = workspace.map.projects.values()
    except BadInput:  # the map that came back may be missing or broken
        return []
    return [one.name for one in projects if one.export and any(path_of(pin) in paths for pin in one.recipe)]


def _as_file(path: str) -> str:
    """Keeps the copy of a gitlink, or of a file above the workspace, inside the folder of copies."""
    return re.sub(r"^gitlink:", "gitlink/", path).replace("../", "above/")


def _undo_bulk_drop(context: Context) -> Undone | None:
    workspace = context.workspace
    if not any(workspace.rebase_home("").glob("*")):  # nothing is pending, so the engine needn't be loaded
        return None
    from patchq.job.sharing import following_pending
    from patchq.job.state import last_bulk_drop_state, load_state, save_state

    state = last_bulk_drop_state(workspace)
    if state is None:
        return None
    with following_pending(context):
        if load_state(workspace, state.task.project) != state:
            raise ActionNeeded(
                f"can't undo the last drop: pending/{state.task.project} has changed since",
                "To carry a patch after all, delete its line from job.yaml there.",
            )
        names, state.decisions.last_bulk_drop = tuple(sorted(state.decisions.last_bulk_drop)), set()
        for name in names:
            state.decisions.take_back(name)
        save_state(workspace, state)
    change = f"the drop of {len(names)} patch(es) in the pending {state.task}"
    go_on = Command("rebase", state.task.project, "--continue")
    return Undone(f"Took back: {change}.", names, str(go_on), change=change, undropped=names)
