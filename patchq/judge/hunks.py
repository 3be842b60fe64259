"""Cuts a change into hunks: its smallest edits, with no context."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from patchq.git.line_diff import Edit
from patchq.judge.thresholds import DISTINCTIVE_CHARACTERS
from patchq.merge.blobs import BlobCache, Lines, words
from patchq.merge.change import Change, FileChange
from patchq.model.objects import FILE

_COMMENT = re.compile(rb"\s*(//|#\s+(?!\s|if|el|endif|define|undef|include|pragma|error))")
_DIRECTIVE = re.compile(rb"=|noqa|NOLINT|type:|coding|go:|clang-format")  # a comment that a tool obeys
_TOKEN = re.compile(rb"[\w\x80-\xff]+|\S")
_VARIANT = re.compile(rb"(?![0-9a-f]{7,}$)([A-Za-z_]+)(\d\d\w*)")  # and no commit id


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
    is_alone: bool = False  # `file` was made from this edit, which a diff might put elsewhere

    @cached_property
    def gained(self) -> Counter[bytes]:
        return words(self.added) - words(self.removed)

    @cached_property
    def lost(self) -> Counter[bytes]:
        return words(self.removed) - words(self.added)

    @cached_property
    def weight(self) -> int:
        """Says how much the hunk tells: the characters of its words, with added ones counting most."""
        if self.aspect is not Aspect.LINES:
            return DISTINCTIVE_CHARACTERS if self.aspect is Aspect.CONTENT else 1
        return characters(self.added) + min(characters(self.removed), DISTINCTIVE_CHARACTERS - 1)

    @property
    def is_distinctive(self) -> bool:
        return self.weight >= DISTINCTIVE_CHARACTERS

    @property
    def is_prose(self) -> bool:
        return self.file.path.endswith((".md", ".rst"))

    @cached_property
    def is_tidying(self) -> bool:
        """Says whether it touches nothing but comments and blank lines."""
        if self.aspect is not Aspect.LINES or self.is_prose:
            return False
        changed = (line for line in (*self.removed, *self.added) if line.strip())
        return all(is_comment(line) and not _DIRECTIVE.search(line) for line in changed)


def is_comment(line: bytes) -> bool:
    return _COMMENT.match(line) is not None


def tokens(text: bytes) -> list[bytes]:
    """Splits a text into words and signs."""
    return _TOKEN.findall(text)


def characters(lines: Lines) -> int:
    return sum(len(word) * count for word, count in words(lines).items())


def variant_stem(word: bytes) -> bytes | None:
    """Gives what a numbered name, such as `gfx1151`, `sm_120` or `riscv64`, shares with its siblings."""
    found = _VARIANT.fullmatch(word)
    return found[1].lower() if found else None


def hunks_of(blobs: BlobCache, change: Change) -> list[Hunk]:
    return [hunk for file in change for hunk in _hunks_in(blobs, file)]


def _hunks_in(blobs: BlobCache, file: FileChange) -> list[Hunk]:
    old, new = file.old, file.new
    if new is None:
        return [Hunk(file, Aspect.DELETION)]
    hunks = [Hunk(file, Aspect.NAME)] if file.path != file.old_path else []
    if new.mode != (old.mode if old else FILE):
        hunks.append(Hunk(file, Aspect.MODE))
    if old and old.id == new.id:
        return hunks
    is_text = all(blobs.is_text(side) for side in (old, new) if side)
    if not (edits := blobs.edits(file.old_blob, file.new_blob) if is_text else []):
        return [*hunks, Hunk(file, Aspect.CONTENT)]
    before, after = blobs.lines(file.old_blob), blobs.lines(file.new_blob)
    return hunks + [
        Hunk(file, Aspect.LINES, edit, before[edit.start : edit.end], after[edit.new_start : edit.new_end])
        for edit in edits
    ]
