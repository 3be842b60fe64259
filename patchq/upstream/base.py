"""The interface of an upstream repository, which is a local clone, a cached remote or release archives."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable

from patchq.git.process import GitFailed
from patchq.git.repository import Repository
from patchq.git.store import Store
from patchq.git.trees import file_at
from patchq.model.events import Events
from patchq.model.regex import regex
from patchq.model.series import Series
from patchq.model.settings import Settings
from patchq.workspace.versions import version_key

LATEST = "latest"  # as a ref, it stands for the newest release
FULL_ID = regex(r"[0-9a-f]{40}")
# Projects also tag CI runs and nightly builds, as `ciflow/rocm/123` or `nightly-20250101`.
RELEASE_TAG = regex(r"(?!.*(nightly|ciflow|trunk/|viable/))\D*\d+(\.\d+)+[^/]*|(v|r|release[-/]?)\d{1,4}")
CANDIDATE = regex(r"(?<![a-z])(rc|alpha|beta|dev|pre|preview|test)(?![a-z])", re.IGNORECASE)


class Upstream(ABC):
    """One repository, whose objects can be read through `store`."""

    is_local: bool
    repository: Repository

    def __init__(self, url: str, store: Store, events: Events, settings: Settings) -> None:
        self.url = url
        self.store = store
        self.events = events
        self.settings = settings
        self.offline = settings.offline

    @abstractmethod
    def resolve(self, ref: str) -> str:
        """Returns the commit that a ref points to now, and fetches it if necessary."""

    @abstractmethod
    def tip(self, branch: str | None) -> str:
        """Returns the newest commit of a branch, or of the default branch."""

    @abstractmethod
    def need_commit(self, commit: str) -> None:
        """Makes a commit readable. One that is already here takes no network."""

    def need_tagged(self, commits: Iterable[str]) -> None:  # noqa: B027 (a local clone has its own tags)
        """Makes commits from `tags` readable, with one fetch."""

    @abstractmethod
    def tagged(self, name: str) -> str | None:
        """Returns a tag's commit, as far as this run knows it."""

    def tags(self) -> dict[str, str]:
        """Maps all tags to their commits."""
        return self.repository.tags()

    def release_tags(self) -> dict[str, str]:
        return {tag: commit for tag, commit in self.tags().items() if RELEASE_TAG.fullmatch(tag)}

    def has_ref(self, name: str) -> bool:
        """Says whether there is such a tag or branch, and fetches nothing."""
        places = ("tags", "heads", "remotes/upstream", "remotes/origin")
        return bool(self.repository.commit_of(*(f"refs/{place}/{name}" for place in places)))

    @abstractmethod
    def want_blobs(self, blobs: Iterable[str]) -> set[str]:
        """Fetches the missing blobs in one batch. Returns those that it couldn't get."""

    @abstractmethod
    def _missing_blob_hint(self) -> str: ...

    def holder_of(self, commit: str) -> "Upstream":
        """Returns the repository that has a commit's history.

        If a local clone lacks it, that is the cache.
        """
        return self

    def in_history(self, commit: str) -> "tuple[Upstream, str] | None":
        """Returns the repository and commit from which to read a base's history.

        For an archive, that is its tag.
        """
        return self, commit

    def look_again(self) -> None:  # noqa: B027 (a local clone is always current)
        """Asks the remote where its tags are now, if it can be reached."""

    def age(self) -> float | None:
        """Returns the seconds since patchq last asked the remote, if there is one."""
        return None

    def warn_if_tag_moved(self, series: Series) -> None:
        base = series.base
        now = None if base.commit.startswith(base.ref) else self.tagged(base.ref)
        if now and now != base.commit:
            self.events.warn(
                f"the tag {base.ref} has moved to {now[:12]}; {series.label} stays pinned to "
                f"{base.commit[:12]}. To follow it, run `patchq rebase {series.project} "
                f"--version {series.version} --onto {base.ref} --in-place`"
            )

    def _tags_containing(self, commit: str) -> list[str]:
        return list(self.repository.tags(containing=commit))

    def first_release_with(self, commit: str) -> str | None:
        tags = [tag for tag in self._tags_containing(commit) if RELEASE_TAG.fullmatch(tag)]
        tags = [tag for tag in tags if not CANDIDATE.search(tag)] or tags
        if not tags:
            return None
        # Dates order different naming schemes, and versions order the tags within one.
        scheme = re.split(r"\d", tags[0], maxsplit=1)[0]
        return min((tag for tag in tags if re.split(r"\d", tag, maxsplit=1)[0] == scheme), key=version_key)

    def _absent(self, blobs: Iterable[str]) -> set[str]:
        return {blob for blob in set(blobs) if not self.store.has(blob)}

    def need_blobs(self, blobs: Iterable[str]) -> None:
        """Fetches the missing blobs, and fails if it can't get all of them."""
        if missing := self.want_blobs(blobs):
            raise GitFailed(
                f"{len(missing)} needed file(s) of {self.url} aren't here, such as blob {min(missing)}",
                self._missing_blob_hint(),
            )

    def need_files(self, tree: str, paths: Iterable[str]) -> None:
        """Fetches the blobs of those paths that exist in the tree."""
        found = (file_at(self.store, tree, path) for path in paths)
        self.need_blobs(entry.id for entry in found if entry and entry.is_blob)
