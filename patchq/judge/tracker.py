"""Follows some lines through upstream's commits: through edits, renames, and moves to other places and files.

Verdicts, the causes of a conflict and suggestions all ask this one tracker where code is now, and which
commits changed it on the way. It says nothing about what a change means.

Each version of a file gets the trail of the version that it was made from, and perhaps one passage more.
So a side branch that forked before a change can't seem to undo it.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

from patchq.code.languages import PROSE, language_of
from patchq.git.line_diff import Edit, edits_touching, line_edits
from patchq.judge.functions import (
    Function,
    function_for,
    function_in,
    functions_around,
    holds,
)
from patchq.judge.history import History, Step, Version
from patchq.judge.thresholds import DISTINCTIVE_CHARACTERS, MOVED_SHARE, NEARBY_LINES, SURROUNDING_LINES
from patchq.merge.blobs import WORD, BlobCache, Lines, Span, follow_span, overlaps
from patchq.model.objects import EMPTY_BLOB, Entry, PathChange

# A diff of words is quick up to this many. Past it, a span just grows over the edit that cuts into it.
_MOST_WORDS_ALIGNED = 8_000
# Work is counted in steps. One step is a look at a version of a file that left the lines alone.
_STEPS_FOR_A_PASSAGE = 20
# Moved code is sought around its few longest words, and at only so many places in a file.
_WORDS_SOUGHT = 3
_MOST_PLACES = 20


class Position(NamedTuple):
    """Some lines in one version of a text file. An empty span is the place between two lines."""

    path: str
    entry: Entry
    span: Span
    function: Function | None = None  # the one that held the lines in an earlier version, if that is known


class Passage(NamedTuple):
    """How some lines got from one version to another."""

    before: Position
    after: Position | None  # None: the file is gone, or is no text any more
    edits: Sequence[Edit] = ()  # those that change the lines or come near them
    is_move: bool = False

    @property
    def own_edits(self) -> list[Edit]:
        """The edits that change the lines themselves, or fill an empty span."""
        span = self.before.span
        if span[0] == span[1]:
            return edits_touching(self.edits, span)
        return [edit for edit in self.edits if overlaps(edit[:2], span)]

    @property
    def changes_the_lines(self) -> bool:
        return self.after is None or bool(self.own_edits)


class Trail(NamedTuple):
    """What happened to some lines, up to one version."""

    passages: tuple[tuple[Step, Passage], ...]  # each commit that changed, neared or moved them, oldest first
    end: Position | None  # None: their file is gone
    unreadable: Step | None = None  # the last commit whose version of the file the clone lacks


def follow(history: History, start: Position, steps: Sequence[Step], *, from_any_version: bool) -> Trail:
    """Follows lines through `steps`, which are changes to their file, and on to wherever they move.

    With `from_any_version`, the lines are also sought in versions that don't descend from `start`.
    """
    walk = _Walk(history, start, from_any_version)
    trail = walk.through(steps)
    while walk.has_left(trail) and trail.end:
        passages, end = trail.passages, trail.end
        if direct := unchanged_in(history, end, history.last_version([end.path])):
            return trail._replace(end=direct)  # this spares a walk of the other file's history
        walk = _Walk(history, end, from_any_version=False)
        later = walk.through(history.steps_after(passages[-1][0], end.path))
        trail = Trail((*passages, *later.passages), later.end, later.unreadable or trail.unreadable)
    return trail


def unchanged_in(
    history: History, position: Position, version: Version, *, in_any_layout: bool = False
) -> Position | None:
    """Finds lines in another version with one diff, if they are there as they were, in the same function."""
    blobs, (path, entry) = history.blobs, version
    if not (entry and history.is_readable(entry) and blobs.is_text(entry)):
        return None
    if entry.id == position.entry.id:
        return position._replace(path=path, entry=entry)
    position = _with_function(blobs, position)
    passage = carry(blobs, position, path, entry)
    if passage.after is None or _function_that_left(blobs, position, entry):
        return None
    if not passage.changes_the_lines:
        return passage.after
    was, now = (
        b"".join(blobs.lines(one.entry.id)[slice(*one.span)]).split() for one in (position, passage.after)
    )
    return passage.after if in_any_layout and was and was == now else None


def _with_function(blobs: BlobCache, position: Position) -> Position:
    return position._replace(function=_function(blobs, position, position.entry.id))


def carry(blobs: BlobCache, position: Position, path: str, entry: Entry) -> Passage:
    """Finds lines in another version of their file. A diff may take a copy of their function for it."""
    if entry.id == position.entry.id:
        return Passage(position, position._replace(path=path, entry=entry))
    edits = blobs.diff(position.entry.id, entry.id).exact_near(_with_margin(position.span, NEARBY_LINES))
    passage = _passage(blobs, position, path, entry, edits)
    function = _function(blobs, position, entry.id)
    theirs = function_in(blobs, function, entry.id)
    if function and theirs and passage.after and not holds(theirs, passage.after.span):
        return _passage_into(blobs, position, function.span, Position(path, entry, theirs))
    return passage


def added_lines(history: History, step: Step) -> Iterator[bytes]:
    """Gives the lines that a commit wrote to other files of the same language."""
    blobs = history.blobs
    for path, old, new in history.files_like(step.path, step.commit):
        if new and path != step.path:
            removed, added = blobs.changed_lines(blobs.text_of(old) or EMPTY_BLOB, new.id)
            yield from (Counter(added) - Counter(removed)).elements()


# Through the versions of one file


class _Walk:
    def __init__(self, history: History, start: Position, from_any_version: bool) -> None:
        self._history, self._blobs = history, history.blobs
        self._from_any_version = from_any_version
        self._start = start = _with_function(self._blobs, start)
        self._trails: dict[Version, Trail] = {(start.path, start.entry): Trail((), start)}
        self._names = [start.path]
        # There is room for the function to grow above the lines.
        self._lines_to_heading = 2 * (start.span[0] - start.function.span[0]) if start.function else 0

    def through(self, steps: Sequence[Step]) -> Trail:
        self._names = list(dict.fromkeys([*self._names, *(step.path for step in steps)]))
        last = Trail((), self._start)
        self._history.work += len(steps)
        for step in steps:
            if trail := self._advance(step):
                self._trails[step.version] = last = trail
        if not steps:
            return last
        # The last step may be on a side branch whose changes a merge left out.
        return self._trails.get(self._history.last_version(self._names), last)

    def has_left(self, trail: Trail) -> bool:
        return trail.end is not None and trail.end.path not in self._names

    def _advance(self, step: Step) -> Trail | None:
        first = self._trails.get(step.parent) or self._trail_on_another_branch(step)
        trail = self._extend(first, step) if first else None
        if first and trail and trail.passages is first.passages:
            return trail
        for parent in self._history.commit(step.commit).parents[1:]:
            path, entry = self._history.lookup(parent, self._names)
            if not (other := self._trails.get((path, entry))):
                continue
            merged = self._extend(other, step._replace(old_path=path, old=entry))
            news = merged.passages[len(other.passages) :]
            if trail is None or not any(passage.changes_the_lines for _, passage in news):
                return merged  # the merge took the lines from that parent, so their history is there
            both = dict(other.passages) | dict(trail.passages)
            return trail._replace(passages=tuple(sorted(both.items(), key=lambda pair: pair[0].order)))
        return trail

    def _trail_on_another_branch(self, step: Step) -> Trail | None:
        if not self._from_any_version:
            return None
        if step.old and self._history.is_readable(step.old) and self._blobs.is_text(step.old):
            return Trail((), carry(self._blobs, self._start, step.old_path, step.old).after)
        return Trail((), None)

    def _extend(self, trail: Trail, step: Step) -> Trail:
        if self.has_left(trail):
            return trail
        if not self._history.is_readable(step.new):
            return trail._replace(unreadable=step)
        if trail.end is None:
            is_back = step.new and self._blobs.is_text(step.new)
            passage = carry(self._blobs, self._start, step.path, step.new) if step.new and is_back else None
        else:
            passage = self._passage(trail.end, step)
        if passage is None:
            return trail
        if passage.after is None or passage.edits or passage.is_move or trail.end is None:
            return Trail((*trail.passages, (step, passage)), passage.after, trail.unreadable)
        return trail._replace(end=passage.after)

    def _passage(self, position: Position, step: Step) -> Passage:
        blobs = self._blobs
        if not (step.new and blobs.is_text(step.new)):
            return _moved(self._history, step, Passage(position, None))
        start, end = _with_margin(position.span, NEARBY_LINES)
        near = start - self._lines_to_heading, end
        edits = blobs.diff(position.entry.id, step.new.id).exact_near(near)
        if not edits_touching(edits, near):
            span = follow_span(edits, position.span)
            return Passage(position, Position(step.path, step.new, span, position.function))
        passage = carry(blobs, position, step.path, step.new)
        lines = sum(edit.end - edit.start + edit.new_end - edit.new_start for edit in passage.own_edits)
        self._history.work += _STEPS_FOR_A_PASSAGE + lines // 2
        return _moved(self._history, step, passage)


# From one version to the next


def _with_margin(span: Span, lines: int) -> Span:
    return max(span[0] - lines, 0), span[1] + lines


def _passage(blobs: BlobCache, before: Position, path: str, entry: Entry, edits: Sequence[Edit]) -> Passage:
    near = edits_touching(edits, _with_margin(before.span, NEARBY_LINES))
    passage = Passage(before, None, near)
    own, (start, end) = passage.own_edits, before.span
    span = follow_span(edits, before.span)
    if own and start == end:
        span = min(span[0], own[0].new_start), max(span[1], own[-1].new_end)
    elif own:
        # An edit that also changes neighbouring lines is cut at the words, so the span doesn't keep growing.
        old, new = blobs.lines(before.entry.id), blobs.lines(entry.id)
        first = _narrowed(old, new, own[0], before.span)[0] if own[0].start <= start else span[0]
        last = _narrowed(old, new, own[-1], before.span)[1] if own[-1].end >= end else span[1]
        span = first, max(first, last)
    return passage._replace(after=Position(path, entry, span, before.function))


def _narrowed(old: Lines, new: Lines, edit: Edit, span: Span) -> Span:
    """Gives those of an edit's new lines that stand for the lines of `span`."""
    sides = old[edit.start : edit.end], new[edit.new_start : edit.new_end]
    was, now = ([WORD.findall(line) for line in side] for side in sides)
    old_starts, new_starts = (list(accumulate(map(len, side), initial=0)) for side in (was, now))
    own = old_starts[max(span[0] - edit.start, 0)], old_starts[min(span[1], edit.end) - edit.start]
    if own[0] == own[1] or not new_starts[-1] or old_starts[-1] + new_starts[-1] > _MOST_WORDS_ALIGNED:
        return edit.new_start, edit.new_end
    texts = (b"".join(word + b"\n" for line in side for word in line) for side in (was, now))
    first, last = follow_span(line_edits(*texts), own)
    end = bisect_left(new_starts, last)
    start = min(bisect_left(new_starts, first + 1) - 1, end)
    # Lines of signs alone, such as a closing brace, stay with the lines that were followed whole.
    return (
        edit.new_start + (start if first or span[0] > edit.start else 0),
        edit.new_start + end if last < new_starts[-1] or span[1] < edit.end else edit.new_end,
    )


def _passage_into(blobs: BlobCache, before: Position, around: Span, there: Position) -> Passage:
    """Lines up the part `around` of the old text with the part `there` of the new."""
    old, new = blobs.lines(before.entry.id)[slice(*around)], blobs.lines(there.entry.id)[slice(*there.span)]
    # Moved code is often indented anew, which would leave a diff nothing to hold on to.
    edits = line_edits(*(b"".join(line.strip() + b"\n" for line in side) for side in (old, new)))
    here, to = around[0], there.span[0]
    shifted = [Edit(here + one.start, here + one.end, to + one.new_start, to + one.new_end) for one in edits]
    # An edit far above stands for the distance between the two parts, and is near nothing.
    far = -NEARBY_LINES - 1
    offset = Edit(far, far, far, far + to - here)
    return _passage(blobs, before, there.path, there.entry, [offset, *shifted])._replace(is_move=True)


def _function(blobs: BlobCache, position: Position, other_blob: str) -> Function | None:
    """Gives the function that holds the lines, and that can be told from the others in both texts."""
    known, blob = position.function, position.entry.id
    span = function_in(blobs, known, blob)
    if known and span and holds(span, position.span) and function_in(blobs, known, other_blob):
        return known._replace(span=span)
    return function_for(blobs, functions_around(blobs, blob, position.span), other_blob)


def _function_that_left(blobs: BlobCache, position: Position, entry: Entry | None) -> Function | None:
    blob = blobs.text_of(entry) or EMPTY_BLOB
    function = _function(blobs, position, blob)
    return None if function_in(blobs, function, blob) else function


# To another place


def _moved(history: History, step: Step, passage: Passage) -> Passage:
    """Looks for the code elsewhere, if its function or most of its words have left. Else gives `passage`."""
    blobs, before = history.blobs, passage.before
    function = _function_that_left(blobs, before, step.new)
    gone = _lines_gone(blobs, passage)
    if not (function or gone) or (passage.after and language_of(before.path) is PROSE):
        return passage
    if passage.after is None:
        for path, _, new in history.written_by(step.commit):
            if new and new.id == before.entry.id != EMPTY_BLOB:
                return Passage(before, Position(path, new, before.span), is_move=True)
    files = history.files_like(step.path, step.commit)
    if function and (there := _function_elsewhere(blobs, function, files)):
        return _passage_into(blobs, before, function.span, there)
    if gone and (found := _words_elsewhere(blobs, passage, gone, files)):
        return found
    if function and gone:  # it may have been copied long before, or have come back later
        others = [one for one in history.files_like(step.path) if one.path != step.path]
        if there := _function_elsewhere(blobs, function, others):
            return _passage_into(blobs, before, function.span, there)
    return passage


def _function_elsewhere(blobs: BlobCache, function: Function, files: Iterable[PathChange]) -> Position | None:
    for path, old, new in files:
        span = function_in(blobs, function, new.id) if new else None
        if new and span and not function_in(blobs, function, blobs.text_of(old) or EMPTY_BLOB):
            return Position(path, new, span)
    return None


def _pairs(lines: Lines) -> list[tuple[bytes, bytes]]:
    """Gives each word with the next. That identifies code however it is laid out, and outlasts a rename."""
    return list(pairwise(WORD.findall(b"".join(lines))))


def _lines_gone(blobs: BlobCache, passage: Passage) -> Span | None:
    """Gives the lines around the followed ones that went with them, if most of their words went."""
    before, after = passage.before, passage.after
    start, end = _with_margin(before.span, SURROUNDING_LINES)
    old = blobs.lines(before.entry.id)
    if after is None:
        return start, min(end, len(old))
    if not (edits := passage.own_edits):
        return None
    gone = max(min(edits[0].start, before.span[0]), start), min(max(edits[-1].end, before.span[1]), end)
    own = before.span if before.span[0] < before.span[1] else gone
    if sum(edit.end - edit.start for edit in edits) <= MOVED_SHARE * (own[1] - own[0]):
        return None
    new_span = min(edits[0].new_start, after.span[0]), max(edits[-1].new_end, after.span[1])
    was, now = (
        Counter(WORD.findall(b"".join(lines)))
        for lines in (old[slice(*own)], blobs.lines(after.entry.id)[slice(*new_span)])
    )
    return gone if (was - now).total() > MOVED_SHARE * was.total() else None


def _words_elsewhere(
    blobs: BlobCache, passage: Passage, gone: Span, files: Sequence[PathChange]
) -> Passage | None:
    """Finds the added lines that have the most of the lines `gone`, or else of the followed lines alone."""
    before, old = passage.before, blobs.lines(passage.before.entry.id)
    in_place = passage.after and (passage.after.path, passage.own_edits)
    for part in dict.fromkeys([gone, before.span]):
        wanted = set(_pairs(old[slice(*part)]))
        longest = sorted({word for pair in wanted for word in pair}, key=lambda word: (-len(word), word))
        if sum(map(len, longest)) < DISTINCTIVE_CHARACTERS:
            continue
        found = []
        for path, was, new in files:
            if new and any(word in blobs.data(new.id) for word in longest[:_WORDS_SOUGHT]):
                edits = blobs.edits(blobs.text_of(was) or EMPTY_BLOB, new.id)
                if in_place and path == in_place[0]:
                    edits = [edit for edit in edits if edit not in in_place[1]]
                lines = blobs.lines(new.id)
                near = _lines_near(lines, edits, longest[:_WORDS_SOUGHT], 2 * (part[1] - part[0]))
                count, span = _densest(lines, near, wanted, part[1] - part[0])
                found.append((count, Position(path, new, span)))
        count, there = max(found, key=lambda one: one[0], default=(0, before))
        if count > MOVED_SHARE * len(wanted):
            return _passage_into(blobs, before, part, there)
    return None


def _lines_near(lines: Lines, edits: Sequence[Edit], words: Sequence[bytes], reach: int) -> list[int]:
    """Lists the added lines that are within `reach` of one that has any of these words."""
    added = [at for edit in edits for at in range(edit.new_start, edit.new_end)]
    has_word = re.compile(b"|".join(words)).search
    places = list(islice((index for index, at in enumerate(added) if has_word(lines[at])), _MOST_PLACES))
    near, end = list[int](), 0
    for index in places:
        near += added[max(index - reach, end) : index + reach + 1]
        end = index + reach + 1
    return near


def _densest(
    lines: Lines, added: Sequence[int], wanted: set[tuple[bytes, bytes]], length: int
) -> tuple[int, Span]:
    """Finds the run of added lines, about `length` long, that has the most of the wanted pairs of words."""
    words = [(at, word) for at in added for word in WORD.findall(lines[at])]
    # Each has the lines of both words, and the pair.
    hits = [
        (top, line, pair) for (top, one), (line, other) in pairwise(words) if (pair := (one, other)) in wanted
    ]
    best, inside, first = (0, 0, (0, 0)), Counter[tuple[bytes, bytes]](), 0
    for _, line, pair in hits:
        inside[pair] += 1
        # The run starts at no pair that it has again, and has room for code that was wrapped anew.
        while hits[first][1] < line - 2 * length or inside[hits[first][2]] > 1:
            inside[hits[first][2]] -= 1
            if not inside[hits[first][2]]:
                del inside[hits[first][2]]
            first += 1
        start = hits[first][0]
        if (len(inside), start - line) > best[:2]:
            best = len(inside), start - line, (start, line + 1)
    return best[0], best[2]
