"""Finds where a patch's description ends and its diff begins. The description may itself quote a diff."""

import re
from io import StringIO
from typing import NamedTuple

from patchq.model.encoding import decode
from patchq.model.errors import BadInput
from patchq.patch.document import FETCH_AGAIN, PatchFile
from patchq.patch.scan import Section, find_start, scan

_DIFF = rb"(?=diff -|Index: |--- [^\n]+\n\+\+\+ )"
# No hunk can hold this, since it ends in a bare blank line and a file's header.
_DIFFSTAT = re.compile(
    rb"\n (\d{1,9}) files? changed(?:, (\d{1,9}) insertions?\(\+\))?(?:, (\d{1,9}) deletions?\(-\))?\n"
    rb"(?: (?:create|delete|rename|copy|rewrite|mode) [^\n]*\n)*\n+" + _DIFF
)
_SEPARATOR = re.compile(rb"\n---[ \t]*\n\n*" + _DIFF)
LEAD_IN = re.compile(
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
    """Reads the diff of the description that begins at `body`. None means that there is no diff."""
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
