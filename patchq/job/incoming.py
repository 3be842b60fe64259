"""The patches that a pick or a copy brings into a series, and what they replace there."""

import fnmatch
from collections.abc import Sequence
from dataclasses import replace

from patchq.context import Context
from patchq.git.content import diff_trees
from patchq.git.trees import changes, graft
from patchq.job.task import Picked
from patchq.merge.change import change_between, paths_of
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.events import Events
from patchq.model.mail import PatchText
from patchq.model.objects import PathChange, TreeId
from patchq.model.series import DroppedPatch, PatchEntry, Series
from patchq.model.verdicts import Judgement, Settled, Verdict
from patchq.series.matching import form_of
from patchq.series.stack import AppliedPatch, Patch, Stack
from patchq.upstream.base_tree import Pin, upstream_of
from patchq.upstream.sources import blobs_of
from patchq.workspace.set_aside import set_aside


def matches_path(path: str, glob: str) -> bool:
    """True if the glob fits the whole path, or names a folder that holds it. `*` also matches `/`."""
    glob = glob.replace("\\", "/").removeprefix("./")
    return path == glob or fnmatch.fnmatchcase(path, glob) or path.startswith(glob.rstrip("/") + "/")


def is_excluded(path: str, pattern: str, subdir: str) -> bool:
    return matches_path(path, pattern) or matches_path(path, f"{subdir}/{pattern}")


def wanted_changes(start: Pin, end: str, exclude: Sequence[str]) -> list[PathChange]:
    """Gives what a commit changes in the project's own folder, less the excluded paths."""
    store, subdir = start.upstream.store, start.subdir
    return [
        change
        for change in changes(store, start.tree, store.commit(end).tree)
        if (not subdir or change.path.startswith(subdir + "/"))
        and not any(is_excluded(change.path, pattern, subdir) for pattern in exclude)
    ]


def tree_after(start: Pin, end: str, exclude: Sequence[str]) -> TreeId:
    changed = wanted_changes(start, end, exclude)
    start.upstream.need_blobs(blobs_of(changed))
    return graft(start.upstream.store, start.tree, {change.path: change.new for change in changed})


def picked_patch(stack: Stack, picked: Picked) -> AppliedPatch:
    session, project, store = stack.base_tree.session, stack.base_tree.project, stack.store
    upstream = upstream_of(session, project, moved=picked.moved)
    subdir = project.moved_to.subdir if picked.moved and project.moved_to else ""
    if picked.entry.submodule:
        upstream, subdir = stack.open(picked.entry.submodule).upstream, ""
    upstream.need_commit(picked.end)
    pin = Pin.at(upstream, picked.start, subdir)
    after = tree_after(pin, picked.end, picked.exclude)
    patch = Patch(picked.entry, PatchText(picked.message, diff_trees(store, pin.tree, after)))
    return AppliedPatch(patch, pin, pin.tree, pin.tree, after, change_between(store, pin.tree, after))


def brings_back(incoming: AppliedPatch, record: DroppedPatch, *, is_whole: bool) -> bool:
    """True if the incoming patch ends this record of a dropped patch.

    Several patches may have landed in one commit. A pick of a part of it brings back only those in that part.
    """
    commit, landing = incoming.entry.upstream.commit, record.upstream_commit
    if commit and landing and (commit.startswith(landing) or landing.startswith(commit)):
        return is_whole or (bool(record.files) and {*record.files} <= {*incoming.patch.paths})
    return record.name == incoming.name


def as_replacement(incoming: AppliedPatch, series: Series, name: str) -> AppliedPatch:
    """Gives the other version's patch the name and the keys of the patch that it replaces."""
    own, theirs = series.find(name), incoming.entry
    if (own.stage, own.submodule) != (theirs.stage, theirs.submodule):
        raise BadInput(
            f"{name} has another stage or submodule in {series.label}, so its place there doesn't fit",
            "Run `$COMMAND`, and copy it without --replace.",
            Command("drop", series.project, name, "--version", series.version),
        )
    file = theirs.file and (own.file or f"{own.name}.patch")
    keys = replace(own, upstream=own.upstream or theirs.upstream, test=own.test or theirs.test)
    return incoming.with_entry(replace(keys, file=file, source=theirs.source))


def warn_of_other_keys(events: Events, series: Series, own: PatchEntry, theirs: PatchEntry) -> None:
    if ({*own.arch}, {*own.os}) != ({*theirs.arch}, {*theirs.os}):
        keys = "--arch", ",".join(theirs.arch), "--os", ",".join(theirs.os)
        command = Command("set", series.project, own.name, "--version", series.version, *keys)
        events.warn(f"{own.name} keeps its arch and os in {series.label}. To copy those too, run `{command}`")


def warn_of_lost_files(events: Events, old: AppliedPatch, new: AppliedPatch) -> None:
    if lost := sorted(paths_of(old.change) - paths_of(new.change)):
        events.warn(
            f"{old.name} no longer changes {', '.join(lost)}. If that is still needed, run `patchq undo`"
        )


def own_work(series: Series, old: Patch, new: Patch) -> str | None:
    """Says what is lost if `new` replaces the series' patch `old`. Gives None if nothing is known to be."""
    name = old.entry.name
    if series.source_forms and form_of(old) not in series.source_forms:
        return f"{name} had its own form in {series.label}, from a resolution or an edit"
    if _message_words(old) - _message_words(new):
        return f"the message of {name} in {series.label} had text that the new message lacks"
    return None


def _message_words(patch: Patch) -> set[str]:
    return {*patch.text.message.subject.split(), *patch.text.message.body.split()}


def keep_own_form(context: Context, series: Series, old: Patch, new: Patch) -> None:
    """Keeps a copy of a replaced patch, and warns, if it had changes or a message of its own."""
    if old.stored and (loss := own_work(series, old, new)):
        copy = set_aside(context.workspace, {f"{old.entry.name}.patch": old.stored})
        context.events.warn(f"{loss}. Check that the new form lacks nothing; the old one is kept in {copy}")


def refuse_landed_replacement(series: Series, judgement: Judgement) -> None:
    """Refuses a replacement that has landed. That doesn't prove that the patch it replaces has landed too."""
    if judgement.verdict is Verdict.UPSTREAMED and judgement.settled is not Settled.DROPPED:
        raise ActionNeeded(
            f"the other form of {judgement.name} changes nothing in {series.label}: {judgement.reason}",
            f"{series.label} wasn't changed. If its present form isn't needed either, run `$COMMAND`.",
            Command("drop", series.project, judgement.name, "--version", series.version),
        )
