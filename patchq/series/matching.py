"""Answers "is this the same patch?" for two series: two revisions of one version, or two versions.

It goes by names, messages and changed lines, so it needs no upstream.
"""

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


def match(
    old: Sequence[Patch], new: Sequence[Patch], landed: Collection[str], dropped: Collection[str]
) -> dict[str, Patch]:
    """Maps new names to old patches.

    One that `landed` goes on only under its own name or content, and a `dropped` one only under both.
    """
    pairs: dict[str, Patch] = {}
    unpaired = {patch.entry.name: patch for patch in old}
    essences = {id(patch): diff_essence(patch.text.diff) or patch.entry.source for patch in (*old, *new)}

    def pair_by(key: Callable[[Patch], Hashable]) -> None:
        waiting: dict[Hashable, deque[str]] = defaultdict(deque)
        for name, patch in unpaired.items():
            waiting[key(patch)].append(name)
        for patch in new:
            if patch.entry.name not in pairs and key(patch) and (names := waiting.get(key(patch))):
                pairs[patch.entry.name] = unpaired.pop(names.popleft())

    pair_by(lambda patch: (patch.entry.name, essences[id(patch)]))
    for name in dropped:
        unpaired.pop(name, None)
    pair_by(lambda patch: (patch.entry.name, patch.text.message.subject))
    pair_by(lambda patch: essences[id(patch)] and (patch.entry.submodule, essences[id(patch)]))
    pair_by(lambda patch: patch.entry.name)
    for name in landed:
        unpaired.pop(name, None)
    return pairs | _match_edited(unpaired, [patch for patch in new if patch.entry.name not in pairs])


def _is_kin(one: Patch, other: Patch) -> bool:
    return one.entry.submodule == other.entry.submodule and share_lines(one.text.diff, other.text.diff)


def _match_edited(unpaired: dict[str, Patch], new: Sequence[Patch]) -> dict[str, Patch]:
    """Pairs the patches that have both another name and other content."""
    pairs: dict[str, Patch] = {}
    for patch in new:
        namesakes = (one for one in unpaired.values() if _subject(one) == _subject(patch))
        if former := next((one for one in namesakes if _is_kin(one, patch)), None):
            pairs[patch.entry.name] = unpaired.pop(former.entry.name)
    rest = [patch for patch in new if patch.entry.name not in pairs]
    for _, old_name, name in sorted(_resemblances(list(unpaired.values()), rest), reverse=True):
        if old_name in unpaired and name not in pairs:
            pairs[name] = unpaired.pop(old_name)
    for patch in (patch for patch in rest if patch.entry.name not in pairs):  # rewritten and reworded
        near = (one for one in unpaired.values() if {*one.paths} == {*patch.paths})
        rivals = {_subject(one): one.entry.name for one in near if _is_kin(one, patch)}
        for subject in get_close_matches(_subject(patch), rivals, 1, _LEAST_ALIKE_SUBJECTS):
            if _NUMBER.findall(subject) == _NUMBER.findall(_subject(patch)):  # gfx1150 isn't gfx1151
                pairs[patch.entry.name] = unpaired.pop(rivals[subject])
    return pairs


def likely_heir(removed: Patch, remaining: Sequence[Patch]) -> str:
    """Points at a patch that a removed one may have been folded into, which is no proof."""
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
    """Picks the fewest that must have moved: those outside a longest rising run of old places."""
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
    """Sums up an edit. Blank lines and braces count in any order, since diffs align them at will."""
    parts: list[tuple[bytes, ...]] = []
    for lines in (list(removed), list(added)):
        parts += [tuple(filter(_WORD.search, lines)), tuple(sorted(lines))]
    return tuple(parts)


def _facts(file: FileDiff) -> list[bytes]:
    """Lists what a diff does to a file besides changing lines."""
    binary = [file.text[file.header_size :]] if file.is_binary else []
    return [*_HEADER_FACT.findall(file.text[: file.header_size]), *binary]


def diff_essence(diff: bytes) -> tuple[tuple[str, Essence], ...]:
    """Is equal for two diffs that differ in offsets and context alone."""
    found = []
    for file in split_files(diff):
        lines = signed_lines(file)
        sides = ([line for line in lines if line.startswith(sign)] for sign in (b"-", b"+"))
        found.append((file.path, (*essence(*sides), tuple(_facts(file)))))
    return tuple(sorted(found))


def _changes(diff: bytes) -> set[tuple[str, bytes]]:
    """Gives the changed lines that could tell one patch from another, each with its file's last name."""
    found = set()
    for file in split_files(diff):
        lines = [] if file.is_submodule else signed_lines(file)
        telling = [line for line in lines if not _BOILERPLATE.fullmatch(line)] or lines or [b""]
        found |= {(basename(file.path), line[:1] + line[1:].strip()) for line in telling}
    return found


def _places(diff: bytes) -> set[tuple[str, bytes]]:
    """Gives the line above and the line below each edit, passing over those that could be anywhere."""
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
    ours, theirs = _changes(one), _changes(other)
    return len(ours & theirs) > _LEAST_SHARED * min(len(ours), len(theirs))


def survives(old: bytes, new: bytes) -> bool:
    """Says whether `new` keeps any line of `old`, in whichever file, or rewrites it in the same place."""
    before, after = ({line or name for name, line in _changes(diff)} for diff in (old, new))
    return bool(before & after or _places(old) & _places(new))


def content(patch: Patch) -> Hashable:
    """Is equal for two patches that differ in line numbers and context alone."""
    return diff_essence(patch.text.diff) or patch.entry.source


def twins(ours: Sequence[Patch], theirs: Sequence[Patch]) -> dict[int, Patch]:
    """Gives their patch for each position of ours that has one."""
    found: dict[int, Patch] = {}
    rest = {patch.entry.name: patch for patch in theirs}

    def pair(key: Callable[[Patch], Hashable], *, if_kin: bool = False) -> None:
        waiting = {key(patch): patch for patch in reversed(rest.values())}
        for place, patch in enumerate(ours):
            twin = waiting.get(value) if place not in found and (value := key(patch)) else None
            if (
                twin
                and twin.entry.name in rest
                and (not if_kin or share_lines(patch.text.diff, twin.text.diff))
            ):
                found[place] = rest.pop(twin.entry.name)

    pair(lambda patch: patch.entry.name.casefold())
    pair(lambda patch: (lines := content(patch)) and (patch.entry.submodule, lines))
    pair(lambda patch: patch.entry.origin)
    pair(lambda patch: patch.text.message.subject, if_kin=True)
    return found


def record_of(series: Series, entry: PatchEntry) -> DroppedPatch | None:
    same = (one for one in series.dropped if one.name == entry.name or (one.origin or "") == entry.origin)
    return next(same, None)
