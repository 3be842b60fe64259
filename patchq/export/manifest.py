"""Records which files an export wrote, and which ones `migrate` imported. Only those may be replaced."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from patchq.model.errors import BadInput, PatchqError
from patchq.workspace.atomic import write_atomically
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
    """Returns the path of a manifest that is kept beside its folder, for a folder that may hold only
    patches.
    """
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
