"""The user's own checkout as the target of a replay, with upstream's history behind it if it is shallow."""

from collections.abc import Iterable
from pathlib import Path

from patchq.git.history import have_common_ancestor
from patchq.git.trees import folder_at
from patchq.model.errors import BadInput, ExternalFailure
from patchq.model.project import Project
from patchq.model.series import Base
from patchq.upstream.base import Upstream
from patchq.upstream.base_tree import Pin, upstream_of, upstream_with
from patchq.upstream.local import LocalUpstream
from patchq.upstream.session import Session


class CheckedOut(LocalUpstream):
    def __init__(self, session: Session, project: Project, base: Base, folder: Path) -> None:
        """`base` is the base of the series that will be applied."""
        super().__init__(project.url or str(folder), folder, session.store, session.events, session.settings)
        self._session, self._project, self._base = session, project, base
        self._behind: Upstream | None = None  # has the commits that a shallow checkout lacks
        self._joins = True
        if not base.sha256 and not self.store.shallow and self.repository.commit_of(base.commit):
            # A whole clone has all that is needed, so nothing is fetched.
            own_url = project.moved_to.url if base.moved and project.moved_to else project.url
            session.opened.setdefault(own_url, self)

    def as_base(self, commit: str) -> Base:
        """Makes one of the checkout's commits usable as the target of a replay."""
        moved_to = self._project.moved_to
        tree = self.store.commit(commit).tree
        is_moved = bool(moved_to and moved_to.subdir and folder_at(self.store, tree, moved_to.subdir))
        onto = Base(commit[:12], commit, is_moved or self._base.moved)
        self._session.holders[commit] = self
        if commit != self._base.commit and self._project.url:
            self._join_history(onto)
        return onto

    def _join_history(self, onto: Base) -> None:
        """Continues a shallow history in upstream's repository, so that a landing has the usual proof."""
        roots = self.repository.output("rev-list", "--max-parents=0", onto.commit).split()
        for root in self.store.shallow.intersection(roots):
            try:
                self._behind = upstream_of(self._session, self._project, moved=onto.moved)
                for parent in self.store.recorded_parents(root):
                    self._behind.need_commit(parent)
            except (BadInput, ExternalFailure):
                continue  # the parent is private, or upstream can't be reached
            self.store.restore_parents(root)
        if onto.moved == self._base.moved:
            start = Pin.at(upstream_with(self._session, self._project, self._base), self._base.commit)
            in_history = start.upstream.in_history(start.commit)
            self._joins = bool(in_history and have_common_ancestor(self.store, in_history[1], onto.commit))
        if not self._joins:
            self.events.note(
                f"no history leads from {self._base.ref} to {self.path}, so only their files are compared"
            )

    def in_history(self, commit: str) -> tuple[Upstream, str] | None:
        return (self, commit) if self._joins else None

    def want_blobs(self, blobs: Iterable[str]) -> set[str]:
        missing = self._absent(blobs)
        if missing and self._behind:
            missing = self._behind.want_blobs(missing)
        return super().want_blobs(missing)
