"""Finds where a patch's description ends, and where each file's diff begins and ends.

It refuses any damage that git would misread or silently skip.
"""

import re
from dataclasses import dataclass, field
from io import StringIO
from typing import NamedTuple

from patchq.model.encoding import decode
from patchq.model.errors import BadInput
from patchq.model.regex import regex
from patchq.patch.header import Header, read_header
from patchq.patch.hunk import HUNK_HEADER
from patchq.patch.patch_file import FETCH_AGAIN, PatchFile

FILE_START = rb"diff --git |--- [^\n]+\n\+\+\+ "
_REFUSED = {
    rb"diff --(?:cc|combined) |@@@ -": (
        "this is a combined diff of a merge, which can't be applied",
        "Make it again against one parent: `git diff MERGE^ MERGE`.",
    ),
    rb"\*\*\* [^\n]+\n--- [^\n]+\n\*{15}": (
        "this is a context diff, and it is damaged or has not been through `patchq import`",
        "Import it, or make it again with `diff -u`.",
    ),
    rb"Binary files [^\n]+ differ(?:\n|\Z)": (
        "the patch says that binary files differ, but holds no data for them",
        "Make it again with `git format-patch` or `git diff --binary`.",
    ),
    rb"Submodule [^\n]+ [0-9a-f]{7,64}\.\.\.?[0-9a-f]{7,64}\b": (
        "the patch has a summary of a submodule's change in place of its new pointer",
        "Make it again with `git diff --submodule=short`.",
    ),
    rb"@@ -\d": (
        "this hunk has no `---` and `+++` lines above it, or stray text cuts it off from them",
        "Put the file's header back, or remove the stray text.",
    ),
}
_ANY_START = b"|".join([FILE_START, *_REFUSED])
_START_HERE = regex(_ANY_START)
_START_BELOW = regex(rb"\n(?=%s)" % _ANY_START)
_NOT_A_HUNK_LINE = regex(rb"\n[^-+ \\\n]")
_SIGNATURE = rb"(?:-- ?\n){1,2}(?![-+ @\\]|diff -)"
_AFTER_LAST_HUNK = regex(rb"^(?:%s|%s)" % (FILE_START, _SIGNATURE), re.MULTILINE)
_SWALLOWED_SIGNATURE = regex(rb"\n-- \n\d+\.\d+")
_DAMAGED_HEADER = regex(
    rb"^[ \t]*(?:@+[ \t]*[-+]?\d+(?:,\d|[ \t]+[-+]\d)|[^\s>]{0,4} ?-\d+(?:,\d+)? \+\d+(?:,\d+)? ?@)",
    re.MULTILINE,
)
# Some other line where a header belongs, above context and a change, or above an added line.
_HEADLESS_HUNK = regex(rb"\n*+([^-\n][^\n]*\n)(?:(?: [^\n]*\n)++[-+]|(?:-[^\n]*\n)*+\+)")
_COMPARISON = regex(rb"^(?:Interdiff|Range-diff)\b", re.MULTILINE)
_HEADER_HINT = "It should look like `@@ -12,7 +12,8 @@`. Correct it, or export the patch again."
_BLANK_LINES = regex(rb"(?:[ \t]*\n)*")
_BINARY_BLOCK = regex(rb"(?:literal|delta) \d+\n")
_EMPTY_BLOBS = (b"e69de29", b"473a0f4", b"0000000")  # SHA-1, SHA-256, and no file at all
_CHUNK = 1 << 16


@dataclass
class Section:
    """One file's diff."""

    start: int
    header: Header
    spans: list[tuple[int, int]] = field(default_factory=list)  # its runs of hunks, or its binary data
    hunks: int = 0
    is_binary: bool = False

    @property
    def end(self) -> int:
        return self.spans[-1][1] if self.spans else self.header.end


def find_start(data: bytes, position: int) -> int | None:
    """Finds the next line, from the one at `position`, that begins some kind of diff."""
    if _START_HERE.match(data, position):
        return position
    found = _START_BELOW.search(data, position)
    return found.end() if found else None


def scan(document: PatchFile, position: int) -> list[Section]:
    """Reads every file's diff from `position` on. Prose between them is skipped, as git skips it."""
    data = document.data
    sections = []
    start = find_start(data, position)
    while start is not None:
        if not data.startswith((b"diff --git ", b"--- "), start):
            raise _refusal(document, start)
        section = Section(start, read_header(data, start))
        if section.header.labels:
            _read_hunks(document, section)
        elif data.startswith(b"GIT binary patch\n", section.header.end):
            _read_binary(document, section)
        else:
            _check_needs_no_hunks(document, section)
        sections.append(section)
        start = find_start(data, section.end)
        _refuse_lost_hunk(document, section.end, len(data) if start is None else start)
    return sections


def _refuse_lost_hunk(document: PatchFile, start: int, end: int) -> None:
    """Refuses a hunk with a damaged header. Git would read it as prose, and silently leave it out."""
    data = document.data
    if comparison := _COMPARISON.search(data, start, end):  # format-patch quotes an earlier form there
        end = comparison.start()
    if headless := _HEADLESS_HUNK.match(data, start, end):
        position = headless.start(1)
    elif damaged := _DAMAGED_HEADER.search(data, start, end):
        position = damaged.start()
    else:
        return
    raise document.fault(
        position, "this hunk's header is damaged, so the hunk would be left out", _HEADER_HINT
    )


def _refusal(document: PatchFile, position: int) -> BadInput:
    for pattern, (cause, hint) in _REFUSED.items():
        if re.compile(pattern).match(document.data, position):
            return document.fault(position, cause, hint)
    return document.fault(position, "the patch is truncated or damaged: a file has no hunks", FETCH_AGAIN)


def _check_needs_no_hunks(document: PatchFile, section: Section) -> None:
    fields = section.header.fields
    blobs = fields.get("index", b"").partition(b" ")[0].split(b"..")
    content_changes = len(set(blobs)) > 1 and not all(blob.startswith(_EMPTY_BLOBS) for blob in blobs)
    does_something = section.header.moved or fields.keys() & {
        "new mode",
        "new file mode",
        "deleted file mode",
    }
    rest = document.data[section.end : section.end + 16]
    is_cut = rest.startswith((b"--- ", b"Binary files ")) or (rest and b"\n" not in rest and len(rest) < 16)
    if content_changes or is_cut or not does_something or fields.get("similarity index", b"100%") != b"100%":
        raise _refusal(document, section.end)


def _read_binary(document: PatchFile, section: Section) -> None:
    data = document.data
    position = first = section.header.end + len(b"GIT binary patch\n")
    while block := _BINARY_BLOCK.match(data, position):
        position = data.find(b"\n\n", block.end() - 1) + 2
        if position == 1:
            # Editors remove the blank line that closes the last block.
            position = len(data) if _is_whole_block(data[block.end() :]) else first
            break
    if position == first or (position < len(data) and data.find(b"\n", position) < 0):
        raise document.fault(first, "the patch is truncated inside its binary data", FETCH_AGAIN)
    section.is_binary = True
    section.spans.append((section.header.end, position))


def _is_whole_block(lines: bytes) -> bool:
    import base64
    import zlib

    inflater = zlib.decompressobj()
    try:
        for line in lines.splitlines():
            inflater.decompress(base64.b85decode(line[1:]))
    except (ValueError, zlib.error):
        return False
    return inflater.eof


def _read_hunks(document: PatchFile, section: Section) -> None:
    data = document.data
    position = section.header.end
    while found := HUNK_HEADER.match(data, position):
        section.hunks += 1
        end = _hunk_end(document, section, found)
        if section.spans and section.end == position:
            position = section.spans.pop()[0]
        section.spans.append((position, end))
        blank = None if data.startswith(b"@@", end) else _BLANK_LINES.match(data, end)
        position = blank.end() if blank else end
    if data.startswith(b"@@", position) or data[position : position + 2] == b"@":
        raise document.fault(position, "this hunk's header is truncated or damaged", _HEADER_HINT)
    if not section.spans:
        raise _refusal(document, position)


def _count(data: bytes, start: int, end: int) -> tuple[int, int]:
    """Counts the old and the new side's lines, from the line at `start` to the one before `end`."""
    start, end = start - 1, end - 1
    lines = data.count(b"\n", start, end)
    if data.find(b"\\", start, end + 1) >= 0:
        lines -= data.count(b"\n\\", start, end + 1)
    return lines - data.count(b"\n+", start, end + 1), lines - data.count(b"\n-", start, end + 1)


def _hunk_end(document: PatchFile, section: Section, header: re.Match[bytes]) -> int:
    data = document.data
    position = header.end()
    old, new = int(header[2] or 1), int(header[4] or 1)
    other = _NOT_A_HUNK_LINE.search(data, position - 1)
    limit = other.start() + 1 if other else len(data)
    position, old, new = _count_down(data, position, limit, old, new)
    if data.startswith(b"\\", position):
        position = data.find(b"\n", position) + 1 or len(data)
    if old or new or _SWALLOWED_SIGNATURE.match(data, position - 5) or _has_surplus(data, position, limit):
        raise _miscount(document, section, header, limit, is_short=old > 0 or new > 0)
    if data[position - 1] != ord("\n") and data.startswith(b"\n+", data.rfind(b"\n")):
        raise document.fault(
            position,
            "the patch ends in the middle of an added line, so it may be truncated",
            "If that line is whole, end it with a line break. If not, export the patch again.",
        )
    return position


def _count_down(data: bytes, position: int, limit: int, old: int, new: int) -> tuple[int, int, int]:
    """Skips a hunk's lines. Returns where they end, and how many old and new lines are still missing."""
    # Counting in chunks is fast even for a huge hunk. Only the last chunk is read line by line.
    step = _CHUNK
    while position < limit and (old > 0 or new > 0):
        stop = data.find(b"\n", position + step, limit) + 1 or limit
        old_lines, new_lines = _count(data, position, stop)
        if step and (old_lines > old or new_lines > new):
            step = step // 16
        else:
            old, new, position = old - old_lines, new - new_lines, stop
    return position, old, new


def _own_lines_end(data: bytes, start: int, limit: int) -> int:
    """Finds where the lines that look like part of the hunk end."""
    found = _AFTER_LAST_HUNK.search(data, start, limit + len(b"diff -"))
    return min(found.start(), limit) if found else limit


def _has_surplus(data: bytes, end: int, limit: int) -> bool:
    if end == limit:
        return False
    rest = data[end : _own_lines_end(data, end, limit)]
    return bool(re.match(rb" [^\n]*\S", rest) or re.search(rb"^[-+]", rest, re.MULTILINE))


def _miscount(
    document: PatchFile, section: Section, header: re.Match[bytes], limit: int, is_short: bool
) -> BadInput:
    data = document.data
    end = _own_lines_end(data, header.end(), limit)
    while data.endswith(b"\n\n", 0, end):
        end -= 1
    old, new = _count(data, header.end(), end)
    names = section.header.names or ("", "")
    name = names[0] if names[1] == "/dev/null" else names[1]
    counts = (
        f"hunk {section.hunks} of {name.removeprefix('b/')} has {old} old and {new} new lines, "
        f"but its header says {int(header[2] or 1)} and {int(header[4] or 1)}"
    )
    correct = f"correct the header to `@@ -{int(header[1])},{old} +{int(header[3])},{new} @@`"
    if is_short and end == len(data):
        cause = f"the patch is truncated, or its hunk counts are wrong: {counts}"
        return document.fault(header.start(), cause, f"{FETCH_AGAIN} If you edited it, {correct}.")
    if is_short and end == limit < len(data) and not re.match(rb"@@|diff |Index: ", data[end : end + 7]):
        cause = f"{counts}: line {document.line_at(end)} doesn't begin with a space, `+` or `-`"
        hint = f"Repair that line, which an editor or mailer may have changed, or {correct}."
        return document.fault(header.start(), cause, hint)
    return document.fault(
        header.start(), f"wrong hunk counts: {counts}", f"If the lines are right, {correct}."
    )


_DIFF = rb"(?=diff -|Index: |--- [^\n]+\n\+\+\+ )"
# No hunk can hold this, since it ends in a bare blank line and a file's header.
_DIFFSTAT = regex(
    rb"\n (\d{1,9}) files? changed(?:, (\d{1,9}) insertions?\(\+\))?(?:, (\d{1,9}) deletions?\(-\))?\n"
    rb"(?: (?:create|delete|rename|copy|rewrite|mode) [^\n]*\n)*\n+" + _DIFF
)
_SEPARATOR = regex(rb"\n---[ \t]*\n\n*" + _DIFF)
LEAD_IN = regex(
    rb"Index: |={20}|diff -|index [0-9a-f]+\.\.|RCS file: |retrieving revision |Only in .+: "
    rb"|=== (?:modified|added|removed) file "
)


class Boundary(NamedTuple):
    description_end: int
    sections: list[Section]
    shortfall: BadInput | None = None  # the diffstat counts more than the patch holds


def has_separated_diff(data: bytes, start: int, end: int) -> bool:
    return bool(_DIFFSTAT.search(data, start, end) or _SEPARATOR.search(data, start, end))


def find_boundary(document: PatchFile, body: int, is_mail: bool) -> Boundary | None:
    """Finds where the description that begins at `body` ends, and reads the diff below it, if any."""
    data = document.data
    first = find_start(data, body)
    if first is None:
        return None
    above = max(body - 1, 0)
    stats = list(_DIFFSTAT.finditer(data, above))
    if stats and (is_mail or stats[0].start() < first):
        stat = stats[-1 if is_mail else 0]
        sections = scan(document, stat.end())
        shortfall = _shortfall(document, stat, sections) if data.startswith(b"From ") else None
        end = data.rfind(b"\n---\n", above, stat.start() + 1) + 1
        return Boundary(
            end or _above(data, body, stat.start() + 1, re.compile(rb" .*\|")), sections, shortfall
        )
    end = _above(data, body, first, LEAD_IN)
    separators = list(_SEPARATOR.finditer(data, above)) if end > body else []
    if not separators or separators[0].start() < first:
        closing = re.search(rb"^---[ \t]*\n\s*\Z", data[body:end], re.MULTILINE)
        return Boundary(body + closing.start() if closing else end, scan(document, first))
    return _past_quoted_diffs(document, Boundary(end, []), first, separators[-1])


def _past_quoted_diffs(document: PatchFile, plain: Boundary, first: int, last: re.Match[bytes]) -> Boundary:
    """Treats the last `---` as the separator, unless it is a hunk's line that removes the text `--`."""
    line = last.start() + 1
    try:
        sections = scan(document, first)
    except BadInput:
        # A quoted diff is often cut short. A blank line beside the `---` shows that no hunk holds it.
        if b"\n\n" not in document.data[last.start() - 1 : last.end()]:
            raise
    else:
        if any(section.start <= line < section.end for section in sections):
            return Boundary(plain.description_end, sections)
    return Boundary(line, scan(document, last.end()))


def _above(data: bytes, floor: int, position: int, pattern: re.Pattern[bytes]) -> int:
    """Returns the start of the run of lines above `position` that match the pattern."""
    while position > floor:
        line = data.rfind(b"\n", 0, position - 1) + 1
        if not pattern.match(data, line, position):
            break
        position = line
    return max(position, floor)


def _shortfall(document: PatchFile, stat: re.Match[bytes], sections: list[Section]) -> BadInput | None:
    """Returns an error if a mail has fewer changes than its diffstat says, because it was cut off.

    An edit by hand also makes the diffstat wrong, but then the signature is still at the end.
    """
    data = document.data
    if not sections or b"\n" in data[sections[-1].end :].lstrip(b"\n"):
        return None
    changed = sum(_changed_lines(data, section) for section in sections if not section.is_binary)
    promised = int(stat[2] or 0) + int(stat[3] or 0)
    if len(sections) >= int(stat[1]) and changed >= promised:
        return None
    return document.fault(
        len(data) - 1,
        f"the patch looks truncated: its diffstat counts {int(stat[1])} files and {promised} changed "
        f"lines, but it holds {len(sections)} and {changed}",
        f"{FETCH_AGAIN} If you shortened it on purpose, delete the diffstat.",
    )


def _changed_lines(data: bytes, section: Section) -> int:
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    # The header is replaced because unidiff misreads some paths.
    text = "--- a\n+++ b\n" + "".join(decode(data[start:end]) for start, end in section.spans)
    try:
        counted = PatchSet(StringIO(text, newline="\n"), metadata_only=True)
    except UnidiffParseError:
        return 0
    return int(counted.added + counted.removed)
