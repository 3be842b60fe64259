"""Turns the output of `diff -c`, and of plain `diff` under an `Index:` line, into unified diffs."""

import re

from patchq.patch.hunk import Hunk

_CONTEXT_FILE = re.compile(rb"^\*\*\* ([^\n]+\n)--- ([^\n]+\n)(?=\*{15})", re.MULTILINE)
# A line's mark and the space after it are both lost when an editor trims a blank context line.
_SIDE = rb"((?:[-+! ][ \t][^\n]*\n|[-+! ]?\n|\t[^\n]*\n|\\[^\n]*\n)*+)"
_RANGE = rb"(\d{1,10})(?:,(\d{1,10}))?"
_CONTEXT_HUNK = re.compile(
    rb"\*{15}[^\n]*\n\*\*\* %s(?: \*{4})?\n%s--- %s(?: -{4})?\n%s" % (_RANGE, _SIDE, _RANGE, _SIDE)
)
_NORMAL_FILE = re.compile(
    rb"^Index: ([^\n]+\n)(?:(?:=+|diff [^\n]*)\n)*(?=[\d,]+[acd][\d,]+\n)", re.MULTILINE
)
_NORMAL_HUNK = re.compile(
    rb"%s[acd]%s\n((?:[<\\][^\n]*\n)*+)(?:---\n)?((?:[>\\][^\n]*\n)*+)" % (_RANGE, _RANGE)
)
_LINE = re.compile(rb"([-+!<> ]?)(?:(?<=[-+!<> ])[ \t])?([^\n]*)\n(\\[^\n]*\n)?")

Side = list[tuple[bytes, bytes]]  # marks and lines


def as_unified(data: bytes) -> bytes:
    """Converts each file's diff. A damaged one is left as it is, and `scan` refuses it later."""
    pieces, position = [], 0
    for header in sorted([*_CONTEXT_FILE.finditer(data), *_NORMAL_FILE.finditer(data)], key=re.Match.start):
        is_context = header.re is _CONTEXT_FILE
        hunks, end = (_context_hunks if is_context else _normal_hunks)(data, header.end())
        if hunks and header.start() >= position:
            labels = b"--- %s+++ %s" % (header[1], header[2 if is_context else 1])
            pieces += [data[position : header.start()], labels, *(hunk.text for hunk in hunks)]
            position = end
    return b"".join([*pieces, data[position:]])


def _side(text: bytes) -> Side:
    return [(mark or b" ", line if is_last else line + b"\n") for mark, line, is_last in _LINE.findall(text)]


def _size(first: bytes, last: bytes | None) -> int:
    return int(last or first) - int(first) + 1


def _normal_hunks(data: bytes, position: int) -> tuple[list[Hunk], int]:
    hunks = []
    while found := _NORMAL_HUNK.match(data, position):
        old, new = _side(found[5]), _side(found[6])
        if len(old) not in (0, _size(found[1], found[2])) or len(new) not in (0, _size(found[3], found[4])):
            return [], position
        lines = [b"-" + line for _, line in old] + [b"+" + line for _, line in new]
        hunks.append(Hunk.of(int(found[1]), int(found[3]), lines))
        position = found.end()
    return hunks, position


def _context_hunks(data: bytes, position: int) -> tuple[list[Hunk], int]:
    hunks = []
    while found := _CONTEXT_HUNK.match(data, position):
        sizes = _size(found[1], found[2]), _size(found[4], found[5])
        old, new = _side(found[3]), _side(found[6])
        spare = new[sizes[1] :]
        # A side that would hold only context is left out, and what follows the last hunk may be blank.
        new = new[: sizes[1]] if any(mark != b" " for mark, _ in new[: sizes[1]]) else []
        lines = _interleave(old, new)
        hunk = Hunk.of(int(found[1]), int(found[4]), lines)
        counts = zip((hunk.before, hunk.after), sizes, strict=True)
        is_whole = lines and all(len(side) == size or (not side and size == 1) for side, size in counts)
        if not is_whole or any(mark != b" " for mark, _ in spare):
            return [], position
        hunks.append(hunk)
        position = found.end()
    return ([] if data.startswith(b"***************", position) else hunks), position


def _interleave(old: Side, new: Side) -> list[bytes]:
    lines = []
    old, new = old[::-1], new[::-1]
    while old or new:
        if old and old[-1][0] != b" ":
            lines.append(b"-" + old.pop()[1])
        elif new and new[-1][0] != b" ":
            lines.append(b"+" + new.pop()[1])
        else:
            lines.append(b" " + [side.pop() for side in (old, new) if side][0][1])  # noqa: RUF015
    return lines
