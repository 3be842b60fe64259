"""Answers the first question about a hunk: did it land, and in which commit?

Most patches on a release branch are twins of an upstream commit. So a commit that the patch points at is
tried first, which takes one version of the file. Otherwise the hunk's place is followed through history.
"""

from collections.abc import Sequence
from typing import NamedTuple

from patchq.code.source import split_tokens
from patchq.git.line_diff import Edit, line_edits
from patchq.judge.events import Event, Happening
from patchq.judge.functions import function_in, holds
from patchq.judge.history import History, Step, Version
from patchq.judge.hunks import Aspect, Hunk
from patchq.judge.places import (
    Place,
    State,
    function_of,
    locate,
    locate_in_own_function,
    moved_hunk,
    own_span,
    replacements,
)
from patchq.judge.tracker import Passage, Position, follow
from patchq.merge.blobs import BlobCache, Lines, is_significant, resembles, words

_CONTEXT = 3  # lines on each side, as in a patch


class Arrival(NamedTuple):
    """The commit since which upstream has had a hunk as the patch does."""

    step: Step
    position: Position | None  # its lines in that commit; None for a hunk that has no lines
    later_steps: Sequence[Step]  # of that file


class Search(NamedTuple):
    """What history says of a hunk up to its last arrival."""

    events: tuple[Event, ...]
    arrival: Arrival | None
    hunk: Hunk  # restated for the file that has its code now
    steps: Sequence[Step]  # that file's history


# The cheap proof


def as_twin(history: History, hunk: Hunk, step: Step) -> Search | None:
    """Proves that one commit made the hunk's very edit, in the same code."""
    blobs, steps = history.blobs, history.steps(hunk.file)
    if not history.is_readable(step.old, step.new):
        return None
    if hunk.aspect is Aspect.LINES and (position := _same_edit(blobs, hunk, step)):
        arrival = Arrival(step, position, steps[steps.index(step) + 1 :])
        return Search((Event(Happening.LANDED, step),), arrival, hunk, steps)
    found = _after_step(history, Search((), None, hunk, steps), step, None)
    return found if found.arrival and found.events[-1].happening is Happening.LANDED else None


def _same_edit(blobs: BlobCache, hunk: Hunk, step: Step) -> Position | None:
    file = hunk.file
    if not (step.new and blobs.is_text(step.new)) or (step.old and not blobs.is_text(step.old)):
        return None
    old = step.old.id if step.old else file.old_blob if file.old is None else None
    if old is None:
        return None
    if (old, step.new.id) == (file.old_blob, file.new_blob):
        return Position(step.path, step.new, hunk.edit[2:])
    before, after = blobs.lines(old), blobs.lines(step.new.id)
    same = [
        edit
        for edit in blobs.edits(old, step.new.id)
        if (before[edit.start : edit.end], after[edit.new_start : edit.new_end]) == (hunk.removed, hunk.added)
    ]
    if function := function_of(blobs, hunk):
        span = function_in(blobs, function, step.new.id)
        if not (span and function_in(blobs, function, old)) and function_in(blobs, function, file.old_blob):
            return None
        same = [edit for edit in same if span and holds(span, edit[2:])]
    ours = _in_context(blobs.lines(file.old_blob), hunk.edit)
    if blobs.occurrences(file.old_blob, ours) == blobs.occurrences(old, ours) == 1:
        same = [edit for edit in same if _in_context(before, edit) == ours]
    elif file.old and len(same) == 1 and not (function and _has_a_neighbour(blobs, hunk, before, same[0])):
        # The code around it differs. That is still its place, unless the place is there too and unpatched.
        is_elsewhere = locate(blobs, hunk, step.path, step.new).state is State.ORIGINAL
        same = [] if is_elsewhere else same
    return Position(step.path, step.new, same[0][2:], function) if len(same) == 1 else None


def _in_context(lines: Lines, edit: Edit, context: int = _CONTEXT) -> Lines:
    return lines[max(edit.start - context, 0) : edit.end + context]


def _has_a_neighbour(blobs: BlobCache, hunk: Hunk, lines: Lines, edit: Edit) -> bool:
    """Says whether the edit has a line of code near it that the hunk has near it too."""
    ours = set(filter(is_significant, _in_context(blobs.lines(hunk.file.old_blob), hunk.edit)))
    return not ours.isdisjoint(_in_context(lines, edit))


# The search through history


def search(history: History, hunk: Hunk) -> Search:
    steps = history.steps(hunk.file)
    found = Search((), None, hunk, steps)
    if not steps:
        return found
    if hunk.aspect is not Aspect.LINES or hunk.file.old is None:
        for step in steps:
            found = _after_step(history, found, step, None)
        return found
    start = Position(steps[0].old_path, hunk.file.old, hunk.edit[:2])
    for step, passage in follow(history, start, steps, from_any_version=True).passages:
        if landed := _as_a_move_of_its_own(history, found, step, passage):
            return landed
        found = _after_step(history, found, step, passage)
    if found.arrival:  # later moves are a part of the second question
        order = found.arrival.step.order
        return found._replace(events=tuple(one for one in found.events if one.step.order <= order))
    if found.hunk is not hunk:
        return found._replace(steps=history.steps_after(found.events[-1].step, found.hunk.file.path))
    return found


def _as_a_move_of_its_own(history: History, found: Search, step: Step, passage: Passage) -> Search | None:
    """A patch may itself move lines. Then the commit that moves them is its landing."""
    function, blob = passage.before.function, history.blobs.text_of(step.new)
    if not (passage.is_move and found.hunk.removed and blob):
        return None
    if function and not function_in(history.blobs, function, blob):
        return None
    landed = _after_step(history, found, step, None)
    return (
        landed
        if landed.arrival is not found.arrival and landed.events[-1].happening is Happening.LANDED
        else None
    )


def _place(history: History, hunk: Hunk, version: Version) -> Place:
    if not history.is_readable(version[1]):
        return Place(State.OTHER)
    return locate_in_own_function(history.blobs, hunk, *version)


def _after_step(history: History, found: Search, step: Step, passage: Passage | None) -> Search:
    blobs, hunk = history.blobs, found.hunk
    if passage and not passage.is_move and not _may_bring(blobs, hunk, passage):
        return found
    before, version, events = _place(history, hunk, step.parent), step.version, found.events
    if passage and passage.is_move and passage.after:
        version = passage.after.path, passage.after.entry
        hunk, after = moved_hunk(blobs, hunk, passage.after)
        found = found._replace(hunk=hunk, events=(*events, Event(Happening.MOVED, step)))
    else:
        after = _place(history, hunk, version)
    happening = _arrival(blobs, hunk, step, before, after, is_move=version != step.version)
    if happening is None:
        return found
    if found.arrival and before.state is not State.ORIGINAL:
        if happening is not Happening.LANDED:
            return found
        happening = Happening.RESTORED
    elif found.arrival:
        events = (*events, *_events_until(history, found.arrival, step))
    path, entry = version
    position = (
        Position(path, entry, own_span(blobs, hunk, after, entry.id)) if entry and after.window else None
    )
    steps = found.steps if path == step.path and step in found.steps else None
    later = steps[steps.index(step) + 1 :] if steps else history.steps_after(step, path)
    return found._replace(events=(*events, Event(happening, step)), arrival=Arrival(step, position, later))


def _events_until(history: History, arrival: Arrival, step: Step) -> Sequence[Event]:
    """Names the commit that took a hunk out again before `step` brought it back."""
    between = [one for one in arrival.later_steps if one.order < step.order and one.new == step.old]
    return [Event(Happening.REVERTED, one) for one in between[-1:]]


def _may_bring(blobs: BlobCache, hunk: Hunk, passage: Passage) -> bool:
    """A commit that neither writes one of the hunk's words nor removes one can't be its landing."""
    if passage.after is None or not (hunk.gained or hunk.lost):
        return True
    old, new = blobs.lines(passage.before.entry.id), blobs.lines(passage.after.entry.id)
    if hunk.gained:
        added = words(line for edit in passage.edits for line in new[edit.new_start : edit.new_end])
        if not hunk.gained.keys().isdisjoint(added):
            return True
    removed = words(line for edit in passage.edits for line in old[edit.start : edit.end])
    return not hunk.lost.keys().isdisjoint(removed) or (bool(removed) and not passage.own_edits)


def _arrival(
    blobs: BlobCache, hunk: Hunk, step: Step, before: Place, after: Place, *, is_move: bool
) -> Happening | None:
    if before.state.is_in:
        return None
    if after.state is State.PRESENT:
        return Happening.LANDED
    is_text = before.window and blobs.text_of(step.old) and blobs.text_of(step.new)
    made = replacements(blobs, step, before) if is_text and not is_move else []
    if after.state is State.GONE:
        # A diff can split one replacement at a brace, into the removal and an addition.
        wanted = after.window.wanted if after.window else ()
        is_replaced = any(is_significant(line) and line not in wanted for _, added in made for line in added)
        is_exact = (hunk.removed, hunk.added) in made and not is_replaced
        return Happening.LANDED if is_exact else Happening.SWEPT_AWAY
    return Happening.ADAPTED if after.state is State.OTHER and _is_adapted(hunk, made) else None


def _is_adapted(hunk: Hunk, made: Sequence[tuple[Lines, Lines]]) -> bool:
    """Says whether a commit made the hunk's edit with other blank lines, or its change to other words."""
    for removed, added in made:
        if _code(removed) == _code(hunk.removed) and _code(added) == _code(hunk.added) != []:
            return True
    if not (hunk.gained and len(hunk.removed) == len(hunk.added)):
        return False
    theirs: dict[tuple[bytes, ...], list[bytes]] = {}  # the lines that got each change of words
    for removed, added in made:
        if len(removed) == len(added):
            for was, now in zip(removed, added, strict=True):
                theirs.setdefault(_word_edits(was, now), []).append(was)
    return all(
        any(resembles(old, was) for was in theirs.get(_word_edits(old, new), ()))
        for old, new in zip(hunk.removed, hunk.added, strict=True)
    )


def _code(lines: Lines) -> list[bytes]:
    return [line for line in lines if line.strip()]


def _word_edits(old: bytes, new: bytes) -> tuple[bytes, ...]:
    """Lists what an edit replaces in a line, each time with the word before it."""
    was, now = split_tokens(old), split_tokens(new)
    edits = line_edits(*(b"".join(token + b"\n" for token in side) for side in (was, now)))
    sides = ((was[max(edit.start - 1, 0) : edit.end], now[edit.new_start : edit.new_end]) for edit in edits)
    return tuple(b" ".join(side) for pair in sides for side in pair)
