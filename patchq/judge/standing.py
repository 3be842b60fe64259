"""Answers the second question about a hunk that landed: what does the new base have in its place now?

The tracker follows its lines from the landing on. `reworks.py` says what each commit did to them, and
`switches.py` whether what is left is still in effect. The answer is a list of events, which is empty when
the hunk simply stands.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from patchq.code.blocks import blocks_touching, branches_before
from patchq.code.languages import C, language_of
from patchq.code.source import is_word
from patchq.judge.arrivals import Arrival
from patchq.judge.events import Event, Happening, Switch
from patchq.judge.forms import Code, Form, Reading, count_run, form_of
from patchq.judge.functions import function_around
from patchq.judge.history import History, Step, Version
from patchq.judge.hunks import Aspect, Hunk
from patchq.judge.overrides import undoing_line
from patchq.judge.places import State, locate
from patchq.judge.reworks import event_of, form_after, names_as_reverted, says_revert
from patchq.judge.switches import find_switch
from patchq.judge.thresholds import NEARBY_LINES, SURROUNDING_LINES
from patchq.judge.token_changes import TokenChange
from patchq.judge.tracker import Passage, Position, Trail, carry, follow, unchanged_in
from patchq.merge.blobs import BlobCache, Span, is_significant, words
from patchq.model.objects import EMPTY_BLOB

_WORDS_COUNTED = 3


class Standing(NamedTuple):
    events: tuple[Event, ...]  # since the landing, oldest first
    end: Position | None = None  # its lines in upstream's last version
    passages: tuple[tuple[Step, Passage], ...] = ()
    is_followed: bool = True


def standing_of(
    history: History, hunk: Hunk, arrival: Arrival, is_minor: Callable[[], bool], *, may_follow: bool
) -> Standing:
    """`is_minor` says whether the hunk only goes with the patch's code. Then nothing but a revert matters."""
    if arrival.position is None:
        return Standing(tuple(_events_of_a_file(history, hunk, arrival)))
    return _LandedHunk(history, hunk, arrival, arrival.position).standing(is_minor, may_follow=may_follow)


def switch_in(history: History, hunk: Hunk, position: Position) -> Switch | None:
    """Checks a hunk that is in place although no known commit brought it."""
    blobs, form = history.blobs, form_of(hunk)
    if form.reading is not Reading.CODE:
        return None
    now = _code_at(blobs, position)
    switch = find_switch(now, form.brought, _in_patch(hunk), _in_patch(hunk))
    return switch if switch and switch.happening.is_setback else None


def _is_like(switch: Switch | None, other: Switch) -> bool:
    return switch is not None and switch.happening.is_setback == other.happening.is_setback


def _in_patch(hunk: Hunk) -> Code:
    return Code(hunk.new_source, hunk.edit[2:])


def _code_at(blobs: BlobCache, position: Position) -> Code:
    blob = position.entry.id
    return Code(blobs.source(position.path, blob, position.span), position.span, blobs.data(blob))


def _events_of_a_file(history: History, hunk: Hunk, arrival: Arrival) -> Iterator[Event]:
    """For a hunk that has no lines: a deletion, a rename, a mode, or the content of a binary file."""
    landing = arrival.step
    version = landing.version
    for step in arrival.later_steps:
        if step.parent != version:
            continue
        version = step.version
        if not history.is_readable(step.new):
            yield Event(Happening.UNREADABLE, step)
        elif _undoes(hunk, landing, step):
            is_meant = says_revert(history, step, landing)
            yield Event(Happening.REVERTED if is_meant else Happening.REVERTED_IN_PASSING, step)
            return
        elif step.new is None:
            yield Event(Happening.REMOVED_WITH_CODE, step)
        elif hunk.aspect is Aspect.CONTENT:
            yield Event(Happening.EDITED, step)


def _undoes(hunk: Hunk, landing: Step, step: Step) -> bool:
    if hunk.aspect is Aspect.DELETION:
        return step.new is not None
    if hunk.aspect is Aspect.NAME:
        return step.new is not None and step.path == landing.old_path
    if hunk.aspect is Aspect.MODE:
        return bool(step.new and landing.new and step.new.mode != landing.new.mode)
    return step.new in (landing.old, hunk.file.old)


class _LandedHunk:
    """The lines of one hunk, from their landing on."""

    def __init__(self, history: History, hunk: Hunk, arrival: Arrival, start: Position) -> None:
        self._history, self._blobs, self._hunk = history, history.blobs, hunk
        self._landing, self._later, self._start = arrival.step, arrival.later_steps, start

    def standing(self, is_minor: Callable[[], bool], *, may_follow: bool) -> Standing:
        if self._unchanged and self._is_plainly_in_effect(self._unchanged):
            return Standing((), self._unchanged)
        if is_minor() and not self._may_be_reverted():
            return Standing((), self._unchanged, is_followed=False)
        if not (may_follow or self._unchanged):
            return Standing(
                (Event(Happening.NOT_FOLLOWED, self._later[-1] if self._later else self._landing),)
            )
        form, events = form_of(self._hunk), list[Event]()
        for step, passage in self._trail.passages:
            if passage.is_move and names_as_reverted(self._history, step, self._landing):
                return Standing(
                    (*events, Event(Happening.REVERTED, step)), self._trail.end, self._trail.passages
                )
            if passage.is_move:
                events.append(Event(self._kind_of_move(passage), step))
            if passage.changes_the_lines:
                change = TokenChange(self._history, form, step, passage)
                event = event_of(change, self._landing)
                form = form_after(change, event)
                if event:
                    events.append(event)
                if event and event.happening.is_revert:
                    return Standing(tuple(events), self._trail.end, self._trail.passages)
        if revert := next(filter(self._puts_removed_lines_back, self._named_reverts), None):
            events.append(Event(Happening.REVERTED, revert))
        elif self._trail.unreadable:
            events.append(Event(Happening.UNREADABLE, self._trail.unreadable))
        elif self._trail.end and form.reading is Reading.CODE:
            events += self._setbacks_around(self._trail.end, form)
        return Standing(tuple(events), self._trail.end, self._trail.passages)

    @cached_property
    def _named_reverts(self) -> list[Step]:
        return [step for step in self._later if names_as_reverted(self._history, step, self._landing)]

    def _puts_removed_lines_back(self, step: Step) -> bool:
        """A removal leaves no lines to follow, and a revert may write the old ones at another place."""
        if self._hunk.added or not self._history.is_readable(step.old, step.new):
            return False
        old, new = (self._blobs.text_of(side) or EMPTY_BLOB for side in (step.old, step.new))
        _, added = self._blobs.changed_lines(old, new)
        return not set(filter(is_significant, self._hunk.removed)).isdisjoint(added)

    @cached_property
    def _last_version(self) -> Version:
        names = dict.fromkeys([self._start.path, *(step.path for step in self._later)])
        return self._history.last_version(list(names))

    @cached_property
    def _unchanged(self) -> Position | None:
        """Most hunks are found this way, which reads no version in between."""
        if self._named_reverts:
            return None  # what looks the same may have come back in another form
        is_free = bool(self._hunk.gained) and language_of(self._start.path) is C  # white space means nothing
        return unchanged_in(self._history, self._start, self._last_version, in_any_layout=is_free)

    @cached_property
    def _trail(self) -> Trail:
        if self._unchanged:
            return Trail((), self._unchanged)
        return follow(self._history, self._start, self._later, from_any_version=False)

    def _may_be_reverted(self) -> bool:
        if self._unchanged or not self._history.is_readable(self._last_version[1]):
            return False
        return locate(self._blobs, self._hunk, *self._last_version).state is State.ORIGINAL

    def _is_plainly_in_effect(self, position: Position) -> bool:
        """Says whether the hunk's function reads as in the patch down to the hunk, which takes no lexing."""
        now, patched = (
            source.text((source.first_line, end + 1))
            for source, (_, end), _ in (self._code(position), _in_patch(self._hunk))
        )
        if now != patched or undoing_line(self._code(position), self._hunk.gained, _in_patch(self._hunk)):
            return False
        return not (self._hunk.removed and self._is_old_code_at(position))

    def _kind_of_move(self, passage: Passage) -> Happening:
        """Code that leave their function without their neighbours may do other work in the new place."""
        assert passage.after
        sides = (passage.before, passage.after)
        was, now = (function_around(self._blobs, side.entry.id, side.span) for side in sides)
        if was is None or (now and not set(was.headings).isdisjoint(now.headings)):
            return Happening.MOVED
        old, new = (self._neighbours(side) for side in sides)
        return Happening.DISPLACED if old.isdisjoint(new) else Happening.MOVED

    def _neighbours(self, position: Position) -> set[bytes]:
        lines, (start, end) = self._blobs.lines(position.entry.id), position.span
        beside = [*lines[max(start - 1, 0) : start], *lines[end : end + 1]]
        return {b"".join(line.split()) for line in beside}

    def _setbacks_around(self, end: Position, form: Form) -> Iterator[Event]:
        """Finds what undoes the hunk without changing its own lines."""
        before = self._blobs.text_of(self._landing.old) or EMPTY_BLOB
        patched = _in_patch(self._hunk)
        landed = self._code(self._start)._replace(whole_text=self._blobs.data(before))

        def switch_at(position: Position) -> Switch | None:
            return find_switch(self._code(position), form.brought, patched, landed)

        if switch := switch_at(end):
            step = self._first_step_with(end, lambda position: _is_like(switch_at(position), switch))
            yield Event(switch.happening, step, switch.share, switch.detail)
        if form.unpatched and self._is_old_code_at(end):
            step = self._first_step_with(end, self._is_old_code_at)
            is_revert = names_as_reverted(self._history, step, self._landing)
            yield Event(Happening.REVERTED if is_revert else Happening.OLD_CODE_BACK, step)

    def _code(self, position: Position) -> Code:
        return _code_at(self._blobs, position)

    @cached_property
    def _old_code(self) -> list[bytes]:
        """The tokens of the lines that the hunk removes, if it takes a word away with them."""
        hunk = self._hunk
        old, new = hunk.old_source.token_texts(hunk.edit[:2]), hunk.new_source.token_texts(hunk.edit[2:])
        return old if any(map(is_word, old)) and Counter(old) != Counter(new) else []

    def _is_old_code_at(self, position: Position) -> bool:
        """Says whether the lines that the hunk removes stand more often than they did when it landed."""
        if position.entry == self._start.entry:
            return False
        if self._touches_removed_lines(position) and not self._touches_removed_lines(self._start):
            return True  # the patch moved them, and they are back in their old order
        if not self._may_have_old_code(position):
            return False
        sides = (position, self._start)
        functions = [
            function_around(self._blobs, one.entry.id, one.span, self._hunk.removed) for one in sides
        ]
        if not self._hunk.lost:  # the hunk only adds to its lines, and other code may well lack that
            spans = [self._with_earlier_branches(one) for one in sides]
        elif all(functions):
            spans = [function.span for function in functions if function]
        elif position.path == self._start.path and not any(functions) and not self._hunk.gained:
            # A line such as an import does the same anywhere in the file.
            now, then = (self._blobs.occurrences(one.entry.id, self._hunk.removed) for one in sides)
            return now > then
        else:
            spans = [(one.span[0] - SURROUNDING_LINES, one.span[1] + SURROUNDING_LINES) for one in sides]
        now = self._count_old_code(position._replace(span=spans[0]))
        return now > 0 and now > self._count_old_code(self._start._replace(span=spans[1]))

    def _with_earlier_branches(self, position: Position) -> Span:
        """Gives the hunk and the line on each side. Under an `else`, it begins at the `if`."""
        source, (start, end), _ = self._code(position)
        starts = [
            branch.span[0]
            for block in blocks_touching(source, position.span)
            if block.span[0] >= start - NEARBY_LINES
            for branch in branches_before(source, block)
        ]
        return min([start - 1, *starts]), end + 1

    def _touches_removed_lines(self, position: Position) -> bool:
        removed, (start, end) = self._hunk.removed, position.span
        if self._hunk.added or not self._hunk.lost:
            return False
        lines = self._blobs.lines(position.entry.id)
        return removed in (lines[max(start - len(removed), 0) : start], lines[end : end + len(removed)])

    def _may_have_old_code(self, position: Position) -> bool:
        """Counting a few of the old words in the text is far quicker than lexing it."""
        sought = sorted(self._hunk.lost or words(self._hunk.removed), key=len)[-_WORDS_COUNTED:]
        sides = self._code(position), self._code(self._start)
        for now, then in ([one.source.data for one in sides], [one.whole_text for one in sides]):
            if any(now.count(word) > then.count(word) for word in sought):
                return bool(self._old_code)
        return False

    def _count_old_code(self, position: Position) -> int:
        return count_run(self._code(position).source.token_texts(position.span), self._old_code)

    def _first_step_with(self, end: Position, is_so: Callable[[Position], bool]) -> Step:
        """Bisects the versions of the file for the commit since which something holds."""
        moves = [step for step, passage in self._trail.passages if passage.is_move]
        steps: Sequence[Step] = self._later
        if moves and end.path != self._start.path:
            steps = self._history.steps_after(moves[-1], end.path)
        readable = [
            step for step in steps if self._history.is_readable(step.new) and self._blobs.text_of(step.new)
        ]

        def holds_after(step: Step) -> bool:
            assert step.new
            position = carry(self._blobs, end, step.path, step.new).after
            return position is not None and is_so(position)

        first = bisect_left(readable, True, key=holds_after)
        if moves and (first == len(readable) or (first == 0 and is_so(self._after_last_move))):
            return moves[-1]
        return readable[first] if first < len(readable) and not is_so(self._start) else self._landing

    @property
    def _after_last_move(self) -> Position:
        return [passage.after for _, passage in self._trail.passages if passage.is_move and passage.after][-1]
