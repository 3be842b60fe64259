"""Reads a series' patches as text."""

from collections.abc import Sequence

from patchq.model.mail import PatchText
from patchq.model.series import PatchEntry, Series
from patchq.upstream.session import Session
from patchq.upstream.sources import only_patch, read_sources
from patchq.workspace.contents import Contents


def read_texts(
    contents: Contents, session: Session, series: Series, entries: Sequence[PatchEntry]
) -> list[tuple[PatchText, bytes | None]]:
    """Returns each entry's text, and the bytes of its file if it has one."""
    fetched = read_sources(session, (entry.source for entry in entries if entry.source))
    folder = contents.folder(series.project, series.version)
    found: list[tuple[PatchText, bytes | None]] = []
    for entry in entries:
        if entry.source:
            found.append((fetched[entry.source], None))
            continue
        key = (contents, series.label, entry.name)
        if key not in session.patch_files:
            raw = contents.patch_bytes(series, entry)
            session.patch_files[key] = only_patch(raw, f"{folder}/{entry.file}"), raw
        found.append(session.patch_files[key])
    return found
