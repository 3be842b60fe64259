"""Scores how much upstream's commits look like a patch, as one edited in review would."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from operator import mul
from typing import NamedTuple

from patchq.judge import thresholds
from patchq.judge.hints import Hints
from patchq.judge.history import History, Step
from patchq.judge.hunks import Aspect, Hunk, hunks_of, variant_stem
from patchq.judge.proof import HunkHistory
from patchq.merge.blobs import BlobCache, Lines, absent_words, is_significant, words
from patchq.merge.change import Change, FileChange
from patchq.model.objects import CommitId

_DIFFERENCE_LINES = 120
# A commit's hunk is shown beside the patch when they share this much of their words.
_RELATED_SHARE = 0.3


class Likeness(NamedTuple):
    commit: CommitId
    change: Change  # the commit's own, in the patch's files
    lines: float  # the share of the patch's added lines that the commit adds, spacing aside
    words: float  # the share of the words that the patch brings in which the commit brings in too
    names: float  # the same for the words that the files didn't have at all, such as a new target
    focus: float  # the share of the commit's new words, in these files, that are the patch's
    hint: str | None

    @property
    def score(self) -> float:
        score = (max(self.lines, self.words) + self.words + self.names) / 3
        return score if self.names or max(self.lines, self.focus) >= thresholds.FOCUS else score / 2


@dataclass
class _Sample:
    """What a change brings in."""

    lines: Counter[bytes] = field(default_factory=Counter)
    words: Counter[bytes] = field(default_factory=Counter)
    said: Counter[bytes] = field(default_factory=Counter)  # every word of the added lines, new or not
    replaced: set[bytes] = field(default_factory=set)

    @classmethod
    def of(cls, edits: Iterable[tuple[Lines, Lines]]) -> "_Sample":
        sample = cls()
        for removed, added in edits:
            lines, said = _squeezed(added), words(added)
            sample.lines.update(lines - _squeezed(removed) if removed else lines)
            sample.words.update(said - words(removed) if removed else said)
            sample.said.update(said)
            sample.replaced.update(filter(is_significant, removed) if added else ())
        return sample

    def add(self, other: "_Sample") -> None:
        self.lines.update(other.lines)
        self.words.update(other.words)
        self.said.update(other.said)
        self.replaced.update(other.replaced)


def _squeezed(lines: Lines) -> Counter[bytes]:
    return Counter(b"".join(line.split()) for line in lines if is_significant(line))


def _share(part: Counter[bytes], whole: Counter[bytes]) -> float:
    shared = sum(len(item) * min(part[item], whole[item]) for item in part.keys() & whole.keys())
    return shared / sum(map(mul, map(len, whole), whole.values())) if shared else 0.0


class Scorer:
    """Scores the commits of one history. Each commit's change to some files is summed up once."""

    def __init__(self, history: History) -> None:
        self._history, self._blobs = history, history.blobs
        self._samples: dict[Change, _Sample] = {}

    def rank(
        self, hunks: Sequence[HunkHistory], hints: Hints, dismissed: Collection[str], since: int
    ) -> list[Likeness]:
        """Scores the commits that touch the hunks' files and come after the step `since`, best first.

        Removed lines count for nothing: any rewrite removes the same lines as the patch.
        """
        hunks = [one for one in hunks if one.hunk.aspect is Aspect.LINES]
        changes = self._changes(hunks, dismissed, since)
        wanted = _Sample.of((one.hunk.removed, one.hunk.added) for one in hunks if changes)
        if not wanted.words and not wanted.lines:
            return []
        texts = [self._blobs.data(blob) for blob in {one.hunk.file.old_blob for one in hunks}]
        novel = Counter(absent_words(wanted.words, texts))
        scored = (self._score(commit, change, wanted, novel, hints) for commit, change in changes.items())
        return sorted(filter(None, scored), key=self._rank_of, reverse=True)

    def _rank_of(self, likeness: Likeness) -> tuple[bool, bool, float]:
        """A merge only repeats what it brings in, so it comes after other commits that are alike enough."""
        is_merge = len(self._history.commit(likeness.commit).parents) > 1
        is_alike = likeness.score >= (thresholds.ALIKE_WITH_HINT if likeness.hint else thresholds.ALIKE)
        return is_alike and not is_merge, is_alike and bool(likeness.hint), likeness.score

    def _changes(
        self, hunks: Sequence[HunkHistory], dismissed: Collection[str], since: int
    ) -> dict[CommitId, Change]:
        files = {one.hunk.file: self._history.steps(one.hunk.file) for one in hunks}
        homes = {one.steps[0]: one.steps for one in hunks if one.steps}
        changes: dict[CommitId, Change] = {}
        for step in sorted(
            {step for steps in (*files.values(), *homes.values()) for step in steps}, key=_order
        ):
            if step.order > since and not step.commit.startswith(tuple(dismissed)) and self._is_text(step):
                file = FileChange(step.old_path, step.path, step.old, step.new)
                changes[step.commit] = (*changes.get(step.commit, ()), file)
        return changes

    def _is_text(self, step: Step) -> bool:
        is_usable = step.new and self._history.is_readable(step.old, step.new)
        return bool(is_usable) and all(self._blobs.is_text(side) for side in (step.old, step.new) if side)

    def _sample(self, change: Change) -> _Sample:
        """Each file is summed up once, since patches with other files meet the same commits."""
        if change not in self._samples:
            if len(change) == 1:
                sample = _Sample.of((one.removed, one.added) for one in hunks_of(self._blobs, change))
            else:
                sample = _Sample()
                for file in change:
                    sample.add(self._sample((file,)))
            self._samples[change] = sample
        return self._samples[change]

    def _score(
        self, commit_id: CommitId, change: Change, wanted: _Sample, novel: Counter[bytes], hints: Hints
    ) -> Likeness | None:
        sample = self._sample(change)
        shared = _share(sample.words, wanted.words) if wanted.words else _share(sample.lines, wanted.lines)
        # A word such as OFF counts only as far as the lines around it match too.
        shared = shared and min(shared, _share(sample.said, wanted.said))
        variants = {word for word in novel if variant_stem(word)} if shared else set()
        if not shared or _is_for_other_variants(variants, sample.words):
            return None
        commit = self._history.commit(commit_id)
        if any(self._has_same_files(side, change) for side in commit.parents[1:]):
            return None
        lines, hint = _share(sample.lines, wanted.lines), hints.point_at(commit)
        in_common = wanted.words.keys() & sample.words.keys()
        says_it_all = in_common == wanted.words.keys() and not wanted.replaced.isdisjoint(sample.replaced)
        is_telling = variants & in_common or len(in_common) >= thresholds.WORDS_WITHOUT_A_LINE or says_it_all
        if not (lines or hint or is_telling):
            return None
        names = _share(sample.words, novel) if novel else shared
        return Likeness(commit_id, change, lines, shared, names, _share(wanted.words, sample.words), hint)

    def _has_same_files(self, commit: CommitId, change: Change) -> bool:
        return all(self._history.lookup(commit, file.names)[1] == file.new for file in change)


def _order(step: Step) -> tuple[int, str]:
    return step.order, step.path


def _is_for_other_variants(ours: set[bytes], theirs: Collection[bytes]) -> bool:
    """Spots the same boilerplate for a sibling, such as `gfx1201` where the patch brings `gfx1151`."""
    if not ours:
        return False
    shared = {word.lower() for word in ours}.intersection(map(bytes.lower, theirs))
    unmatched = {*map(variant_stem, ours)}.difference(map(variant_stem, shared))
    return bool(unmatched) and not unmatched.isdisjoint(map(variant_stem, theirs))


def difference(blobs: BlobCache, hunks: Sequence[Hunk], likeness: Likeness) -> str:
    """Compares the lines that the patch adds with those that the commit adds in related hunks."""
    ours = words(line for hunk in hunks for line in hunk.added)
    related = [hunk for hunk in hunks_of(blobs, likeness.change) if _is_related(ours, words(hunk.added))]
    sides = []
    for side in (hunks, related):
        by_path: dict[str, list[str]] = defaultdict(list)
        for hunk in side:
            by_path[hunk.file.path] += [line.decode("utf8", "replace").rstrip("\r\n") for line in hunk.added]
        sides.append(by_path)
    lines: list[str] = []
    for path in sorted(sides[0].keys() | sides[1].keys()):
        labels = (f"{path} (the patch adds)", f"{path} ({likeness.commit[:12]} adds)")
        lines += difflib.unified_diff(sides[0][path][:2000], sides[1][path][:2000], *labels, lineterm="", n=2)
    if len(lines) > _DIFFERENCE_LINES:
        lines[_DIFFERENCE_LINES:] = [f"... and {len(lines) - _DIFFERENCE_LINES} more lines"]
    return "\n".join(lines)


def _is_related(ours: Counter[bytes], theirs: Counter[bytes]) -> bool:
    return max(_share(ours, theirs), _share(theirs, ours)) >= _RELATED_SHARE
