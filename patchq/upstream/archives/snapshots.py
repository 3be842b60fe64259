"""The cache of one project's unpacked archives: a bare repository with a commit for each."""

import contextlib
import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from patchq.git.folders import create_git_dir, remove_folder
from patchq.git.store import Store
from patchq.git.transport import Unreachable
from patchq.model.encoding import encode
from patchq.model.errors import BadInput
from patchq.model.events import Events
from patchq.model.settings import Settings
from patchq.upstream.cache import URL_FILE, USED_FILE, digest, exclusive, repository_dir
from patchq.workspace.atomic import disk_errors, write_atomically


class Snapshot(NamedTuple):
    sha256: str
    commit: str


class Snapshots:
    def __init__(self, template: str, store: Store, events: Events, settings: Settings) -> None:
        """`template` is a URL or an absolute path."""
        self._store, self._events, self._settings = store, events, settings
        self.is_remote = template.lower().startswith(("http://", "https://"))
        self.template = template if self.is_remote else os.path.normpath(template)
        self.path = repository_dir(settings.cache_dir, self.template)

    def place_of(self, version: str) -> str:
        return self.template.replace("{version}", version)

    def get(self, version: str, pinned: str | None = None) -> Snapshot:
        """Returns a version's snapshot.

        An earlier download is reused, unless its digest differs from `pinned`.
        """
        file = None if self.is_remote else Path(self.place_of(version))
        current = _sha256(file) if file and file.is_file() else None
        if cached := self._cached(version, current or pinned):
            return cached
        if file and not current:
            raise BadInput(
                f"there is no archive at {file}", "Check the version, and the project's `archive`."
            )
        if self.is_remote and self._settings.offline:
            raise Unreachable(
                f"{self.place_of(version)} isn't in the cache", "Run it once without --offline."
            )
        with exclusive(self.path, self._events):
            return self._cached(version, current or pinned) or self._add(version, file)

    def _record(self, version: str) -> Path:
        return self.path / "snapshots" / digest(version)[:20]

    def _recorded(self, version: str) -> list[Snapshot]:
        """Lists the contents that a version has had, the first seen first."""
        try:
            lines = self._record(version).read_text("ascii", "replace").splitlines()
        except OSError:
            return []
        return [Snapshot(line[:64], line[65:]) for line in lines if len(line) == 105]

    def _cached(self, version: str, sha256: str | None) -> Snapshot | None:
        found = next((one for one in self._recorded(version) if sha256 in (None, one.sha256)), None)
        if found is None or not (self.path / "HEAD").is_file():
            return None
        self._store.borrow(self.path)
        with contextlib.suppress(OSError):  # a read-only cache still serves what it has
            (self.path / USED_FILE).touch()
        return found if self._store.has(found.commit) else None

    def _add(self, version: str, file: Path | None) -> Snapshot:
        from patchq.upstream.archives.members import unpack

        place = self.place_of(version)
        # One fixed name, so that the next run clears what a killed one left.
        scratch = self.path.with_name(f"{self.path.name}.part")
        with disk_errors(f"unpack {place} in the cache"):
            remove_folder(scratch)
            scratch.mkdir()
            try:
                file = file or self._download(place, scratch / "archive")
                with self._events.task(f"Unpacking {place}") as progress:
                    commit = unpack(file, place, scratch / "git", f"Release {version}\n", progress)
                snapshot = Snapshot(_sha256(file), commit)
                self._keep(version, snapshot, scratch / "git/objects/pack")
            finally:
                remove_folder(scratch)
        self._store.borrow(self.path)
        return snapshot

    def _download(self, url: str, file: Path) -> Path:
        from patchq.upstream.archives.download import download

        with self._events.task(f"Downloading {url}") as progress:
            download(url, file, self._settings.timeout, progress)
        return file

    def _keep(self, version: str, snapshot: Snapshot, packs: Path) -> None:
        if not (self.path / "HEAD").is_file():
            create_git_dir(self.path)
        (self.path / URL_FILE).write_bytes(encode(self.template))
        (self.path / USED_FILE).touch()
        for file in sorted(packs.glob("pack-*"), key=lambda file: file.suffix == ".idx"):
            file.replace(self.path / "objects/pack" / file.name)  # the index, by which git finds it, is last
        lines = dict.fromkeys(f"{one.sha256} {one.commit}\n" for one in (*self._recorded(version), snapshot))
        write_atomically(self._record(version), "".join(lines).encode())


def _sha256(file: Path) -> str:
    with disk_errors(f"read {file}"), file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
