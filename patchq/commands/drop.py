"""`patchq drop`: takes patches out of a series, and records why."""

from collections.abc import Sequence
from dataclasses import replace

from patchq.context import Context
from patchq.model.errors import BadInput
from patchq.model.results import Done
from patchq.model.series import DroppedPatch, PatchEntry, Series
from patchq.series.loading import read_patches_of
from patchq.series.rearranging import rearrange, select_entries
from patchq.series.stack import Patch
from patchq.series.writing import changing
from patchq.upstream.session import Session


def drop(
    context: Context, project_name: str, names: Sequence[str], version: str | None, reason: str | None
) -> Done:
    with changing(context, project_name, version) as (project, series):
        leaving = select_entries(series, names)
        label = ", ".join(entry.name for entry in leaving)

        def run(session: Session) -> Done:
            readable = {entry: _read_leniently(context, session, series, entry) for entry in leaving}
            records = [
                DroppedPatch(
                    e.name,
                    p.text.message.subject if p else "",
                    None,
                    reason or "dropped by hand",
                    e.submodule,
                    origin=e.origin,
                )
                for e, p in readable.items()
            ]
            earlier = [record for record in series.dropped if record.name not in {e.name for e in leaving}]
            # A patch whose file is gone or garbled can't be stacked, and must still be possible to drop.
            sound = tuple(entry for entry in series.patches if readable.get(entry, True))
            start = replace(series, patches=sound, dropped=(*earlier, *records))
            order = [entry for entry in series.patches if entry not in leaving]
            return rearrange(context, session, project, start, order, f"drop {label}")

        return replace(context.run(run), summary=f"Dropped {label} from {series.label}.", next_step="")


def _read_leniently(context: Context, session: Session, series: Series, entry: PatchEntry) -> Patch | None:
    try:
        return read_patches_of(context.workspace, session, series, [entry])[0]
    except BadInput:
        return None
