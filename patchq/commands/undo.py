"""`patchq undo`: takes back the last change, which may be a bulk drop in a rebase that is still pending."""

from pathlib import Path

from patchq.model.commands import Command
from patchq.model.results import Done
from patchq.workspace.set_aside import set_aside
from patchq.workspace.workspace import Workspace


def undo(workspace: Workspace) -> Done:
    with workspace.lock():
        return _undo_bulk_drop(workspace) or _undo_change(workspace)


def _undo_change(workspace: Workspace) -> Done:
    """What the change added may be nowhere else by now, such as a patch whose checkout has moved on."""
    kept: dict[str, Path] = {}

    def keep(files: dict[str, bytes]) -> None:
        kept.update(dict.fromkeys(files, set_aside(workspace, files)))

    label = workspace.undo(keep)
    details = [f"{'restored' if workspace.read(path) else 'removed'} {path}" for path in sorted(kept)]
    details += [f"a copy of each as it was is in {place}" for place in set(kept.values())]
    return Done(f"Took back: {label}.", tuple(details))


def _undo_bulk_drop(workspace: Workspace) -> Done | None:
    states = workspace.rebase_home("").glob("*/state.json")
    latest = max(states, key=lambda state: state.stat().st_mtime_ns, default=None)
    if latest is None or latest.stat().st_mtime_ns < workspace.last_change_ns():
        return None
    from patchq.job.pending import PendingStore

    store = PendingStore(workspace, latest.parent.name)
    pending = store.load()
    if pending is None or not pending.decisions.last_bulk_drop:
        return None
    names, pending.decisions.last_bulk_drop = sorted(pending.decisions.last_bulk_drop), set()
    for name in names:
        pending.decisions.take_back(name)
    store.save(pending)
    return Done(
        f"Took back: the drop of {len(names)} patch(es) in the pending {pending.job}.",
        tuple(names),
        str(Command("rebase", store.project, "--continue")),
    )
