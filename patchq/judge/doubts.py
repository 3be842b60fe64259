"""Finds the signs of each `Doubt` in a hunk that seems to have landed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise

from patchq.git.trees import file_at
from patchq.judge.events import Happening
from patchq.judge.functions import function_in, function_of
from patchq.judge.history import History
from patchq.judge.hunks import Aspect, Hunk, characters, is_comment, tokens, variant_stem
from patchq.judge.places import State
from patchq.judge.proof import Doubt
from patchq.judge.thresholds import DISTINCTIVE_CHARACTERS, LIVES_ON_SHARE, SAME_WORD_RATIO
from patchq.judge.timeline import Followed
from patchq.merge.blobs import BlobCache, Lines, is_significant, occurrences, words
from patchq.merge.change import Change, paths_of
from patchq.model.objects import EMPTY_BLOB, TreeId

_COMMIT_ID = re.compile(rb"[0-9a-f]{7,64}")
_VERSION = re.compile(rb"\d{1,9}(?:\.\d{1,9})+")
_SWITCHES_OFF = re.compile(rb"#\s*if.*|/\*|#\[\[|if\s*\(\s*NOT\b.*|if\s*\(?\s*(?i:0|false)\s*\)?\s*[:{]?")
_NEGATION = re.compile(rb"!(?!=)|[!=](?==)|\b(?:not|NOT)\b|(?<=\bif)n(?=def)|\s")


def doubts_after_edits(blobs: BlobCache, found: Followed) -> Iterator[Doubt]:
    """For a hunk that landed, and no longer reads as in the patch."""
    timeline, hunk = found.timeline, found.hunk
    if timeline.leaves(Happening.SUPERSEDED):
        return
    if timeline.leaves(Happening.UNREADABLE):
        yield Doubt.MISSING_HISTORY
    elif timeline.leaves(Happening.DISPLACED):
        yield Doubt.DISPLACED
    elif timeline.leaves(Happening.ERASED):
        yield Doubt.ERASED
    elif not timeline.leaves(Happening.EDITED) and not timeline.leaves(Happening.ADAPTED):
        yield Doubt.UNEXPLAINED
    if found.place.window and found.entry:
        if _is_back(blobs, hunk, found.entry.id):
            yield Doubt.OLD_LINES_BACK
        place = blobs.lines(found.entry.id)[slice(*found.place.span)]
        if _is_disabled(hunk, found.place.window.wanted, place):
            yield Doubt.DISABLED
        if _is_negated(hunk, found.place.window.wanted, place):
            yield Doubt.NEGATED
        if _is_version_lowered(hunk, place):
            yield Doubt.VERSION_LOWERED
        yield from _replaced_words(blobs, hunk, found.entry.id, place)


def doubts_of_a_removal(history: History, change: Change, found: Followed, tree: TreeId) -> Iterator[Doubt]:
    """A removal has landed only when its lines are gone from the code, wherever that lives now."""
    hunk = found.hunk
    if hunk.aspect is Aspect.DELETION and (blob := history.blobs.text_of(hunk.file.old)):
        removed: Lines = history.blobs.lines(blob)
    else:
        removed = () if any(map(is_significant, hunk.added)) else hunk.removed
    if any(map(is_significant, removed)) and (
        _moved_within_file(history.blobs, found)
        or _moved_to_other_files(history, change, found, removed, tree)
        or _function_returned(history, found)
    ):
        yield Doubt.REMOVED_LINES_MOVED
    elif removed and _came_back_nearby(history.blobs, found):
        yield Doubt.OLD_LINES_BACK


def _is_back(blobs: BlobCache, hunk: Hunk, blob: str) -> bool:
    """Says whether the code has the lines that a hunk replaces, and not the ones that it puts there."""
    lines, patched = blobs.lines(blob), blobs.lines(hunk.file.new_blob)
    if not any(map(is_significant, hunk.removed)) or (hunk.added and occurrences(lines, hunk.added)):
        return False
    # A line such as `return True` turns up in any new function.
    function = function_of(blobs, hunk) if characters(hunk.removed) < DISTINCTIVE_CHARACTERS else None
    if function and (span := function_in(blobs, function, blob)):
        lines, patched = lines[slice(*span)], patched[slice(*function.span)]
    return occurrences(lines, hunk.removed) > occurrences(patched, hunk.removed)


def _is_disabled(hunk: Hunk, wanted: Lines, place: Lines) -> bool:
    """Says whether the hunk's first line now follows a new one that can switch code off."""
    return not hunk.is_tidying and any(
        line in hunk.added[:1] and above not in wanted and _SWITCHES_OFF.fullmatch(above.strip())
        for above, line in pairwise(place)
    )


def _is_version_lowered(hunk: Hunk, place: Lines) -> bool:
    """Spots `numpy>=1.9` where the hunk raised that line to `numpy>=2.1`."""
    was, wanted, now = map(_versions, (hunk.removed, hunk.added, place))
    return any(was[form] < wanted[form] > now[form] for form in was.keys() & wanted.keys() & now.keys())


def _versions(lines: Lines) -> dict[bytes, list[int]]:
    """Maps each line that has a dotted number, less that number, to its parts."""
    found = ((line, _VERSION.search(line)) for line in lines)
    return {_VERSION.sub(b"", line, 1): [*map(int, one[0].split(b"."))] for line, one in found if one}


def _is_negated(hunk: Hunk, wanted: Lines, place: Lines) -> bool:
    """Says whether a negation is the only change to the hunk, with no new `else` to take its branch."""
    if hunk.is_prose or words(place)[b"else"] > words(wanted)[b"else"]:
        return False
    ours, theirs = (
        {b"".join(line.split()): line for line in lines if is_significant(line) and not is_comment(line)}
        for lines in (hunk.added, place)
    )
    lost = [_NEGATION.sub(b"", ours[key]) for key in ours.keys() - theirs.keys()]
    gained = {_NEGATION.sub(b"", theirs[key]) for key in theirs.keys() - ours.keys()}
    return len(lost) == 1 and lost[0] in gained


def _replaced_words(blobs: BlobCache, hunk: Hunk, blob: str, place: Lines) -> Iterator[Doubt]:
    """Spots upstream putting another choice in place of the hunk's, as `sm_100` for `sm_120`."""
    if hunk.is_prose:
        return
    code, here = [line for line in hunk.added if not is_comment(line)], words(place)
    if not (lost := {word for word in words(code) if word in hunk.gained and word not in here}):
        return
    swaps = {(ours, theirs) for ours, theirs in _swaps(code, place) if ours in lost}
    former, now = blobs.data(hunk.file.old_blob), blobs.data(blob)
    if any(variant_stem(word) and word not in now and word not in former for word in lost) or any(
        variant_stem(ours) and variant_stem(ours) == variant_stem(theirs) for ours, theirs in swaps
    ):
        yield Doubt.NUMBERED_NAME_GONE
    elif any(not _is_progress(blobs, hunk, blob, *swap) for swap in swaps):
        yield Doubt.WORD_REPLACED


def _swaps(ours: Lines, theirs: Lines) -> Iterator[tuple[bytes, bytes]]:
    """Pairs the words by which alone a line of ours differs from one of theirs."""
    by_length = defaultdict(list)
    for line in map(tokens, set(theirs).difference(ours)):
        by_length[len(line)].append(line)
    for line in map(tokens, set(ours).difference(theirs)):
        for other in by_length[len(line)] if line[1:] else ():
            if len(differing := {pair for pair in zip(line, other, strict=True) if pair[0] != pair[1]}) == 1:
                yield differing.pop()


def _is_progress(blobs: BlobCache, hunk: Hunk, blob: str, ours: bytes, theirs: bytes) -> bool:
    """Numbers rise, pins move on, spelling improves, and a name may be changed wherever it is used."""
    if ours.isdigit() and theirs.isdigit():
        return int(theirs[:18]) > int(ours[:18])
    if _COMMIT_ID.fullmatch(ours) and _COMMIT_ID.fullmatch(theirs):
        return True
    if hunk.added[1:] and any(ours + b"(" in line for line in hunk.added):
        return True  # one call of a longer block, which still stands
    if (ours + theirs).isalpha() and SequenceMatcher(None, ours, theirs).ratio() >= SAME_WORD_RATIO:
        return True
    was, now = (words([blobs.data(one)]) for one in (hunk.file.new_blob, blob))
    return was[ours] > 1 and ours not in now


def _moved_within_file(blobs: BlobCache, found: Followed) -> bool:
    hunk, step = found.hunk, found.timeline.landing
    if not (found.place.window and found.entry) or found.entry.id == hunk.file.new_blob:
        return False
    if blobs.occurrences(found.entry.id, hunk.removed) <= blobs.occurrences(hunk.file.new_blob, hunk.removed):
        return False
    if not (step and step.old and step.new) or found.place.state is State.GONE:
        return True
    return occurrences(blobs.changed_lines(step.old.id, step.new.id)[1], hunk.removed) > 0


def _came_back_nearby(blobs: BlobCache, found: Followed) -> bool:
    """Says whether a later commit put the removed lines back, at another line of their function or file."""
    hunk, step = found.hunk, found.timeline.landing
    landed = blobs.text_of(step.new) if step else None
    if not (landed and found.place.window and found.entry) or found.entry.id == landed:
        return False
    if not any(is_significant(line) and not is_comment(line) for line in hunk.removed):
        return False
    function = function_of(blobs, hunk)

    def count(blob: str) -> int:
        span = function_in(blobs, function, blob)
        return occurrences(blobs.excerpt(blob, span) if span else [blobs.data(blob)], hunk.removed)

    if function and not function_in(blobs, function, found.entry.id):
        return False
    return count(found.entry.id) > max(count(landed), count(hunk.file.new_blob))


def _function_returned(history: History, found: Followed) -> bool:
    """Says whether the lines went with their function, which a later commit put into another file."""
    blobs, hunk, step = history.blobs, found.hunk, found.timeline.landing
    function = function_of(blobs, hunk) if step and found.place.state is State.GONE else None
    if not (step and function) or function_in(blobs, function, blobs.text_of(found.entry) or EMPTY_BLOB):
        return False
    for _, old, new in history.readable(history.written_after(step.commit), near=step.path):
        blob = blobs.text_of(new) or EMPTY_BLOB
        span = function_in(blobs, function, blob)
        is_new = span and not function_in(blobs, function, blobs.text_of(old) or EMPTY_BLOB)
        if span and is_new and occurrences(blobs.lines(blob)[slice(*span)], hunk.removed):
            return True
    return False


def _moved_to_other_files(
    history: History, change: Change, found: Followed, removed: Lines, tree: TreeId
) -> bool:
    """Says whether the commit that removed the lines wrote them to files that still have them."""
    blobs, step = history.blobs, found.timeline.landing
    code = [line for line in removed if is_significant(line) and not is_comment(line)]
    if step is None or characters(code) < DISTINCTIVE_CHARACTERS:
        return False
    own = paths_of(change) | {step.path}
    others = [one for one in history.written_by(step.commit) if one.path not in own]
    wanted, arrived = {line.strip() for line in code}, set[bytes]()
    for path, old, new in history.readable(others, near=step.path):
        blob = blobs.text_of(new)
        if blob and file_at(blobs.store, tree, path):
            was, now = blobs.changed_lines(blobs.text_of(old) or EMPTY_BLOB, blob)
            arrived |= wanted.intersection(Counter(map(bytes.strip, now)) - Counter(map(bytes.strip, was)))
    # Lines that the patch itself moves to another file are meant to live on.
    for file in change if arrived else ():
        if blobs.text_of(file.new):
            arrived -= set(map(bytes.strip, blobs.changed_lines(file.old_blob, file.new_blob)[1]))
    return len(arrived) >= LIVES_ON_SHARE * len(wanted)
