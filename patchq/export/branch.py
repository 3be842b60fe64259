"""The `branch` format: a selection as commits whose ids are the same on every machine."""

import re
import shlex
from collections.abc import Callable
from dataclasses import replace

from patchq.git.publishing import ExportRepository, Parcel, list_objects
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.events import Events
from patchq.model.exports import Export, ExportRequest
from patchq.model.mail import Message
from patchq.patch.signature import author_line
from patchq.series.stack import Patch, Stack
from patchq.workspace.names import check_branch

_GENERATOR = Message("", author_name="patchq", author_email="patchq@patchq.invalid")


def plan_branch(
    events: Events, request: ExportRequest, export: Export, stack: Stack
) -> tuple[Export, Callable[[], None]]:
    branch = check_branch(request.branch or f"patchq/{export.project}/{export.version}")
    _require_one_repository(events, export, stack)
    tip = commit_stack(stack, record_origin=request.record_origin)
    destination = ExportRepository(export.path)
    previous = destination.tip(branch)
    export = replace(export, branch=branch, commit=tip, previous_commit=previous)
    if previous == tip:
        return export, lambda: None
    export = replace(export, written=(f"refs/heads/{branch}",))
    if request.check:
        return export, lambda: None
    _require_movable(destination, branch, previous, request.force)
    parcel = _parcel(stack, destination, tip)

    def write() -> None:
        if parcel.shallow:
            events.note(
                f"History before {stack.base_tree.base.ref} isn't all at hand, so {export.path} is shallow. "
                "`git fetch --unshallow URL` completes it."
            )
        if previous and not destination.was_published(branch, previous):
            events.warn(
                f"--force replaces {previous[:12]} on {branch}, which is kept as {destination.keep(previous)}"
            )
        with events.task(f"Writing branch {branch}"):
            destination.publish(stack.store, parcel, branch, tip, previous)

    return export, write


def _require_one_repository(events: Events, export: Export, stack: Stack) -> None:
    """Refuses patches to submodules. The branch would point at a commit that the submodule's URL lacks."""
    for applied in stack.applied_patches:
        if applied.entry.submodule and applied.change:
            raise BadInput(
                f"{applied.name} changes the submodule {applied.entry.submodule}, "
                f"which a branch of {export.project} can't hold",
                "Use --format staged, or `$COMMAND` for a tree to build.",
                Command("checkout", export.project, "DIR"),
            )
    warn_of_generated_in_submodules(events, stack)


def warn_of_generated_in_submodules(events: Events, stack: Stack) -> None:
    if changed := [path for path, pin in stack.pins.items() if path and stack.trees[path] != pin.tree]:
        events.warn(f"the branch lacks what the generators write in the submodules {', '.join(changed)}")


def _require_movable(destination: ExportRepository, branch: str, previous: str | None, force: bool) -> None:
    if work_tree := destination.checked_out_at(branch):
        raise BadInput(
            f"the branch {branch} is checked out in {work_tree}, whose files would no longer match it",
            "Switch to another branch there, or pass another --branch.",
        )
    if other := destination.clashing_branch(branch):
        raise BadInput(
            f"git can't keep a branch {branch} beside {other} in {destination.path}", "Pass another --branch."
        )
    if previous and not force and not destination.was_published(branch, previous):
        raise BadInput(
            f"the branch {branch} of {destination.path} is at {previous[:12]}, where no export left it",
            "Pass another --branch, or --force to replace its commits.",
        )


def _with_origin(patch: Patch) -> Message:
    """Adds the line that `git cherry-pick -x` adds. If the last paragraph has trailers, the line joins it."""
    message, line = patch.text.message, f"(cherry picked from commit {patch.entry.origin})"
    if not patch.entry.origin or line in message.body:
        return message
    last = message.body.rpartition("\n\n")[2].split("\n")
    gap = "\n" if all(re.match(r"[\w-]+: |\(cherry picked from ", one) for one in last) else "\n\n"
    return replace(message, body=f"{message.body}{gap}{line}".lstrip("\n"))


def commit_stack(stack: Stack, *, record_origin: bool = False, committer: str | None = None) -> str:
    """Makes a commit of each patch and stage, and returns the last. By default its author commits it."""
    store, tip, tree = stack.store, stack.base_tree.root.commit, stack.base_tree.root.tree
    for stage, floor in stack.floors.items():
        steps = [
            (_with_origin(applied.patch) if record_origin else applied.patch.text.message, applied.after)
            for applied in stack.applied_patches
            if applied.entry.stage == stage and applied.change
        ]
        if floor[""] != tree:
            command = shlex.join(stack.base_tree.project.stages[stage])
            message = replace(_GENERATOR, subject=f"Run stage {stage}", body=f"Generated by `{command}`.")
            steps.insert(0, (message, floor[""]))
        for message, tree in steps:
            tip = store.write_commit(
                tree, [tip], message.text.replace("\0", ""), author_line(message), committer
            )
    return tip


def _parcel(stack: Stack, destination: ExportRepository, tip: str) -> Parcel:
    """Lists the objects that the repository lacks.

    The base's history is included unless it must be downloaded.
    """
    store, root = stack.store, stack.base_tree.root
    own = list_objects(store, [tip], [root.commit])
    if destination.commits_among([root.commit]):
        return own
    if not destination.is_shallow:
        history = destination.history_lacking(store, root.commit)
        if not history.missing or (history.joins and not root.upstream.want_blobs(history.missing)):
            return own + history
    snapshot = list_objects(store, [root.tree], [])
    root.upstream.need_blobs(snapshot.missing)
    return own + snapshot + Parcel(objects=(root.commit,), shallow=(root.commit,))
