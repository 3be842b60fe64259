"""Makes sure that whatever a change removes from a series is recorded, and can be restored."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from patchq.model.errors import BadInput
from patchq.model.series import DroppedPatch, PatchEntry, Series
from patchq.workspace.contents import Contents
from patchq.workspace.layout import SERIES_FILE


def stored(contents: Contents, series: Series) -> Series | None:
    """Returns the version as it is on disk before `series` replaces it, or None."""
    with suppress(BadInput):
        return contents.series(series.project, series.version)
    return None


def names(patches: Iterable[PatchEntry | DroppedPatch]) -> list[str]:
    return [patch.name for patch in patches]


def leaving(old: Series, new: Series) -> list[PatchEntry]:
    staying, before = set(names(new.patches)), set(names(old.patches))
    arriving = [entry for entry in new.patches if entry.name not in before]
    return [
        entry
        for entry in old.patches
        if entry.name not in staying and not any(one.first_name == entry.first_name for one in arriving)
    ]


def on_record(contents: Contents, old: Series, new: Series, label: str) -> Series:
    """Adds a record for each patch that would leave without one. A record keeps its patch's first name."""
    recorded = set(names(new.dropped))
    records = [
        DroppedPatch(
            entry.name,
            _subject(contents, old, entry),
            reason=f"replaced by: {label}",
            submodule=entry.submodule,
            origin=entry.origin,
        )
        for entry in leaving(old, new)
        if entry.name not in recorded
    ]
    first_names = {entry.name: entry.renamed_from for entry in leaving(old, new)}
    dropped = (
        replace(record, renamed_from=first_names.get(record.name, record.renamed_from))
        for record in (*new.dropped, *records)
    )
    return replace(new, dropped=tuple(dropped))


def _subject(contents: Contents, series: Series, entry: PatchEntry) -> str:
    from patchq.upstream.sources import only_patch  # a rebase starts its walk before the reader loads

    with suppress(BadInput):
        return only_patch(contents.patch_bytes(series, entry), entry.name).message.subject
    return ""


def ended_records(old: Series, new: Series) -> list[str]:
    return names(record for record in old.dropped if record not in new.dropped)


def displaced_files(
    before: Contents, after: Contents, old: Series, new: Series, *, whole: bool
) -> dict[str, bytes]:
    """Returns the old content of the patch files that are removed or changed, and of series.yaml."""
    folder = before.folder(old.project, old.version)
    paths = (f"{folder}/{entry.file}" for entry in old.patches if entry.file)
    files = {path: data for path in paths if (data := before.read(path)) and data != after.read(path)}
    if files or leaving(old, new) or ended_records(old, new) or whole:
        files[f"{folder}/{SERIES_FILE}"] = before.read(f"{folder}/{SERIES_FILE}") or b""
    return files
