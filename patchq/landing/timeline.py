"""Follows each piece of a change through upstream's history: landed, edited, backed out, landed again."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from patchq.git.trees import file_at
from patchq.landing.history import History, Step
from patchq.landing.hunks import GPU_TARGET, Aspect, Hunk, State, hunks_of, state_of, window
from patchq.landing.reverts import (
    Effect,
    effect_on_lines,
    is_back,
    manner_of_backout,
    new_home,
    says_revert,
    stands_elsewhere,
)
from patchq.merge.blobs import BlobCache, edits_touching, is_significant, occurrences
from patchq.merge.change import Change, FileChange
from patchq.model.verdicts import HunkState

_SUSPECT_SHARE = 0.3  # in a patch of many hunks, a few lines that later work removes are ordinary wear
_WORN_SHARE = 0.25
_MOST_BLOCKS_SOUGHT = 50  # past this, one diff is quicker than a search for each


@dataclass
class HunkHistory:
    """What became of one piece."""

    piece: Hunk
    now: State = State.ORIGINAL
    landing: Step | None = None  # the last one that doesn't just repeat an earlier one
    backout: Step | None = None  # since that landing
    backout_is_plain: bool = False  # it put the old lines back, and didn't rewrite their neighbours too
    backout_is_alone: bool = False  # it did nothing to the file but undo parts of the landing
    exact: bool = False  # it was seen as the patch has it, not merely `GONE`
    in_doubt: bool = False  # it landed, but something speaks against its still being there
    suspect: bool = False  # a weaker doubt, which counts only when it concerns much of the patch
    seen_edited: bool = False  # some commit changed it, as opposed to a merge that passed it over
    moved_to: str | None = None  # another file that it went to

    @property
    def state(self) -> HunkState:
        if self.now is State.PRESENT:
            return HunkState.LANDED
        if self.landing is None:
            return HunkState.LANDED if self.now is State.GONE else HunkState.NEEDED
        if self.now is State.GONE:
            return HunkState.LANDED
        if self.backout or (self.now is State.ORIGINAL and not self.moved_to):
            return HunkState.REVERTED
        return HunkState.LANDED_THEN_EDITED

    @property
    def is_landed(self) -> bool:
        return self.state in (HunkState.LANDED, HunkState.LANDED_THEN_EDITED)

    @property
    def untidied(self) -> bool:
        """Says whether other work happened to undo a piece that changes no behaviour."""
        return bool(self.backout) and not self.backout_is_alone and self.piece.is_tidying


@dataclass(frozen=True)
class PatchHistory:
    """What became of a whole change."""

    fates: list[HunkHistory]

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

    def is_worn(self, *, conflicts: bool) -> bool:
        """Says whether later work took some of it back in passing, with no sign that this was the aim."""
        undone = [fate for fate in self.fates if fate.state is HunkState.REVERTED]
        if conflicts and not any(fate.backout_is_plain and fate.piece.weight for fate in undone):
            return True
        return len(undone) < _WORN_SHARE * len(self.fates) and not any(
            fate.backout_is_alone for fate in undone
        )

    def share(self, *states: HunkState) -> float:
        total = sum(fate.piece.weight for fate in self.fates)
        return sum(fate.piece.weight for fate in self.fates if fate.state in states) / max(total, 1)


def _heaviest(steps: list[tuple[Step, Hunk]]) -> str | None:
    weights: Counter[tuple[int, str]] = Counter()
    for step, piece in steps:
        weights[step.order, step.commit] += piece.weight + 1
    return max(weights, key=lambda key: (weights[key], key))[1] if weights else None


def trace(blobs: BlobCache, history: History, change: Change, tree: str) -> PatchHistory:
    """Follows a change through the history, and looks for it in `tree`, where it would be applied."""
    by_file: dict[FileChange, list[HunkHistory]] = defaultdict(list)
    for piece in hunks_of(blobs, change):
        by_file[piece.file].append(HunkHistory(piece))
    for file, fates in by_file.items():
        _follow(blobs, history, file, fates)
        places = ((name, file_at(blobs.store, tree, name)) for name in (file.old_path, file.path))
        path, found = next(((name, entry) for name, entry in places if entry), (file.path, None))
        for fate in fates:
            fate.now = state_of(blobs, fate.piece, path, found)
            fate.exact |= fate.now is State.PRESENT
            if fate.now is State.PRESENT:
                fate.in_doubt = fate.suspect = False
            elif fate.state is HunkState.LANDED_THEN_EDITED:
                fate.in_doubt |= not fate.seen_edited
                if fate.moved_to:
                    _check_new_home(blobs, history, fate, tree)
            if found and blobs.is_text(found) and fate.is_landed:
                fate.in_doubt |= _lost_its_point(blobs, fate, found.id)
    everything = [fate for fates in by_file.values() for fate in fates]
    # Lines that went in some other rewrite may live on in what replaced them.
    sure = {fate.landing.commit for fate in everything if fate.exact and fate.landing}
    for fate in everything if sure else ():
        fate.suspect |= not fate.exact and fate.landing is not None and fate.landing.commit not in sure
    if sum(fate.suspect for fate in everything) >= _SUSPECT_SHARE * len(everything):
        for fate in everything:
            fate.in_doubt |= fate.suspect
    return PatchHistory(everything)


def _follow(blobs: BlobCache, history: History, file: FileChange, fates: list[HunkHistory]) -> None:
    if not (steps := history.steps(file)):
        return
    added = {line for fate in fates for line in fate.piece.added}
    removed = {line for fate in fates for line in fate.piece.removed}
    whole_file = any(fate.piece.aspect is not Aspect.LINES for fate in fates)
    blocks = [b"".join(fate.piece.added) for fate in fates]
    for step in steps:
        landed = [fate for fate in fates if fate.landing and not fate.backout]
        if not history.is_readable(step.old, step.new):
            for fate in landed:
                fate.in_doubt = True  # this step may be the back-out
            continue
        may_land = whole_file or (
            _has_any(blobs, step, blocks) and _shares_lines(blobs, step, removed, added)
        )
        for fate in fates if may_land else landed:
            _advance(blobs, history, fate, step)


def _has_any(blobs: BlobCache, step: Step, blocks: list[bytes]) -> bool:
    """Rules out most commits with no diff at all: what lands must be in the file."""
    if not (step.new and step.new.is_regular):
        return False
    if len(blocks) > _MOST_BLOCKS_SOUGHT:
        return True
    data = blobs.store.read(step.new.id)
    return any(block in data for block in blocks)


def _shares_lines(blobs: BlobCache, step: Step, removed: set[bytes], added: set[bytes]) -> bool:
    """Rules out a commit without lining its file up with the patch."""
    if not (step.new and blobs.is_text(step.new)):
        return False
    if not (step.old and blobs.is_text(step.old)):
        return True
    was, now = blobs.changed_lines(step.old.id, step.new.id)
    return not (removed.isdisjoint(was) and added.isdisjoint(now))


def _advance(blobs: BlobCache, history: History, fate: HunkHistory, step: Step) -> None:
    piece = fate.piece
    after = state_of(blobs, piece, step.path, step.new)
    if fate.landing and not fate.backout:
        fate.exact |= after is State.PRESENT
        if after.is_in:
            fate.suspect = False
        else:
            _after_landing(blobs, history, fate, step, after)
    elif after.is_in and not state_of(blobs, piece, step.old_path, step.old).is_in:
        # A merge that brings in what its other parent had is no landing of its own.
        for parent in history.commit(step.commit).parents[1:]:
            path, theirs = history.lookup(parent, piece.file.names)
            readable = theirs is None or not theirs.is_blob or blobs.store.has(theirs.id)
            if fate.landing and readable and state_of(blobs, piece, path, theirs).is_in:
                return
        fate.landing, fate.backout, fate.moved_to = step, None, None
        fate.in_doubt = fate.suspect = fate.seen_edited = False
        fate.exact = after is State.PRESENT or _makes_same_edit(blobs, piece, step)


def _makes_same_edit(blobs: BlobCache, piece: Hunk, step: Step) -> bool:
    if not (step.old and step.new):
        return False
    before, after = blobs.lines(step.old.id), blobs.lines(step.new.id)
    return any(
        (before[edit.start : edit.end], after[edit.new_start : edit.new_end]) == (piece.removed, piece.added)
        for edit in blobs.edits(step.old.id, step.new.id)
    )


def _after_landing(blobs: BlobCache, history: History, fate: HunkHistory, step: Step, after: State) -> None:
    """Weighs a commit that leaves a landed piece out, or changed."""
    piece, landing = fate.piece, fate.landing
    assert landing
    before = state_of(blobs, piece, step.old_path, step.old)
    if before is State.ORIGINAL or fate.moved_to:
        return  # a branch that forked before the landing, or a file that the piece has left
    fate.seen_edited |= before.is_in
    called_revert = says_revert(history, step, landing)
    effect = Effect.EDITED
    if after is State.ORIGINAL or (piece.aspect is Aspect.CONTENT and step.new and step.new == landing.old):
        effect = Effect.UNDONE
    if piece.aspect is Aspect.LINES and step.old and blobs.is_text(step.old):
        new = step.new.id if step.new and blobs.is_text(step.new) else None
        if new and not piece.removed and piece.is_distinctive and stands_elsewhere(blobs, piece, new):
            fate.in_doubt |= after is State.ORIGINAL
            return
        # Lines that leave with their whole file or surroundings may have gone to another file.
        uprooted = new is None or (
            after is State.OTHER and _lost_surroundings(blobs, piece, step.old.id, new)
        )
        if (
            before.is_in
            and uprooted
            and not called_revert
            and (home := new_home(blobs, history, piece, step))
        ):
            fate.moved_to = home
            return
        if new and effect is Effect.EDITED:
            effect = effect_on_lines(blobs, piece, step.old.id, new, called_revert=called_revert)
    if effect is Effect.UNDONE or (
        before.is_in and f"reverts commit {landing.commit[:7]}" in history.commit(step.commit).message
    ):
        fate.backout = step
        manner = (True, True) if called_revert else manner_of_backout(blobs, piece, landing, step)
        fate.backout_is_plain, fate.backout_is_alone = manner
    fate.suspect |= effect is Effect.SUSPECT


def _lost_surroundings(blobs: BlobCache, piece: Hunk, old: str, new: str) -> bool:
    here = edits_touching(blobs.edits(old, new), window(blobs, piece, old)[2])
    return sum(edit.end - edit.start - (edit.new_end - edit.new_start) for edit in here) > len(piece.added)


def _check_new_home(blobs: BlobCache, history: History, fate: HunkHistory, tree: str) -> None:
    found = history.text_in(tree, fate.moved_to or "")
    lines = blobs.lines(found.id) if found else []
    fate.in_doubt |= is_back(blobs, fate.piece, lines)
    if not fate.piece.removed:
        fate.suspect |= not any(line in lines for line in fate.piece.added if is_significant(line))


def _lost_its_point(blobs: BlobCache, fate: HunkHistory, blob: str) -> bool:
    """Says whether the file, landing or not, still needs what the piece is for."""
    piece = fate.piece
    if piece.aspect is not Aspect.LINES:
        return False
    lines = blobs.lines(blob)
    if fate.state is HunkState.LANDED_THEN_EDITED:
        if is_back(blobs, piece, lines, occurrences(blobs.lines(piece.file.new_blob), piece.removed)):
            return True
        targets = (
            set()
            if fate.moved_to
            else {target for word in piece.gained for target in GPU_TARGET.findall(word)}
        )
        return any(all(target not in line for line in lines) for target in targets)
    if piece.added or not any(map(is_significant, piece.removed)) or blob == piece.file.new_blob:
        return False
    # Upstream may have moved the lines that the patch removes.
    if occurrences(lines, piece.removed) <= occurrences(blobs.lines(piece.file.new_blob), piece.removed):
        return False
    step = fate.landing
    if not (step and step.old and step.new):
        return True
    return occurrences(blobs.changed_lines(step.old.id, step.new.id)[1], piece.removed) > 0
