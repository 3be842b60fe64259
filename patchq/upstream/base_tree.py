"""The base of a series: a project at one commit, together with its submodules."""

import posixpath
import re
from collections.abc import Mapping
from typing import NamedTuple

from patchq.git.process import config_values
from patchq.git.trees import entry_at, file_at
from patchq.model.errors import BadInput
from patchq.model.objects import FOLDER, GITLINK, CommitId, TreeId
from patchq.model.project import Project
from patchq.model.series import Base
from patchq.upstream.base import FULL_ID, Upstream
from patchq.upstream.local import LocalUpstream
from patchq.upstream.session import Session
from patchq.workspace.names import is_path
from patchq.workspace.versions import version_key

# A tree for each repository in play: "" is the project's own, and any other key a submodule's path.
Trees = Mapping[str, str]


class Pin(NamedTuple):
    """One repository at one commit."""

    upstream: Upstream
    commit: CommitId
    tree: TreeId
    subdir: str = ""  # where the project lives, when the repository is the monorepo that it moved to

    @classmethod
    def at(cls, upstream: Upstream, commit: str, subdir: str = "") -> "Pin":
        found = upstream.store.commit(commit)
        return cls(upstream.holder_of(commit), found.id, found.tree, subdir)


def with_history(origin: Pin, target: Pin) -> tuple[Pin, Pin]:
    """Returns the two pins between which to read history.

    If there is no history, both have the same commit.
    """
    if origin.commit == target.commit:
        return origin, target
    old, new = (pin.upstream.in_history(pin.commit) for pin in (origin, target))
    if old is None or new is None:
        return origin, target._replace(commit=origin.commit)
    return Pin.at(*old, origin.subdir), Pin.at(*new, target.subdir)


class SubmoduleGone(BadInput):
    def __init__(self, path: str, commit: str, vendored_in: str | None) -> None:
        state = "is an ordinary folder, not a submodule," if vendored_in is not None else "is no submodule"
        super().__init__(f"'{path}' {state} at {commit[:12]}", "Check the patch's `submodule` key.")
        self.vendored_in = vendored_in  # the repository that now holds its files


class BaseTree:
    def __init__(self, session: Session, project: Project, base: Base) -> None:
        self.session = session
        self.store = session.store
        self.project = project
        self.base = base
        upstream = upstream_with(session, project, base)
        self.subdir = project.moved_to.subdir if base.moved and project.moved_to else ""
        self.root = Pin.at(upstream, base.commit, self.subdir)
        self._submodules: dict[tuple[str, str], Pin] = {}

    def pin(self, repository: str, trees: Trees) -> Pin:
        """Follows submodule pointers down to `repository`. `trees` has the parents' trees after patching."""
        if not repository:
            return self.root
        pin, key, inner = self.root, "", ""
        for name in repository.split("/"):
            inner = f"{inner}/{name}".lstrip("/")
            tree = trees.get(key, pin.tree)
            found = entry_at(self.store, tree, inner)
            if found is None or found.mode not in (FOLDER, GITLINK):
                raise SubmoduleGone(repository, self.base.commit, None)
            if found.mode == GITLINK:
                key = f"{key}/{inner}".lstrip("/")
                if (key, found.id) not in self._submodules:
                    upstream = open_submodule(self.session, pin.upstream, tree, inner, found.id)
                    self._submodules[key, found.id] = Pin.at(upstream, found.id)
                pin, inner = self._submodules[key, found.id], ""
        if inner:
            raise SubmoduleGone(repository, self.base.commit, key)
        return pin


def upstream_of(session: Session, project: Project, *, moved: bool) -> Upstream:
    if not moved:
        return session.open(project.url)
    if project.moved_to is None:
        raise BadInput(
            f"{project.name} has no `moved_to` key", "Add the monorepo's url and subdir in upstream-map.yaml."
        )
    return session.open(project.moved_to.url)


def upstream_with(session: Session, project: Project, base: Base) -> Upstream:
    """Returns the upstream that has a base, with its commit readable."""
    if base.commit in session.holders:
        return session.holders[base.commit]
    if base.sha256:
        archives = session.open_archives(project)
        archives.need_release(base)
        return archives
    upstream = upstream_of(session, project, moved=base.moved)
    upstream.need_commit(base.commit)
    return upstream


def names_release(project: Project, ref: str) -> bool:
    """Says whether `ref` names a release archive.

    With a `url` too, a ref that can't be a version is git's.
    """
    is_for_git = ref in (project.branch, "HEAD") or FULL_ID.fullmatch(ref) or not re.search(r"\d", ref)
    return bool(project.archive) and not (project.url and (is_for_git or re.search("[/:]", ref)))


def branch_tip(session: Session, project: Project, base: Base) -> Base:
    """Returns the tip of the branch where the project's work lands now.

    For a project that has only archives, it returns the latest release on this machine, or else `base`.
    """
    if not project.url and not project.moved_to:
        archives = session.open_archives(project)
        if (latest := archives.latest()) and version_key(latest) > version_key(base.ref):
            return archives.release(latest)
        session.events.note(
            f"{project.name} has no `url` to find newer work in, so it is judged against {base.ref}. "
            f"To try a release, run `patchq rebase {project.name} --onto VERSION --dry-run`"
        )
        return base
    moved = project.moved_to is not None
    branch = project.moved_to.branch if project.moved_to else project.branch
    return Base(branch or "HEAD", upstream_of(session, project, moved=moved).tip(branch), moved)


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


def needs_download(session: Session, parent: Upstream, tree: str, path: str) -> bool:
    """Says whether a submodule has no clone on this machine."""
    url = submodule_url(parent, tree, path)
    is_checked_out = isinstance(parent, LocalUpstream) and (parent.path / path / ".git").exists()
    return not (is_checked_out or is_path(session.place_of(url)) or url.startswith("file:"))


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
