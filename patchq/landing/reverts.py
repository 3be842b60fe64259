"""Judges what a later commit did to a piece that had landed."""

import re
from collections import Counter
from enum import Enum, auto

from patchq.git.content import Edit
from patchq.landing.history import History, Step
from patchq.landing.hunks import Aspect, Hunk, is_comment, window
from patchq.merge.blobs import BlobCache, Lines, edits_touching, is_significant, occurrences, resembles, words
from patchq.model.objects import Entry

_TOKEN = re.compile(rb"[\w\x80-\xff]+|\S")
_SAYS_REVERT = re.compile(r"\brevert|\bback(s|ed|ing)? out\b|\broll(s|ed|ing)? ?back\b", re.IGNORECASE)
# When more of the old code than this goes with a piece, its reason to exist has gone too.
_FEW_NEIGHBOURS = 3


class Effect(Enum):
    EDITED = auto()  # or didn't touch it
    SUSPECT = auto()  # what it added is gone, and nothing plainly took its place
    UNDONE = auto()


def _tokens(lines: Lines) -> Counter[bytes]:
    return Counter(_TOKEN.findall(b"".join(line for line in lines if not is_comment(line))))


def says_revert(history: History, step: Step, landing: Step) -> bool:
    commit = history.commit(step.commit)
    return (
        bool(_SAYS_REVERT.search(commit.subject)) or f"reverts commit {landing.commit[:7]}" in commit.message
    )


def _edits_at(blobs: BlobCache, piece: Hunk, old: str, new: str) -> list[Edit]:
    start, end = window(blobs, piece, old)[2]
    return [
        edit
        for edit in edits_touching(blobs.edits(old, new), (start, end))
        if edit.end > start and edit.start < end
    ]


def effect_on_lines(blobs: BlobCache, piece: Hunk, old: str, new: str, *, called_revert: bool) -> Effect:
    """Spots a back-out amid other changes, such as one target leaving a list that has grown since."""
    before, after = blobs.lines(old), blobs.lines(new)
    original = set(blobs.lines(piece.file.old_blob))
    brought, took = (
        _tokens(piece.added) - _tokens(piece.removed),
        _tokens(piece.removed) - _tokens(piece.added),
    )
    # Its punctuation may stay to serve other words, as a comma in a list does.
    essence = Counter({token: count for token, count in brought.items() if is_significant(token)}) or brought
    effect = Effect.EDITED
    for edit in _edits_at(blobs, piece, old, new) if brought or took else ():
        removed, added = before[edit.start : edit.end], after[edit.new_start : edit.new_end]
        gained, lost = _tokens(added) - _tokens(removed), _tokens(removed) - _tokens(added)
        if not (essence <= lost and took <= gained):
            continue
        neighbours = [line for line in removed if line in original and is_significant(line)]
        if called_revert or (gained == took and not (neighbours and not added)):
            return Effect.UNDONE
        if piece.removed:
            leaves_a_list = any(delimiter in brought for delimiter in (b",", b";", b"|"))
            is_suspect = bool(took) or leaves_a_list
        else:
            others = [line for line in removed if line not in piece.added]
            in_its_place = (line for line in added if is_significant(line) and not is_comment(line))
            is_replaced = any(not any(resembles(line, other) for other in others) for line in in_its_place)
            is_suspect = len(neighbours) <= _FEW_NEIGHBOURS and not is_replaced
        effect = Effect.SUSPECT if is_suspect else effect
    return effect


def manner_of_backout(blobs: BlobCache, piece: Hunk, landing: Step, step: Step) -> tuple[bool, bool]:
    """Says whether it left the piece's neighbours alone, and whether it left the whole file alone."""
    sides = (landing.old, landing.new, step.old, step.new)
    if piece.aspect is not Aspect.LINES or not all(side and blobs.is_text(side) for side in sides):
        return True, True
    assert landing.old and landing.new and step.old and step.new
    landed_out, landed_in = map(set, blobs.changed_lines(landing.old.id, landing.new.id))
    before, after = blobs.lines(step.old.id), blobs.lines(step.new.id)

    def undoes(edit: Edit) -> bool:
        removed, added = before[edit.start : edit.end], after[edit.new_start : edit.new_end]
        if landed_in.issuperset(removed) and landed_out.issuperset(added):
            return True
        return words(removed) - words(added) == piece.gained and words(added) - words(removed) == piece.lost

    here = _edits_at(blobs, piece, step.old.id, step.new.id)
    return any(map(undoes, here)), all(map(undoes, blobs.edits(step.old.id, step.new.id)))


def stands_elsewhere(blobs: BlobCache, piece: Hunk, blob: str) -> bool:
    was = occurrences(blobs.lines(piece.file.old_blob), piece.added)
    return occurrences(blobs.lines(blob), piece.added) > was


def is_back(blobs: BlobCache, piece: Hunk, lines: Lines, expected: int = 0) -> bool:
    """Says whether a text has the lines that a piece replaces, and not the ones that it puts there."""
    return (
        any(map(is_significant, piece.removed))
        and occurrences(lines, piece.removed) > expected
        and not (piece.added and occurrences(lines, piece.added))
    )


def new_home(blobs: BlobCache, history: History, piece: Hunk, step: Step) -> str | None:
    """Finds the file to which a commit moved a piece's lines."""
    if not any(map(is_significant, piece.added)):
        return None

    def copies(entry: Entry | None) -> int:
        return occurrences(blobs.lines(entry.id), piece.added) if entry and blobs.is_text(entry) else 0

    for path, old, new in history.other_files(step):
        if copies(new) > copies(old):
            return path
    return None
