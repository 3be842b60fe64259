"""`patchq drop`: takes patches out of a series, and records why."""

from collections.abc import Sequence
from dataclasses import replace

from patchq.context import Context
from patchq.model.edits import Dropped
from patchq.model.errors import BadInput
from patchq.model.series import DroppedPatch, PatchEntry, Series
from patchq.series.loading import read_patches_of
from patchq.series.rearranging import rearrange, rewritten_details, select_entries
from patchq.series.stack import Patch
from patchq.series.writing import changing
from patchq.upstream.session import Session


def drop(
    context: Context, project_name: str, names: Sequence[str], version: str | None, reason: str | None
) -> Dropped:
    reason = reason or "dropped by hand"
    with changing(context, project_name, version) as (project, series):
        leaving = select_entries(series, names)
        label = ", ".join(entry.name for entry in leaving)

        def run(session: Session) -> dict[str, str]:
            readable = {entry: _read_leniently(context, session, series, entry) for entry in leaving}
            records = [
                DroppedPatch(
                    entry.name,
                    subject=patch.text.message.subject if patch else "",
                    reason=reason,
                    submodule=entry.submodule,
                    origin=entry.origin,
                )
                for entry, patch in readable.items()
            ]
            earlier = [record for record in series.dropped if record.name not in {e.name for e in leaving}]
            # A patch whose file is gone or garbled can't be stacked, and must still be possible to drop.
            sound = tuple(entry for entry in series.patches if readable.get(entry, True))
            start = replace(series, patches=sound, dropped=(*earlier, *records))
            order = [entry for entry in series.patches if entry not in leaving]
            return rearrange(context, session, project, start, order, f"drop {label}")

        rewritten = context.run(run)
    return Dropped(
        f"Dropped {label} from {series.label}.",
        rewritten_details(rewritten),
        project=project.name,
        version=series.version,
        rewritten=tuple(rewritten),
        dropped=tuple(entry.name for entry in leaving),
        reason=reason,
    )


def _read_leniently(context: Context, session: Session, series: Series, entry: PatchEntry) -> Patch | None:
    try:
        return read_patches_of(context.workspace, session, series, [entry])[0]
    except BadInput:
        return None
