"""Finds the upstream commit that looks most like a patch, as one edited in review would."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from patchq.landing.hints import Hints
from patchq.landing.history import History, Step
from patchq.landing.hunks import GPU_TARGET, Aspect, Hunk, hunks_of
from patchq.merge.blobs import BlobCache, is_significant, words
from patchq.merge.change import Change, FileChange

_DIFFERENCE_LINES = 120
_WORDS_WITHOUT_A_LINE = 4


@dataclass(frozen=True)
class Likeness:
    commit: str
    change: Change  # the commit's own, in the patch's files
    lines: float  # the share of the patch's added lines that the commit adds, spacing aside
    words: float  # the share of the words that the patch brings in which the commit brings in too
    names: float  # the same for the words that the files didn't have at all, such as a new target
    focus: float  # the share of the commit's new words, in these files, that are the patch's
    hint: str | None

    @property
    def score(self) -> float:
        score = (max(self.lines, self.words) + self.words + self.names) / 3
        # A large commit has most common words by chance, so it must share some line or name as well.
        return score if self.names or max(self.lines, self.focus) >= 0.5 else score / 2


@dataclass
class _Sample:
    """What a change brings in."""

    lines: Counter[bytes] = field(default_factory=Counter)
    words: Counter[bytes] = field(default_factory=Counter)
    said: Counter[bytes] = field(default_factory=Counter)  # every word of the added lines, new or not

    def add(self, removed: Sequence[bytes], added: Sequence[bytes]) -> None:
        self.lines.update(_squeezed(added) - _squeezed(removed))
        self.words.update(words(added) - words(removed))
        self.said.update(words(added))

    @property
    def targets(self) -> set[bytes]:
        return {target.lower() for word in self.words for target in GPU_TARGET.findall(word)}


def _squeezed(lines: Sequence[bytes]) -> Counter[bytes]:
    return Counter(b"".join(line.split()) for line in lines if is_significant(line))


def _share(part: Counter[bytes], whole: Counter[bytes]) -> float:
    total = sum(len(item) * count for item, count in whole.items())
    return sum(len(item) * count for item, count in (part & whole).items()) / total if total else 0.0


def look_alikes(
    blobs: BlobCache,
    history: History,
    pieces: Sequence[Hunk],
    hints: Hints,
    dismissed: Collection[str],
    since: int,
) -> list[Likeness]:
    """Scores the commits that touch the pieces' files and come after the step `since`, best first.

    Removed lines count for nothing: any rewrite removes the same lines as the patch.
    """
    wanted = _Sample()
    for piece in pieces:
        wanted.add(piece.removed, piece.added)
    if not wanted.words and not wanted.lines:
        return []
    files = list(dict.fromkeys(piece.file for piece in pieces if piece.aspect is Aspect.LINES))
    steps: dict[tuple[int, str], list[Step]] = defaultdict(list)
    for file in files:
        for step in history.steps(file):
            usable = step.order > since and step.new and history.is_readable(step.old, step.new)
            if usable and all(blobs.is_text(side) for side in (step.old, step.new) if side):
                steps[step.order, step.commit].append(step)
    novel: Counter[bytes] | None = None
    found = []
    for (_, commit_id), changed in sorted(steps.items()):
        if commit_id.startswith(tuple(dismissed)):
            continue
        change = tuple(FileChange(step.old_path, step.path, step.old, step.new) for step in changed)
        sample = _sample(blobs, change)
        shared = _share(sample.words, wanted.words) if wanted.words else _share(sample.lines, wanted.lines)
        # A word such as OFF counts only as far as the lines around it match too.
        shared = min(shared, _share(sample.said, wanted.said))
        if not shared or (wanted.targets and wanted.targets.isdisjoint(sample.targets)):
            continue  # nothing in common, or the same boilerplate for another GPU
        if novel is None:
            known = words(line for file in files for line in blobs.lines(file.old_blob))
            novel = Counter(word for word in wanted.words if word not in known)
        commit = history.commit(commit_id)
        if len(commit.parents) > 1 and any(
            _has_same_files(history, side, change) for side in commit.parents[1:]
        ):
            continue
        names = _share(sample.words, novel) if novel else shared
        lines, focus = _share(sample.lines, wanted.lines), _share(wanted.words, sample.words)
        hint = hints.point_at(commit)
        # Two different edits of one line share a word or two, and that makes neither the other.
        if lines or hint or wanted.targets or len(wanted.words & sample.words) >= _WORDS_WITHOUT_A_LINE:
            found.append(Likeness(commit_id, change, lines, shared, names, focus, hint))
    # A merge repeats the commits that it brings in, so it comes after them when it does no better.
    return sorted(found, key=lambda one: -one.score - 0.2 * bool(one.hint) + 0.1 * _is_merge(history, one))


def _is_merge(history: History, likeness: Likeness) -> bool:
    return len(history.commit(likeness.commit).parents) > 1


def _has_same_files(history: History, commit: str, change: Change) -> bool:
    return all(history.lookup(commit, file.names)[1] == file.new for file in change)


def _sample(blobs: BlobCache, change: Change) -> _Sample:
    sample = _Sample()
    for file in change:
        before, after = blobs.lines(file.old_blob), blobs.lines(file.new_blob)
        for edit in blobs.edits(file.old_blob, file.new_blob):
            sample.add(before[edit.start : edit.end], after[edit.new_start : edit.new_end])
    return sample


def difference(blobs: BlobCache, pieces: Sequence[Hunk], likeness: Likeness) -> str:
    """Compares the lines that the patch adds with those that the commit adds in related hunks."""
    ours = words(line for piece in pieces for line in piece.added)
    related = [piece for piece in hunks_of(blobs, likeness.change) if _is_related(ours, words(piece.added))]
    sides = []
    for side in (pieces, related):
        by_path: dict[str, list[str]] = defaultdict(list)
        for piece in side:
            by_path[piece.file.path] += [
                line.decode("utf8", "replace").rstrip("\r\n") for line in piece.added
            ]
        sides.append(by_path)
    lines = []
    for path in sorted(sides[0]):
        labels = (f"{path} (the patch adds)", f"{path} ({likeness.commit[:12]} adds)")
        compared = difflib.unified_diff(
            sides[0][path][:2000], sides[1][path][:2000], *labels, lineterm="", n=2
        )
        lines += list(compared)
    if len(lines) > _DIFFERENCE_LINES:
        lines[_DIFFERENCE_LINES:] = [f"... and {len(lines) - _DIFFERENCE_LINES} more lines"]
    return "\n".join(lines)


def _is_related(ours: Counter[bytes], theirs: Counter[bytes]) -> bool:
    return max(_share(ours, theirs), _share(theirs, ours)) >= 0.3
