"""Starts the history walk that a replay will ask for, so that git runs while the engine loads.

A wrong guess at the paths costs time alone: the replay then starts a walk of its own. A job that stops
saves its walks, since its next step asks for the same ones.
"""

from patchq.git.history import start_walk
from patchq.model.project import BASE_STAGE, Project
from patchq.model.series import Base, PatchEntry, Series
from patchq.patch.diff import touched_paths
from patchq.upstream.base_tree import Pin, upstream_of
from patchq.upstream.saved import load_saved, save
from patchq.upstream.session import Session
from patchq.workspace.contents import Contents


def start_history_walk(
    contents: Contents, session: Session, project: Project, series: Series, onto: Base
) -> set[str]:
    """Gives the paths that it walks."""
    if onto.commit == series.base.commit or onto.moved or onto.sha256 or series.base.sha256:
        return set()
    upstream = upstream_of(session, project, moved=False)
    for base in (series.base, onto):
        upstream.need_commit(base.commit)
    first = [entry for entry in series.patches if (entry.stage, entry.submodule) == (BASE_STAGE, "")]
    paths = {path for diff in _diffs(contents, session, series, first) for path in touched_paths(diff)}
    saved = load_saved(session.settings.cache_dir, dict[str, bytes], _walks_key(project))
    session.store.earlier_logs = saved or {}
    start_walk(session.store, onto.commit, [series.base.commit], paths)
    return paths


def save_walks(session: Session, project: Project) -> None:
    save(session.settings.cache_dir, _walks_key(project), dict(session.store.logs))


def _walks_key(project: Project) -> object:
    return "walks", project.name, project.url


def walk_new_names_too(
    session: Session, project: Project, series: Series, onto: Base, paths: set[str]
) -> None:
    """Starts anew if upstream has renamed some of the paths, which takes the engine to tell."""
    from patchq.merge.renames import Renames

    if paths:
        upstream = upstream_of(session, project, moved=False)
        old, new = (Pin.at(upstream, base.commit) for base in (series.base, onto))
        renames = Renames(old, old.tree, new, new.tree, paths)
        start_walk(session.store, onto.commit, [series.base.commit], {*paths, *map(renames.follow, paths)})


def _diffs(contents: Contents, session: Session, series: Series, entries: list[PatchEntry]) -> list[bytes]:
    files = [contents.patch_bytes(series, entry) for entry in entries if not entry.source]
    starts = [raw.find(b"\ndiff --git ") + 1 for raw in files]
    if len(files) == len(entries) and all(starts):  # as patchq writes them
        return [raw[start:] for raw, start in zip(files, starts, strict=True)]
    from patchq.series.patch_texts import read_texts

    return [text.diff for text, _ in read_texts(contents, session, series, entries)]
