"""Cuts a change into hunks: its smallest edits, with no context."""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from patchq.code.blocks import blocks_touching
from patchq.code.languages import PROSE, C, language_of
from patchq.code.source import Source
from patchq.git.line_diff import Edit
from patchq.judge.thresholds import DISTINCTIVE_CHARACTERS, MOST_HUNKS_IN_PROSE
from patchq.merge.blobs import BlobCache, Lines, words
from patchq.merge.change import Change, FileChange
from patchq.model.objects import FILE
from patchq.model.regex import regex

_FOR_A_TOOL = regex(rb"^#!|noqa|NOLINT|type:|coding[:=]|go:|clang-format|(?i:fall\s?thr)")  # in a comment
_TEST = regex(r"(?i)(?:^|[/_-])(?:unit)?test(?:s|ing|suite)?(?:[/_. -]|$)")
_NEWS_FOLDER = regex(r"(?i)(?:^|/)\.?(?:news|newsfragments|changes|changelogs?|changeset|relnotes)(?:\.d)?/")
_VARIANT = regex(rb"(?![0-9a-f]{7,}$)([A-Za-z_]+)(\d\d\w*)")  # and no commit id


class Aspect(Enum):
    LINES = auto()
    CONTENT = auto()  # of a binary or empty file, a link or a submodule pointer
    DELETION = auto()
    NAME = auto()
    MODE = auto()


@dataclass(frozen=True, eq=False)
class Hunk:
    blobs: BlobCache = field(repr=False)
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

    @cached_property
    def is_prose(self) -> bool:
        return language_of(self.file.path) is PROSE or _NEWS_FOLDER.search(self.file.path) is not None

    @cached_property
    def is_in_a_test(self) -> bool:
        return _TEST.search(self.file.path) is not None

    @property
    def is_code(self) -> bool:
        return not (self.is_prose or self.is_comment)

    @cached_property
    def old_source(self) -> Source:
        return self.blobs.source(self.file.path, self.file.old_blob, self.edit[:2])

    @cached_property
    def new_source(self) -> Source:
        return self.blobs.source(self.file.path, self.file.new_blob, self.edit[2:])

    @cached_property
    def new_functions(self) -> set[bytes]:
        """The names of the functions that it defines, and that its file didn't have."""
        if not self.added:
            return set()
        (start, end), old_text = self.edit[2:], self.blobs.data(self.file.old_blob)
        # A diff may take the closing brace for that of the function above.
        blocks = blocks_touching(self.new_source, (start, end))
        names = (one.defined_name for one in blocks if start <= one.span[0] and one.span[1] <= end + 1)
        return {name for name in names if name and name not in old_text}

    @cached_property
    def is_comment(self) -> bool:
        """Says whether it changes nothing but comments and white space that means nothing."""
        if self.aspect is not Aspect.LINES or any(map(_FOR_A_TOOL.search, (*self.removed, *self.added))):
            return False
        was, now = self.old_source.token_texts(self.edit[:2]), self.new_source.token_texts(self.edit[2:])
        return was == now and (not was or self.new_source.language is C)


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
        return [Hunk(blobs, file, Aspect.DELETION)]
    hunks = [Hunk(blobs, file, Aspect.NAME)] if file.path != file.old_path else []
    if new.mode != (old.mode if old else FILE):
        hunks.append(Hunk(blobs, file, Aspect.MODE))
    if old and old.id == new.id:
        return hunks
    is_text = all(blobs.is_text(side) for side in (old, new) if side)
    if not (edits := blobs.edits(file.old_blob, file.new_blob) if is_text else []):
        return [*hunks, Hunk(blobs, file, Aspect.CONTENT)]
    if len(edits) > MOST_HUNKS_IN_PROSE and language_of(file.path) is PROSE:
        return [*hunks, Hunk(blobs, file, Aspect.CONTENT)]
    before, after = blobs.lines(file.old_blob), blobs.lines(file.new_blob)
    return hunks + [
        Hunk(
            blobs,
            file,
            Aspect.LINES,
            edit,
            before[edit.start : edit.end],
            after[edit.new_start : edit.new_end],
        )
        for edit in edits
    ]
