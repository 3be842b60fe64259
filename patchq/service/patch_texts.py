"""Reads a series' patches as text, which takes neither the engine nor pygit2."""

from collections.abc import Sequence

from patchq.git.history import start_walk
from patchq.model.mail import PatchText
from patchq.model.project import BASE_STAGE, Project
from patchq.model.series import Base, PatchEntry, Series
from patchq.patch.diff import touched_paths
from patchq.upstream.base_tree import upstream_of
from patchq.upstream.session import Session
from patchq.upstream.sources import only_patch, read_sources
from patchq.workspace.contents import Contents


def read_texts(
    contents: Contents, session: Session, series: Series, entries: Sequence[PatchEntry]
) -> list[tuple[PatchText, bytes | None]]:
    """Gives each entry's text, and the bytes of its file if it has one."""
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


def start_history_walk(
    contents: Contents, session: Session, project: Project, series: Series, onto: Base
) -> None:
    """Starts the walk that a replay will ask for, so that it runs while the series is stacked."""
    if onto.commit == series.base.commit or onto.moved or onto.sha256 or series.base.sha256:
        return
    upstream_of(session, project, moved=False).need_commit(series.base.commit)
    first = [entry for entry in series.patches if (entry.stage, entry.submodule) == (BASE_STAGE, "")]
    paths = {
        path for text, _ in read_texts(contents, session, series, first) for path in touched_paths(text.diff)
    }
    start_walk(session.store, onto.commit, [series.base.commit], paths)
