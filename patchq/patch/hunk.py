"""The hunks of a file's diff, line by line."""

import re
from io import BytesIO
from typing import NamedTuple

from patchq.patch.diff import FileDiff

HUNK_HEADER = re.compile(rb"@@ -(\d{1,10})(?:,(\d{1,10}))? \+(\d{1,10})(?:,(\d{1,10}))? @@[^\n]*\n")
NO_NEWLINE = b"\n\\ No newline at end of file\n"


class Hunk(NamedTuple):
    old_start: int
    new_start: int
    lines: list[bytes]  # each with its mark, and with its end if it has one
    before: list[bytes]  # the old side, unmarked
    after: list[bytes]

    @classmethod
    def of(cls, old_start: int, new_start: int, lines: list[bytes]) -> "Hunk":
        before = [line[1:] for line in lines if line[0] in b" -"]
        return cls(old_start, new_start, lines, before, [line[1:] for line in lines if line[0] in b" +"])

    @property
    def ends_file(self) -> bool:
        """No context follows the change, which git takes to mean the end of the file."""
        return not self.lines[-1].startswith(b" ")

    @property
    def text(self) -> bytes:
        ranges = (self.old_start, len(self.before), self.new_start, len(self.after))
        header = (b"@@ -%d,%d +%d,%d @@\n" % ranges).replace(b",1 ", b" ")
        return header + b"".join(line if line.endswith(b"\n") else line + NO_NEWLINE for line in self.lines)

    def reversed(self) -> "Hunk":
        swapped = [line[:1].translate(bytes.maketrans(b"+-", b"-+")) + line[1:] for line in self.lines]
        return Hunk(self.new_start, self.old_start, swapped, self.after, self.before)


def split_lines(content: bytes) -> list[bytes]:
    """Splits at LF alone, and keeps the line ends."""
    return BytesIO(content).readlines()


def read_hunks(file: FileDiff) -> list[Hunk]:
    """Returns a file's hunks. If one is so unusual that only git should read it, returns none at all."""
    hunks = []
    text = file.text
    position = file.header_size
    while position < len(text):
        header = HUNK_HEADER.match(text, position)
        if not header:
            return []
        position = text.find(b"\n@@", header.end() - 1) + 1 or len(text)
        lines = split_lines(text[header.end() : position])
        marks = bytes([line[0] for line in lines])
        if marks.strip(b" +-\\") or not marks.strip(b" \\") or not lines[-1].endswith(b"\n"):
            return []
        if b"\\" in marks and not _join_last_lines(lines, marks):
            return []
        hunk = Hunk.of(int(header[1]), int(header[3]), lines)
        if (len(hunk.before), len(hunk.after)) != (int(header[2] or 1), int(header[4] or 1)):
            return []
        hunks.append(hunk)
    return hunks


def _join_last_lines(lines: list[bytes], marks: bytes) -> bool:
    """Takes out each "no newline" marker, and the line end above it. Only a side's last line may have one."""
    for index in reversed([found.start() for found in re.finditer(rb"\\", marks)]):
        above = marks[index - 1 : index]
        may_follow = b"+\\" if above == b"-" else b""
        is_marker = lines[index].startswith(b"\\ ") and len(lines[index]) >= 12
        if (
            above in b"\\"
            or not is_marker
            or len(lines[index - 1]) < 3
            or marks[index + 1 :].strip(may_follow)
        ):
            return False
        lines[index - 1 : index + 1] = [lines[index - 1][:-1]]
    return True


def body_lines(file: FileDiff) -> list[bytes]:
    """Returns the lines below a file's header, without their ends."""
    return [] if file.is_binary else file.text[file.header_size :].split(b"\n")


def signed_lines(file: FileDiff) -> list[bytes]:
    """Lists the lines that a file's hunks remove and add, each with its sign."""
    lines: list[bytes] = []
    previous = b""
    for line in body_lines(file):
        if line.startswith((b"+", b"-")):
            lines.append(line)
        elif line.startswith(b"\\") and previous.startswith((b"+", b"-")):
            lines[-1] += b"\n" + line
        previous = line
    return lines
