"""Finds a hunk's place in one version of a file, and tells whether that place has the hunk."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from itertools import takewhile
from typing import NamedTuple

from patchq.git.line_diff import Edit, LineDiff, edits_touching
from patchq.judge.functions import (
    Function,
    function_around,
    function_for,
    function_in,
    functions_around,
    holds,
)
from patchq.judge.history import Step
from patchq.judge.hunks import Aspect, Hunk
from patchq.judge.thresholds import NEARBY_LINES, SURROUNDING_LINES
from patchq.judge.tracker import Position
from patchq.merge.blobs import (
    BlobCache,
    Lines,
    Span,
    indentation,
    is_significant,
    occurrences,
    resembles,
    shift,
)
from patchq.merge.change import FileChange
from patchq.model.objects import Entry
from patchq.model.regex import regex

# Lines under one of these may be there and yet do nothing.
_GUARD = regex(rb"\s*(#\s*(if|else|elif)|(if|else|elseif)\b|/\*(?!.*\*/)|\"\"\"|#\[\[)", re.IGNORECASE)
_SECTION = regex(rb"\[[^\]]*\]\s*$")
_LEADS_INTO_NEXT = regex(rb"\s*(@|template\b|\[\[|#\[|#\s*pragma\s+(unroll|omp))")


class State(Enum):
    PRESENT = auto()
    GONE = auto()  # the lines that it removes went, but with others or for others
    ORIGINAL = auto()  # as before the patch
    OTHER = auto()

    @property
    def is_in(self) -> bool:
        return self is State.PRESENT or self is State.GONE


class Window(NamedTuple):
    """A hunk and the lines around it, as far as the nearest line of code that neither side changed."""

    was: Lines  # before the patch
    wanted: Lines  # after it
    above: int  # how many of those lines come before the hunk's own


class Place(NamedTuple):
    state: State
    span: Span = (0, 0)  # the window's lines in this version
    window: Window | None = None  # None: the hunk or the file has no lines


def locate(blobs: BlobCache, hunk: Hunk, path: str, found: Entry | None) -> Place:
    """Lines the patch's file up with `found`, as a merge would."""
    if hunk.aspect is not Aspect.LINES or not (blob := blobs.text_of(found)):
        return Place(_state_of_file(hunk, path, found))
    file = hunk.file
    before, after, lines = blobs.lines(file.old_blob), blobs.lines(file.new_blob), blobs.lines(blob)
    own = LineDiff.known([hunk.edit]) if hunk.is_alone else blobs.diff(file.old_blob, file.new_blob)
    ours, drift = own.exact(), own if blob == file.new_blob else blobs.diff(file.old_blob, blob)
    (top, bottom), theirs = hunk.edit[:2], None
    while theirs is not drift.exact_near((top - 1, bottom + 1)):  # an anchor may lie in a part not yet diffed
        theirs = drift.edits
        top = _anchor(before, (ours, theirs), hunk.edit.start - 1, -1)
        bottom = _anchor(before, (ours, theirs), hunk.edit.end, 1)

    def span_in(edits: Sequence[Edit], text: Lines) -> Span:
        start = shift(edits, top) if top >= 0 else 0
        return start, shift(edits, bottom) + 1 if bottom < len(before) else len(text)

    start, end = span_in(ours, after)
    window = Window(before[slice(*span_in((), before))], after[start:end], hunk.edit.new_start - start)
    span = span_in(drift.edits, lines)
    return Place(_state_of_lines(blobs, hunk, window, lines[slice(*span)]), span, window)


def function_of(blobs: BlobCache, hunk: Hunk) -> Function | None:
    """Gives the function that holds a hunk in the patched text."""
    return function_around(blobs, hunk.file.new_blob, hunk.edit[2:], hunk.removed)


def locate_in_own_function(blobs: BlobCache, hunk: Hunk, path: str, found: Entry | None) -> Place:
    """Also corrects a place that a diff found in a look-alike function, or missed in one that moved."""
    place, file = locate(blobs, hunk, path, found), hunk.file
    if not (place.window and found) or found.id in (file.old_blob, file.new_blob):
        return place
    function = function_for(
        blobs, functions_around(blobs, file.new_blob, hunk.edit[2:], hunk.removed), found.id
    )
    theirs = function_in(blobs, function, found.id)
    if function is None or theirs is None or (holds(theirs, place.span) and place.span[0] < theirs[1]):
        return place
    return locate_within(blobs, hunk, function.span, found.id, theirs)


def moved_hunk(blobs: BlobCache, hunk: Hunk, there: Position) -> tuple[Hunk, Place]:
    """Restates a hunk for the lines to which its code has moved, and gives its place there."""
    blob, function = there.entry.id, function_of(blobs, hunk)
    theirs = function_in(blobs, function, blob)
    if function and theirs and holds(theirs, there.span):
        if there.path in hunk.file.names:
            return hunk, locate_in_own_function(blobs, hunk, there.path, there.entry)
        own = function.span
    else:
        own, theirs = (
            (max(start - SURROUNDING_LINES, 0), end + SURROUNDING_LINES)
            for start, end in (hunk.edit[2:], there.span)
        )
    place = locate_within(blobs, hunk, own, blob, theirs)
    assert place.window
    lines, (_, wanted, at) = blobs.lines(blob), place.window
    above = [*lines[: place.span[0]], *wanted[:at]]
    moved = restated(
        blobs, hunk, there.path, above, [*wanted[at + len(hunk.added) :], *lines[place.span[1] :]]
    )
    return moved, place if place.state is State.OTHER else locate(blobs, moved, there.path, there.entry)


def own_span(blobs: BlobCache, hunk: Hunk, place: Place, blob: str) -> Span:
    """Gives the lines of a place that are the hunk's own, without its neighbours."""
    assert place.window
    (start, end), (_, wanted, above) = place.span, place.window
    lines, length = blobs.lines(blob), len(hunk.added)
    if lines[start:end] == wanted:
        return start + above, start + above + length
    copies = [at for at in range(start, end) if length and lines[at : at + length] == hunk.added]
    if copies:
        first = min(copies, key=lambda at: abs(at - start - above))
        return first, first + length
    first = min(start + 1, end) if above else start
    return first, max(end - 1, first) if above + length < len(wanted) else end


def locate_within(blobs: BlobCache, hunk: Hunk, own: Span, blob: str, theirs: Span) -> Place:
    """Lines just the part `own` of the patched text up with the part `theirs` of a blob."""
    text, edit = blobs.lines(hunk.file.new_blob), hunk.edit
    excerpt = restated(
        blobs, hunk, hunk.file.path, text[own[0] : edit.new_start], text[edit.new_end : own[1]]
    )
    place = locate(blobs, excerpt, hunk.file.path, blobs.write(blobs.lines(blob)[slice(*theirs)]))
    return place._replace(span=(place.span[0] + theirs[0], place.span[1] + theirs[0]))


def restated(blobs: BlobCache, hunk: Hunk, path: str, above: Lines, below: Lines) -> Hunk:
    """Gives the same edit as the only one to a file that has these lines around it."""
    old, new = (blobs.write([*above, *own, *below]) for own in (hunk.removed, hunk.added))
    at = len(above)
    edit = Edit(at, at + len(hunk.removed), at, at + len(hunk.added))
    is_new_file = not (above or below or hunk.file.old)
    return Hunk(
        blobs,
        FileChange(path, path, None if is_new_file else old, new),
        Aspect.LINES,
        edit,
        hunk.removed,
        hunk.added,
        is_alone=True,
    )


def replacements(blobs: BlobCache, step: Step, place: Place | None) -> list[tuple[Lines, Lines]]:
    """Gives the removed and added lines of each edit that a commit made at a place, or else in the file."""
    assert step.old and step.new
    diff = blobs.diff(step.old.id, step.new.id)
    edits = diff.exact_near(place.span) if place else diff.exact()
    if place:
        start, end = place.span
        edits = [edit for edit in edits_touching(edits, place.span) if edit.end > start and edit.start < end]
    before, after = blobs.lines(step.old.id), blobs.lines(step.new.id)
    return [(before[edit.start : edit.end], after[edit.new_start : edit.new_end]) for edit in edits]


def _state_of_file(hunk: Hunk, path: str, found: Entry | None) -> State:
    file = hunk.file
    if hunk.aspect is Aspect.DELETION:
        return State.ORIGINAL if found else State.PRESENT
    if found is None:
        return State.OTHER if file.old else State.ORIGINAL
    if hunk.aspect is Aspect.NAME:
        return State.PRESENT if path == file.path else State.ORIGINAL
    if hunk.aspect is Aspect.MODE:
        return State.PRESENT if file.new and found.mode == file.new.mode else State.ORIGINAL
    return {file.old_blob: State.ORIGINAL, file.new_blob: State.PRESENT}.get(found.id, State.OTHER)


def _anchor(before: Lines, sides: Sequence[Sequence[Edit]], line: int, direction: int) -> int:
    """Goes up or down from a line to the nearest line of code that no side has changed."""
    while 0 <= line < len(before):
        touching = (edit for side in sides for edit in edits_touching(side, (line, line + 1)))
        if covering := next((edit for edit in touching if edit.start <= line < edit.end), None):
            line = covering.start - 1 if direction < 0 else covering.end
        elif is_significant(before[line]):
            break
        else:
            line += direction
    return line


def _state_of_lines(blobs: BlobCache, hunk: Hunk, window: Window, found: Lines) -> State:
    was, wanted, _ = window
    if found == wanted:
        return State.PRESENT
    if found == was:
        return State.ORIGINAL
    have, want = Counter(found), Counter(wanted)
    unwanted = {line for line in hunk.removed if is_significant(line)}.difference(hunk.added)
    if remaining := sum(have[line] > want[line] for line in unwanted):
        return State.ORIGINAL if 2 * remaining >= len(unwanted) else State.OTHER
    # Lines that were only put in another order have not been added.
    had = Counter(was)
    is_added = all(
        have[line] >= min(want[line], had[line] + 1) for line in hunk.added if is_significant(line)
    )
    if is_added and all(line in have for line in hunk.added) and _has_added_lines(hunk, window, found):
        return State.PRESENT
    if unwanted and not any(map(is_significant, hunk.added)) and not _rewrites(found, was, unwanted):
        return State.GONE
    around = blobs.lines(hunk.file.old_blob)[max(hunk.edit.start - 1, 0) : hunk.edit.end + 1]
    is_back = len(around) > 1 and occurrences(found, around) > occurrences(wanted, around)
    return State.ORIGINAL if is_back else State.OTHER


def _has_added_lines(hunk: Hunk, window: Window, found: Lines) -> bool:
    """Says whether `found` has the hunk's new lines, beside a neighbour or close to their place."""
    was, wanted, at = window
    added = hunk.added
    above, below = wanted[max(at - 1, 0) : at], wanted[at + len(added) : at + len(added) + 1]

    def stands(run: Lines) -> bool:
        return occurrences(found, run) >= occurrences(wanted, run) > occurrences(was, run)

    if above and below and stands([*above, *added, *below]):
        # New code in place of removed lines may end in a brace like the one that stood above them.
        is_removal = not added and any(map(is_significant, hunk.removed))
        return not is_removal or all(map(is_significant, (*above, *below)))
    if not any(map(is_significant, added)):
        return False
    placed = (above and stands([*above, *added])) or (below and stands([*added, *below]))
    loose = (hunk.is_distinctive or len(found) <= len(wanted) + NEARBY_LINES) and stands(added)
    return bool(placed or loose) and _means_the_same(found, wanted, added, above, below)


def _means_the_same(found: Lines, wanted: Lines, added: Lines, above: Lines, below: Lines) -> bool:
    """Rules out lines that upstream has only under a condition, or in a block, of its own."""
    depth = indentation(next(filter(is_significant, added)))
    starts = (
        at for at, line in enumerate(found) if line == added[0] and found[at : at + len(added)] == added
    )
    for start in starts:
        interposed = list(takewhile(lambda line: line not in wanted, reversed(found[:start])))
        opens_block = any(
            _SECTION.match(line) or (is_significant(line) and line[:1] != b"#" and indentation(line) < depth)
            for line in interposed
        )
        following = found[start + len(added) :]
        leads_elsewhere = (
            _LEADS_INTO_NEXT.match(added[-1])
            and below
            and below[0] in following[1:]
            and below[0] != following[0]
        )
        # A condition that the patch's lines were under anyway may have been reworded.
        is_reworded = above and above[0] not in found and _GUARD.match(above[0])
        if is_reworded and interposed and resembles(above[0], interposed[0]):
            return True
        is_guarded = interposed and _GUARD.match(interposed[0])
        if not (is_guarded or leads_elsewhere or (opens_block and above and above[0] in found[:start])):
            return True
    return False


def _rewrites(found: Lines, was: Lines, unwanted: set[bytes]) -> bool:
    """Says whether lines that the patch removes live on in another form."""
    new_lines = set(found).difference(was)
    return any(resembles(line, other) for line in unwanted for other in new_lines)
