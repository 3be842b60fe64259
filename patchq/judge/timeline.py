"""Follows a hunk through upstream's history, commit by commit, wherever its code goes.

Each version of the file gets the timeline of the version that it was made from, and perhaps one event more.
So a side branch that forked before a landing can't pass for its revert.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from patchq.git.line_diff import edits_touching
from patchq.judge.arrivals import arrival
from patchq.judge.events import Happening, Timeline
from patchq.judge.functions import Function, function_of, functions_around, has_namesakes
from patchq.judge.history import History, Step, Version
from patchq.judge.hunks import Aspect, Hunk
from patchq.judge.moves import Home, find_home, function_left
from patchq.judge.places import Place, State, in_own_function, locate, place_after
from patchq.judge.reverts import later_change
from patchq.judge.thresholds import NEARBY_LINES
from patchq.merge.blobs import Lines
from patchq.model.objects import Entry, TreeId


class Followed(NamedTuple):
    """How a hunk ended up in a tree."""

    timeline: Timeline
    hunk: Hunk  # as restated for the file that has its code now
    entry: Entry | None  # that file
    place: Place
    steps: Sequence[Step]  # that file's history
    seems_in: bool  # a merge would take the hunk for applied, be it in the right place or not


class _Track(NamedTuple):
    place: Place
    timeline: Timeline
    home: Home | None = None  # where the code went, if it has left this file's history


class Follower:
    """Follows one hunk through one file's history, from the step after `start`'s last event."""

    def __init__(
        self, history: History, hunk: Hunk, start: tuple[Entry, Place, Timeline] | None = None
    ) -> None:
        self._history, self._blobs, self._hunk = history, history.blobs, hunk
        self._tracks: dict[Version, _Track] = {}
        self._last: Version = hunk.file.path, start[0] if start else None
        if start:
            self._tracks[self._last] = _Track(start[1], start[2])
        self.steps = (
            history.steps_after(start[2][-1].step, hunk.file.path) if start else history.steps(hunk.file)
        )
        for step in self.steps:
            self._tracks[step.version] = self._advance(step)
            self._last = step.version

    def ending_in(self, tree: TreeId) -> Followed:
        """`tree` is upstream's last one, with any patches that have been carried so far."""
        hunk = self._hunk
        version = self._history.version_in(tree, hunk.file)
        last, known = self._tracks.get(self._last), self._tracks.get(version)
        if known and known.place.state.is_in and not (last and last.home):
            aligned = known.place  # spares a diff of the whole file
        else:
            aligned = locate(self._blobs, hunk, *version)
        if self._successor:
            return self._successor.ending_in(tree)._replace(seems_in=aligned.state.is_in)
        place = self._in_own_function(aligned, version[1])
        timeline = last.timeline if last else Timeline()
        return Followed(timeline, hunk, version[1], place, self.steps, aligned.state.is_in)

    @property
    def has_landed(self) -> bool:
        last = self._tracks.get(self._last)
        return self._successor.has_landed if self._successor else bool(last and last.timeline.landing)

    @cached_property
    def _successor(self) -> "Follower | None":
        last = self._tracks.get(self._last)
        if not (last and last.home):
            return None
        return Follower(self._history, last.home.hunk, (last.home.entry, last.home.place, last.timeline))

    @cached_property
    def _function(self) -> Function | None:
        return function_of(self._blobs, self._hunk) if self._hunk.aspect is Aspect.LINES else None

    @cached_property
    def _lines_to_heading(self) -> int:
        """Gives how far above the hunk its function may start, with room for the function to grow."""
        return (
            2 * (self._hunk.edit.new_start - self._function.span[0]) + NEARBY_LINES if self._function else 0
        )

    def _in_own_function(self, place: Place, entry: Entry | None) -> Place:
        if entry is None or entry.id in (self._hunk.file.old_blob, self._hunk.file.new_blob):
            return place
        function = self._function
        if function and place.window and has_namesakes(self._blobs, function, entry.id):
            around = functions_around(self._blobs, self._hunk)
            function = next((one for one in around if not has_namesakes(self._blobs, one, entry.id)), None)
        return in_own_function(self._blobs, self._hunk, function, place, entry.id)

    def _locate(self, version: Version) -> Place:
        if not self._history.is_readable(version[1]):
            return Place(State.OTHER)
        return self._in_own_function(locate(self._blobs, self._hunk, *version), version[1])

    def _advance(self, step: Step) -> _Track:
        track = self._tracks.get(step.parent) or _Track(self._locate(step.parent), Timeline())
        if track.home:
            return track
        if not self._history.is_readable(step.old, step.new):
            return _Track(self._locate(step.version), track.timeline.then(Happening.UNREADABLE, step))
        place = None
        if track.place.window and step.old and (new := self._blobs.text_of(step.new)):
            # A diff may give the function's lines to a copy of it, and touch nothing but the headings.
            near = track.place.span[0] - self._lines_to_heading, track.place.span[1]
            edits = self._blobs.diff(step.old.id, new).exact_near(near)
            place = place_after(self._blobs, self._hunk, track.place, edits, new)
            if place and not edits_touching(edits, near):
                return _Track(place, track.timeline)
        place = self._in_own_function(place, step.new) if place else self._locate(step.version)
        if (
            self._text(track.place, step.old) == self._text(place, step.new)
            and place.state is track.place.state
            and not (
                function_left(self._blobs, self._function, step) and self._home(step, track.place, place)
            )
        ):
            return _Track(place, track.timeline)
        return self._merged_in(step, track, place) or self._changed(step, track, place)

    def _home(self, step: Step, before: Place, after: Place) -> Home | None:
        return find_home(self._history, self._hunk, self._function, step, before, after)

    def _text(self, place: Place, entry: Entry | None) -> Lines | Entry | None:
        return self._blobs.excerpt(entry.id, place.span) if place.window and entry else entry

    def _merged_in(self, step: Step, first: _Track, place: Place) -> _Track | None:
        """A merge that takes the hunk's lines from another parent takes that parent's timeline with them."""
        for parent in self._history.commit(step.commit).parents[1:]:
            path, entry = version = self._history.lookup(parent, self._hunk.file.names)
            if not (other := self._tracks.get(version)):
                continue
            if self._text(other.place, entry) == self._text(place, step.new) or other.home:
                return other._replace(place=place)
            if other.timeline.landing and not first.timeline.landing:
                return self._changed(step._replace(old_path=path, old=entry), other, place)
        return None

    def _changed(self, step: Step, track: _Track, place: Place) -> _Track:
        before, timeline = track.place, track.timeline
        home = self._home(step, before, place)
        after = home.place if home else place
        landing = None if timeline.revert else timeline.landing
        if home and after.state is before.state:
            happening = None
        elif landing is None:
            happening = arrival(self._blobs, self._hunk, step, before, after)
        elif after.state.is_in:
            happening = Happening.RESTORED if after.state is State.PRESENT is not before.state else None
        elif (home and after.state is State.OTHER) or timeline.leaves(Happening.SUPERSEDED):
            happening = Happening.EDITED
        else:
            happening = later_change(self._history, self._hunk, landing, step, before, after)
        timeline = timeline.then(happening, step) if happening else timeline
        return _Track(place, timeline.then(Happening.MOVED, step) if home else timeline, home)
