"""Finds what a resolution leaves out: what the patch changed, and neither the result nor upstream has.

A resolution often rewrites the patch's lines, as when it merges two lists. So lines are compared by their
words. An added line is lost if a word that it brought is neither at its place in the result, nor anywhere
else in what the resolved patch adds. A removed line is lost if it is still at its place.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from patchq.git.line_diff import Edit, edits_touching
from patchq.git.trees import changes, file_at
from patchq.merge.blobs import WORD, BlobCache, Lines, follow_span, is_significant, readable, resembles, words
from patchq.merge.change import Change, FileChange
from patchq.model.objects import EMPTY_BLOB, Entry
from patchq.model.regex import regex
from patchq.model.verdicts import Loss

_GPU_TARGET = regex(rb"(?<![a-z0-9])(gfx[0-9]{2,3}[0-9a-fx]|sm_[0-9]{2,3}[a-z]?)(?![a-z0-9])", re.I)
_PUNCTUATION = regex(rb"[^\w\s\x80-\xff]")
_LINES_SHOWN = 20

Words = Counter[bytes]


class _Versions(NamedTuple):
    """The blobs of one file."""

    old: str  # before the patch, on its old base
    new: str  # after the patch, on its old base
    upstream: str  # before the resolved patch
    result: str  # after the resolved patch


@dataclass
class _Hunk:
    """One edit of the patch, compared with what the result has at its place."""

    present: list[bytes]  # its new lines that are at its place
    absent: list[bytes]  # its new lines that aren't
    still_there: list[bytes]  # its removed lines that are at its place
    found: Words  # the words that it brought, and that are at its place
    missing: Words  # those that aren't


class _Additions:
    """What the resolved patch adds in any file. Each line and word can account for one of the patch's."""

    def __init__(self, blobs: BlobCache, upstream: str, result: str) -> None:
        self._lines: list[bytes] = []
        self._unused_words: Words = Counter()
        for _, old, new in changes(blobs.store, upstream, result):
            if not (new and blobs.is_text(new)):
                continue
            old_blob = blobs.text_of(old) or EMPTY_BLOB
            for edit in blobs.edits(old_blob, new.id):
                added = blobs.lines(new.id)[edit.new_start : edit.new_end]
                self._lines += added
                self._unused_words.update(
                    _tokens(added) - _tokens(blobs.lines(old_blob)[edit.start : edit.end])
                )
        self._unused_lines = Counter(map(_squeezed, self._lines))

    def use_in_place(self, hunk: _Hunk) -> None:
        self._unused_lines.subtract(map(_squeezed, hunk.present))
        self._unused_words.subtract(hunk.found)

    def seek_elsewhere(self, hunk: _Hunk) -> tuple[list[bytes], Words]:
        """Looks for the rest of a hunk, which may have been moved. Gives the lines and words still lost."""
        lines, missing = [], hunk.missing.copy()
        for line in hunk.absent:
            if self._unused_lines[_squeezed(line)] > 0:
                self._unused_lines[_squeezed(line)] -= 1
                self._unused_words.subtract(moved := _tokens([line]) & missing)
                missing.subtract(moved)
            else:
                lines.append(line)
        if not (hunk.missing or hunk.found):  # it only puts the same words in another order
            return [one for one in lines if not any(_is_in_order(one, new) for new in self._lines)], Counter()
        self._unused_words.subtract(rewritten := missing & self._unused_words)
        missing -= rewritten
        lost = [line for line in lines if not missing.keys().isdisjoint(_tokens([line]))]
        return lost, missing & _tokens(lost)


def find_losses(blobs: BlobCache, change: Change, upstream: str, result: str) -> tuple[Loss, ...]:
    """`change` is the patch as it was. Its resolved form goes from the tree `upstream` to `result`."""
    hunks = {file: _hunks(blobs, _versions(blobs, file, upstream, result)) for file in change}
    additions = _Additions(blobs, upstream, result)
    for hunk in chain.from_iterable(hunks.values()):
        additions.use_in_place(hunk)
    losses = []
    for file in change:
        lines: list[bytes] = []
        targets: set[str] = set()
        for hunk in hunks[file]:
            lost_lines, lost_words = additions.seek_elsewhere(hunk)
            lines += [b"-" + line for line in hunk.still_there]
            lines += [b"+" + line for line in lost_lines]
            targets.update(found.decode().lower() for found in _GPU_TARGET.findall(b" ".join(lost_words)))
        if lines or _lacks_file_change(blobs, file, upstream, result):
            losses.append(Loss(file.path, len(lines), tuple(sorted(targets)), readable(lines, _LINES_SHOWN)))
    return tuple(losses)


def _entry(blobs: BlobCache, file: FileChange, tree: str) -> Entry | None:
    """Finds the file under the patch's name for it, or else under its name from before a rename."""
    return file_at(blobs.store, tree, file.path) or file_at(blobs.store, tree, file.old_path)


def _versions(blobs: BlobCache, file: FileChange, upstream: str, result: str) -> _Versions | None:
    """Gives None unless the file is a text in all four."""
    entries = file.old, file.new, _entry(blobs, file, upstream), _entry(blobs, file, result)
    if not all(blobs.is_text(entry) for entry in entries if entry):
        return None
    return _Versions(*(entry.id if entry else EMPTY_BLOB for entry in entries))


def _hunks(blobs: BlobCache, versions: _Versions | None) -> list[_Hunk]:
    if versions is None:
        return []
    renamed = _names_gone_upstream(blobs, versions)
    repeated = {line for line, n in Counter(map(_squeezed, blobs.lines(versions.old))).items() if n > 1}
    edits = blobs.edits(versions.old, versions.new)
    return [_compare(blobs, versions, edit, renamed, repeated) for edit in edits]


def _names_gone_upstream(blobs: BlobCache, versions: _Versions) -> set[bytes]:
    """A resolution has to do without the names that upstream removed from the file, so they are no loss."""
    if versions.upstream == EMPTY_BLOB:
        return set()
    gone = words(blobs.lines(versions.old)).keys() - words(blobs.lines(versions.upstream)).keys()
    return {word for word in gone if not _GPU_TARGET.search(word)}


def _compare(
    blobs: BlobCache, versions: _Versions, edit: Edit, renamed: set[bytes], repeated: set[bytes]
) -> _Hunk:
    old, result = blobs.lines(versions.old), blobs.lines(versions.result)
    removed, added = old[edit.start : edit.end], blobs.lines(versions.new)[edit.new_start : edit.new_end]
    edits = blobs.edits(versions.old, versions.result)
    near = edits_touching(edits, (edit.start, edit.end))
    went = [line for one in near for line in old[one.start : one.end]]
    came = [line for one in near for line in result[one.new_start : one.new_end]]
    in_place = result[slice(*follow_span(edits, (edit.start, edit.end)))]

    brought, taken = _difference(added, removed), _difference(removed, added)
    absent = _not_among(added, [*came, *removed])
    present = _not_among(added, absent)
    # A line that is there as it was written accounts for all of its words.
    found = brought & ((_tokens(came) - _tokens(went)) | (_tokens(added) - _tokens(absent)))
    missing = Counter({word: n for word, n in (brought - found).items() if word not in renamed})
    if taken and not brought:
        absent = []  # the edit only takes something away, which `still_there` is about
    unchanged = set(in_place) - set(came)
    still_there = [
        line for line in _not_among(removed, added) if _is_still_there(line, taken, unchanged, came)
    ]
    # A line that the file repeats, such as `endif()`, may be there by chance if the other lines are gone.
    distinct = {_squeezed(line) for line in removed} - repeated
    if distinct and distinct.isdisjoint(map(_squeezed, still_there)):
        still_there = []
    return _Hunk(present, absent, still_there, found, missing)


def _is_still_there(line: bytes, taken: Words, unchanged: set[bytes], came: Lines) -> bool:
    """True if the line is at its place, or upstream's new form of it has the words that the patch removed."""
    unwanted = _tokens([line]).keys() & taken.keys()
    if not unwanted:
        return False
    if line in unchanged:
        return True
    longest = max(unwanted, key=len)  # testing for one word first is much quicker
    candidates = (other for other in came if longest in other)
    return any(unwanted <= _tokens([other]).keys() and resembles(line, other) for other in candidates)


def _tokens(lines: Iterable[bytes]) -> Words:
    text = b"\n".join(lines)
    return words([text]) + Counter(_PUNCTUATION.findall(text))


def _difference(lines: Lines, others: Lines) -> Words:
    """Gives the words that `lines` have more of. Punctuation counts only if it is all that differs."""
    if words(lines) == words(others):
        return _tokens(lines) - _tokens(others)
    return words(lines) - words(others)


def _is_in_order(line: bytes, other: bytes) -> bool:
    """True if `other` has all the words of `line` in the same order, perhaps with more between them."""
    remaining = iter(WORD.findall(other))
    return all(word in remaining for word in WORD.findall(line))


def _squeezed(line: bytes) -> bytes:
    return b"".join(line.split())


def _not_among(lines: Lines, others: Lines) -> list[bytes]:
    """Ignores white space, blank lines and lone brackets. Each of `others` stands for one line only."""
    available, left = Counter(map(_squeezed, others)), []
    for line in filter(is_significant, lines):
        available[_squeezed(line)] -= 1
        if available[_squeezed(line)] < 0:
            left.append(line)
    return left


def _lacks_file_change(blobs: BlobCache, file: FileChange, upstream: str, result: str) -> bool:
    """True if the result lacks a change that isn't about lines: a deletion, a name, a mode or a binary."""
    now = _entry(blobs, file, result)
    if file.new is None or now is None:
        return (file.new is None) != (now is None) and not (file.new and blobs.is_text(file.new))
    if file.old and file.old.mode != file.new.mode != now.mode:
        return True
    if file.old_path != file.path and not file_at(blobs.store, result, file.path):
        return True
    is_binary = _versions(blobs, file, upstream, result) is None
    return is_binary and file.old_blob != file.new.id != now.id and now == _entry(blobs, file, upstream)
