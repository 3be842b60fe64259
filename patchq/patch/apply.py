"""Applies plain edits without starting git, placing each hunk where git would."""

from collections.abc import Callable, Iterator

from patchq.patch.diff import FileDiff
from patchq.patch.hunk import Hunk, read_hunks, split_lines

ReadFile = Callable[[str], bytes | None]
Lines = list[bytes] | list[bytes | None]


def places(hunk: Hunk, lines: Lines, near: int) -> Iterator[int]:
    """Yields the indexes where git would let the hunk apply, nearest first.

    In a tie, the later comes first.
    """
    size = len(hunk.before)
    last = len(lines) - size
    if hunk.old_start > 1 and not hunk.ends_file:
        yield from matches(hunk.before, lines, near)
        return
    only = 0 if hunk.old_start <= 1 else last
    if only >= 0 and (only == last or not hunk.ends_file) and lines[only : only + size] == hunk.before:
        yield only


def matches(wanted: list[bytes], lines: Lines, near: int) -> Iterator[int]:
    """Yields the indexes where `wanted` occurs in `lines`, nearest first. In a tie, the later comes first."""
    size = len(wanted)
    last = len(lines) - size
    near = max(0, min(near, last))
    for distance in range(max(near, last - near) + 1):
        for index in sorted({near + distance, near - distance}, reverse=True):
            could_start = 0 <= index <= last and (not wanted or lines[index] == wanted[0])
            if could_start and lines[index : index + size] == wanted:
                yield index


def whole_text(file: FileDiff) -> bytes | None:
    """Returns the content of the file that a diff creates or deletes, or None when git has to be asked."""
    hunks = read_hunks(file) if file.plain_mode else []
    if len(hunks) != 1:
        return None
    content, other = (hunks[0].after, hunks[0].before) if file.new_path else (hunks[0].before, hunks[0].after)
    return None if other else b"".join(content)


def apply_exactly(file: FileDiff, content: bytes) -> bytes | None:
    """Returns what `git apply` would make of `content`, or None when git has to be asked."""
    hunks = read_hunks(file) if file.is_plain_edit else None
    if not hunks:
        return None
    result = split_lines(content)
    # Git lets no hunk match lines that an earlier one wrote, context included.
    untouched: list[bytes | None] = list(result)
    for hunk in hunks:
        index = next(places(hunk, untouched, hunk.new_start - 1), None)
        if index is None:
            return None
        if not hunk.ends_file and not hunk.before[-1].endswith(b"\n") and index != hunk.new_start - 1:
            return None  # git lets such a last line match the start of a longer one, which may be nearer
        result[index : index + len(hunk.before)] = hunk.after
        untouched[index : index + len(hunk.before)] = [None] * len(hunk.after)
    return b"".join(result)
