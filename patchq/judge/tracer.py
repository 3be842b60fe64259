"""Puts both questions to each hunk of a change, and gives the answers to `proof.py` to weigh."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from patchq.code.languages import PROSE, language_of
from patchq.judge.arrivals import Arrival, Search, as_twin, search
from patchq.judge.events import Event, Happening
from patchq.judge.hints import Hints
from patchq.judge.history import History, Step
from patchq.judge.hunks import Aspect, Hunk, characters, hunks_of
from patchq.judge.places import State, locate, locate_in_own_function, own_span, restated
from patchq.judge.proof import Doubt, HunkHistory, PatchHistory
from patchq.judge.standing import Standing, standing_of, switch_in
from patchq.judge.thresholds import DISTINCTIVE_CHARACTERS, MOST_STEPS_FOR_A_PATCH, MOVED_SHARE, SLIGHT_SHARE
from patchq.judge.tracker import Position, added_lines, carry
from patchq.judge.workers import Workers
from patchq.merge.blobs import Lines, is_significant, occurrences
from patchq.merge.change import Change, FileChange
from patchq.model.objects import CommitId, TreeId

_STEPS_WORTH_A_WORKER = 300  # changes to the patched files; fewer are followed in a moment
# A commit can do these without changing the hunk's own lines.
_FROM_OUTSIDE = (Happening.ENCLOSED, Happening.GUARDED, Happening.SWITCHED_OFF, Happening.OLD_CODE_BACK)
# What an event is if its commit does nothing else.
_IF_MEANT = {Happening.REVERTED_IN_PASSING: Happening.REVERTED, Happening.ENCLOSED: Happening.GUARDED}


class _Answers(NamedTuple):
    search: Search
    standing: Standing
    is_twin: bool = False


class _SentAnswers(NamedTuple):
    """`_Answers` as a worker sends them. A hunk holds its process's caches, so it can't be sent."""

    events: tuple[Event, ...]
    arrival: Arrival | None
    steps: Sequence[Step]
    standing: Standing
    is_twin: bool
    moved_to: tuple[str, Lines, Lines] | None  # the path, and the lines above and below the hunk there

    @classmethod
    def of(cls, hunk: Hunk, answers: _Answers) -> "_SentAnswers":
        events, arrival, now, steps = answers.search
        moved_to = None
        if now is not hunk:
            lines = hunk.blobs.lines(now.file.new_blob)
            moved_to = now.file.path, lines[: now.edit.new_start], lines[now.edit.new_end :]
        return cls(events, arrival, steps, answers.standing, answers.is_twin, moved_to)

    def about(self, hunk: Hunk) -> _Answers:
        now = restated(hunk.blobs, hunk, *self.moved_to) if self.moved_to else hunk
        return _Answers(Search(self.events, self.arrival, now, self.steps), self.standing, self.is_twin)


class Tracer:
    """Follows changes through one history. Each hunk is followed once, however often it is asked for."""

    def __init__(self, history: History) -> None:
        self.history, self.blobs = history, history.blobs
        self._hunks: dict[FileChange, list[Hunk]] = {}
        self._hints: dict[FileChange, Hints] = {}
        self._changes: dict[FileChange, Change] = {}
        self._twins: dict[FileChange, Step | None] = {}
        self._has_lasting_code: dict[Change, bool] = {}
        self._work: Counter[Change] = Counter()
        self._answers: dict[Hunk, _Answers] = {}
        self._workers: Workers[list[_SentAnswers]] | None = None
        self._jobs: dict[Change, int] = {}  # the changes that the workers may have followed

    @contextmanager
    def working_ahead(self, workers: int) -> Iterator[None]:
        """Has other processes follow the expected changes. What history says depends on no other patch."""
        changes = list(dict.fromkeys(self._changes.values()))
        if sum(len(self.history.steps(file)) for file in self._changes) < _STEPS_WORTH_A_WORKER:
            yield
            return
        folder = self.blobs.store.path
        self._workers = Workers(lambda job: self._as_a_worker(changes[job]), len(changes), workers, folder)
        self._jobs = {change: job for job, change in enumerate(changes)}
        try:
            yield
        finally:
            self._workers.stop()

    def _as_a_worker(self, change: Change) -> list[_SentAnswers]:
        self.history.may_fetch = False
        sent = [_SentAnswers.of(hunk, self._answers_for(hunk)) for hunk in self.hunks(change)]
        # Past the bound, the answers depend on the order of the questions, which only the caller knows.
        return sent if self._work[change] < MOST_STEPS_FOR_A_PATCH else []

    def _learn_from_workers(self, change: Change) -> None:
        if self._workers and change in self._jobs and (sent := self._workers.result(self._jobs.pop(change))):
            for hunk, answers in zip(self.hunks(change), sent, strict=True):
                self._answers.setdefault(hunk, answers.about(hunk))

    def expect(self, change: Change, hints: Hints) -> None:
        """Notes which commit a change may be the twin of. That commit is tried before any search."""
        self._hints |= dict.fromkeys(change, hints)
        self._changes |= dict.fromkeys(change, change)

    def trace(
        self, change: Change, tree: TreeId, wanted: Callable[[Hunk], bool] | None = None
    ) -> PatchHistory:
        """Follows a change's hunks, and looks for them in `tree`, where they would be applied."""
        for file in change:
            self._changes.setdefault(file, change)
        found = [self._history_of(hunk, change, tree) for hunk in filter(wanted, self.hunks(change))]
        if any(one.setbacks or one.has(Happening.ENCLOSED) for one in found):
            found = self._with_intent(found)
        return PatchHistory(tuple(_with_doubts_of_inexact_hunks(found)))

    def hunks(self, change: Change) -> list[Hunk]:
        for file in change:
            if file not in self._hunks:
                self._hunks[file] = hunks_of(self.blobs, (file,))
        return [hunk for file in change for hunk in self._hunks[file]]

    def state_in(self, tree: TreeId, hunk: Hunk) -> State:
        hunk = self._answers_for(hunk).search.hunk
        return locate_in_own_function(self.blobs, hunk, *self.history.version_in(tree, hunk.file)).state

    def was_ever_in(self, tree: TreeId, hunk: Hunk) -> bool:
        """Says whether upstream has had a hunk at any time, up to and with `tree`."""
        return self._answers_for(hunk).search.arrival is not None or self.state_in(tree, hunk).is_in

    # What history says

    def _answers_for(self, hunk: Hunk) -> _Answers:
        if hunk not in self._answers:
            self._learn_from_workers(self._change_with(hunk))
        if hunk not in self._answers:
            before = self.history.work
            self._answers[hunk] = self._ask(hunk)
            self._work[self._change_with(hunk)] += self.history.work - before
        return self._answers[hunk]

    def _change_with(self, hunk: Hunk) -> Change:
        return self._changes.get(hunk.file, (hunk.file,))

    def _may_follow(self, hunk: Hunk) -> bool:
        return self._work[self._change_with(hunk)] < MOST_STEPS_FOR_A_PATCH

    def _ask(self, hunk: Hunk) -> _Answers:
        step = self._twin_of(hunk.file)
        twin = as_twin(self.history, hunk, step) if step else None
        answers = None
        if twin and twin.arrival:
            answers = _Answers(twin, self._standing(hunk, twin.arrival), is_twin=True)
            if not self._may_have_landed_again(hunk, answers.standing):
                return answers
        if not self._may_follow(hunk):
            return answers or _Answers(Search((), None, hunk, ()), Standing(()))
        found = search(self.history, hunk)
        if answers and step and not (found.arrival and found.arrival.step.order > step.order):
            return answers
        return _Answers(found, self._standing(hunk, found.arrival) if found.arrival else Standing(()))

    def _standing(self, hunk: Hunk, arrival: Arrival) -> Standing:
        may_follow = self._may_follow(hunk)
        return standing_of(self.history, hunk, arrival, lambda: self._is_minor(hunk), may_follow=may_follow)

    def _is_minor(self, hunk: Hunk) -> bool:
        """Says whether a hunk is a comment or a doc, in a patch that has code which was not reverted."""
        if hunk.is_code:
            return False
        if (change := self._change_with(hunk)) not in self._has_lasting_code:
            code = [one for one in self.hunks(change) if one.is_code]
            events = (event for one in code for event in self._answers_for(one).standing.events)
            self._has_lasting_code[change] = bool(code) and not any(one.happening.is_revert for one in events)
        return self._has_lasting_code[change]

    def _may_have_landed_again(self, hunk: Hunk, standing: Standing) -> bool:
        if not any(event.happening.is_setback for event in standing.events):
            return False
        if standing.end is None or not hunk.gained:
            return True
        return all(word in self.blobs.data(standing.end.entry.id) for word in hunk.gained)

    def _twin_of(self, file: FileChange) -> Step | None:
        """Gives the last change to the file by a commit that the patch points at, unless one reverts it."""
        if file not in self._twins:
            self._twins[file] = None
            hints, reverts = self._hints.get(file), list[str]()
            for step in reversed(self.history.steps(file)):
                commit = self.history.commit(step.commit)
                if hints and hints.is_origin(commit) and len(commit.parents) < 2:
                    is_reverted = any(commit.id[:7] in message for message in reverts)
                    self._twins[file] = None if is_reverted else step
                    break
                if "reverts commit" in commit.message:
                    reverts.append(commit.message)
        return self._twins[file]

    # What the tree has

    def _history_of(self, hunk: Hunk, change: Change, tree: TreeId) -> HunkHistory:
        found, standing, is_twin = self._answers_for(hunk)
        events = (*found.events, *standing.events)
        if found.arrival is None:
            return self._without_a_landing(
                HunkHistory(hunk, events, self.state_in(tree, hunk), found.steps), tree
            )
        is_in_tree = self._is_in_tree(standing.end, tree)
        is_untouched = all(event.happening is Happening.MOVED for event in standing.events)
        is_exact = any(event.happening is Happening.LANDED for event in found.events[-2:])
        now = State.PRESENT if is_in_tree and is_untouched and is_exact else self.state_in(tree, hunk)
        one = HunkHistory(hunk, events, now, found.steps)
        # History says that it stands, or where its lines are, and yet the tree doesn't have that.
        is_missed = is_untouched if is_in_tree is None else not is_in_tree
        if is_missed and not (now.is_in or one.revert):
            # An archive may lack a commit that its tag has, and an earlier patch may have changed the lines.
            if now is State.ORIGINAL:
                return HunkHistory(hunk, (), now, found.steps)
            return one.doubting(Doubt.UNEXPLAINED) if standing.is_followed else one
        if one.revert and not now.is_in and self._seems_in(hunk, tree):
            return one.doubting(Doubt.OTHER_FUNCTION)
        if not is_twin and self._removed_lines_live_on(one, change):
            return one.doubting(Doubt.REMOVED_LINES_MOVED)
        return one

    def _is_in_tree(self, position: Position | None, tree: TreeId) -> bool | None:
        """Says whether a tree has lines as upstream's last commit does. Gives None if that has none."""
        if position is None:
            return None
        file = FileChange(position.path, position.path, None, None)
        path, entry = self.history.version_in(tree, file)
        if not (entry and self.blobs.is_text(entry)):
            return False
        return not carry(self.blobs, position, path, entry).changes_the_lines

    def _without_a_landing(self, one: HunkHistory, tree: TreeId) -> HunkHistory:
        if not one.now.is_in:
            return one.doubting(Doubt.OTHER_FUNCTION) if self._seems_in(one.hunk, tree) else one
        hunk = self._answers_for(one.hunk).search.hunk
        path, entry = self.history.version_in(tree, hunk.file)
        place = locate_in_own_function(self.blobs, hunk, path, entry)
        if not (entry and place.window) or entry.id == hunk.file.new_blob:
            return one
        if switch_in(
            self.history, one.hunk, Position(path, entry, own_span(self.blobs, hunk, place, entry.id))
        ):
            return one.doubting(Doubt.NOT_IN_EFFECT)
        if _is_removal(hunk) and self._count(entry.id, hunk) > self._count(hunk.file.new_blob, hunk):
            return one.doubting(Doubt.REMOVED_LINES_MOVED)
        return one

    def _count(self, blob: str, hunk: Hunk) -> int:
        return self.blobs.occurrences(blob, hunk.removed)

    def _seems_in(self, hunk: Hunk, tree: TreeId) -> bool:
        """Says whether a merge would take the hunk for applied, in the right function or not."""
        return locate(self.blobs, hunk, *self.history.version_in(tree, hunk.file)).state.is_in

    def _removed_lines_live_on(self, one: HunkHistory, change: Change) -> bool:
        """A commit that takes lines away and writes them elsewhere has not removed them."""
        hunk, step, blobs = one.hunk, one.landing, self.blobs
        removed: Lines = hunk.removed if _is_removal(hunk) else ()
        if hunk.aspect is Aspect.DELETION and (blob := blobs.text_of(hunk.file.old)):
            removed = blobs.lines(blob)
        if not (step and removed) or hunk.is_comment:
            return False
        own = [line for other in self.hunks(change) for line in other.added]  # the patch may move them itself
        old, new = blobs.text_of(step.old), blobs.text_of(step.new)
        if old and new and occurrences(blobs.changed_lines(old, new)[1], removed) > occurrences(own, removed):
            return True
        wanted = {line.strip() for line in removed if is_significant(line)}
        if characters(list(wanted)) < DISTINCTIVE_CHARACTERS:
            return False
        arrived = wanted.intersection(map(bytes.strip, added_lines(self.history, step)))
        return len(arrived.difference(map(bytes.strip, own))) > MOVED_SHARE * len(wanted)

    # What the commits meant to do

    def _with_intent(self, found: Sequence[HunkHistory]) -> list[HunkHistory]:
        """Tells the setbacks that came with other work from those that were a commit's whole aim."""
        events = [event for one in found for event in one.since_landing]
        commits = {
            one.step.commit for one in events if one.happening.is_setback or one.happening in _IF_MEANT
        }
        busy = {commit for commit in commits if self._does_other_work(commit, found)}

        def with_intent(event: Event) -> Event:
            if event.step.commit in busy:
                return event._replace(is_other_work=True)
            return event._replace(happening=_IF_MEANT.get(event.happening, event.happening))

        return [replace(one, events=tuple(map(with_intent, one.events))) for one in found]

    def _does_other_work(self, commit: CommitId, found: Sequence[HunkHistory]) -> bool:
        events = [event for one in found for event in one.since_landing if event.step.commit == commit]
        developments = [
            one for one in events if one.happening.is_development and one.happening not in _IF_MEANT
        ]
        if developments or any(event.is_other_work for event in events):
            return True
        passages = [
            (step, passage)
            for one in found
            for step, passage in self._answers_for(one.hunk).standing.passages
            if step.commit == commit and passage.changes_the_lines
        ]
        own_paths = {path for event in events for path in (event.step.old_path, event.step.path)}
        for path, _, _ in self.history.change_of(commit):
            if path not in own_paths and language_of(path) is not PROSE:
                return True
        own_edits = {(step.path, edit) for step, passage in passages for edit in passage.own_edits}
        for step in {event.step for event in events}:
            old, new = (self.blobs.text_of(side) for side in (step.old, step.new))
            if old and new and self.history.is_readable(step.old, step.new):
                file = FileChange(step.path, step.path, step.old, step.new)
                others = [
                    one for one in hunks_of(self.blobs, (file,)) if (step.path, one.edit) not in own_edits
                ]
                # Switching lines off, or bringing old ones back, takes an edit or two beside the hunk's own.
                beside = 2 * sum(event.happening in _FROM_OUTSIDE for event in events if event.step == step)
                if sum(not one.is_comment for one in others) > beside:
                    return True
        return False


def _is_removal(hunk: Hunk) -> bool:
    return any(map(is_significant, hunk.removed)) and not any(map(is_significant, hunk.added))


def _with_doubts_of_inexact_hunks(found: Sequence[HunkHistory]) -> Iterator[HunkHistory]:
    """A hunk that upstream only adapted or swept away counts in a commit that has another hunk exactly."""
    own_commits = {one.landing.commit for one in found if one.is_exact and one.landing}
    strays = [
        one for one in found if one.landing and not one.is_exact and one.landing.commit not in own_commits
    ]
    swept = [one for one in strays if one.has(Happening.SWEPT_AWAY)]
    # A merge may line a replacement up as the removal, and then changes nothing.
    is_much = (own_commits or len(swept) == len(found)) and len(swept) >= SLIGHT_SHARE * len(found)
    for one in found:
        if one in swept:
            yield one.doubting(Doubt.REMOVED_BY_OTHER_WORK) if is_much else one
        else:
            yield one.doubting(Doubt.ONLY_ADAPTED) if one in strays else one
