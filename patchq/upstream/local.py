"""A clone on this machine, borrowed and never written."""

from collections.abc import Iterable
from pathlib import Path

from patchq.git.repository import Repository
from patchq.git.store import Store
from patchq.model.errors import BadInput
from patchq.model.events import Events
from patchq.upstream.base import RELEASE_TAG, Upstream
from patchq.upstream.remote import RemoteUpstream


class LocalUpstream(Upstream):
    is_local = True

    def __init__(self, url: str, path: Path, store: Store, events: Events, offline: bool) -> None:
        super().__init__(url, store, events, offline)
        self.path = path
        self.repository = Repository.open(path)
        self._promisor: RemoteUpstream | None = None
        self._found: set[str] = set()
        store.borrow(self.repository.common_dir)

    def resolve(self, ref: str) -> str:
        return self._first_of(ref, ref, f"refs/remotes/upstream/{ref}", f"refs/remotes/origin/{ref}")

    def tip(self, branch: str | None) -> str:
        # In a working clone the local branch may be stale, or hold the very patches to be judged.
        name = branch or "HEAD"
        local = f"refs/heads/{branch}" if branch else "HEAD"
        return self._first_of(
            name, f"refs/remotes/upstream/{name}", f"refs/remotes/origin/{name}", local, name
        )

    def need_commit(self, commit: str) -> None:
        if commit not in self._found:
            self._first_of(commit, commit)

    def _first_of(self, wanted: str, *names: str) -> str:
        if found := self.repository.commit_of(*names):
            self._found.add(found)
            return found
        raise BadInput(
            f"the clone at {self.path} has no commit, tag or branch '{wanted}'",
            f"If it is new, run `git -C {self.path} fetch --tags`: patchq never writes to a clone.",
        )

    def tagged(self, name: str) -> str | None:
        return self.repository.commit_of(f"refs/tags/{name}")

    def release_tags(self) -> dict[str, str]:
        return {tag: commit for tag, commit in self.repository.tags().items() if RELEASE_TAG.fullmatch(tag)}

    def _partial_clone_source(self) -> RemoteUpstream | None:
        if self._promisor is None and (url := self.repository.promisor_url()):
            self._promisor = RemoteUpstream(url, self.store, self.events, self.offline)
        return self._promisor

    def want_blobs(self, blobs: Iterable[str]) -> set[str]:
        missing = {blob for blob in set(blobs) if not self.store.has(blob)}
        source = self._partial_clone_source() if missing else None
        return source.want_blobs(missing) if source else missing

    def _missing_blob_hint(self) -> str:
        if self._promisor and self.offline:
            return "Run the command once without --offline."
        return f"The clone at {self.path} lacks them. Fetch them into it, or use the upstream's URL instead."
