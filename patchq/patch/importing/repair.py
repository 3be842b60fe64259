"""Repairs the small kinds of damage that GNU patch ignores. `scan` refuses any other damage.

It also converts the output of `diff -c`, and of plain `diff` under an `Index:` line, to unified diffs.
"""

import re
from collections.abc import Callable
from itertools import takewhile

from patchq.patch.hunk import HUNK_HEADER, Hunk, split_lines
from patchq.patch.patch_file import PatchFile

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


_MOST_LINES_CHOPPED = 3  # GNU patch takes this many missing last lines for blank ones
_GIT_HEADER = rb"^diff --git ([^\n]+)\n((?:(?:index|old|new|deleted|similarity|rename|copy) [^\n]*\n)*+)"
_LABELS = rb"--- [^\n]+\n\+\+\+ [^\n]+\n"
_LABEL = re.compile(rb"(?:---|\+\+\+) \S")
_HEADER_REPAIRS = (
    # Blank lines or a misplaced `index` line within a header.
    (rb"(%s)(\n+)(?=--- |index )" % _GIT_HEADER, rb"\4\1"),
    (rb"^(%s)(?:index [^\n]*\n|\n)+(?=@@ -)" % _LABELS, rb"\1"),
    # No labels, where another line names the file.
    (rb"^(diff --git (\S+) (\S+)\n(?:(?:index|old|new|deleted) [^\n]*\n)*+)(?=@@ -)", rb"\1--- \2\n+++ \3\n"),
    (rb"^Index: ([^\n]+\n)(?:=+\n)?(?=@@ -)", rb"--- \1+++ \1"),
    (rb"^(@@ -[\d,]+) ?(\+[\d,]+) ?@+", rb"\1 \2 @@"),
)
# Parts that GNU patch passes over, each with what the user should know of it.
_PASSED_OVER = {
    rb"^Binary files [^\n]+ differ\n": "holds no data for a binary file, which stays as it is",
    rb"^(?:%s)?\n?Property changes on: [^\n]+\n_+\n(?:(?!Index: |diff |--- )[^\n]*\n)*" % _LABELS: (
        "changes Subversion properties, which are left out"
    ),
    rb"^diff --git [^\n]+\n(?:index [^\n]+\n)?(?:%s)?(?=diff --git |-- \n)" % _LABELS: (
        "has a file's header with no hunks, so that file stays as it is"
    ),
}
_SUBMODULE_SUMMARY = rb"^Submodule [^\n]+ [0-9a-f]{7,64}\.\.\.?[0-9a-f]{7,64}\b[^\n]*\n(?:  [<>] [^\n]*\n)*"
_INDENTED = re.compile(rb"^([ \t]+)--- [^\n]+\n\1\+\+\+ [^\n]+\n\1@@ -", re.MULTILINE)
_NEXT_PART = re.compile(rb"@@ -|diff |Index: |-- ?\n(?![-+ @\\])|%s" % _LABELS)
_BARE_SEPARATOR = re.compile(rb"(?:---|-- ?)(?:\n\s*|)\Z")

Warn = Callable[[str], None]


def without_stubs(document: PatchFile, start: int, warn: Warn) -> PatchFile:
    """Leaves out what git wrote in place of a binary file or a submodule's pointer, as `dpkg-source` does."""
    data, stubs = document.data[start:], []

    def binary(found: re.Match[bytes]) -> bytes:
        stubs.append(found[1].rpartition(b" ")[2].removeprefix(b"b/").decode("utf8", "replace"))
        # GNU patch still renames the file and changes its mode.
        kept = re.findall(rb"(?m)^(?:(?:old|new) mode|(?:rename|copy) (?:from|to)) [^\n]*\n", found[2])
        header = b"diff --git %s\n%s" % (found[1], b"".join(kept)) if kept else b""
        return header + b"\n" * (found[0].count(b"\n") - header.count(b"\n"))

    data = re.sub(rb"(?m)%sBinary files [^\n]+ differ(?:\n|\Z)" % _GIT_HEADER, binary, data)
    if stubs:
        warn(f"{document.origin} holds no data for binary files, which stay as they are: {', '.join(stubs)}")
    for submodule in re.findall(rb"(?m)^Submodule (\S+) ", data):
        data = _with_whole_rename_paths(data, submodule)
    remark = f"{document.origin} has only a summary of a submodule's change, so its pointer stays"
    data = _pass_over(data, _SUBMODULE_SUMMARY, remark, warn)
    return document._replace(data=document.data[:start] + data)


def _with_whole_rename_paths(data: bytes, submodule: bytes) -> bytes:
    """`git diff --submodule=diff` leaves the submodule's path out of its `rename` lines."""
    folder = re.escape(submodule)
    header = rb"(?m)^(diff --git a/%s/(\S+) b/%s/(\S+)\n(?:(?:old|new|similarity) .*\n)*)" % (folder, folder)

    def repaired(found: re.Match[bytes]) -> bytes:
        return b"%srename from %s/%s\nrename to %s/%s\n" % (
            found[1],
            submodule,
            found[2],
            submodule,
            found[3],
        )

    return re.sub(header + rb"rename from \2\nrename to \3\n", repaired, data)


def repair(document: PatchFile, start: int, warn: Warn) -> PatchFile:
    """Repairs the part of the file after `start`."""
    data = document.data[start:]
    if (indented := _INDENTED.search(data)) and not re.search(rb"^@@ -", data, re.MULTILINE):
        data = re.sub(rb"(?m)^" + indented[1], b"", data)
    data = as_unified(data)
    for pattern, repaired in _HEADER_REPAIRS:
        data = re.sub(pattern, repaired, data, flags=re.MULTILINE)
    for pattern, remark in _PASSED_OVER.items():
        data = _pass_over(data, pattern, f"{document.origin} {remark}", warn)
    lines = _repair_hunks(split_lines(data), lambda remark: warn(f"{document.origin} {remark}"))
    return document._replace(data=document.data[:start] + b"".join(lines))


def _pass_over(data: bytes, pattern: bytes, remark: str, warn: Warn) -> bytes:
    def blank(found: re.Match[bytes]) -> bytes:
        above = data[data.rfind(b"\n", 0, max(found.start() - 1, 0)) + 1 : found.start()]
        if found[0].startswith(b"Binary") and above.startswith((b"index ", b"diff --git ")):
            return found[0]  # git wrote this, and refuses it too
        first = found[0].strip().partition(b"\n")[0].decode("utf8", "replace")
        warn(f"{remark}: {first}")
        return b"\n" * found[0].count(b"\n")  # so that errors keep their line numbers

    return re.sub(pattern, blank, data, flags=re.MULTILINE)


def _repair_hunks(lines: list[bytes], warn: Warn) -> list[bytes]:
    repaired = []
    outside: list[bytes] = []  # the lines since the last hunk
    index = 0
    while index < len(lines):
        header = HUNK_HEADER.match(lines[index])
        outside.append(lines[index])
        index += 1
        if header and (hunk := _read_body(lines, index, int(header[2] or 1), int(header[4] or 1), warn)):
            body, index = hunk
            spare = _spare_lines(lines, index)
            repaired += [*_lead_in(outside[:-1]), outside[-1], *body, *[b"\n"] * spare]
            outside, index = [], index + spare
    return repaired + outside


def _lead_in(lines: list[bytes]) -> list[bytes]:
    """Repairs the lines above a hunk: removes comments, and restores a lost `---` or `+++` line."""
    if all(line.startswith((b"#", b"\n")) for line in lines):
        return [b"\n"] * len(lines)
    labels = {line[:4]: line[4:] for line in takewhile(_LABEL.match, lines[:-3:-1])}
    if not labels:
        return lines
    old, new = (labels.get(mark) or next(iter(labels.values())) for mark in (b"--- ", b"+++ "))
    return [*lines[: -len(labels)], b"--- " + old, b"+++ " + new]


def _read_body(
    lines: list[bytes], index: int, old: int, new: int, warn: Warn
) -> tuple[list[bytes], int] | None:
    """Returns a hunk's lines and the index after them, or None if they don't add up to its counts."""
    body = []
    while index < len(lines) and (old > 0 or new > 0 or lines[index].startswith(b"\\")):
        line = lines[index]
        index += 1
        if line.startswith(b"#"):
            continue  # a comment to GNU patch, wherever it stands
        if line.startswith((b"\t", b"\n", b"\r\n")):
            line = b" " + line
        if line[0] not in b" +-\\":
            return None
        if line[0] in b" -":
            old -= 1
        if line[0] in b" +":
            new -= 1
        body.append(line)
    if 0 < old == new <= _MOST_LINES_CHOPPED and body and body[-1].endswith(b"\n"):
        warn(f"may be truncated: its last hunk lacks {old} line(s) of context, which were taken to be blank")
        return body + [b" \n"] * old, index
    return None if old or new else (body, index)


def _spare_lines(lines: list[bytes], start: int) -> int:
    """Counts the extra context lines after a hunk.

    Returns 0 if a change follows them, so that it isn't lost.
    """
    end = start
    while end < len(lines) and lines[end].startswith((b" ", b"\t", b"\n", b"\r\n", b"\\")):
        end += 1
    following = b"".join(lines[end : end + 2])
    if following.startswith(b"---\ntg: ("):  # TopGit's footer
        return end + 2 - start
    if len(lines) - end <= 3 and _BARE_SEPARATOR.match(b"".join(lines[end:])):
        return len(lines) - start
    return 0 if following.startswith((b"+", b"-")) and not _NEXT_PART.match(following) else end - start
