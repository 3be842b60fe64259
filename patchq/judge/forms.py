"""A hunk as tokens: what it brings, what it takes away, and how its place read before."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from patchq.code.source import Source, split_tokens
from patchq.judge.hunks import Hunk
from patchq.merge.blobs import Span, is_significant
from patchq.model.regex import regex

Bag = Counter[bytes]

SEPARATORS = frozenset(split_tokens(b"( ) [ ] { } , ; \" ' \\"))
# A name that gains or loses one of these parts may mean the opposite.
_CONTRARY_PARTS = frozenset(
    b"no not non never skip disable disabled enable enabled off noop nothing dummy stub unused "
    b"without fno wno mno".split()
)
_GPU_TARGET = regex(rb"(?i)_*(?:gfx[0-9][0-9a-fx]+|(?:sm|compute)_[0-9]+[a-z]?)_*")
_PART_OF_NAME = regex(rb"[A-Z]?[a-z\x80-\xff]{2,}|[A-Z]{2,}(?![a-z])")


class Reading(Enum):
    """The coarsest way to read a file in which a hunk changes something."""

    CODE = auto()
    TEXT = auto()  # with comments
    LINES = auto()  # with white space too

    def read(self, source: Source, span: Span) -> list[bytes]:
        if self is Reading.CODE:
            return source.token_texts(span)
        return split_tokens(source.text(span)) if self is Reading.TEXT else source.text(span).splitlines(True)


class Form(NamedTuple):
    """What upstream has of a hunk, in the names that it uses now."""

    reading: Reading
    brought: Bag  # the tokens that the hunk adds, or those that upstream has put in their place
    taken: Bag  # the tokens that it removes
    first_size: int  # of `brought`, when it landed
    first_lines: int  # how many lines with a word it added
    unpatched: list[bytes]  # the tokens of its place before the patch, with a line of code on each side


class Code(NamedTuple):
    """A hunk's lines in one version of their file."""

    source: Source  # it may be an excerpt
    span: Span
    whole_text: bytes = b""


def form_of(hunk: Hunk) -> Form:
    edit = hunk.edit
    old, new = hunk.old_source, hunk.new_source
    reading = next(
        one for one in Reading if one.read(old, edit[:2]) != one.read(new, edit[2:]) or one is Reading.LINES
    )
    was, now = Counter(reading.read(old, edit[:2])), Counter(reading.read(new, edit[2:]))
    brought, taken = now - was, was - now
    if essence(brought) or essence(taken):
        brought, taken = essence(brought), essence(taken)
    lines = sum(map(is_significant, hunk.added))
    # The neighbours are read from the patched text, since that is what upstream had when the hunk landed.
    start, end = with_neighbours(new, edit[2:], reading)
    above, below = reading.read(new, (start, edit.new_start)), reading.read(new, (edit.new_end, end))
    return Form(reading, brought, taken, size(brought), lines, [*above, *reading.read(old, edit[:2]), *below])


def with_neighbours(source: Source, span: Span, reading: Reading) -> Span:
    """Grows a span by the nearest line on each side that has a word."""
    lines = range(span[0] - 1, source.first_line - 1, -1), range(span[1], source.line_count)
    above, below = (
        next((at for at in side if any(map(is_significant, reading.read(source, (at, at + 1))))), None)
        for side in lines
    )
    return source.first_line if above is None else above, source.line_count if below is None else below + 1


def essence(tokens: Bag) -> Bag:
    """Leaves out brackets and commas, which come and go with the tokens beside them."""
    return Counter({token: count for token, count in tokens.items() if token not in SEPARATORS})


def size(tokens: Bag) -> int:
    return sum(len(token) * count for token, count in tokens.items())


def count_run(tokens: Sequence[bytes], run: Sequence[bytes]) -> int:
    """Counts the places where `run` stands among `tokens`."""
    return b"\0".join([b"", *tokens, b""]).count(b"\0".join([b"", *run]) + b"\0") if run else 0


def is_gpu_target(token: bytes) -> bool:
    return _GPU_TARGET.fullmatch(token) is not None


def parts_of(names: Iterable[bytes]) -> set[bytes]:
    """Splits names such as `syncStream` and `sync_stream` into their words."""
    return {part.lower() for name in names for part in _PART_OF_NAME.findall(name)}


def are_opposites(old_names: Iterable[bytes], new_names: Iterable[bytes]) -> bool:
    """Spots `disable_cache` in place of `enable_cache`, and `skip_sync` in place of `sync`."""
    return not _CONTRARY_PARTS.isdisjoint(parts_of(old_names) ^ parts_of(new_names))
