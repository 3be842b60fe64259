"""Finds where a commit took the code around a hunk."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from patchq.git.line_diff import edits_touching
from patchq.judge.functions import Function, function_in
from patchq.judge.history import History, Step
from patchq.judge.hunks import Aspect, Hunk, characters
from patchq.judge.places import Place, State, locate, locate_within, restated
from patchq.judge.thresholds import (
    DISTINCTIVE_CHARACTERS,
    MOVED_LINES_AT_LEAST,
    MOVED_SHARE,
    SURROUNDING_LINES,
)
from patchq.merge.blobs import BlobCache, Span, is_significant
from patchq.merge.change import FileChange
from patchq.model.objects import EMPTY_BLOB, Entry, PathChange


class Home(NamedTuple):
    """Where the code is now."""

    hunk: Hunk  # restated for that file
    entry: Entry
    place: Place


class _Landmarks(NamedTuple):
    around: set[bytes]
    own: set[bytes]  # those of them that make up the hunk's place


def find_home(
    history: History, hunk: Hunk, function: Function | None, step: Step, before: Place, after: Place
) -> Home | None:
    """Gives None if the code stayed, or was deleted. Of several copies, one that lacks the hunk counts."""
    blobs = history.blobs
    if step.old and not step.new and hunk.aspect is not Aspect.DELETION:
        for path, _, new in history.written_by(step.commit):
            if new and new.id == step.old.id != EMPTY_BLOB:
                moved = replace(hunk, file=FileChange(path, path, hunk.file.old, hunk.file.new))
                return Home(moved, new, before)
    if not (before.window and step.old):
        return None
    new_blob = blobs.text_of(step.new) or EMPTY_BLOB
    lost_function = function if function_left(blobs, function, step) else None
    landmarks = (
        None if after.state is State.PRESENT else _landmarks(blobs, step.old.id, new_blob, before.span)
    )
    if not (lost_function or landmarks):
        return None
    files = history.readable(history.written_by(step.commit), near=step.path)
    if after.state is State.GONE:
        # The removal would pass for landed, so a copy that an earlier commit made is sought too.
        files += history.readable(history.written_up_to(step.commit), near=step.path)
    homes = list(_homes(blobs, hunk, lost_function, landmarks, files))
    return min(homes, key=lambda home: home.place.state.is_in, default=None)


def function_left(blobs: BlobCache, function: Function | None, step: Step) -> bool:
    """Says whether a commit took a function out of the file."""
    if function is None:
        return False
    old, new = (blobs.text_of(side) or EMPTY_BLOB for side in (step.old, step.new))
    return not function_in(blobs, function, new) and bool(function_in(blobs, function, old))


def _landmarks(blobs: BlobCache, old: str, new: str, span: Span) -> _Landmarks | None:
    """Gives the lines that a commit took away, if it took those of the hunk's place and put fewer there."""
    here, lines = edits_touching(blobs.diff(old, new).exact_near(span), span), blobs.lines(old)
    if sum(edit.new_end - edit.new_start for edit in here) >= sum(edit.end - edit.start for edit in here):
        return None
    start, end = span[0] - SURROUNDING_LINES, span[1] + SURROUNDING_LINES
    gone = _said(line for edit in here for line in lines[max(edit.start, start) : min(edit.end, end)])
    gone -= _said(line for edit in here for line in blobs.lines(new)[edit.new_start : edit.new_end])
    # Where lines have yet to be added, the place is the two neighbours.
    own = _said(lines[span[0] + 1 : span[1] - 1]) or _said(lines[slice(*span)])
    is_telling = len(gone) >= MOVED_LINES_AT_LEAST and characters(list(gone)) >= DISTINCTIVE_CHARACTERS
    return _Landmarks(gone, own & gone) if is_telling and len(own & gone) > MOVED_SHARE * len(own) else None


def _said(lines: Iterable[bytes]) -> set[bytes]:
    return {line.strip() for line in lines if is_significant(line)}


def _homes(
    blobs: BlobCache,
    hunk: Hunk,
    function: Function | None,
    landmarks: _Landmarks | None,
    files: Sequence[PathChange],
) -> Iterator[Home]:
    edit = hunk.edit
    around = max(edit.new_start - SURROUNDING_LINES, 0), edit.new_end + SURROUNDING_LINES
    for path, old, new in files:
        if not (new and blobs.is_text(new)):
            continue
        was = blobs.text_of(old) or EMPTY_BLOB
        if (
            function
            and (found := function_in(blobs, function, new.id))
            and not function_in(blobs, function, was)
        ):
            own, theirs = function.span, found
        elif landmarks and (found := _arrival(blobs, landmarks, was, new.id)):
            own, theirs = around, found
        else:
            continue
        place = locate_within(blobs, hunk, own, new.id, theirs)
        assert place.window
        lines, (_, wanted, at) = blobs.lines(new.id), place.window
        above = [*lines[: place.span[0]], *wanted[:at]]
        moved = restated(blobs, hunk, path, above, [*wanted[at + len(hunk.added) :], *lines[place.span[1] :]])
        yield Home(moved, new, place if place.state is State.OTHER else locate(blobs, moved, path, new))


def _arrival(blobs: BlobCache, landmarks: _Landmarks, old: str, new: str) -> Span | None:
    """Finds the lines that a commit added to a file, in which most of the landmarks stand."""
    least = max(MOVED_SHARE * len(landmarks.around), MOVED_LINES_AT_LEAST)
    data = blobs.data(new)
    if (
        not any(line in data for line in landmarks.own)
        or sum(line in data for line in landmarks.around) < least
    ):
        return None
    lines = blobs.lines(new)
    added = (at for edit in blobs.edits(old, new) for at in range(edit.new_start, edit.new_end))
    found = [(at, line) for at in added if (line := lines[at].strip()) in landmarks.around]
    counts = Counter(line for _, line in found)
    if len(counts) < least or landmarks.own.isdisjoint(counts):
        return None
    # A line that arrived several times says nothing of where.
    places = [at for at, line in found if counts[line] == 1] or [at for at, _ in found]
    return max(places[0] - SURROUNDING_LINES // 2, 0), places[-1] + 1 + SURROUNDING_LINES // 2
