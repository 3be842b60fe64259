"""Blobs as lines, and the edits between them."""

import io
import re
from bisect import bisect_left
from collections import Counter, OrderedDict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache
from itertools import islice
from operator import itemgetter
from typing import Generic, TypeVar

from patchq.code.excerpts import Excerpts
from patchq.code.source import Source
from patchq.git.line_diff import Edit, LineDiff, edits_touching
from patchq.git.line_diff import Span as Span
from patchq.git.store import Store
from patchq.model.objects import EMPTY_BLOB, FILE, Entry

Lines = Sequence[bytes]
Value = TypeVar("Value")

WORD = re.compile(rb"[\w\x80-\xff]+")
_MOST_WORDS_SOUGHT = 200
_END = itemgetter(1)
# A long history of a large file must not all stay in memory.
_CACHED_DATA = 128 << 20
_CACHED_LINES = 24 << 20
_CACHED_AT_FIRST = 2 << 20
_CACHED_AT_LEAST = 4
_CACHED_SOURCES = 64
_SKIP = 4 << 10
_WORTH_SKIPPING = 4 * _SKIP


def split_lines(data: bytes) -> list[bytes]:
    return io.BytesIO(data).readlines()


def readable(lines: Lines, most: int = 60, sign: str = "") -> str:
    """Makes lines fit to show, and cuts a long run short."""
    shown = [sign + line[:400].decode("utf8", "replace").rstrip("\r\n") for line in lines[:most]]
    if len(lines) > most:
        shown.append(f"... and {len(lines) - most} more lines")
    return "\n".join(shown)


def is_significant(line: bytes) -> bool:
    """Tells a line that says something from a blank line or a lone bracket."""
    return WORD.search(line) is not None


def indentation(line: bytes) -> int:
    line = line.expandtabs()
    return len(line) - len(line.lstrip())


def words(lines: Iterable[bytes]) -> Counter[bytes]:
    return Counter(WORD.findall(b"".join(lines)))


def absent_words(wanted: Collection[bytes], texts: Sequence[bytes]) -> list[bytes]:
    """Gives the words that no text has. For a few, searching is quicker than splitting the texts."""
    if len(wanted) > _MOST_WORDS_SOUGHT:
        known = words([b"\n".join(texts)])
        return [word for word in wanted if word not in known]
    return [word for word in wanted if not any(_has_word(text, word) for text in texts)]


def _has_word(text: bytes, word: bytes) -> bool:
    at = text.find(word)
    while at >= 0 and word not in WORD.findall(text, max(at - 1, 0), at + len(word) + 1):
        at = text.find(word, at + len(word))
    return at >= 0


def resembles(line: bytes, other: bytes) -> bool:
    ours, theirs = set(WORD.findall(line)), set(WORD.findall(other))
    return bool(ours) and (ours <= theirs or 2 * len(ours & theirs) >= max(len(ours), len(theirs)))


def occurrences(lines: Lines, run: Lines) -> int:
    """Counts the places where `run` stands as whole, consecutive lines."""
    text, wanted = b"\n" + b"".join(lines), b"\n" + b"".join(run)
    if not wanted.endswith(b"\n"):
        return int(text.endswith(wanted))
    count, at = 0, text.find(wanted)
    while at >= 0:
        count, at = count + 1, text.find(wanted, at + 1)
    return count


def touches(first: Span, second: Span) -> bool:
    """Says whether two spans overlap or meet, which is when git calls two edits a conflict."""
    return first[0] <= second[1] and second[0] <= first[1]


def overlaps(first: Span, second: Span) -> bool:
    """Says whether two spans share a line, or one is an insertion inside the other."""
    return first[0] < second[1] and second[0] < first[1]


def shift(edits: Sequence[Edit], line: int) -> int:
    """Gives the new number of a line that no edit changed."""
    index = bisect_left(edits, line + 1, key=_END)
    return line + edits[index - 1].new_end - edits[index - 1].end if index else line


def follow_span(edits: Sequence[Edit], span: Span) -> Span:
    """Maps a span into the new text. It grows over the edits that cut into it."""
    start, end = span
    cutting = [edit for edit in edits_touching(edits, span) if overlaps(edit[:2], span)]
    new_start = cutting[0].new_start if cutting and cutting[0].start <= start else shift(edits, start)
    if cutting and cutting[-1].end >= end:
        return new_start, cutting[-1].new_end
    return new_start, shift(edits, end - 1) + 1 if end > start else new_start


class _Recent(Generic[Value]):
    """Keeps the most recently used values, up to a total size.

    Most versions of a file are read just once. So the room starts small, and grows when one is missed again.
    """

    def __init__(self, make: Callable[[str], tuple[Value, int]], most: int) -> None:
        self._make, self._room, self._reserve = make, _CACHED_AT_FIRST, most - _CACHED_AT_FIRST
        self._made: set[str] = set()
        self._items: OrderedDict[str, tuple[Value, int]] = OrderedDict()

    def __contains__(self, key: str) -> bool:
        return key in self._items

    def get(self, key: str) -> Value:
        if (item := self._items.get(key)) is None:
            item = self._items[key] = self._make(key)
            growth = min(4 * item[1], self._reserve) if key in self._made else 0
            self._made.add(key)
            self._reserve -= growth
            self._room += growth - item[1]
            while self._room < 0 and len(self._items) > _CACHED_AT_LEAST:
                self._room += self._items.popitem(last=False)[1][1]
        self._items.move_to_end(key)
        return item[0]


class BlobCache:
    """Caches what a replay asks for again and again."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.merges: dict[tuple[str, str, str], tuple[str, bool]] = {}  # the blob, and whether it is clean
        self.blocks: dict[tuple[str, bytes], Span | None] = {}  # by blob and first line
        self.data = data = _Recent(lambda blob: (raw := store.read(blob), len(raw)), _CACHED_DATA).get
        self._split = _Recent(lambda blob: (split_lines(raw := data(blob)), len(raw)), _CACHED_LINES)
        self.lines = self._split.get
        self._diffs: dict[tuple[str, str], LineDiff] = {}
        self._binary: dict[str, bool] = {}
        self._excerpts = lru_cache(_CACHED_SOURCES)(lambda path, blob: Excerpts(path, data(blob)))

    def source(self, path: str, blob: str, around: Span | None = None) -> Source:
        """Gives a text as code: all of it, or just the definitions around some lines."""
        excerpts = self._excerpts(path, blob)
        return excerpts.whole if around is None else excerpts.around(around)

    def occurrences(self, blob: str, run: Lines) -> int:
        return occurrences([self.data(blob)], run)

    def excerpt(self, blob: str, span: Span) -> Lines:
        """Gives some lines of a text. Of most versions, nobody looks at the rest."""
        data = self.data(blob)
        if len(data) < _WORTH_SKIPPING or blob in self._split:
            return self.lines(blob)[slice(*span)]
        offset = line = 0
        while offset < len(data) and (more := line + data.count(b"\n", offset, offset + _SKIP)) < span[0]:
            offset, line = offset + _SKIP, more
        text = io.BytesIO(data)
        text.seek(offset)
        return list(islice(text, span[0] - line, max(span[1] - line, 0)))

    def write(self, lines: Lines) -> Entry:
        return Entry(FILE, self.store.write("blob", b"".join(lines)))

    def is_text(self, entry: Entry) -> bool:
        if not entry.is_regular:
            return False
        if entry.id not in self._binary:
            self._binary[entry.id] = self.data(entry.id).find(b"\0", 0, 8000) >= 0  # git's own rule
        return not self._binary[entry.id]

    def text_of(self, entry: Entry | None) -> str | None:
        """Gives the blob of a text file, and None for anything else."""
        return entry.id if entry and self.is_text(entry) else None

    def edits(self, old: str, new: str) -> list[Edit]:
        return self.diff(old, new).exact()

    def diff(self, old: str, new: str) -> LineDiff:
        if (old, new) not in self._diffs:
            self._diffs[old, new] = self._start_diff(old, new)
        return self._diffs[old, new]

    def _start_diff(self, old: str, new: str) -> LineDiff:
        if old == new:
            return LineDiff.known([])
        if old == EMPTY_BLOB:
            return LineDiff.known([Edit(0, 0, 0, len(self.lines(new)))])
        data = self.data  # holding `self` would make a cycle, and keep the caches after the job
        return LineDiff(lambda: (data(old), data(new)))

    def changed_lines(self, old: str, new: str) -> tuple[list[bytes], list[bytes]]:
        """Gives the removed lines and the added lines."""
        edits, before, after = self.edits(old, new), self.lines(old), self.lines(new)
        removed = [line for edit in edits for line in before[edit.start : edit.end]]
        return removed, [line for edit in edits for line in after[edit.new_start : edit.new_end]]
