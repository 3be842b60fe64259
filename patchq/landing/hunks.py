"""Cuts a change into its smallest edits, and tells whether a given file has each of them."""

import re
import sys
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import takewhile

from patchq.git.content import Edit
from patchq.merge.blobs import (
    BlobCache,
    Lines,
    Span,
    edits_touching,
    indentation,
    is_significant,
    occurrences,
    overlaps,
    resembles,
    shift,
    words,
)
from patchq.merge.change import Change, FileChange
from patchq.model.objects import FILE, Entry

# Added lines this long don't turn up by chance, even away from their neighbours.
_DISTINCTIVE_CHARACTERS = 16
# Lines under one of these may be there and yet do nothing.
_GUARD = re.compile(rb"\s*(#\s*(if|else|elif)|(if|else|elseif)\b|/\*(?!.*\*/)|\"\"\"|#\[\[)", re.IGNORECASE)
_COMMENT = re.compile(rb"\s*(//|#\s+(?!\s|if|el|endif|define|undef|include|pragma|error))")
_DIRECTIVE = re.compile(rb"=|noqa|NOLINT|type:|coding|go:|clang-format")  # a comment that a tool obeys
_IMPORT = re.compile(rb"\s*(?:import|from)\s+(\w+)[^,]*$|\s*from\s+(\w+)")
# Removing one of these is what a Windows port is about.
_POSIX_ONLY = {
    "crypt",
    "curses",
    "fcntl",
    "grp",
    "os",
    "posix",
    "pty",
    "pwd",
    "readline",
    "resource",
    "signal",
    "syslog",
    "termios",
    "tty",
}
_SECTION = re.compile(rb"\[[^\]]*\]\s*$")
_LEADS_INTO_NEXT = re.compile(rb"\s*(@|template\b|\[\[|#\[|#\s*pragma\s+(unroll|omp))")
# Short added lines count as in place when upstream has at most this many more lines around them.
_NEARBY_LINES = 4
GPU_TARGET = re.compile(rb"gfx[0-9]{2,}[0-9a-f]", re.IGNORECASE)


class State(Enum):
    PRESENT = auto()
    GONE = auto()  # the lines that it removes went, but with others or for others
    ORIGINAL = auto()  # as before the patch
    OTHER = auto()

    @property
    def is_in(self) -> bool:
        return self in (State.PRESENT, State.GONE)


class Aspect(Enum):
    LINES = auto()
    CONTENT = auto()  # of a binary or empty file, a link or a submodule pointer
    DELETION = auto()
    NAME = auto()
    MODE = auto()


@dataclass(frozen=True, eq=False)
class Hunk:
    file: FileChange
    aspect: Aspect
    edit: Edit = Edit(0, 0, 0, 0)  # noqa: RUF009 (immutable)
    removed: Lines = ()
    added: Lines = ()

    @cached_property
    def gained(self) -> Counter[bytes]:
        return words(self.added) - words(self.removed)

    @cached_property
    def lost(self) -> Counter[bytes]:
        return words(self.removed) - words(self.added)

    @cached_property
    def weight(self) -> int:
        """Says how much the piece tells: the characters of its words, with added ones counting most."""
        if self.aspect is not Aspect.LINES:
            return _DISTINCTIVE_CHARACTERS if self.aspect is Aspect.CONTENT else 1
        return _characters(self.added) + min(_characters(self.removed), _DISTINCTIVE_CHARACTERS - 1)

    @property
    def is_distinctive(self) -> bool:
        return self.weight >= _DISTINCTIVE_CHARACTERS

    @property
    def is_tidying(self) -> bool:
        """Says whether it only touches comments, or removes imports of Python's portable library."""
        if self.aspect is not Aspect.LINES or self.file.path.endswith((".md", ".rst")):
            return False
        changed = [line for line in (*self.removed, *self.added) if line.strip()]
        if not self.added and all(map(_is_portable_import, changed)):
            return True
        return all(is_comment(line) and not _DIRECTIVE.search(line) for line in changed)


def is_comment(line: bytes) -> bool:
    return _COMMENT.match(line) is not None


def _is_portable_import(line: bytes) -> bool:
    found = _IMPORT.match(line)
    module = (found[1] or found[2]).decode() if found else ""
    return module in sys.stdlib_module_names and module not in _POSIX_ONLY


def _characters(lines: Lines) -> int:
    return sum(len(word) * count for word, count in words(lines).items())


def hunks_of(blobs: BlobCache, change: Change) -> list[Hunk]:
    pieces = []
    for file in change:
        old, new = file.old, file.new
        if new is None:
            pieces.append(Hunk(file, Aspect.DELETION))
            continue
        if file.path != file.old_path:
            pieces.append(Hunk(file, Aspect.NAME))
        if (old and old.mode != new.mode) or (not old and new.mode != FILE):
            pieces.append(Hunk(file, Aspect.MODE))
        if old and old.id == new.id:
            continue
        is_text = all(blobs.is_text(side) for side in (old, new) if side)
        edits = blobs.edits(file.old_blob, file.new_blob) if is_text else []
        if not edits:
            pieces.append(Hunk(file, Aspect.CONTENT))
            continue
        before, after = blobs.lines(file.old_blob), blobs.lines(file.new_blob)
        pieces += [
            Hunk(file, Aspect.LINES, e, before[e.start : e.end], after[e.new_start : e.new_end])
            for e in edits
        ]
    return pieces


def state_of(blobs: BlobCache, piece: Hunk, path: str, found: Entry | None) -> State:
    """Judges a piece against the file `found` at `path`."""
    file = piece.file
    if piece.aspect is Aspect.DELETION:
        return State.ORIGINAL if found else State.PRESENT
    if found is None:
        return State.OTHER if file.old else State.ORIGINAL
    if piece.aspect is Aspect.NAME:
        return State.PRESENT if path == file.path else State.ORIGINAL
    if piece.aspect is Aspect.MODE:
        return State.PRESENT if file.new and found.mode == file.new.mode else State.ORIGINAL
    if found.id == file.new_blob:
        return State.PRESENT
    if found.id == file.old_blob:
        return State.ORIGINAL
    if piece.aspect is Aspect.CONTENT or not blobs.is_text(found):
        return State.OTHER
    return _state_of_lines(blobs, piece, found.id)


def window(blobs: BlobCache, piece: Hunk, blob: str) -> tuple[Span, Span, Span]:
    """Finds a piece's surroundings in the texts before and after the patch, and in `blob`.

    They reach up and down to the nearest significant lines that neither side changed, and include these.
    """
    file = piece.file
    before = blobs.lines(file.old_blob)
    sides = (blobs.edits(file.old_blob, file.new_blob), blobs.edits(file.old_blob, blob))

    def anchor(line: int, upwards: bool) -> int:
        while 0 <= line < len(before):
            span = (line, line + 1)
            covering = [
                edit for side in sides for edit in edits_touching(side, span) if overlaps(edit[:2], span)
            ]
            if covering:
                line = covering[0].start - 1 if upwards else covering[0].end
            elif is_significant(before[line]):
                break
            else:
                line += -1 if upwards else 1
        return line

    top, bottom = anchor(piece.edit.start - 1, True), anchor(piece.edit.end, False)

    def span_in(edits: list[Edit], lines: Lines) -> Span:
        return shift(edits, top) if top >= 0 else 0, shift(edits, bottom) + 1 if bottom < len(
            before
        ) else len(lines)

    return (
        span_in([], before),
        span_in(sides[0], blobs.lines(file.new_blob)),
        span_in(sides[1], blobs.lines(blob)),
    )


def _state_of_lines(blobs: BlobCache, piece: Hunk, blob: str) -> State:
    edit = piece.edit
    old_text, new_text = blobs.lines(piece.file.old_blob), blobs.lines(piece.file.new_blob)
    spans = window(blobs, piece, blob)
    was, wanted, found = (
        text[start:end]
        for text, (start, end) in zip((old_text, new_text, blobs.lines(blob)), spans, strict=True)
    )
    if found == wanted:
        return State.PRESENT
    if found == was:
        return State.ORIGINAL

    def stands(run: Lines) -> bool:
        return occurrences(found, run) >= occurrences(wanted, run) > occurrences(was, run)

    above = new_text[max(edit.new_start - 1, 0) : edit.new_start]
    below = new_text[edit.new_end : edit.new_end + 1]
    have, want = Counter(found), Counter(wanted)
    unwanted = {line for line in piece.removed if is_significant(line)}.difference(piece.added)
    if remaining := sum(have[line] > want[line] for line in unwanted):
        return State.ORIGINAL if 2 * remaining >= len(unwanted) else State.OTHER
    if above and below and stands([*above, *piece.added, *below]):
        return State.PRESENT
    if any(map(is_significant, piece.added)):
        placed = (above and stands([*above, *piece.added])) or (below and stands([*piece.added, *below]))
        loose = (piece.is_distinctive or len(found) <= len(wanted) + _NEARBY_LINES) and stands(piece.added)
        if (placed or loose) and _means_the_same(found, wanted, piece.added, above, below):
            return State.PRESENT
    elif unwanted and not _rewrites(found, was, unwanted):
        return State.GONE
    around = old_text[max(edit.start - 1, 0) : edit.end + 1]
    return (
        State.ORIGINAL
        if len(around) > 1 and occurrences(found, around) > occurrences(wanted, around)
        else State.OTHER
    )


def _means_the_same(found: Lines, wanted: Lines, added: Lines, above: Lines, below: Lines) -> bool:
    """Rules out lines that upstream has only under a condition, or in a block, of its own."""
    depth = indentation(next(filter(is_significant, added)))
    for start in (
        at for at, line in enumerate(found) if line == added[0] and found[at : at + len(added)] == added
    ):
        interposed = list(takewhile(lambda line: line not in wanted, reversed(found[:start])))
        if interposed and _GUARD.match(interposed[0]):
            continue
        opens_block = any(
            is_significant(line) and not line.startswith(b"#") and indentation(line) < depth
            for line in interposed
        )
        if above and above[0] in found[:start] and (opens_block or any(map(_SECTION.match, interposed))):
            continue
        following = found[start + len(added) :]
        if (
            _LEADS_INTO_NEXT.match(added[-1])
            and below
            and below[0] in following[1:]
            and below[0] != following[0]
        ):
            continue
        return True
    return False


def _rewrites(found: Lines, was: Lines, unwanted: set[bytes]) -> bool:
    """Says whether lines that the patch removes live on in another form."""
    new_lines = set(found).difference(was)
    return any(resembles(line, other) for line in unwanted for other in new_lines)
