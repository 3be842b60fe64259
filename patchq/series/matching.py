"""Answers "is this the same patch?" for two series: two revisions of one version, or two versions.

It goes by names, messages and changed lines, so it needs no upstream.
"""

import hashlib
import re
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from difflib import get_close_matches
from itertools import pairwise
from posixpath import basename

from patchq.model.series import DroppedPatch, PatchEntry, Series
from patchq.patch.diff import FileDiff, split_files
from patchq.patch.hunk import body_lines, signed_lines
from patchq.series.stack import Patch

_LEAST_SHARED_IF_RENAMED = 0.5
_LEAST_ALIKE_SUBJECTS = 0.6
_NUMBER = re.compile(r"\d+")
_COMMON_LINE = 20  # a line in more patches than this tells none of them apart


class _Pairing:
    """Pairs the patches of two series, one test after another. Each patch is paired at most once."""

    def __init__(self, ours: Sequence[Patch], theirs: Sequence[Patch]) -> None:
        self._ours = ours
        self.unpaired = {patch.entry.name: patch for patch in theirs}
        self.pairs: dict[int, Patch] = {}  # their patch, by the index of ours

    def by(self, key: Callable[[Patch], Hashable], *, if_sharing_lines: bool = False) -> None:
        """Pairs patches whose keys are equal and not empty. Several with one key are paired in order."""
        waiting: dict[Hashable, deque[Patch]] = defaultdict(deque)
        for patch in self.unpaired.values():
            waiting[key(patch)].append(patch)
        for index, patch in enumerate(self._ours):
            if index in self.pairs or not (value := key(patch)) or not waiting[value]:
                continue
            if not if_sharing_lines or share_lines(patch.text.diff, waiting[value][0].text.diff):
                self.pairs[index] = self.unpaired.pop(waiting[value].popleft().entry.name)

    def exclude(self, names: Iterable[str]) -> None:
        for name in names:
            self.unpaired.pop(name, None)


def _content_in_repository(patch: Patch) -> Hashable:
    lines = content(patch)
    return (patch.entry.submodule, lines) if lines else None


def twins(ours: Sequence[Patch], theirs: Sequence[Patch]) -> dict[int, Patch]:
    """Finds our patches in another version. Returns their patch for each index of ours that has one.

    In doubt, two patches count as different. Otherwise a patch could seem to be ported when it isn't.
    """
    pairing = _Pairing(ours, theirs)
    pairing.by(lambda patch: patch.entry.name.casefold())
    pairing.by(lambda patch: patch.entry.first_name.casefold())
    pairing.by(_content_in_repository)
    pairing.by(lambda patch: patch.entry.origin)
    pairing.by(lambda patch: patch.text.message.subject, if_sharing_lines=True)
    return pairing.pairs


def match(
    old: Sequence[Patch], new: Sequence[Patch], landed: Collection[str], dropped: Collection[str]
) -> dict[str, Patch]:
    """Finds what each new patch was before a change. Returns the old patches by their new names.

    An old patch that has `landed` is paired only by its name or its content. A `dropped` one needs both.
    """
    pairing = _Pairing(new, old)
    pairing.by(lambda patch: (patch.entry.name, content(patch)))
    pairing.exclude(dropped)
    pairing.by(lambda patch: (patch.entry.name, patch.text.message.subject))
    pairing.by(_content_in_repository)
    pairing.by(lambda patch: patch.entry.name)
    pairing.by(lambda patch: patch.entry.first_name)
    pairing.exclude(landed)
    pairs = {new[index].entry.name: patch for index, patch in pairing.pairs.items()}
    return pairs | _match_edited(pairing.unpaired, [patch for patch in new if patch.entry.name not in pairs])


def _are_related(one: Patch, other: Patch) -> bool:
    return one.entry.submodule == other.entry.submodule and share_lines(one.text.diff, other.text.diff)


def _match_edited(unpaired: dict[str, Patch], new: Sequence[Patch]) -> dict[str, Patch]:
    """Pairs the patches that have both another name and other content."""
    pairs: dict[str, Patch] = {}
    for patch in new:
        namesakes = (one for one in unpaired.values() if _subject(one) == _subject(patch))
        if former := next((one for one in namesakes if _are_related(one, patch)), None):
            pairs[patch.entry.name] = unpaired.pop(former.entry.name)
    rest = [patch for patch in new if patch.entry.name not in pairs]
    for _, old_name, name in sorted(_resemblances(list(unpaired.values()), rest), reverse=True):
        if old_name in unpaired and name not in pairs:
            pairs[name] = unpaired.pop(old_name)
    for patch in (patch for patch in rest if patch.entry.name not in pairs):  # rewritten and reworded
        near = (one for one in unpaired.values() if {*one.paths} == {*patch.paths})
        rivals = {_subject(one): one.entry.name for one in near if _are_related(one, patch)}
        for subject in get_close_matches(_subject(patch), rivals, 1, _LEAST_ALIKE_SUBJECTS):
            if _NUMBER.findall(subject) == _NUMBER.findall(_subject(patch)):  # gfx1150 isn't gfx1151
                pairs[patch.entry.name] = unpaired.pop(rivals[subject])
    return pairs


def likely_successor(removed: Patch, remaining: Sequence[Patch]) -> str:
    """Returns a sentence about the patch that a removed one may have been merged into, or "". It is no
    proof.
    """
    added = {line for line in _lines(removed) if line[1].startswith(b"+")}
    near = (patch for patch in remaining if not {*patch.paths}.isdisjoint(removed.paths))
    shared, name = max(((len(added & _lines(patch)), patch.entry.name) for patch in near), default=(0, ""))
    return f" {name} has {shared} of its {len(added)} added lines." if 2 * shared > len(added) else ""


def _subject(patch: Patch) -> str:
    return patch.text.message.subject.lower()


def _lines(patch: Patch) -> set[tuple[str, bytes]]:
    files = split_files(patch.text.diff)
    return {(file.path, line) for file in files for line in signed_lines(file) if line[1:].strip()}


def _resemblances(old: Sequence[Patch], new: Sequence[Patch]) -> list[tuple[float, str, str]]:
    """Returns (share of common lines, old name, new name) for each pair that shares more than half."""
    diffs = {patch.entry.name: patch.text.diff for patch in old}
    old_lines = {patch.entry.name: _lines(patch) for patch in old}
    holders = defaultdict(list)
    for name, lines in old_lines.items():
        for line in lines:
            holders[line].append(name)
    found = []
    for patch in new:
        lines = _lines(patch)
        shared = Counter(
            name for line in lines if len(holders[line]) <= _COMMON_LINE for name in holders[line]
        )
        for name, number in shared.items():
            # Two edits of one line share half their lines, and may have nothing else in common.
            share = 2 * number / (len(lines) + len(old_lines[name]))
            if share > _LEAST_SHARED_IF_RENAMED and share_lines(diffs[name], patch.text.diff):
                found.append((share, name, patch.entry.name))
    return found


def out_of_order(places: Sequence[int]) -> set[int]:
    """Returns the fewest old positions that must have moved: those outside a longest increasing run."""
    ends: list[int] = []
    before: dict[int, int | None] = {}
    for place in places:
        length = bisect_left(ends, place)
        before[place] = ends[length - 1] if length else None
        ends[length : length + 1] = [place]
    moved = set(places)
    kept = ends[-1] if ends else None
    while kept is not None:
        moved.remove(kept)
        kept = before[kept]
    return moved


_WORD = re.compile(rb"\w")


_BOILERPLATE = re.compile(rb".(\W*(else|endif|fi|done|end|break|return)?\W*|\s*#\s*(if|elif|endif).*)")


_LEAST_SHARED = 0.25


_HEADER_FACT = re.compile(rb"^(?:new|deleted|rename|copy) .*", re.MULTILINE)


Essence = tuple[tuple[bytes, ...], ...]


def essence(removed: Iterable[bytes], added: Iterable[bytes]) -> Essence:
    """Summarises an edit. The order of blank lines and braces is ignored, as diffs align them differently."""
    parts: list[tuple[bytes, ...]] = []
    for lines in (list(removed), list(added)):
        parts += [tuple(filter(_WORD.search, lines)), tuple(sorted(lines))]
    return tuple(parts)


def _facts(file: FileDiff) -> list[bytes]:
    """Lists what a diff does to a file besides changing lines."""
    binary = [file.text[file.header_size :]] if file.is_binary else []
    return [*_HEADER_FACT.findall(file.text[: file.header_size]), *binary]


def diff_essence(diff: bytes) -> tuple[tuple[str, Essence], ...]:
    """Returns a value that is equal for two diffs that differ only in line numbers and context."""
    found = []
    for file in split_files(diff):
        lines = signed_lines(file)
        sides = ([line for line in lines if line.startswith(sign)] for sign in (b"-", b"+"))
        found.append((file.path, (*essence(*sides), tuple(_facts(file)))))
    return tuple(sorted(found))


def _changes(diff: bytes) -> set[tuple[str, bytes]]:
    """Returns the changed lines that can identify a patch, each with its file's base name."""
    found = set()
    for file in split_files(diff):
        lines = [] if file.is_submodule else signed_lines(file)
        telling = [line for line in lines if not _BOILERPLATE.fullmatch(line)] or lines or [b""]
        found |= {(basename(file.path), line[:1] + line[1:].strip()) for line in telling}
    return found


def _places(diff: bytes) -> set[tuple[str, bytes]]:
    """Returns the context line above and below each edit. It skips common lines such as `}`."""
    found = set()
    for file in split_files(diff):
        lines = [line for line in body_lines(file) if line[:1] != b" " or not _BOILERPLATE.fullmatch(line)]
        for above, below in pairwise(lines):
            if above.startswith(b" ") and below.startswith((b"+", b"-")):
                found.add((basename(file.path), b"after" + above))
            elif above.startswith((b"+", b"-")) and below.startswith(b" "):
                found.add((basename(file.path), b"before" + below))
    return found


def share_lines(one: bytes, other: bytes) -> bool:
    """Says whether two diffs have enough changed lines in common to be forms of one patch."""
    ours, theirs = _changes(one), _changes(other)
    return len(ours & theirs) > _LEAST_SHARED * min(len(ours), len(theirs))


def survives(old: bytes, new: bytes) -> bool:
    """Says whether `new` keeps any line of `old`, in whichever file, or rewrites it in the same place."""
    before, after = ({line or name for name, line in _changes(diff)} for diff in (old, new))
    return bool(before & after or _places(old) & _places(new))


def content(patch: Patch) -> Hashable:
    """Returns a value that is equal for two patches that differ only in line numbers and context."""
    return diff_essence(patch.text.diff) or patch.entry.source


def form_of(patch: Patch) -> str:
    """Returns a digest of the changed lines. Workspaces store it, so no release may change it."""
    return hashlib.sha256(ascii(diff_essence(patch.text.diff)).encode()).hexdigest()[:8]


def record_of(series: Series, entry: PatchEntry) -> DroppedPatch | None:
    """Returns the series' record of dropping this patch, if it has one."""
    for record in series.dropped:
        has_its_name = record.name == entry.name or record.first_name == entry.first_name
        if has_its_name or (entry.origin and record.origin == entry.origin):
            return record
    return None
