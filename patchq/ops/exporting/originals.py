"""The patch files that `migrate` took in, which the first export to their folder may replace."""

from collections.abc import Iterable
from pathlib import Path

from patchq.ops.exporting.manifest import Claim, claims_bytes, is_plausible, read_claims
from patchq.workspace.atomic import write_atomically
from patchq.workspace.layout import STATE_FOLDER


def record_originals(root: Path, project: str, folder: Path, files: Iterable[Path]) -> None:
    claims = (Claim.of(file.relative_to(folder).as_posix(), file.read_bytes()) for file in files)
    write_atomically(
        _record(root, project), claims_bytes({*originals(root, project), *filter(is_plausible, claims)})
    )


def originals(root: Path, project: str) -> set[Claim]:
    return read_claims(_record(root, project)) or set()


def _record(root: Path, project: str) -> Path:
    return root / STATE_FOLDER / "migrated" / f"{project}.json"
