"""A project's release archives, with its git repository behind them if it has one."""

import contextlib
import hashlib
import os
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from patchq.git.folders import create_git_dir, remove_folder
from patchq.git.repository import Repository
from patchq.git.store import Store
from patchq.git.transport import Unreachable
from patchq.model.encoding import encode
from patchq.model.errors import BadInput, ExternalFailure, NoArchive
from patchq.model.events import Events
from patchq.model.series import Base
from patchq.model.settings import Settings
from patchq.upstream.archives.template import VERSION, Template, UnpackRules
from patchq.upstream.base import Upstream
from patchq.upstream.cache import URL_FILE, USED_FILE, digest, exclusive, repository_dir
from patchq.workspace.atomic import disk_errors, write_atomically
from patchq.workspace.versions import is_prerelease, version_key


class ArchiveSnapshot(NamedTuple):
    sha256: str
    commit: str


class Snapshots:
    """The cache of one project's unpacked archives: a bare repository with a commit for each."""

    def __init__(
        self, template: str, strip: int | None, store: Store, events: Events, settings: Settings
    ) -> None:
        """`template` is a URL or an absolute path."""
        self._store, self._events, self._settings = store, events, settings
        self.is_remote = template.lower().startswith(("http://", "https://"))
        self.template = Template(template if self.is_remote else os.path.normpath(template))
        self.path = repository_dir(settings.cache_dir, self.template.text)
        self._rules = UnpackRules(strip)
        self._digests: dict[Path, str] = {}

    def get(self, version: str) -> ArchiveSnapshot:
        """Returns a version's snapshot. An earlier download is reused."""
        return self._get(version, None, self._rules)

    def of_base(self, base: Base) -> ArchiveSnapshot:
        """Returns a base's snapshot. An earlier download is reused only if it has the base's digest.

        An older patchq unpacked a few archives into another tree, and a series on such a tree keeps it.
        """
        older = UnpackRules(is_old=True)
        cached = self._cached(base.ref, self._local_file(base.ref, base.sha256)[1] or base.sha256, older)
        if cached and cached.commit == base.commit:
            return cached
        found = self._get(base.ref, base.sha256, self._rules)
        if found.sha256 == base.sha256 and found.commit != base.commit:
            as_before = self._get(base.ref, base.sha256, older)
            if as_before.commit == base.commit:
                return as_before
        return found

    def _get(self, version: str, pinned: str | None, rules: UnpackRules) -> ArchiveSnapshot:
        file, current = self._local_file(version, pinned)
        if cached := self._cached(version, current or pinned, rules):
            return cached
        place = self.template.place_of(version)
        if not (self.is_remote or file):
            raise _no_archive(place)
        if self.is_remote and self._settings.offline:
            raise Unreachable(f"{place} isn't in the cache", "Run it once without --offline.")
        with exclusive(self.path, self._events):
            return self._cached(version, current or pinned, rules) or self._add(version, file, rules)

    def _local_file(self, version: str, pinned: str | None) -> tuple[Path | None, str | None]:
        """Returns a version's file and its digest. Of several compressions, the pinned one wins."""
        if self.is_remote:
            return None, None
        files = [file for file in map(Path, self.template.places_of(version)) if file.is_file()]
        for file in files:
            if file not in self._digests:
                self._digests[file] = _sha256(file)
            if pinned in (None, self._digests[file]):
                return file, self._digests[file]
        return (files[0], self._digests[files[0]]) if files else (None, None)

    def _record(self, version: str, rules: UnpackRules) -> Path:
        key = digest(version) if rules.is_old else digest(version, rules.strip)
        return self.path / "snapshots" / key[:20]

    def _recorded(self, version: str, rules: UnpackRules) -> list[ArchiveSnapshot]:
        """Lists the different archives that were seen for this version, oldest first."""
        try:
            lines = self._record(version, rules).read_text("ascii", "replace").splitlines()
        except OSError:
            return []
        return [ArchiveSnapshot(line[:64], line[65:]) for line in lines if len(line) == 105]

    def _cached(self, version: str, sha256: str | None, rules: UnpackRules) -> ArchiveSnapshot | None:
        found = next((one for one in self._recorded(version, rules) if sha256 in (None, one.sha256)), None)
        if found is None or not (self.path / "HEAD").is_file():
            return None
        self._store.borrow(self.path)
        with contextlib.suppress(OSError):  # a read-only cache still serves what it has
            (self.path / USED_FILE).touch()
        return found if self._store.has(found.commit) else None

    def _add(self, version: str, file: Path | None, rules: UnpackRules) -> ArchiveSnapshot:
        from patchq.upstream.archives.members import unpack

        usual = self.template.place_of(version)
        # One fixed name, so that the next run clears what a killed one left.
        scratch = self.path.with_name(f"{self.path.name}.part")
        with disk_errors(f"unpack {usual} in the cache"):
            remove_folder(scratch)
            scratch.mkdir()
            try:
                place = str(file) if file else self._download(version, scratch / "archive")
                file = file or scratch / "archive"
                if place != usual:
                    self._events.warn(f"there is no {usual}, so this uses {place}. The build must do so too")
                with self._events.task(f"Unpacking {place}") as progress:
                    commit = unpack(file, place, scratch / "git", f"Release {version}\n", progress, rules)
                snapshot = ArchiveSnapshot(_sha256(file), commit)
                self._keep(version, rules, snapshot, scratch / "git/objects/pack")
            finally:
                remove_folder(scratch)
        self._store.borrow(self.path)
        return snapshot

    def _download(self, version: str, file: Path) -> str:
        """Returns the URL that had the archive."""
        from patchq.upstream.archives.download import download

        urls = self.template.places_of(version)
        for url in urls:
            with contextlib.suppress(NoArchive), self._events.task(f"Downloading {url}") as progress:
                download(url, file, self._settings.timeout, progress)
                return url
        raise _no_archive(urls[0])

    def _keep(self, version: str, rules: UnpackRules, snapshot: ArchiveSnapshot, packs: Path) -> None:
        if not (self.path / "HEAD").is_file():
            create_git_dir(self.path)
        (self.path / URL_FILE).write_bytes(encode(self.template.text))
        (self.path / USED_FILE).touch()
        for file in sorted(packs.glob("pack-*"), key=lambda file: file.suffix == ".idx"):
            file.replace(self.path / "objects/pack" / file.name)  # the index, by which git finds it, is last
        snapshots = (*self._recorded(version, rules), snapshot)
        lines = dict.fromkeys(f"{one.sha256} {one.commit}\n" for one in snapshots)
        write_atomically(self._record(version, rules), "".join(lines).encode())


def _sha256(file: Path) -> str:
    with disk_errors(f"read {file}"), file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _no_archive(place: str) -> NoArchive:
    return NoArchive(f"there is no archive at {place}", "Check the version, and the project's `archive`.")


class ArchiveUpstream(Upstream):
    """Each version is a commit without parents. Any other commit is looked up in the git repository."""

    is_local = False

    def __init__(
        self,
        url: str,
        template: str,
        strip: int | None,
        history: Callable[[], Upstream] | None,
        store: Store,
        events: Events,
        settings: Settings,
    ) -> None:
        super().__init__(url, store, events, settings)
        self.snapshots = Snapshots(template, strip, store, events, settings)
        self.repository = Repository(self.snapshots.path, self.snapshots.path)
        self._open_history = history
        self._versions: dict[str, str] = {}  # by commit
        self._verified: set[Base] = set()
        self._tags: dict[str, str | None] = {}

    def release(self, version: str) -> Base:
        if not VERSION.fullmatch(version) or ".." in version:
            raise BadInput(
                f"'{version}' is no version of {self.snapshots.template.text}", "Give one such as 1.2.3."
            )
        snapshot = self.snapshots.get(version)
        self._versions[snapshot.commit] = version
        return Base(version, snapshot.commit, sha256=snapshot.sha256)

    def need_release(self, base: Base) -> None:
        """Makes a series' base readable, if its archive is still the one that was recorded."""
        if base in self._verified:
            return
        found, place = self.snapshots.of_base(base), self.snapshots.template.place_of(base.ref)
        if found.sha256 != base.sha256:
            files = "holds the same files" if found.commit == base.commit else "holds other files"
            commit = "" if found.commit == base.commit else f" and `commit: {found.commit}`"
            raise BadInput(
                f"the archive {place} has changed, and {files}: its sha256 is {found.sha256}, "
                f"but the series recorded {base.sha256}",
                "Put the original back. If you trust the new one, give the series' `base` that sha256"
                f"{commit}, and run `patchq check`.",
            )
        if found.commit != base.commit:
            raise BadInput(
                f"the series' base commit {base.commit[:12]} is not what {place} unpacks to",
                f"Give its `base` `commit: {found.commit}`.",
            )
        self._verified.add(base)
        self._versions[base.commit] = base.ref

    def versions(self) -> list[str]:
        """Lists the known versions, lowest first: the archives on this machine, or else the repository's
        tags.
        """
        snapshots = self.snapshots
        found = set(self.release_tags()) if snapshots.is_remote else snapshots.template.versions_on_disk()
        return sorted(found, key=version_key)

    def latest(self) -> str | None:
        return next((one for one in reversed(self.versions()) if not is_prerelease(one)), None)

    def release_tags(self) -> dict[str, str]:
        """Maps each version to its tag's commit. `v1.2` and `lib-1.2` both stand for 1.2."""
        tags = self._history.release_tags() if self._open_history else {}
        plainest_last = sorted(tags, key=len, reverse=True)
        return {re.sub(r"^.*?(?=\d+(\.\d|$))", "", tag, count=1): tags[tag] for tag in plainest_last}

    def in_history(self, commit: str) -> tuple[Upstream, str] | None:
        version = self._versions[commit]
        if version not in self._tags:
            self._tags[version] = self._find_tag(version) if self._open_history else None
        tagged = self._tags[version]
        return (self._history, tagged) if tagged else None

    def _find_tag(self, version: str) -> str | None:
        why = f"{self.url} has no tag for it"
        try:
            found = self._history.tagged(f"v{version}") or self._history.tagged(version)
            if found := found or self.release_tags().get(version) or self._respelled_tag(version):
                self._history.need_commit(found)
                return found
        except (BadInput, ExternalFailure) as error:
            why = error.message
        self.events.warn(f"version {version} is judged by its archive alone, without history: {why}")
        return None

    def _respelled_tag(self, version: str) -> str | None:
        """Finds the commit of a tag such as `R_1_1`, for the version 1.1."""
        from patchq.upstream.release_names import Release, family_of_archive, parse_all

        tags, wanted = self._history.tags(), Release.parse(version)
        family = family_of_archive(parse_all(tags), "", wanted)
        return next(
            (tags[one.name] for one in family if wanted and one.spelled_like(wanted) == version), None
        )

    @cached_property
    def _history(self) -> Upstream:
        if self._open_history is None:
            raise BadInput(f"{self.url} has releases, and no commits", "Give the project a `url` as well.")
        return self._open_history()

    def resolve(self, ref: str) -> str:
        return self._history.resolve(ref)

    def tip(self, branch: str | None) -> str:
        return self._history.tip(branch)

    def need_commit(self, commit: str) -> None:
        if commit not in self._versions:
            self._history.need_commit(commit)

    def holder_of(self, commit: str) -> Upstream:
        return self if commit in self._versions else self._history.holder_of(commit)

    def tagged(self, name: str) -> str | None:
        return None  # a digest holds a version in place, where a tag could move

    def first_release_with(self, commit: str) -> str | None:
        return self._history.first_release_with(commit) if self._open_history else None

    def want_blobs(self, blobs: Iterable[str]) -> set[str]:
        missing = self._absent(blobs)
        return self._history.want_blobs(missing) if missing and self._open_history else missing

    def _missing_blob_hint(self) -> str:
        return "Run `patchq cache clear`, and try again."
