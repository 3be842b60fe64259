"""Finds the release that `--onto latest` means."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from patchq.git.transport import Unreachable
from patchq.model.errors import BadInput
from patchq.model.project import Project
from patchq.upstream.base import CANDIDATE, RELEASE_TAG
from patchq.upstream.base_tree import upstream_of
from patchq.upstream.session import Session
from patchq.workspace.layout import MAP_FILE
from patchq.workspace.versions import is_prerelease, version_key

LATEST = "latest"


def latest_ref(session: Session, project: Project, current: str, *, moved: bool) -> str:
    """Names the highest release. `current` is the ref that the series is on now."""
    if project.archive and not moved:
        names = session.open_archives(project).versions()
    else:
        upstream = upstream_of(session, project, moved=moved)
        if upstream.has_ref(LATEST):
            return LATEST
        if upstream.offline and not upstream.is_local:  # the cache has only the tags that were once needed
            raise Unreachable(
                f"the latest release of {project.name} can't be known offline",
                "Name a ref with --onto, or run it without --offline.",
            )
        names = list(upstream.tags())
    if found := highest_release(names, project.track, current, has_bare_versions=bool(project.archive)):
        return found
    what = f"release that matches `track: {project.track}`" if project.track else "release"
    raise BadInput(
        f"{project.address} has no {what}",
        f"Name a ref with --onto, or give {project.name} a `track` or a `pin` in {MAP_FILE}.",
    )


def highest_release(
    names: Iterable[str], track: str | None, current: str, *, has_bare_versions: bool = False
) -> str | None:
    finals = [name for name in names if not is_prerelease(name) and not CANDIDATE.search(name)]
    if track:
        # An archive's version has lost its tag's prefix, which the glob may still have.
        globs = {track, re.sub(r"^[^\d*?\[]+", "", track)} if has_bare_versions else {track}
        fitting = [name for name in finals if any(fnmatchcase(name, glob) for glob in globs)]
        numbered = [name for name in fitting if re.search(r"\d", name)]
        return max(filter(RELEASE_TAG.fullmatch, fitting), key=version_key, default=None) or max(
            numbered, key=version_key, default=None
        )
    releases = [name for name in finals if has_bare_versions or RELEASE_TAG.fullmatch(name)]
    # One repository may tag several products, whose numbers have nothing to do with each other.
    alike = [name for name in releases if is_same_scheme(name, current)]
    return max(alike or releases, key=version_key, default=None)


def is_same_scheme(one: str, other: str) -> bool:
    """Says whether two releases are named alike, so that their numbers can be compared."""
    prefixes = {re.split(r"[vV]?\d", name, maxsplit=1)[0] for name in (one, other)}
    return len(prefixes) == 1 and all(map(RELEASE_TAG.fullmatch, (one, other)))
