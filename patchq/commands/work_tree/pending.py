"""`patchq checkout --pending`: the stopped patch in a whole tree."""

from pathlib import Path

from patchq.checkout.record import Record, read_record, require_committed
from patchq.checkout.writing import alone_in, earlier_checkout, keep_saved_commits
from patchq.commands.work_tree.checkout import checkout
from patchq.context import Context
from patchq.git.work_tree import WorkTree
from patchq.job import settling
from patchq.job.pending import CheckoutPlace
from patchq.job.stopped_checkout import take_back_stop
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, PatchqError
from patchq.model.results import Done, RebaseResult
from patchq.model.selection import Selection


def checkout_pending(context: Context, project_name: str, folder: Path, *, all_submodules: bool) -> Done:
    project, folder = context.workspace.project(project_name).name, folder.resolve()
    with alone_in(context, folder):
        current = settling.checkout_of(context, project)
        earlier = earlier_checkout(folder, project)
        if earlier and not (current and Path(current.folder) == folder):
            _require_saved(context, folder, earlier.up_to_date(context.workspace))
        name, path, files = settling.check_out(context, project, CheckoutPlace(str(folder), all_submodules))
    go_on = Command("-C", context.workspace.root, "rebase", project, "--continue")
    return Done(
        f"Checked out {project} in {folder}, stopped at {name}.",
        tuple(f"conflict in {path / file}" for file in files),
        f"settle the conflicts and `git add` them, then {go_on}",
    )


def _require_saved(context: Context, folder: Path, earlier: Record) -> None:
    """An earlier checkout is moved to the stop, which keeps its build output."""
    present = earlier.on_disk(folder)
    for path, record in present.items():
        tree = WorkTree(folder / path)
        if earlier.is_stopped and earlier.workspace == str(context.workspace.root):
            take_back_stop(tree.path, record.head)
        require_committed(tree)
        if tree.commit_of("HEAD") not in (record.head, record.base):
            raise ActionNeeded(
                f"{tree.path} has commits that aren't saved",
                "Run `$COMMAND`, or name another folder.",
                Command("save", str(folder)),
            )
    for kept in keep_saved_commits(context.workspace, folder, earlier, present):
        context.events.note(kept)


def finish_checkout(context: Context, place: CheckoutPlace, result: RebaseResult) -> None:
    """Moves the checkout on to the whole series. The rebase is written, so a failure here is only told."""
    folder = Path(place.folder)
    if read_record(folder) is None:
        return
    everything = Selection(families=context.workspace.map.families)
    try:
        checkout(
            context, result.project, folder, result.version, everything, all_submodules=place.all_submodules
        )
    except PatchqError as error:
        context.events.warn(f"{folder} stays at the last stop: {error.message}")
    else:
        context.events.note(f"{folder} now holds all of {result.project}@{result.version}")
