"""The base of a series: a project at one commit, together with its submodules."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from patchq.git.trees import entry_at
from patchq.model.errors import BadInput
from patchq.model.objects import FOLDER, GITLINK, CommitId, TreeId
from patchq.model.project import Project
from patchq.model.series import Base
from patchq.upstream.base import FULL_ID, Upstream
from patchq.upstream.session import Session
from patchq.upstream.submodules import open_submodule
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
        pin, key, inner = self.root, "", ""
        for name in repository.split("/") if repository else ():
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
