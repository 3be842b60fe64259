"""What a change does to one file, wherever in the file it does it."""

from collections.abc import Sequence
from typing import NamedTuple

from patchq.merge.blobs import BlobCache
from patchq.model.objects import EMPTY_BLOB, Entry


class FileSummary(NamedTuple):
    mode: int | None  # None: it stays the same; 0: the file is deleted
    removed: Sequence[bytes]
    added: Sequence[bytes]  # for a file that isn't text, its id


def summarise(blobs: BlobCache, old: Entry | None, new: Entry | None) -> FileSummary:
    mode = None if old and new and old.mode == new.mode else new.mode if new else 0
    if all(blobs.is_text(side) for side in (old, new) if side):
        return FileSummary(
            mode, *blobs.changed_lines(*(side.id if side else EMPTY_BLOB for side in (old, new)))
        )
    return FileSummary(mode, (), [new.id.encode()] if new else ())
