"""Applies plain edits without starting git, placing each hunk where git would."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import BytesIO

from patchq.patch.diff import FileDiff
from patchq.patch.scan import HUNK_HEADER

ReadFile = Callable[[str], bytes | None]


@dataclass(frozen=True)
class Hunk:
    old_start: int
    new_start: int
    before: list[bytes]  # lines with their ends
    after: list[bytes]
    ends_file: bool  # no context follows the change, which git takes to mean the end of the file


def split_lines(content: bytes) -> list[bytes]:
    """Splits at LF alone, and keeps the line ends."""
    return BytesIO(content).readlines()


def places(hunk: Hunk, lines: list[bytes] | list[bytes | None], near: int) -> Iterator[int]:
    """Yields the indexes where the hunk fits: nearest first, and the later one of two as near."""
    size = len(hunk.before)
    last = len(lines) - size
    if hunk.old_start <= 1 or hunk.ends_file:
        only = 0 if hunk.old_start <= 1 else last
        if only >= 0 and (only == last or not hunk.ends_file) and lines[only : only + size] == hunk.before:
            yield only
        return
    near = max(0, min(near, last))
    first = hunk.before[0]
    for distance in range(max(near, last - near) + 1):
        for index in (near + distance, near - distance) if distance else (near,):
            if 0 <= index <= last and lines[index] == first and lines[index : index + size] == hunk.before:
                yield index


def apply_exactly(file: FileDiff, content: bytes) -> bytes | None:
    """Gives what `git apply` would make of `content`, or None when git has to be asked."""
    hunks = _read_hunks(file) if file.is_plain_edit else None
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


def _read_hunks(file: FileDiff) -> list[Hunk] | None:
    """Reads hunks several times faster than unidiff does. None means that something is unusual."""
    hunks = []
    text = file.text
    position = file.header_size
    while position < len(text):
        header = HUNK_HEADER.match(text, position)
        if not header:
            return None
        position = text.find(b"\n@@", header.end() - 1) + 1 or len(text)
        lines = split_lines(text[header.end() : position])
        marks = bytes([line[0] for line in lines])
        if marks.strip(b" +-\\") or not marks.strip(b" \\") or not lines[-1].endswith(b"\n"):
            return None
        if b"\\" in marks and not _join_last_lines(lines, marks):
            return None
        before = [line[1:] for line in lines if line[0] in b" -"]
        after = [line[1:] for line in lines if line[0] in b" +"]
        if (len(before), len(after)) != (int(header[2] or 1), int(header[4] or 1)):
            return None
        hunks.append(Hunk(int(header[1]), int(header[3]), before, after, marks.rstrip(b"\\")[-1:] != b" "))
    return hunks


def _join_last_lines(lines: list[bytes], marks: bytes) -> bool:
    """Takes the line end off each line marked as having none. Only a side's last line may be so."""
    index = marks.find(b"\\")
    while index >= 0:
        may_follow = b"+\\" if marks[index - 1 : index] == b"-" else b""
        is_marker = lines[index].startswith(b"\\ ") and len(lines[index]) >= 12
        if not index or not is_marker or len(lines[index - 1]) < 3 or marks[index + 1 :].strip(may_follow):
            return False
        if marks[index - 1 : index] == b"\\":
            return False
        lines[index - 1] = lines[index - 1][:-1]
        index = marks.find(b"\\", index + 1)
    return True
