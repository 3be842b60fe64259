"""Finds the combinations of arch and OS that select different patches, for `list` and `test`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from patchq.model.arches import KNOWN_TARGETS, Families, normal_arch, single_targets
from patchq.model.selection import Selection, normal_os
from patchq.model.series import PatchEntry

_USUAL_SYSTEMS = ("linux", "windows")
# A build needs a real target. One of these represents the targets that no patch names.
_USUAL_TARGETS = ("gfx942", "gfx90a", "gfx1100", "gfx1030")
_OTHER = "other"


@dataclass(frozen=True)
class Build:
    """A group of selections that have the same patches. The first one represents the group."""

    selections: tuple[Selection, ...]
    is_named: bool  # the patches' keys or the user ask for one of them


def arch_and_os(selection: Selection) -> tuple[str, str]:
    return ",".join(selection.arch), ",".join(selection.os)


def distinct_builds(entries: Sequence[PatchEntry], asked: Selection) -> list[Build]:
    """Returns one build for each distinct set of patches, for any arch and OS or the `asked` ones."""
    families = asked.families
    keyed = [normal_os(name) for entry in entries for name in entry.os]
    arches = dict.fromkeys(asked.arch, True) or _arches(entries, families)
    systems = dict.fromkeys(asked.os, True)
    if keyed and not systems:
        systems = {name: name in keyed for name in sorted({*keyed, *_USUAL_SYSTEMS})}
    found: dict[tuple[bool, ...], Build] = {}
    for (arch, has_arch), (system, has_system) in product(
        arches.items() or [("", True)], systems.items() or [("", True)]
    ):
        selection = Selection((arch,) if arch else (), (system,) if system else (), families)
        chosen = tuple(map(selection.includes, entries))
        same = found.get(chosen, Build((), False))
        found[chosen] = Build((*same.selections, selection), same.is_named or (has_arch and has_system))
    return list(found.values())


def _arches(entries: Sequence[PatchEntry], families: Families) -> dict[str, bool]:
    """Picks one arch name for each distinct set of patches that a single GPU target can get.

    The value says whether any patch with an `arch` key is in that set.
    """
    keys = {entry.arch: PatchEntry("", arch=entry.arch) for entry in entries if entry.arch}.values()
    written = list(dict.fromkeys(name for key in keys for name in key.arch))
    if not written:
        return {}

    def picked_by(name: str) -> tuple[bool, ...]:
        return tuple(map(Selection((name,), (), families).includes, keys))

    # A whole family would select the alternatives of all its members at once, so members are tried.
    members = [target for name in written for target in single_targets(name, families)]
    is_amd = any(normal_arch(name).startswith("gfx") for name in members)
    real = [*_USUAL_TARGETS, *KNOWN_TARGETS] if is_amd else [_OTHER]
    made_up = [name for name in members if "z" in name and picked_by(name) not in map(picked_by, real)]
    targets = [*(name for name in members if "z" not in name), *real]
    wanted = {picked_by(name) for name in targets}
    # A wildcard that covers no known target may still be meant for a new one.
    covered = [any(column) for column in zip(*wanted, strict=True)]
    for name in made_up:
        if any(has and not done for has, done in zip(picked_by(name), covered, strict=True)):
            wanted.add(picked_by(name))
    names: dict[tuple[bool, ...], str] = {}
    for name in (*written, *targets, *made_up):
        if (picked := picked_by(name)) in wanted:
            names.setdefault(picked, name)
    return {name: any(picked) for picked, name in names.items()}
