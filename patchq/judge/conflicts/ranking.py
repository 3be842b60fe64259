"""Ranks the commits behind a conflict by how much of it they explain.

A hunk conflicts because some words of its old lines are gone from the new base, and others have come. A
commit explains as many of those words as it removed or wrote. So one that only reformatted the lines, or
whose change didn't last, comes after one that rewrote them. One that touched only their neighbours is last.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from patchq.git.line_diff import Edit, edits_touching
from patchq.judge.conflicts.blame import Blame, Suspects, follow_spans, passages_touching
from patchq.judge.history import Step
from patchq.judge.tracker import Passage, Trail
from patchq.merge.blobs import BlobCache, Span, words
from patchq.merge.trees import FileConflict
from patchq.model.objects import EMPTY_BLOB
from patchq.model.verdicts import CommitInfo, ConflictKind

_HUNKS_SAMPLED = 3  # of a file that has too many to follow them all
_LONG_EDIT = 12  # lines; the two sides of a longer edit may not be the same code
_LARGE_FILE = 200_000  # bytes; a larger file gets only the cheap part of the ranking

Words = Counter[bytes]


class Weight(NamedTuple):
    """How much one commit explains of one hunk's conflict. An earlier field counts before a later one."""

    own_words: int  # the lasting changes to the words of the hunk's own lines
    changes_own_lines: bool
    nearby_words: int  # the lasting changes in all that it did on and next to those lines


class Touch(NamedTuple):
    """What one commit did on and next to a hunk's lines."""

    step: Step
    passage: Passage
    edits: Sequence[Edit]  # in the file where the lines were, even if it moved them


class Culprit(NamedTuple):
    commit: str
    is_taken_away: bool
    touch: Touch | None = None
    weight: Weight = Weight(0, False, 0)


class RankedHunk(NamedTuple):
    span: Span  # its old lines
    trail: Trail | None  # their way into the new base
    culprits: list[Culprit]  # the heaviest first


class Ranking(NamedTuple):
    commits: tuple[CommitInfo, ...]  # the one that explains the most first
    hunks: list[RankedHunk]
    whole_file: Culprit | None  # the commit behind a conflict that no hunk's culprit explains


class _Difference(NamedTuple):
    gone: Words
    come: Words

    @classmethod
    def between(cls, was: Words, now: Words) -> "_Difference":
        return cls(was - now, now - was)

    def backwards(self) -> "_Difference":
        return _Difference(self.come, self.gone)

    def shared_with(self, other: "_Difference") -> "_Difference":
        return _Difference(self.gone & other.gone, self.come & other.come)

    def without(self, other: "_Difference") -> "_Difference":
        return _Difference(self.gone - other.gone, self.come - other.come)

    @property
    def size(self) -> int:
        return self.gone.total() + self.come.total()


def rank(blobs: BlobCache, conflict: FileConflict, blame: Blame) -> Ranking:
    spans = blame.spans
    gained, taken_away = (_with_trails(one, conflict, spans) for one in (blame.gained, blame.taken_away))
    hunks = []
    for span in spans:
        culprits = _culprits(blobs, conflict, span, _touches(gained, span), _touches(taken_away, span))
        hunks.append(RankedHunk(span, gained.trails.get(span), culprits))
    whole_file = None if any(hunk.culprits for hunk in hunks) else _whole_file_culprit(conflict, blame)
    return Ranking(_in_order(blame.commits, hunks, whole_file), hunks, whole_file)


def _with_trails(suspects: Suspects, conflict: FileConflict, spans: Sequence[Span]) -> Suspects:
    if suspects.trails or not (suspects.steps and spans):
        return suspects
    if len(suspects.history.blobs.data(conflict.file.old_blob)) > _LARGE_FILE:
        return suspects
    sample = spans[:: len(spans) // _HUNKS_SAMPLED + 1]
    return suspects._replace(trails=follow_spans(suspects.history, conflict, sample))


def _touches(suspects: Suspects, span: Span) -> list[Touch]:
    """Lists the changes to one hunk, the newest first."""
    if span not in suspects.trails:
        return []
    blobs, commits = suspects.history.blobs, {step.commit for step in suspects.steps}
    found = []
    for step, passage in passages_touching(suspects.trails[span]):
        if step.commit in commits:
            before, edits = passage.before, passage.edits
            if passage.is_move or passage.after is None:
                edits = blobs.diff(before.entry.id, _blob_after(blobs, step)).exact_near(before.span)
            found.append(Touch(step, passage, edits_touching(edits, before.span)))
    return found[::-1]


def _blob_after(blobs: BlobCache, step: Step) -> str:
    return blobs.text_of(step.new) or EMPTY_BLOB


def _culprits(
    blobs: BlobCache, conflict: FileConflict, span: Span, gained: list[Touch], taken_away: list[Touch]
) -> list[Culprit]:
    if not (gained or taken_away):
        return []
    scales = _Scales(blobs, conflict, span)
    culprits = [Culprit(one.step.commit, False, one, scales.gained(one, taken_away)) for one in gained]
    culprits += [Culprit(one.step.commit, True, one, scales.taken_away(one, gained)) for one in taken_away]
    return sorted(culprits, key=lambda one: one.weight, reverse=True)


def is_long(edit: Edit) -> bool:
    return max(edit.end - edit.start, edit.new_end - edit.new_start) > _LONG_EDIT


class _Scales:
    """Weighs the commits that touched one hunk."""

    def __init__(self, blobs: BlobCache, conflict: FileConflict, span: Span) -> None:
        self._blobs, self._only_adds = blobs, span[0] == span[1]
        base, ours = conflict.file.old_blob, blobs.text_of(conflict.ours) or EMPTY_BLOB
        self._upstream, self._patch = (
            self._difference(base, side, edits_touching(blobs.edits(base, side), span))
            for side in (ours, conflict.file.new_blob)
        )

    def gained(self, touch: Touch, taken_away: Sequence[Touch]) -> Weight:
        return self._weigh(touch, taken_away, self._upstream, self._patch)

    def taken_away(self, touch: Touch, gained: Sequence[Touch]) -> Weight:
        """Going back over a commit removes what it wrote, and brings back what it removed."""
        return self._weigh(touch, gained, self._upstream.backwards(), self._patch.backwards())

    def _weigh(
        self, touch: Touch, others: Sequence[Touch], upstream: _Difference, patch: _Difference
    ) -> Weight:
        passage = touch.passage
        lasting = self._difference_by(touch).shared_with(upstream)
        if twin := self._twin_of(touch, others):  # both bases have what the two share
            lasting = lasting.without(self._difference_by(twin))
            if not lasting.size:
                return Weight(0, False, 0)
        if self._only_adds:
            own = lasting  # such a hunk has no old lines but its neighbours
        elif passage.changes_the_lines or passage.is_move:
            was = words(self._blobs.excerpt(passage.before.entry.id, passage.before.span))
            own = lasting.shared_with(_Difference(was, self._words_after(touch)))
        else:
            return Weight(0, False, lasting.size)
        # A commit that does the patch's own job is the one to read first, so those words count twice.
        return Weight(own.size + own.shared_with(patch).size, True, lasting.size)

    def _words_after(self, touch: Touch) -> Words:
        after = touch.passage.after
        return words(self._blobs.excerpt(after.entry.id, after.span)) if after else Words()

    def _difference(self, old: str, new: str, edits: Sequence[Edit]) -> _Difference:
        excerpt = self._blobs.excerpt
        return _Difference.between(
            words(line for edit in edits for line in excerpt(old, (edit.start, edit.end))),
            words(line for edit in edits for line in excerpt(new, (edit.new_start, edit.new_end))),
        )

    def _difference_by(self, touch: Touch) -> _Difference:
        blobs = self._blobs
        old, new = touch.passage.before.entry.id, _blob_after(blobs, touch.step)
        found = self._difference(old, new, touch.edits)
        if any(map(is_long, touch.edits)) and len(blobs.data(old)) <= _LARGE_FILE:
            # A diff of reindented code is out of step, so it shows words as gone that are still in the file.
            return found.shared_with(_Difference.between(words([blobs.data(old)]), words([blobs.data(new)])))
        return found

    def _twin_of(self, touch: Touch, others: Sequence[Touch]) -> Touch | None:
        """Finds the same commit on the other base's branch, as a backport is."""
        commit = self._blobs.store.commit
        subject = commit(touch.step.commit).subject if others else ""
        return next((one for one in others if commit(one.step.commit).subject == subject), None)


def _whole_file_culprit(conflict: FileConflict, blame: Blame) -> Culprit | None:
    suspects = blame.gained if blame.gained.steps else blame.taken_away
    steps = suspects.steps
    if not steps or (conflict.kind is ConflictKind.CONTENT and len(blame.commits) > 1):
        return None  # to name one of several changes to a text would be a guess
    # To add or delete the file explains more than to edit it.
    step = next((step for step in steps if not (step.old and step.new)), steps[0])
    return Culprit(step.commit, is_taken_away=suspects is blame.taken_away)


def _in_order(
    commits: Sequence[CommitInfo], hunks: Sequence[RankedHunk], whole_file: Culprit | None
) -> tuple[CommitInfo, ...]:
    """Each hunk counts the same, so a commit gets its share of each one's words."""
    shares: dict[str, float] = defaultdict(float)
    rewrites, nearby = Counter[str](), Counter[str]()
    if whole_file:
        shares[whole_file.commit] = 1
    for hunk in hunks:
        total = sum(one.weight.own_words for one in hunk.culprits) or 1
        for commit, _, _, weight in hunk.culprits:
            shares[commit] += weight.own_words / total
            nearby[commit] += weight.nearby_words
            if weight.changes_own_lines:
                rewrites[commit] += 1
    return tuple(
        sorted(commits, key=lambda one: (shares[one.id], rewrites[one.id], nearby[one.id]), reverse=True)
    )
