"""Follows each piece of a change through upstream's history: landed, edited, backed out, landed again."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from patchq.engine.change import Change, FileChange
from patchq.engine.history import History, Step
from patchq.engine.pieces import GPU_TARGET, Aspect, Piece, State, pieces_of, state_of, window
from patchq.engine.texts import Texts, edits_touching, is_significant, occurrences, words
from patchq.git.content import Edit
from patchq.git.trees import file_at
from patchq.model.objects import EMPTY_BLOB
from patchq.model.verdicts import HunkState

_MOST_BLOCKS_SOUGHT = 50  # past this, one diff is quicker than a search for each


@dataclass
class Fate:
    """What became of one piece."""

    piece: Piece
    now: State = State.ORIGINAL
    landing: Step | None = None  # the last one that doesn't just repeat an earlier one
    backout: Step | None = None  # since that landing
    backout_is_plain: bool = False  # it put the old lines back, and didn't rewrite their neighbours too
    backout_is_alone: bool = False  # it did nothing to the file but undo parts of the landing
    exact: bool = False  # it was seen as the patch has it, not merely `GONE`
    in_doubt: bool = False  # it landed, but something speaks against its still being there

    @property
    def state(self) -> HunkState:
        if self.now is State.PRESENT:
            return HunkState.LANDED
        if self.landing is None:
            return HunkState.LANDED if self.now is State.GONE else HunkState.NEEDED
        if self.now is State.GONE:
            return HunkState.LANDED
        if self.backout or self.now is State.ORIGINAL:
            return HunkState.REVERTED
        return HunkState.LANDED_THEN_EDITED

    @property
    def is_landed(self) -> bool:
        return self.state in (HunkState.LANDED, HunkState.LANDED_THEN_EDITED)

    @property
    def plainly_undone(self) -> bool:
        return self.state is HunkState.REVERTED and self.backout_is_plain

    @property
    def untidied(self) -> bool:
        """Says whether other work happened to undo a piece that changes no behaviour."""
        return bool(self.backout) and not self.backout_is_alone and self.piece.is_tidying


@dataclass(frozen=True)
class Trace:
    """What became of a whole change."""

    fates: list[Fate]

    @property
    def commit(self) -> str | None:
        """Names the commit that landed the most of it."""
        landed = [(fate.landing, fate.piece) for fate in self.fates if fate.landing]
        return _heaviest([pair for pair in landed if not pair[1].is_tidying] or landed)

    @property
    def reverted_by(self) -> str | None:
        undone = [fate for fate in self.fates if fate.state is HunkState.REVERTED]
        if not any(fate.piece.is_distinctive for fate in undone) and not self.once_whole:
            return None  # a brace that came and went says nothing about this patch
        return _heaviest([(fate.backout, fate.piece) for fate in undone if fate.backout])

    @property
    def once_whole(self) -> bool:
        """Says whether all of it landed, whatever came after."""
        if not self.fates or not all(fate.landing or fate.is_landed for fate in self.fates):
            return False
        # Upstream may remove the same lines for reasons of its own, so removals alone must match exactly.
        return all(fate.exact for fate in self.fates) or any(
            fate.exact and any(map(is_significant, fate.piece.added)) for fate in self.fates
        )

    @property
    def is_proven(self) -> bool:
        essential = [fate for fate in self.fates if fate.is_landed or not fate.untidied]
        if len(essential) < len(self.fates) and all(fate.piece.is_tidying for fate in essential):
            return False
        return self.once_whole and all(fate.is_landed and not fate.in_doubt for fate in essential)

    def share(self, *states: HunkState) -> float:
        total = sum(fate.piece.weight for fate in self.fates)
        return sum(fate.piece.weight for fate in self.fates if fate.state in states) / max(total, 1)


def _heaviest(steps: list[tuple[Step, Piece]]) -> str | None:
    weights: Counter[tuple[int, str]] = Counter()
    for step, piece in steps:
        weights[step.order, step.commit] += piece.weight + 1
    return max(weights, key=lambda key: (weights[key], key))[1] if weights else None


def trace(texts: Texts, history: History, change: Change, tree: str) -> Trace:
    """Follows a change through the history, and looks for it in `tree`, where it would be applied."""
    by_file: dict[FileChange, list[Fate]] = defaultdict(list)
    for piece in pieces_of(texts, change):
        by_file[piece.file].append(Fate(piece))
    for file, fates in by_file.items():
        _follow(texts, history, file, fates)
        places = ((name, file_at(texts.store, tree, name)) for name in (file.old_path, file.path))
        path, found = next(((name, entry) for name, entry in places if entry), (file.path, None))
        for fate in fates:
            fate.now = state_of(texts, fate.piece, path, found)
            fate.exact |= fate.now is State.PRESENT
            if fate.now is State.PRESENT:
                fate.in_doubt = False
            if found and texts.is_text(found) and fate.is_landed:
                fate.in_doubt |= _lost_its_point(texts, fate, found.id)
    return Trace([fate for fates in by_file.values() for fate in fates])


def _follow(texts: Texts, history: History, file: FileChange, fates: list[Fate]) -> None:
    added = {line for fate in fates for line in fate.piece.added}
    removed = {line for fate in fates for line in fate.piece.removed}
    whole_file = any(fate.piece.aspect is not Aspect.LINES for fate in fates)
    blocks = [b"".join(fate.piece.added) for fate in fates]
    for step in history.steps(file):
        landed = [fate for fate in fates if fate.landing and not fate.backout]
        if not history.is_readable(step.old, step.new):
            for fate in landed:
                fate.in_doubt = True  # this step may be the back-out
            continue
        may_land = whole_file or (
            _has_any(texts, step, blocks) and _shares_lines(texts, step, removed, added)
        )
        for fate in fates if may_land else landed:
            _advance(texts, history, fate, step)


def _has_any(texts: Texts, step: Step, blocks: list[bytes]) -> bool:
    """Rules out most commits with no diff at all: what lands must be in the file."""
    if not (step.new and step.new.is_regular):
        return False
    if len(blocks) > _MOST_BLOCKS_SOUGHT:
        return True
    data = texts.store.read(step.new.id)
    return any(block in data for block in blocks)


def _shares_lines(texts: Texts, step: Step, removed: set[bytes], added: set[bytes]) -> bool:
    """Rules out a commit without lining its file up with the patch."""
    if not (step.new and texts.is_text(step.new)):
        return False
    if not (step.old and texts.is_text(step.old)):
        return True
    was, now = texts.changed_lines(step.old.id, step.new.id)
    return not (removed.isdisjoint(was) and added.isdisjoint(now))


def _advance(texts: Texts, history: History, fate: Fate, step: Step) -> None:
    piece = fate.piece
    after = state_of(texts, piece, step.path, step.new)
    if fate.landing and not fate.backout:
        fate.exact |= after is State.PRESENT
        if not after.is_in and _backs_out(texts, history, fate, step, after):
            fate.backout = step
            fate.backout_is_plain, fate.backout_is_alone = _manner_of_backout(texts, history, fate, step)
    elif after.is_in and not state_of(texts, piece, step.old_path, step.old).is_in:
        # A merge that brings in what its other parent had is no landing of its own.
        for parent in history.commit(step.commit).parents[1:]:
            path, theirs = history.lookup(parent, piece.file.names)
            readable = theirs is None or not theirs.is_blob or texts.store.has(theirs.id)
            if fate.landing and readable and state_of(texts, piece, path, theirs).is_in:
                return
        fate.landing, fate.backout, fate.in_doubt = step, None, False
        fate.exact = after is State.PRESENT or _makes_same_edit(texts, piece, step)


def _makes_same_edit(texts: Texts, piece: Piece, step: Step) -> bool:
    if not (step.old and step.new):
        return False
    before, after = texts.lines(step.old.id), texts.lines(step.new.id)
    return any(
        (before[edit.start : edit.end], after[edit.new_start : edit.new_end]) == (piece.removed, piece.added)
        for edit in texts.edits(step.old.id, step.new.id)
    )


def _backs_out(texts: Texts, history: History, fate: Fate, step: Step, after: State) -> bool:
    piece, landing = fate.piece, fate.landing
    assert landing
    before = state_of(texts, piece, step.old_path, step.old)
    if before is State.ORIGINAL:
        return False  # a branch that forked before the landing
    if before.is_in and re.search(
        rf"reverts commit {landing.commit[:7]}", history.commit(step.commit).message
    ):
        return True
    if piece.aspect is Aspect.CONTENT and step.new and step.new == landing.old:
        return True
    if piece.aspect is not Aspect.LINES or not all(
        side and texts.is_text(side) for side in (step.old, step.new)
    ):
        return after is State.ORIGINAL
    assert step.old and step.new
    if not piece.removed and piece.is_distinctive and _stands_elsewhere(texts, piece, step.new.id):
        fate.in_doubt |= after is State.ORIGINAL
        return False
    return after is State.ORIGINAL or _takes_words_back(texts, piece, step.old.id, step.new.id)


def _manner_of_backout(texts: Texts, history: History, fate: Fate, step: Step) -> tuple[bool, bool]:
    piece, landing = fate.piece, fate.landing
    assert landing
    sides = (landing.old, landing.new, step.old, step.new)
    if "revert" in history.commit(step.commit).subject.lower():
        return True, True
    if piece.aspect is not Aspect.LINES or not all(side and texts.is_text(side) for side in sides):
        return True, True
    assert landing.old and landing.new and step.old and step.new
    landed_out, landed_in = map(set, texts.changed_lines(landing.old.id, landing.new.id))
    before, after = texts.lines(step.old.id), texts.lines(step.new.id)

    def undoes(edit: Edit) -> bool:
        removed, added = before[edit.start : edit.end], after[edit.new_start : edit.new_end]
        if landed_in.issuperset(removed) and landed_out.issuperset(added):
            return True
        return words(removed) - words(added) == piece.gained and words(added) - words(removed) == piece.lost

    edits = texts.edits(step.old.id, step.new.id)
    start, end = window(texts, piece, step.old.id)[2]
    here = [edit for edit in edits_touching(edits, (start, end)) if edit.end > start and edit.start < end]
    return any(map(undoes, here)), all(map(undoes, edits))


def _stands_elsewhere(texts: Texts, piece: Piece, blob: str) -> bool:
    return occurrences(texts.lines(blob), piece.added) > occurrences(
        texts.lines(piece.file.old_blob), piece.added
    )


def _takes_words_back(texts: Texts, piece: Piece, old: str, new: str) -> bool:
    """Spots a back-out amid other changes, such as one target leaving a list that has grown since."""
    start, end = window(texts, piece, old)[2]
    before, after = texts.lines(old), texts.lines(new)
    original = set(texts.lines(piece.file.old_blob)) if piece.file.old_blob != EMPTY_BLOB else set()
    for edit in edits_touching(texts.edits(old, new), (start, end)):
        removed, added = before[edit.start : edit.end], after[edit.new_start : edit.new_end]
        if not added and any(line in original and is_significant(line) for line in removed):
            continue  # the code around it went too
        gained, lost = words(added) - words(removed), words(removed) - words(added)
        if (piece.gained or piece.lost) and piece.gained <= lost and gained == piece.lost:
            return True
    return False


def _lost_its_point(texts: Texts, fate: Fate, blob: str) -> bool:
    """Says whether the file, landing or not, still needs what the piece is for."""
    piece = fate.piece
    if piece.aspect is not Aspect.LINES:
        return False
    lines = texts.lines(blob)
    if fate.state is HunkState.LANDED_THEN_EDITED:
        targets = {target for word in piece.gained for target in GPU_TARGET.findall(word)}
        return any(all(target not in line for line in lines) for target in targets)
    if piece.added or not any(map(is_significant, piece.removed)) or blob == piece.file.new_blob:
        return False
    # Upstream may have moved the lines that the patch removes.
    if occurrences(lines, piece.removed) <= occurrences(texts.lines(piece.file.new_blob), piece.removed):
        return False
    step = fate.landing
    if not (step and step.old and step.new):
        return True
    return occurrences(texts.changed_lines(step.old.id, step.new.id)[1], piece.removed) > 0
