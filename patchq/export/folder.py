"""Updates one folder to match an export. Files that patchq didn't write are never overwritten silently.

A manifest records which files an export wrote, and a similar record has those that `migrate` imported.
"""

import hashlib
import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from patchq.model.errors import BadInput, PatchqError
from patchq.workspace.atomic import disk_errors, remove, replace, sync_folder, write_atomically, write_durably
from patchq.workspace.layout import STATE_FOLDER
from patchq.workspace.names import check_repo_path

MANIFEST = "manifest.json"
QUILT_SERIES = "series"
_GENERATOR = "patchq"
_LARGEST = 64 * 1024 * 1024


class Claim(NamedTuple):
    """Says that patchq wrote a file with this content."""

    file: str
    sha256: str

    @classmethod
    def of(cls, path: str, data: bytes) -> "Claim":
        return cls(path, hashlib.sha256(data).hexdigest())


def outer_manifest(folder_name: str) -> str:
    """Returns the manifest's path for a folder that may hold only patches. It is beside that folder."""
    return f"../{folder_name}.{MANIFEST}"


def file_record(path: str, data: bytes) -> dict[str, str]:
    return Claim.of(path, data)._asdict()


def manifest_bytes(fields: Mapping[str, object]) -> bytes:
    return (json.dumps({"format": 1, "generator": _GENERATOR, **fields}, indent=2) + "\n").encode()


def claims_bytes(claims: Iterable[Claim]) -> bytes:
    return manifest_bytes({"patches": [], "other_files": [claim._asdict() for claim in sorted(claims)]})


def read_claims(manifest: Path) -> set[Claim] | None:
    """Returns None for a file that is absent, or is not one that patchq can have written."""
    if manifest.is_symlink() or not manifest.is_file() or manifest.stat().st_size > _LARGEST:
        return None
    try:
        data = json.loads(manifest.read_bytes())
        claims = {Claim(item["file"], item["sha256"]) for item in (*data["patches"], *data["other_files"])}
        is_ours = (data["format"], data["generator"]) == (1, _GENERATOR) and all(map(is_plausible, claims))
    except (ValueError, KeyError, TypeError, RecursionError, BadInput):
        return None
    return claims if is_ours else None


class RecordedExport(NamedTuple):
    project: str
    version: str
    commit: str
    arch: tuple[str, ...]
    os: tuple[str, ...]
    patches: tuple[str, ...]
    claims: set[Claim]


def recorded_export(folder: Path) -> RecordedExport | None:
    """Says what a folder's manifest was written for."""
    for name in (MANIFEST, outer_manifest(folder.name)):
        manifest = Path(os.path.normpath(folder / name))
        if (claims := read_claims(manifest)) is not None:
            data = json.loads(manifest.read_bytes())
            with suppress(KeyError, TypeError):
                facts = str(data["project"]), str(data["version"]), str(data["base"]["commit"])
                arch, systems = (tuple(map(str, data["selection"][key])) for key in ("arch", "os"))
                names = tuple(str(patch["name"]) for patch in data["patches"])
                return RecordedExport(*facts, arch, systems, names, claims)
    return None


def is_plausible(claim: Claim) -> bool:
    """Says whether an export could have written this file. Anyone can edit a manifest, so it is checked."""
    if not all(isinstance(field, str) for field in claim):
        return False
    path = claim.file
    return (
        check_repo_path(path) == path
        and ":" not in path
        and (path == QUILT_SERIES or path.endswith((".patch", ".diff")))
    )


@contextmanager
def recording_originals(root: Path, project: str, folder: Path, files: Iterable[Path]) -> Iterator[None]:
    """Records the files that `migrate` imports, so that the first export may replace them.

    The record is written first, because a second run skips a queue that is already imported.
    """
    claims = (Claim.of(file.relative_to(folder).as_posix(), file.read_bytes()) for file in files)
    earlier = originals(root, project)
    write_atomically(_record(root, project), claims_bytes({*earlier, *filter(is_plausible, claims)}))
    try:
        yield
    except PatchqError:
        write_atomically(_record(root, project), claims_bytes(earlier))
        raise


def originals(root: Path, project: str) -> set[Claim]:
    return read_claims(_record(root, project)) or set()


def _record(root: Path, project: str) -> Path:
    return root / STATE_FOLDER / "migrated" / f"{project}.json"


# While files change, this claims both their old and new content, so any interruption can be repaired.
_UNFINISHED = ".patchq-unfinished"
# One fixed name, so that the next export knows what a killed one left.
_TEMPORARY = ".patchq-temporary"


def holds_export(folder: Path) -> bool:
    with disk_errors(f"read {folder}"):
        return any(
            read_claims(_place(folder, name)) is not None for name in (*_manifests(folder), _UNFINISHED)
        )


def has_manifest(folder: Path) -> bool:
    """Counts a damaged one too, such as one with git's conflict markers."""
    return any(os.path.lexists(_place(folder, name)) for name in _manifests(folder))


def _manifests(folder: Path) -> tuple[str, str]:
    return MANIFEST, outer_manifest(folder.name)


def _place(folder: Path, path: str) -> Path:
    return Path(os.path.normpath(folder / path))  # `..` must work before the folder exists


class FolderPlan:
    """The changes that make `folder` hold the wanted `files`. With no files, it removes an old export.

    Two kinds of file may be replaced although patchq didn't write them, because the series now has their
    content: the `originals` that `migrate` imported, and files that were `imported` from the folder.
    """

    def __init__(
        self,
        folder: Path,
        files: Mapping[str, bytes],
        originals: Collection[Claim] = (),
        imported: Collection[Claim] = (),
    ) -> None:
        self.folder, self._files = folder, files
        with disk_errors(f"read {folder}"):
            recorded = {name: read_claims(_place(folder, name)) for name in _manifests(folder)}
            self._manifests = {name for name, claims in recorded.items() if claims is not None}
            self._claims = set[Claim]().union(
                *filter(None, [*recorded.values(), read_claims(folder / _UNFINISHED)])
            )
            self._exported = set(self._claims)
            self._claims.update(imported)
            if not self._manifests:
                self._claims.update(originals)
            self.outdated = [path for path in files if not self._is_current(path)]
            known = {claim.file for claim in self._claims} | {_UNFINISHED, _TEMPORARY, *self._manifests}
            self.stale = [path for path in sorted(known - files.keys()) if self._is_removable(path)]

    def _obstacle(self, path: str) -> Path | None:
        """Finds what keeps `path` from being a file inside the folder, such as a link on the way."""
        place = _place(self.folder, path)
        if place.is_dir() and not place.is_symlink():
            return place
        top = Path(os.path.realpath(self.folder))
        for parent in place.parents:
            leaves = self.folder in parent.parents and not Path(os.path.realpath(parent)).is_relative_to(top)
            if leaves or (os.path.lexists(parent) and not parent.is_dir()):
                return parent
        return None

    def _is_removable(self, path: str) -> bool:
        return os.path.lexists(_place(self.folder, path)) and not self._obstacle(path)

    def _read(self, path: str) -> bytes | None:
        place = _place(self.folder, path)
        is_plain = place.is_file() and not place.is_symlink() and not self._obstacle(path)
        return place.read_bytes() if is_plain else None

    def _is_current(self, path: str) -> bool:
        return self._read(path) == self._files[path]

    def require_writable(self, *, force: bool) -> None:
        with disk_errors(f"read {self.folder}"):
            if obstacle := next(filter(None, map(self._obstacle, self.outdated)), None):
                raise BadInput(
                    f"{obstacle} is in the way of the export",
                    "Nothing was written. Move it, or pass another --out.",
                )
            if not force and (faults := self._unclaimed(self._claims)):
                raise BadInput(
                    "\n  ".join(
                        [
                            f"the export would overwrite or delete files in {self.folder}:",
                            *map(" ".join, faults.items()),
                        ]
                    ),
                    "Nothing was written. Move them away or pass another --out. --force sets them aside.",
                )

    def displaced(self) -> dict[str, bytes]:
        """Returns the files that will be replaced or removed, and that no export can write again."""
        with disk_errors(f"read {self.folder}"):
            return {path: data for path in self._unclaimed(self._exported) if (data := self._read(path))}

    def _unclaimed(self, known: Collection[Claim]) -> dict[str, str]:
        # Without case, since a renamed patch may still be the same file on Windows and macOS.
        claims = {Claim(claim.file.casefold(), claim.sha256) for claim in known}
        claimed = {claim.file for claim in claims}
        records = {_UNFINISHED, _TEMPORARY, *self._manifests}
        faults = {}
        for path in (*self.outdated, *self.stale):
            if path in records or not os.path.lexists(_place(self.folder, path)):
                continue
            data = self._read(path)
            if data is None or Claim.of(path.casefold(), data) not in claims:
                why = "was edited since the last export" if path.casefold() in claimed else "isn't patchq's"
                faults[path] = why
        return faults

    @property
    def new_paths(self) -> list[str]:
        """Lists the wanted paths that no earlier export wrote."""
        return sorted({*self.outdated} - {claim.file for claim in self._claims})

    def foreign_patches(self, pattern: str) -> list[str]:
        found = self.folder.glob(pattern)
        paths = {place.relative_to(self.folder).as_posix() for place in found}
        return sorted(paths - {*self._files, *self.stale})

    def write(self) -> None:
        if not (self.outdated or self.stale) and (self.folder.is_dir() or not self._files):
            return
        folder = self.folder
        wanted = {path: data for path, data in self._files.items() if path not in _manifests(folder)}
        with disk_errors(f"write the export in {folder}"):
            self._put(_UNFINISHED, claims_bytes(self._claims | {Claim.of(*file) for file in wanted.items()}))
            sync_folder(folder)
            for manifest in self._manifests:
                remove(_place(folder, manifest))  # a folder that has a manifest is whole
            for path in self.stale:
                if path not in (_UNFINISHED, *self._manifests):
                    self._remove(path)
            for path in (*wanted, *self._files.keys() - wanted.keys()):
                if not self._is_current(path):
                    self._put(path, self._files[path])
            sync_folder(folder)
            remove(folder / _UNFINISHED)
        if not self._files:
            with suppress(OSError):
                folder.rmdir()

    def _put(self, path: str, data: bytes) -> None:
        place, temporary = _place(self.folder, path), self.folder / _TEMPORARY
        place.parent.mkdir(parents=True, exist_ok=True)
        remove(temporary)  # it may be a link
        write_durably(temporary, data)
        replace(temporary, place)

    def _remove(self, path: str) -> None:
        remove(_place(self.folder, path))
        with suppress(OSError):  # stops at the first folder that still holds something
            for parent in PurePosixPath(path).parents[:-1]:
                (self.folder / parent).rmdir()
