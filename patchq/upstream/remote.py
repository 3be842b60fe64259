"""An upstream that is reached by URL. The cache has its commits and trees, and blobs only when needed."""

import contextlib
import re
import time
from collections.abc import Iterable, Sequence
from functools import cached_property

from patchq.git.folders import create_git_dir, remove_folder
from patchq.git.process import GitFailed, last_words
from patchq.git.repository import Repository, not_sha1, refuse_foreign_owner
from patchq.git.store import Store
from patchq.git.transport import FETCH, Transport, Unreachable
from patchq.model.encoding import decode, encode
from patchq.model.errors import BadInput
from patchq.model.events import Events
from patchq.model.settings import Settings
from patchq.upstream.base import FULL_ID, Upstream
from patchq.upstream.cache import URL_FILE, USED_FILE, digest, exclusive, repository_dir

_FETCHED_FILE = "patchq-fetched"
_EVERYTHING = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
_UNKNOWN = re.compile(rb"couldn't find remote ref|not our ref|unadvertised object|invalid refspec")
_NETWORK_HINT = "Check the URL, the network and your git credentials. --offline uses the cache alone."


class RemoteUpstream(Upstream):
    is_local = False

    def __init__(self, url: str, store: Store, events: Events, settings: Settings) -> None:
        super().__init__(url, store, events, settings)
        self.path = repository_dir(self.settings.cache_dir, url)
        self.repository = Repository(self.path, self.path, store.batches)
        self._transport = Transport(self.path, url, settings.timeout)
        if not self._is_whole():
            with exclusive(self.path, events):
                if not self._is_whole():
                    self._create()
        with contextlib.suppress(OSError):  # a read-only cache still serves what it has
            (self.path / USED_FILE).touch()
        store.borrow(self.path)

    def _is_whole(self) -> bool:
        try:
            config = (self.path / "config").read_bytes()
            head = (self.path / "HEAD").read_bytes()
        except OSError:
            return False
        has_folders = (self.path / "objects/pack").is_dir() and (self.path / "refs").is_dir()
        return has_folders and head.startswith(b"ref: refs/") and encode(self._remote_config()) in config

    def _remote_config(self) -> str:
        quoted = self.url.replace("\\", "\\\\").replace('"', '\\"')
        return f'[remote "origin"]\nurl = "{quoted}"\npromisor = true\npartialclonefilter = blob:none\n'

    def _create(self) -> None:
        remove_folder(self.path)
        create_git_dir(self.path, self._remote_config())
        (self.path / URL_FILE).write_bytes(encode(self.url))

    def rebuild_if_damaged(self) -> bool:
        with exclusive(self.path, self.events):
            with self.events.task(f"Checking the cache of {self.url}"):
                sound = self._is_whole() and self.repository.try_git("fsck", "--no-dangling").returncode == 0
            if not sound:
                self.events.warn(f"the cache of {self.url} is damaged, so it is being rebuilt")
                self._create()
        return not sound

    @cached_property
    def _advertised(self) -> dict[str, str]:
        """Maps the remote's branches and tags to their commits."""
        with self.events.task(f"Asking {self.url}"):
            done = self._transport.run(["ls-remote", "--heads", "--tags", "origin"])
        if re.match(rb"[0-9a-f]{64}\t", done.stdout):
            raise not_sha1(self.url)
        if done.returncode:
            refuse_foreign_owner(done.stderr)
            kind = (
                Unreachable
                if self.repository.try_git("for-each-ref", "--count=1").returncode == 0
                else GitFailed
            )
            raise kind(f"can't fetch from {self.url}: {last_words(done.stderr)}", _NETWORK_HINT)
        lines = (line.split("\t") for line in decode(done.stdout).splitlines())
        return {name.removesuffix("^{}"): commit for commit, name in lines}

    def _fetch(self, title: str, wanted: Sequence[str], *settings: str) -> bool:
        """Fetches refspecs or object ids. False means that the remote doesn't have one of them."""
        command = [*settings, *FETCH, "--no-prune", "--update-head-ok", "origin"]
        with exclusive(self.path, self.events), self.events.task(f"{title} from {self.url}") as progress:
            # Only a killed run can have left these, since we hold the lock.
            for stale in (*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")):
                stale.unlink()
            request = encode("".join(f"{item}\n" for item in wanted))
            done = self._transport.run(command, stdin=request, progress=progress)
        if done.returncode and not _UNKNOWN.search(done.stderr):
            _ = self._advertised  # fails if the remote is dead; if it answers, the cache may be at fault
            raise GitFailed(f"can't fetch from {self.url}: {last_words(done.stderr)}", _NETWORK_HINT)
        return done.returncode == 0

    def _update(self, name: str) -> str | None:
        """Fetches one ref.

        Its local name is a digest, because refs such as `a` and `a/b` would clash on disk.
        """
        kept = _kept_name(name)
        if not self.offline:
            advertised = self._advertised.get(name) if name.startswith(("refs/heads/", "refs/tags/")) else ""
            if advertised is None:
                return None
            current = self.repository.commit_of(kept) == advertised
            if not current and not self._fetch(f"Fetching {name}", [f"+{name}:{kept}"]):
                return None
            (self.path / _FETCHED_FILE).touch()
        return self.repository.commit_of(kept, name)

    def resolve(self, ref: str) -> str:
        if FULL_ID.fullmatch(ref):
            self.need_commit(ref)
            return self.repository.commit_of(ref) or ref
        name, suffix = re.fullmatch(r"([^~^]*)(.*)", ref).groups()  # type: ignore[union-attr]
        try:
            found = self._named(name)
        except Unreachable as error:
            # Tags seldom move, so the cached one will do. A stale branch would mislead.
            found = self.tagged(name)
            if not found:
                raise
            self.events.warn(f"{error.message}; using the cached tag {name}")
        if not found and re.fullmatch("[0-9a-f]{4,39}", name):
            found = self.repository.commit_of(name)
            if not found and not self.offline and self._fetch("Fetching all branches", _EVERYTHING):
                found = self.repository.commit_of(name)
        if found and suffix:
            found = self.repository.commit_of(found + suffix)
        if not found:
            raise self._unknown(ref)
        return found

    def _named(self, name: str) -> str | None:
        if name == "HEAD" or name.startswith("refs/"):
            return self._update(name)
        candidates = [f"refs/tags/{name}", f"refs/heads/{name}", f"refs/heads/{name.removeprefix('origin/')}"]
        if name.startswith("pull/"):
            candidates.append(f"refs/{name}")
        return next(filter(None, map(self._update, candidates)), None)

    def tip(self, branch: str | None) -> str:
        if found := self._update(f"refs/heads/{branch}" if branch else "HEAD"):
            return found
        raise self._unknown(branch or "HEAD")

    def need_commit(self, commit: str) -> None:
        if self.repository.commit_of(commit):
            return
        if not self.offline:
            if not self._fetch(f"Fetching {commit[:12]}", [f"+{commit}:refs/patchq/pins/{commit}"]):
                self._fetch("Fetching all branches", _EVERYTHING)  # some servers give out no bare ids
            if self.repository.commit_of(commit):
                return
        raise self._unknown(commit)

    def need_tagged(self, commits: Iterable[str]) -> None:
        missing = {commit for commit in commits if not self.repository.commit_of(commit)}
        if missing and not self.offline:
            refs = [f"refs/tags/{tag}" for tag, commit in self.tags().items() if commit in missing]
            self._fetch("Fetching release tags", [f"+{ref}:{_kept_name(ref)}" for ref in refs])

    def _unknown(self, ref: str) -> Unreachable | BadInput:
        if self.offline:
            return Unreachable(f"'{ref}' of {self.url} isn't in the cache", "Run it once without --offline.")
        return BadInput(
            f"{self.url} has no commit, tag or branch '{ref}'",
            f"See the names with `git ls-remote {self.url}`.",
        )

    def look_again(self) -> None:
        if not self.offline:
            with contextlib.suppress(Unreachable):
                _ = self._advertised

    def tagged(self, name: str) -> str | None:
        ref = f"refs/tags/{name}"
        if "_advertised" in self.__dict__:
            return self._advertised.get(ref)
        return self.repository.commit_of(_kept_name(ref), ref)

    def tags(self) -> dict[str, str]:
        if self.offline:
            return super().tags()
        refs = self._advertised.items()
        return {ref[len("refs/tags/") :]: commit for ref, commit in refs if ref.startswith("refs/tags/")}

    def has_ref(self, name: str) -> bool:
        refs = (f"refs/tags/{name}", f"refs/heads/{name}")
        if self.offline:
            return bool(self.repository.commit_of(*map(_kept_name, refs), *refs))
        return any(ref in self._advertised for ref in refs)

    def _tags_containing(self, commit: str) -> list[str]:
        wanted, have = self.release_tags(), self.repository.tags()
        if stale := [f"+refs/tags/{tag}:refs/tags/{tag}" for tag in wanted if have.get(tag) != wanted[tag]]:
            self._fetch("Fetching release tags", stale)
        return [tag for tag in super()._tags_containing(commit) if tag in wanted]

    def want_blobs(self, blobs: Iterable[str]) -> set[str]:
        missing = sorted(self._absent(blobs))
        if missing and not self.offline:
            self._fetch(f"Fetching {len(missing)} file(s)", missing, "-c", "fetch.negotiationAlgorithm=noop")
        return self._absent(missing)

    def _missing_blob_hint(self) -> str:
        if self.offline:
            return "Run the command once without --offline."
        return "The server didn't send them. Point upstream-map.local.yaml at a full clone."

    def age(self) -> float | None:
        stamp = self.path / _FETCHED_FILE
        return time.time() - stamp.stat().st_mtime if stamp.exists() else None


def _kept_name(ref: str) -> str:
    return f"refs/patchq/seen/{digest(ref)[:20]}"
