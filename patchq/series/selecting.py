"""Selects the patches for an arch and OS, or explains why they don't fit together."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches

from patchq.context import Context
from patchq.merge.trees import Merge
from patchq.model.arches import arches_overlap, is_known, is_well_formed, nearest_arch
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.selection import KNOWN_SYSTEMS, Selection, is_known_os
from patchq.model.series import PatchEntry, Series
from patchq.series.loading import Loaded
from patchq.series.needs import culprits
from patchq.series.stack import AppliedPatch, Stack


def select(context: Context, loaded: Loaded, selection: Selection) -> Stack:
    """Returns the selection's stack, in which every selected patch has merged."""
    warn_of_lost_arches(context, loaded.series, selection)
    warn_of_slips(context, loaded.series, selection)
    if faults := selection_faults(loaded.stack, selection):
        series = loaded.series
        raise ActionNeeded(
            "\n  ".join([f"{series.label} can't be built with {selection}:", *(text for _, text in faults)]),
            "Choose patches that fit together with --arch and --os, or change a "
            "patch's keys with `$COMMAND`.",
            Command("set", series.project, "PATCH", "--version", series.version, "--arch", "A", "--os", "O"),
        )
    return loaded.stack.view(selection)


def selection_faults(stack: Stack, selection: Selection) -> list[tuple[str, str]]:
    """Returns the name of each selected patch that doesn't merge, with a sentence on why."""
    view = stack.view(selection)
    return [(applied.name, _explain(stack, selection, applied, failed)) for applied, failed in view.left_out]


def warn_of_slips(context: Context, series: Series, selection: Selection) -> None:
    """Warns about unknown arch and OS names, because a typo would silently leave a patch out.

    A name that both the command and a patch use isn't reported.
    """
    families = selection.families
    left_out = [entry for entry in series.patches if not replace(selection, os=()).includes(entry)]
    keyed = [name for entry in series.patches for name in entry.arch]

    def slips(arches: Sequence[str], systems: Sequence[str], matters: bool) -> dict[str, str]:
        found = {
            f"arch '{name}'": nearest_arch(name, [*keyed, *selection.arch], families)
            for name in arches
            if not (is_known if matters else is_well_formed)(name, families)
        }
        for name in (name for name in systems if not is_known_os(name)):
            found[f"OS '{name}'"] = next(iter(get_close_matches(name.lower(), KNOWN_SYSTEMS, 1)), None)
        return {
            what: f"did you mean {near}?" if near else "check its spelling" for what, near in found.items()
        }

    asked = slips(selection.arch, selection.os, bool(left_out))
    named = {f"arch '{name}'" for name in keyed} | {
        f"OS '{os}'" for entry in series.patches for os in entry.os
    }
    for what in (what for what in asked if what not in named):
        context.events.warn(f"the {what} is unknown, and no patch of {series.label} names it; {asked[what]}")
    for entry in series.patches:
        for what, advice in slips(entry.arch, entry.os, entry in left_out).items():
            if what not in asked:
                context.events.warn(f"{entry.name} of {series.label} is for the unknown {what}; {advice}")


def warn_of_lost_arches(context: Context, series: Series, selection: Selection) -> None:
    """Warns if only other versions have patches for an arch. Its build would otherwise fail much later."""

    def patches_for(arch: str, candidate: Series) -> set[str]:
        families = selection.families
        return {entry.name for entry in candidate.patches if arches_overlap([arch], entry.arch, families)}

    landed = {dropped.name for dropped in series.dropped if dropped.upstream_commit}
    for arch in selection.arch:
        if patches_for(arch, series):
            continue
        others = {}
        for version in context.workspace.versions(series.project):
            with suppress(BadInput):  # another version's faults are for `check` to report
                if found := patches_for(arch, context.workspace.series(series.project, version)):
                    others[version] = found
        fact = f"{series.label} has no patches for {arch}, but there are some in {', '.join(others)}"
        if any(names - landed for names in others.values()):
            context.events.warn(f"{fact}. If they are still needed, port them with `patchq copy`")
        elif others:
            context.events.note(f"{fact}. They have all landed upstream.")


def _explain(stack: Stack, selection: Selection, applied: AppliedPatch, failed: Merge) -> str:
    earlier = stack.applied_patches[: [other.name for other in stack.applied_patches].index(applied.name)]
    present = {other.name for other in stack.view(selection).applied_patches}
    # Only what differs between the patch's own place and this selection can be to blame.
    suspects = {
        other.name: other
        for other in earlier
        if applied.sits_on(other, selection.families) != (other.name in present)
    }
    causes = []
    for name in culprits(stack.blobs, applied, failed, suspects.values()):
        entry = suspects[name].entry
        if name in present:
            causes.append(f"excludes its alternative {_with_keys(entry)}, which is selected too")
        elif selection.includes(entry):
            causes.append(f"needs {name}, which doesn't merge either")
        else:
            causes.append(f"needs {_with_keys(entry)}, which is skipped")
    paths = ", ".join(dict.fromkeys(conflict.file.path for conflict in failed.conflicts))
    cause = ", and ".join(causes) or "doesn't merge with the other selected patches"
    return f"{_with_keys(applied.entry)} {cause}; the conflict is in {paths}"


def _with_keys(entry: PatchEntry) -> str:
    return f"{entry.name} ({', '.join((*entry.arch, *entry.os))})" if entry.is_restricted else entry.name
