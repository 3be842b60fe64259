"""Writes a series after patches were dropped, moved or given other keys."""

from collections.abc import Sequence

from patchq.context import Context
from patchq.model.errors import ActionNeeded
from patchq.model.project import Project
from patchq.model.series import PatchEntry, Series
from patchq.series.loading import load_series, read_patches_of
from patchq.series.restacking import files_for, restack, with_entries
from patchq.series.writing import Rewrite, write
from patchq.upstream.session import Session


def select_entries(series: Series, names: Sequence[str]) -> list[PatchEntry]:
    """Returns the entries that the user's names, positions and globs select, each once."""
    return list(dict.fromkeys(entry for name in names for entry in series.select(name)))


def rearrange(
    context: Context,
    session: Session,
    project: Project,
    series: Series,
    order: Sequence[PatchEntry],
    doing: str,
) -> dict[str, str]:
    """Writes `series` with its entries in `order`, and rewrites each patch file whose context changes.

    Returns the file name of each rewritten patch, by the patch's name. `doing` describes the change.
    """
    restaged = [entry for entry in order if entry.stage != series.find(entry.name).stage]
    also = read_patches_of(context.workspace, session, series, restaged)
    loaded = load_series(context, session, project, series, writing=True, also=also)
    if len(order) == len(series.patches):
        loaded.require_fit()
    applied_patches = {applied.name: applied for applied in loaded.stack.applied_patches}
    stack = restack(
        loaded.stack,
        [applied_patches[e.name].with_entry(e) for e in order if e.name in applied_patches],
        doing,
    )
    same_members = len(stack.applied_patches) == len(applied_patches) and not restaged
    if same_members and stack.tree and loaded.stack.tree and stack.trees != loaded.stack.trees:
        raise ActionNeeded(f"can't {doing}: the series would give another tree", "Nothing was changed.")
    entries, files = files_for(stack)
    write(context, f"{doing} in {series.label}", Rewrite(with_entries(series, order, entries), files))
    for entry in order:
        if entry.name not in applied_patches:
            context.events.warn(f"{entry.name} didn't apply before this change; run `patchq check`")
    return {name: entry.file for name, entry in entries.items() if entry.file in files}


def rewritten_details(rewritten: dict[str, str]) -> tuple[str, ...]:
    return tuple(f"rewrote {file} for its new context" for file in rewritten.values())
