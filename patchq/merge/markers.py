"""Conflict markers: writing them for a person, and reading the person's answer."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from patchq.git.line_diff import line_edits
from patchq.git.store import MARKER_SIZE
from patchq.merge.blobs import follow_span, split_lines

_MARKER = rb"%s{%d}[^\r\n]*(\r?\n)"
_REGION = re.compile(
    b"^%s(.*?)^%s(.*?)^%s(.*?)^%s"
    % tuple(_MARKER % (sign, MARKER_SIZE) for sign in (b"<", rb"\|", b"=", b">")),
    re.DOTALL | re.MULTILINE,
)
_OPENING = b"<" * MARKER_SIZE
_LEFTOVER = re.compile(rb"^(?:(?:<{7}|\|{7}|>{7})(?: .*)?|={7})\r?$", re.MULTILINE)


@dataclass(frozen=True)
class Region:
    ours: bytes
    base: bytes
    theirs: bytes
    line_end: bytes = b"\n"

    @property
    def key(self) -> str:
        """Names the conflict wherever it comes up again."""
        return hashlib.sha256(b"\0".join((self.ours, self.base, self.theirs))).hexdigest()[:32]


Marked = tuple[bytes | Region, ...]
Recall = Callable[[str], bytes | None]  # gives a person's earlier resolution by its key


def parse_marked(merged: bytes) -> Marked:
    parts: list[bytes | Region] = []
    position = 0
    # Finding a marker's text is far quicker than trying the pattern at every line.
    while (start := merged.find(_OPENING, position)) >= 0 and (found := _REGION.search(merged, start)):
        parts += [merged[position : found.start()], Region(found[2], found[4], found[6], found[1])]
        position = found.end()
    return (*parts, merged[position:])


def side_of(marked: Marked, side: Literal["ours", "base", "theirs"]) -> bytes:
    """Gives the text with one side of each region."""
    return b"".join(part if isinstance(part, bytes) else getattr(part, side) for part in marked)


def merged_lines(marked: Marked) -> list[bytes]:
    """Gives the lines outside the regions."""
    return [line for part in marked if isinstance(part, bytes) for line in split_lines(part)]


def render_marked(marked: Marked, our_label: str, their_label: str) -> bytes:
    text = []
    for part in marked:
        if isinstance(part, bytes):
            text.append(part)
            continue
        markers = (f"<<<<<<< {our_label}", "||||||| before the patch", "=======", f">>>>>>> {their_label}")
        for marker, side in zip(markers, (part.ours, part.base, part.theirs, b""), strict=True):
            text += [marker.encode(), part.line_end, side]
            if side and not side.endswith(b"\n"):
                text.append(part.line_end)
    return b"".join(text)


def leftover_marker(content: bytes, marked: Marked) -> int | None:
    """Gives the line of a marker that neither side had as content, such as a heading's underline."""
    sides = (part if isinstance(part, bytes) else part.ours + part.theirs for part in marked)
    allowed = [marker for side in sides for marker in _LEFTOVER.findall(side)]
    for found in _LEFTOVER.finditer(content):
        if found[0] not in allowed:
            return content.count(b"\n", 0, found.start()) + 1
        allowed.remove(found[0])
    return None


def learn_resolutions(marked: Marked, resolved: bytes) -> dict[str, bytes]:
    """Finds what a person put in place of each region, if they changed nothing else."""
    lines: list[bytes] = []
    places = {}
    for part in marked:
        if isinstance(part, bytes):
            lines += split_lines(part)
        else:
            places[part.key] = len(lines)
            lines.append(f"<{part.key}>\n".encode())
    edits, answer = line_edits(b"".join(lines), resolved), split_lines(resolved)
    learned = {key: b"".join(answer[slice(*follow_span(edits, (at, at + 1)))]) for key, at in places.items()}
    return learned if recall_resolution(marked, learned.get) == resolved else {}


def recall_resolution(marked: Marked, recall: Recall) -> bytes | None:
    parts = [part if isinstance(part, bytes) else recall(part.key) for part in marked]
    return None if None in parts else b"".join(part for part in parts if part)
