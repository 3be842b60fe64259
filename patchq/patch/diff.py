"""Splits a git diff into one `FileDiff` for each file."""

from collections.abc import Iterator
from typing import NamedTuple

from patchq.model.regex import regex
from patchq.patch.header import Header, read_header

SYMLINK_MODE = b"120000"
SUBMODULE_MODE = b"160000"
_POINTER_HUNK = regex(rb"@@[^\n]*\n[-+]Subproject commit [0-9a-f]{40}")


class FileDiff(NamedTuple):
    old_path: str | None  # None: created
    new_path: str | None  # None: deleted
    text: bytes
    is_plain_edit: bool  # only text hunks, on one regular file that stays where and what it is
    is_binary: bool = False
    is_submodule: bool = False
    header_size: int = 0  # where in `text` the hunks begin
    plain_mode: int | None = None  # of a regular text file that the diff does nothing but create or delete

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""


def split_files(diff: bytes) -> list[FileDiff]:
    files = []
    for start, end, header in _sections(diff):
        old, new = _paths(header)
        is_submodule = SUBMODULE_MODE in header.modes or bool(_POINTER_HUNK.match(diff, header.end))
        is_plain_edit = (
            header.labels is not None
            and header.fields.keys() <= {"index"}
            and old == new
            and not is_submodule
            and SYMLINK_MODE not in header.modes
        )
        is_binary = _is_binary(diff, header)
        mode = _plain_mode(header, old or new or "")
        files.append(
            FileDiff(
                old, new, diff[start:end], is_plain_edit, is_binary, is_submodule, header.end - start, mode
            )
        )
    return files


def touched_paths(diff: bytes) -> list[str]:
    """Lists every path that the diff reads or writes, once, in order."""
    paths = (path for _, _, header in _sections(diff) for path in _paths(header))
    return list(dict.fromkeys(path for path in paths if path is not None))


def strip_noise(diff: bytes) -> bytes:
    """Removes the `index` lines of text files, which change whenever upstream touches the file."""
    view = memoryview(diff)
    kept = []
    position = 0
    for start, _, header in _sections(diff):
        needs_index = _is_binary(diff, header) or header.modes & {SYMLINK_MODE, SUBMODULE_MODE}
        if "index" in header.fields and not needs_index:
            line = diff.index(b"\nindex ", start)
            kept.append(view[position:line])
            position = diff.index(b"\n", line + 1)
    return b"".join([*kept, view[position:]])


def _sections(diff: bytes) -> Iterator[tuple[int, int, Header]]:
    # No line of a hunk or of binary data can begin like a header.
    start = 0
    while start < len(diff):
        end = diff.find(b"\ndiff --git ", start) + 1 or len(diff)
        yield start, end, read_header(diff, start)
        start = end


def _plain_mode(header: Header, path: str) -> int | None:
    fields = header.fields.keys() - {"index"}
    if header.labels is None or fields not in ({"new file mode"}, {"deleted file mode"}):
        return None
    # A file with an unusual name is left to git, which decides whether the name is safe.
    is_usual = all(name[:1].isalnum() and "~" not in name and "\\" not in name for name in path.split("/"))
    return int(min(header.modes), 8) if is_usual and header.modes in ({b"100644"}, {b"100755"}) else None


def _is_binary(diff: bytes, header: Header) -> bool:
    return diff.startswith((b"GIT binary patch\n", b"Binary files "), header.end)


def _paths(header: Header) -> tuple[str | None, str | None]:
    old, new = header.moved or [name.partition("/")[2] for name in header.names or ("", "")]
    return (
        None if "new file mode" in header.fields else old,
        None if "deleted file mode" in header.fields else new,
    )
