"""The patch files that `migrate` took in, which the first export to their folder may replace."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from patchq.commands.export.manifest import Claim, claims_bytes, is_plausible, read_claims
from patchq.model.errors import PatchqError
from patchq.workspace.atomic import write_atomically
from patchq.workspace.layout import STATE_FOLDER


@contextmanager
def recording_originals(root: Path, project: str, folder: Path, files: Iterable[Path]) -> Iterator[None]:
    """Brackets the import. The record comes first, since a rerun skips a queue that is in."""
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
