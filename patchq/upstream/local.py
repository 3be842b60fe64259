"""An upstream that is a clone on this machine. patchq reads its objects, and never writes to it."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from patchq.git.repository import Repository
from patchq.git.store import Store
from patchq.git.transport import Unreachable
from patchq.model.errors import BadInput
from patchq.model.events import Events
from patchq.model.settings import Settings
from patchq.upstream.base import Upstream
from patchq.upstream.cache import repository_dir
from patchq.upstream.remote import RemoteUpstream
from patchq.workspace.names import check_url, is_path


class LocalUpstream(Upstream):
    is_local = True

    def __init__(self, url: str, path: Path, store: Store, events: Events, settings: Settings) -> None:
        super().__init__(url, store, events, settings)
        self.path = path
        self.repository = Repository.open(path, store.batches)
        self._remote: RemoteUpstream | None = None
        self._fetched: set[str] = set()
        self._found: set[str] = set()
        store.borrow(self.repository.common_dir)

    def resolve(self, ref: str) -> str:
        names = (ref, f"refs/remotes/upstream/{ref}", f"refs/remotes/origin/{ref}")
        return self._first_of(names) or self._fetch(ref)

    def tip(self, branch: str | None) -> str:
        # In a working clone the local branch may be stale, or hold the very patches to be judged.
        name = branch or "HEAD"
        local = f"refs/heads/{branch}" if branch else "HEAD"
        found = self._first_of((f"refs/remotes/upstream/{name}", f"refs/remotes/origin/{name}", local, name))
        return found or self._fetch(name)

    def need_commit(self, commit: str) -> None:
        if commit not in self._found | self._fetched and not self._first_of([commit]):
            self._fetch(commit)

    def holder_of(self, commit: str) -> Upstream:
        return self._remote if self._remote and commit in self._fetched else self

    def _first_of(self, names: Sequence[str]) -> str | None:
        if (found := self.repository.commit_of(*names)) and found not in self._found:
            self._found.add(found)
            if self.repository.is_treeless():
                self._fetch_trees(found)
        return found

    def _fetch_trees(self, commit: str) -> None:
        """Fetches a commit's history into the cache, for a partial clone that has no trees."""
        if url := self.repository.promisor_url():
            unpushed = self.repository.output(
                "rev-list", "--boundary", commit, "--not", "--remotes", "--tags"
            )
            for pushed in [line[1:] for line in unpushed.split() if line[0] == "-"] or [commit]:
                self._open_remote(url).need_commit(pushed)

    def _open_remote(self, url: str) -> RemoteUpstream:
        self._remote = self._remote or RemoteUpstream(check_url(url), self.store, self.events, self.settings)
        return self._remote

    def _fetch(self, ref: str) -> str:
        """Fetches a ref that the clone lacks from the clone's remote, into patchq's cache."""
        url = self.repository.config("remote.origin.url") if is_path(self.url) else self.url
        why = ""
        if url and (not self.offline or repository_dir(self.settings.cache_dir, url).is_dir()):
            try:
                commit = self._open_remote(url).resolve(ref)
            except (BadInput, Unreachable) as error:
                why = f", and {error.message}"
            else:
                self._fetched.add(commit)
                return commit
        raise BadInput(
            f"the clone at {self.path} has no commit, tag or branch '{ref}'{why}",
            f"Check the name. If it is new, run `git -C {shlex.quote(str(self.path))} fetch --tags`.",
        )

    def tagged(self, name: str) -> str | None:
        return self.repository.commit_of(f"refs/tags/{name}")

    def want_blobs(self, blobs: Iterable[str]) -> set[str]:
        missing = self._absent(blobs)
        if missing and (url := self.repository.promisor_url()):
            return self._open_remote(url).want_blobs(missing)
        return self._remote.want_blobs(missing) if self._remote and self._fetched else missing

    def _missing_blob_hint(self) -> str:
        if self._remote and self.offline:
            return "Run the command once without --offline."
        return f"The clone at {self.path} lacks them. Fetch them into it, or use the upstream's URL instead."
