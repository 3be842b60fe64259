"""A project at one commit, with its submodules: what a series stands on."""

from collections.abc import Mapping
from dataclasses import dataclass

from patchq.git.trees import entry_at
from patchq.model.errors import BadInput
from patchq.model.objects import FOLDER, GITLINK
from patchq.model.project import Project
from patchq.model.series import Base
from patchq.upstream.base import Upstream
from patchq.upstream.session import Session
from patchq.upstream.submodules import open_submodule

# A tree for each repository in play: "" is the project's own, and any other key a submodule's path.
Trees = Mapping[str, str]


@dataclass(frozen=True)
class Pin:
    """One repository at one commit."""

    upstream: Upstream
    commit: str
    tree: str
    subdir: str = ""  # where the project lives, when the repository is the monorepo that it moved to

    @classmethod
    def at(cls, upstream: Upstream, commit: str, subdir: str = "") -> "Pin":
        return cls(upstream.holder_of(commit), commit, upstream.store.commit(commit).tree, subdir)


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
        upstream = upstream_of(session, project, moved=base.moved)
        upstream.need_commit(base.commit)
        self.subdir = project.moved_to.subdir if base.moved and project.moved_to else ""
        self.root = Pin.at(upstream, base.commit, self.subdir)
        self._submodules: dict[tuple[str, str], Pin] = {}

    def pin(self, repository: str, trees: Trees) -> Pin:
        """Follows pointers down to a submodule. `trees` holds the parents that patches have changed."""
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


def branch_tip(session: Session, project: Project) -> Base:
    """Gives the tip of the branch where the project's work lands now."""
    moved = project.moved_to is not None
    branch = project.moved_to.branch if project.moved_to else project.branch
    return Base(branch or "HEAD", upstream_of(session, project, moved=moved).tip(branch), moved)
