"""`patchq checkout`: a series as commits in a real checkout, or with `--pending`, up to its stopped patch."""

from pathlib import Path

from patchq.checkout.driver import Checkout, alone_in, describe_saved_commits
from patchq.checkout.record import read_record, require_committed
from patchq.checkout.series import check_out_series
from patchq.context import Context
from patchq.git.work_tree import WorkTree
from patchq.model.commands import Command
from patchq.model.edits import CheckedOut, KeptBranch
from patchq.model.errors import BadInput
from patchq.model.selection import Selection


def checkout(
    context: Context,
    project_name: str,
    folder: Path,
    version: str | None,
    selection: Selection,
    *,
    all_submodules: bool = True,
    force: bool = False,
) -> CheckedOut:
    project, folder = context.workspace.project(project_name).name, folder.resolve()
    record = read_record(folder)
    if record and record.is_stopped and _shows_pending_stop(context, project, folder):
        raise BadInput(
            f"{folder} shows the stopped patch of a pending rebase",
            "Name another folder, or first go on with `$COMMAND`.",
            Command("rebase", project, "--continue"),
        )
    return check_out_series(
        context, project, folder, version, selection, all_submodules=all_submodules, force=force
    )


def checkout_pending(
    context: Context, project_name: str, folder: Path, *, all_submodules: bool
) -> CheckedOut:
    from patchq.job.sharing import following_pending
    from patchq.job.state import CheckoutPlace, require_state
    from patchq.job.step import move_to_checkout

    workspace = context.workspace
    project, folder = workspace.project(project_name).name, folder.resolve()
    with alone_in(context, folder), following_pending(context):
        require_state(workspace, project)
        earlier = Checkout.for_project(context, folder, project)
        kept = [] if _shows_pending_stop(context, project, folder) else _make_room(context, earlier)
        place = CheckoutPlace(str(folder), all_submodules)
        state = context.run(
            lambda session: move_to_checkout(context, session, require_state(workspace, project), place)
        )
    assert state.stop
    conflicts = tuple(folder / state.stop.submodule / path for path in state.stop.files)
    repositories = Checkout.at(folder, context.events).present.values()
    go_on = Command("-C", workspace.root, "rebase", project, "--continue")
    return CheckedOut(
        f"Checked out {project} in {folder}, stopped at {state.stop.patch}.",
        tuple(f"conflict in {path}" for path in conflicts),
        f"resolve the conflicts and `git add` them, then {go_on}",
        project=project,
        version=state.task.version,
        folder=folder,
        patches=tuple(name for repository in repositories for name in repository.labels.values()),
        kept_branches=tuple(kept),
        stopped_at=state.stop.patch,
        conflicts=conflicts,
    )


def _shows_pending_stop(context: Context, project: str, folder: Path) -> bool:
    from patchq.job.state import load_state

    state = load_state(context.workspace, project)
    return bool(state and state.checkout and Path(state.checkout.folder) == folder)


def _make_room(context: Context, earlier: Checkout) -> list[KeptBranch]:
    """Prepares an earlier checkout for the stop. Its build output stays, and unsaved work is refused."""
    from patchq.job.pending_checkout import clear_unrecorded_stop

    record = earlier.record
    for path, repository in earlier.present.items():
        if record and record.is_stopped and record.workspace == str(context.workspace.root):
            clear_unrecorded_stop(earlier.folder / path, repository.head)
        require_committed(WorkTree(earlier.folder / path))
    earlier.refuse_unsaved_commits({}, "name another folder")
    kept = earlier.keep_saved_commits(context.workspace)
    for branch in kept:
        context.events.note(describe_saved_commits(branch))
    return kept
