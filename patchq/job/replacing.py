"""Puts a patch's form from another version in the place of a series' own."""

from dataclasses import replace

from patchq.merge.change import paths_of
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.events import Events
from patchq.model.series import PatchEntry, Series
from patchq.model.verdicts import Judgement, Settled, Verdict
from patchq.series.stack import AppliedPatch


def as_replacement(incoming: AppliedPatch, series: Series, name: str) -> AppliedPatch:
    """The text is the other version's. The name and the keys stay, as they were chosen for this one."""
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


def refuse_to_vanish(series: Series, judgement: Judgement) -> None:
    """What proves that the other form has landed says nothing of the form that it would replace."""
    if judgement.verdict is Verdict.UPSTREAMED and judgement.settled is not Settled.DROPPED:
        raise ActionNeeded(
            f"the other form of {judgement.name} changes nothing in {series.label}: {judgement.reason}",
            "Nothing was changed. If its present form isn't needed either, run `$COMMAND`.",
            Command("drop", series.project, judgement.name, "--version", series.version),
        )
