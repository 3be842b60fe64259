"""Judges whether a commit brought a hunk that upstream lacked."""

from difflib import SequenceMatcher

from patchq.judge.events import Happening
from patchq.judge.history import Step
from patchq.judge.hunks import Hunk, tokens
from patchq.judge.places import Place, State, replacements
from patchq.judge.thresholds import MOST_ADAPTED_LINES
from patchq.merge.blobs import BlobCache, Lines, is_significant, resembles


def arrival(blobs: BlobCache, hunk: Hunk, step: Step, before: Place, after: Place) -> Happening | None:
    if before.state.is_in:
        return None
    if after.state is State.PRESENT:
        return Happening.LANDED
    is_text = blobs.text_of(step.old) and blobs.text_of(step.new) and before.window
    made = replacements(blobs, step, before) if is_text else []
    if after.state is State.GONE:
        # A diff can split one replacement at a brace, into the removal and an addition.
        wanted = after.window.wanted if after.window else ()
        is_replaced = any(is_significant(line) and line not in wanted for _, added in made for line in added)
        is_exact = (hunk.removed, hunk.added) in made and not is_replaced
        return Happening.LANDED if is_exact else Happening.SWEPT_AWAY
    if any(
        _code(removed) == _code(hunk.removed) and _code(added) == _code(hunk.added) != []
        for removed, added in made
    ):
        return Happening.ADAPTED
    if not 0 < len(hunk.removed) == len(hunk.added) <= MOST_ADAPTED_LINES:
        return None
    theirs = [
        pair
        for removed, added in made
        if len(removed) == len(added)
        for pair in zip(removed, added, strict=True)
    ]
    is_adapted = all(
        any(resembles(old, was) and _word_edits(old, new) == _word_edits(was, now) for was, now in theirs)
        for old, new in zip(hunk.removed, hunk.added, strict=True)
    )
    return Happening.ADAPTED if is_adapted and hunk.gained else None


def _code(lines: Lines) -> list[bytes]:
    return [line for line in lines if line.strip()]


def _word_edits(old: bytes, new: bytes) -> list[tuple[list[bytes], list[bytes]]]:
    """Lists what an edit replaces in a line, each time with the word before it."""
    was, now = tokens(old), tokens(new)
    steps = SequenceMatcher(None, was, now, autojunk=False).get_opcodes()
    return [(was[max(a - 1, 0) : b], now[c:d]) for kind, a, b, c, d in steps if kind != "equal"]
