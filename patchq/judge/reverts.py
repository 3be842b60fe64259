"""Judges what a later commit did to a hunk that had landed."""

import re
from collections import Counter

from patchq.judge.events import Happening
from patchq.judge.history import History, Step
from patchq.judge.hunks import Aspect, Hunk, is_comment, tokens
from patchq.judge.places import Place, State, replacements
from patchq.judge.thresholds import FEW_NEIGHBOURS
from patchq.merge.blobs import BlobCache, Lines, is_significant, resembles, words

_NUMBER = re.compile(rb"\d{1,9}")
_SAYS_REVERT = re.compile(r"\brevert|\bback(s|ed|ing)? out\b|\broll(s|ed|ing)? ?back\b", re.IGNORECASE)


def later_change(
    history: History, hunk: Hunk, landing: Step, step: Step, before: Place, after: Place
) -> Happening:
    """Names what a commit did that left a landed hunk out, or changed."""
    blobs, commit = history.blobs, history.commit(step.commit)
    names_landing = f"reverts commit {landing.commit[:7]}" in commit.message
    called_revert = names_landing or bool(_SAYS_REVERT.search(commit.subject))
    old, new = (blobs.text_of(side) if hunk.aspect is Aspect.LINES else None for side in (step.old, step.new))
    if new and _stands_elsewhere(blobs, hunk, new):
        return Happening.DISPLACED if after.state is State.ORIGINAL else Happening.EDITED
    restores_content = hunk.aspect is Aspect.CONTENT and step.new and step.new == landing.old
    if after.state is State.ORIGINAL or restores_content or (names_landing and before.state.is_in):
        happening = Happening.REVERTED
    else:
        happening = (
            _effect_on_words(blobs, hunk, step, before, called_revert) if old and new else Happening.EDITED
        )
    if happening is Happening.REVERTED and old and new and not called_revert:
        is_newer = any(_raises_version(hunk, *edit) for edit in replacements(blobs, step, before))
        return Happening.SUPERSEDED if is_newer else _manner_of_revert(blobs, hunk, landing, step, before)
    return happening


def _raises_version(hunk: Hunk, removed: Lines, added: Lines) -> bool:
    """Spots 0.9.2 becoming 0.10.0 in a file that gives each part a line."""
    sides = (hunk.removed, hunk.added, removed, added)
    if not all(side and all(b"version" in line.lower() for line in side) for side in sides):
        return False
    forms = [_NUMBER.sub(b"", b"".join(side)) for side in sides]
    old, new, was, now = ([int(number) for number in _NUMBER.findall(b"".join(side))] for side in sides)
    return forms[0] == forms[1] and forms[2] == forms[3] and new > old and now > was


def _stands_elsewhere(blobs: BlobCache, hunk: Hunk, blob: str) -> bool:
    if hunk.removed or not hunk.is_distinctive:
        return False
    return blobs.occurrences(blob, hunk.added) > blobs.occurrences(hunk.file.old_blob, hunk.added)


def _code_tokens(lines: Lines) -> Counter[bytes]:
    return Counter(tokens(b"".join(line for line in lines if not is_comment(line))))


def _effect_on_words(
    blobs: BlobCache, hunk: Hunk, step: Step, place: Place, called_revert: bool
) -> Happening:
    """Spots a revert amid other changes, such as one target leaving a list that has grown since."""
    ours, former = _code_tokens(hunk.added), _code_tokens(hunk.removed)
    brought, took = ours - former, former - ours
    # Its punctuation may stay to serve other words, as a comma in a list does.
    essence = Counter({token: count for token, count in brought.items() if is_significant(token)}) or brought
    happening = Happening.EDITED
    for removed, added in replacements(blobs, step, place) if brought or took else ():
        was, now = _code_tokens(removed), _code_tokens(added)
        if not (essence <= was - now and took <= now - was):
            continue
        original = set(blobs.lines(hunk.file.old_blob))
        neighbours = [line for line in removed if line in original and is_significant(line)]
        if called_revert or (now - was == took and not (neighbours and not added)):
            return Happening.REVERTED
        if hunk.removed:
            is_erased = bool(took) or any(delimiter in brought for delimiter in (b",", b";", b"|"))
        else:
            is_erased = len(neighbours) <= FEW_NEIGHBOURS and not _is_replaced(hunk, removed, added)
        happening = Happening.ERASED if is_erased else happening
    return happening


def _is_replaced(hunk: Hunk, removed: Lines, added: Lines) -> bool:
    """Says whether some new line is neither a comment nor a new form of one of the hunk's neighbours."""
    others = [line for line in removed if line not in hunk.added]
    in_its_place = (line for line in added if is_significant(line) and not is_comment(line))
    return any(not any(resembles(line, other) for other in others) for line in in_its_place)


def _manner_of_revert(blobs: BlobCache, hunk: Hunk, landing: Step, step: Step, place: Place) -> Happening:
    """Tells a commit that set out to undo the landing from one that did so on the way."""
    old, new = blobs.text_of(landing.old), blobs.text_of(landing.new)
    if not (old and new):
        return Happening.REVERTED
    landed_out, landed_in = map(set, blobs.changed_lines(old, new))

    def undoes(removed: Lines, added: Lines) -> bool:
        if landed_in.issuperset(removed) and landed_out.issuperset(added):
            return True
        return words(removed) - words(added) == hunk.gained and words(added) - words(removed) == hunk.lost

    if all(undoes(*edit) for edit in replacements(blobs, step, None)):
        return Happening.REVERTED
    if any(undoes(*edit) for edit in replacements(blobs, step, place)):
        return Happening.REVERTED_IN_PASSING
    return Happening.REVERTED_BY_REWRITE
