"""`rebase --force`: what a version loses when another is rebased over it."""

from dataclasses import replace

from patchq.context import Context
from patchq.model.series import PatchEntry, Series
from patchq.series.removals import leaving, names
from patchq.series.writing import Rewrite
from patchq.workspace.contents import Contents


def own_patches(contents: Contents, source: Series, version: str) -> list[str]:
    """Names the patches of `version` that the series to be rebased over it lacks."""
    return names(leaving(contents.series(source.project, version), source))


def overwrite(context: Context, rewrite: Rewrite) -> Rewrite:
    """Names what the version loses, and keeps its records."""
    workspace, new = context.workspace, rewrite.series
    old, draft = workspace.series(new.project, new.version), workspace.draft()
    draft.write_series(new, rewrite.files, rewrite.like)
    folder, incoming = workspace.folder(new.project, new.version), {one.name: one for one in new.patches}

    def differs(entry: PatchEntry) -> bool:
        path = f"{folder}/{entry.file}"
        return entry != incoming[entry.name] or draft.read(path) != workspace.read(path)

    for what, found in (
        ("removes", names(leaving(old, new))),
        ("replaces", [entry.name for entry in old.patches if entry.name in incoming and differs(entry)]),
        ("brings back", [record.name for record in old.dropped if record.name in incoming]),
    ):
        if found:
            context.events.warn(f"in {old.label}, --force {what} {', '.join(found)}")
    known = {*incoming, *names(new.dropped)}
    kept = (record for record in old.dropped if record.name not in known)
    return replace(rewrite, series=replace(new, dropped=(*new.dropped, *kept)), overwrites=True)
