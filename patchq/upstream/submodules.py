"""Finds where a submodule comes from."""

import posixpath
import re

from patchq.git.process import config_values
from patchq.git.trees import file_at
from patchq.model.errors import BadInput
from patchq.upstream.base import Upstream
from patchq.upstream.local import LocalUpstream
from patchq.upstream.session import Session
from patchq.workspace.names import is_path


def submodule_sections(listing: bytes) -> dict[str, dict[str, str]]:
    """Groups the output of `git config -z --list` by section."""
    sections: dict[str, dict[str, str]] = {}
    for key, value in config_values(listing).items():
        section, _, name = key.rpartition(".")
        sections.setdefault(section, {})[name] = value
    return sections


def _settings(parent: Upstream, tree: str, path: str) -> dict[str, str]:
    """Reads the submodule's section of .gitmodules."""
    listing = file_at(parent.store, tree, ".gitmodules")
    if listing is None:
        return {}
    parent.need_blobs([listing.id])
    output = parent.store.try_git(["config", "-z", "--no-includes", "--blob", listing.id, "--list"]).stdout
    sections = submodule_sections(output)
    return next((found for found in sections.values() if found.get("path", "").strip("/") == path), {})


def join_url(parent_url: str, relative: str) -> str:
    """Follows `../name` from a URL, an scp-style address or a path."""
    start = re.match(r"\w+://[^/]*|[^/\\]{2,}:|", parent_url)
    assert start
    return start[0] + posixpath.normpath(
        posixpath.join(parent_url[start.end() :].replace("\\", "/"), relative)
    )


def submodule_url(parent: Upstream, tree: str, path: str) -> str:
    url = _settings(parent, tree, path).get("url")
    if not url:
        raise BadInput(
            f".gitmodules of {parent.url} gives no URL for '{path}'", "Check the patch's `submodule` key."
        )
    if url.startswith(("./", "../")):
        origin = parent.repository.config("remote.origin.url") if is_path(parent.url) else ""
        return join_url(origin or parent.url, url)
    parent_is_local = is_path(parent.url) or parent.url.startswith("file:") or parent.is_local
    if (is_path(url) or url.lower().startswith("file:")) and not parent_is_local:
        raise BadInput(
            f"{parent.url} points its submodule '{path}' at the local path {url}",
            "A remote project may not read this machine's repositories. Use a local clone of the project.",
        )
    return url


def open_submodule(session: Session, parent: Upstream, tree: str, path: str, commit: str) -> Upstream:
    """Opens a submodule's repository and fetches `commit`. A local clone's own submodule is tried first."""
    url = submodule_url(parent, tree, path)
    if isinstance(parent, LocalUpstream) and url not in session.opened and url not in session.access.clones:
        folder = parent.path / path
        if (folder / ".git").exists():
            copy = LocalUpstream(url, folder, session.store, session.events, session.settings)
            if copy.repository.commit_of(commit):
                return copy
    upstream = session.open(url)
    upstream.need_commit(commit)
    return upstream
