"""Finds one patch in two versions. In doubt they are two patches, so that none seems ported and isn't."""

from collections.abc import Callable, Hashable, Sequence

from patchq.commands.reviewing.lines import diff_essence, share_lines
from patchq.commands.reviewing.sides import read_side
from patchq.context import Context
from patchq.model.series import DroppedPatch, PatchEntry, Series
from patchq.series.stack import Patch
from patchq.upstream.session import Session


def patches_of(context: Context, session: Session, series: Series) -> Sequence[Patch]:
    """One that can't be read has no diff, and is known by its name and origin."""
    return read_side(context.workspace, session, series, fetching=not context.offline).patches


def content(patch: Patch) -> Hashable:
    """Is equal for two patches that differ in line numbers and context alone."""
    return diff_essence(patch.text.diff) or patch.entry.source


def twins(ours: Sequence[Patch], theirs: Sequence[Patch]) -> dict[int, Patch]:
    """Gives their patch for each position of ours that has one."""
    found: dict[int, Patch] = {}
    rest = {patch.entry.name: patch for patch in theirs}

    def pair(key: Callable[[Patch], Hashable], *, if_kin: bool = False) -> None:
        waiting = {key(patch): patch for patch in reversed(rest.values())}
        for place, patch in enumerate(ours):
            twin = waiting.get(value) if place not in found and (value := key(patch)) else None
            if (
                twin
                and twin.entry.name in rest
                and (not if_kin or share_lines(patch.text.diff, twin.text.diff))
            ):
                found[place] = rest.pop(twin.entry.name)

    pair(lambda patch: patch.entry.name.casefold())
    pair(lambda patch: (lines := content(patch)) and (patch.entry.submodule, lines))
    pair(lambda patch: patch.entry.origin)
    pair(lambda patch: patch.text.message.subject, if_kin=True)
    return found


def record_of(series: Series, entry: PatchEntry) -> DroppedPatch | None:
    same = (one for one in series.dropped if one.name == entry.name or (one.origin or "") == entry.origin)
    return next(same, None)
