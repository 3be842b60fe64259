"""Upstream changed a name everywhere in a file, so the patch's lines take the new name too."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

from patchq.merge.alignment import squeeze
from patchq.merge.blobs import Lines
from patchq.merge.hazards import declared_names
from patchq.merge.resolvers.seam import Clash, Replacement, Sides, SuggestedEdit, Trees

_NAME = re.compile(rb"\b[A-Za-z_]\w*")
_VALUES = {b"true", b"false", b"on", b"off", b"yes", b"no", b"none", b"null"}
_LONG = 8
_LEAST_LINES = 2  # one changed line may be another call, and no new name


def suggest(clash: Clash, trees: Trees) -> SuggestedEdit | None:
    names = _new_names(clash.file)
    if not names:
        return None
    base, theirs = ([_rename(line, names) for line in side] for side in (clash.base, clash.theirs))
    others = () if clash.is_moved else tuple(_other_uses(clash, trees, names))
    if theirs == list(clash.theirs) and base == list(clash.base) and not others:
        return None
    suggestion = trees.resolve(replace(clash, base=base, theirs=theirs), after=suggest)
    if suggestion is None:
        return None
    used = _names_in([*clash.base, *clash.theirs, *clash.file.they_added])
    listed = ", ".join(f"{old.decode()} to {new.decode()}" for old, new in names.items() if old in used)
    return replace(suggestion, replacements=suggestion.replacements + others).after(
        f"upstream renamed {listed}"
    )


def _rename(line: bytes, names: Mapping[bytes, bytes]) -> bytes:
    return _NAME.sub(lambda found: names.get(found[0], found[0]), line)


def _names_in(lines: Lines) -> set[bytes]:
    return set(_NAME.findall(b"".join(lines)))


@lru_cache(maxsize=4)
def _new_names(file: Sides) -> dict[bytes, bytes]:
    """Finds the names that are gone from a file, each with the one new name that stands in its places."""
    removed = file.we_removed
    gone = _names_in(removed) - _names_in(file.we_added)
    if gone.isdisjoint(_names_in([*file.they_removed, *file.they_added])):
        return {}
    gone -= _names_in(file.ours)
    before = _by_shape(removed, gone)
    after = _by_shape(file.we_added, _names_in(file.we_added) - _names_in(file.base))
    votes: dict[bytes, Counter[bytes]] = defaultdict(Counter)
    for shape in before.keys() & after.keys():
        if len(before[shape]) == len(after[shape]):
            for old_names, new_names in zip(before[shape], after[shape], strict=True):
                for old, new in set(zip(old_names, new_names, strict=True)):
                    votes[old][new] += 1
    names = {
        old: next(iter(new)) for old, new in votes.items() if len(new) == 1 and new.total() >= _LEAST_LINES
    }
    return {old: new for old, new in sorted(names.items()) if not _is_another_value(old, new)}


def _by_shape(lines: Lines, names: Collection[bytes]) -> dict[bytes, list[list[bytes]]]:
    """Groups lines by what is left of them without `names`, and lists the names of each."""
    shapes = defaultdict(list)
    blanks = dict.fromkeys(names, b"\0")
    for line in lines:
        if found := [name for name in _NAME.findall(line) if name in names]:
            shapes[squeeze(_rename(line, blanks))].append(found)
    return shapes


def _is_another_value(old: bytes, new: bytes) -> bool:
    """`gfx942` is no new name for `gfx940`, nor `OFF` for `ON`."""
    return old.lower() in _VALUES or re.sub(rb"\d\w?", b"", old) == re.sub(rb"\d\w?", b"", new) != old


def _is_global(name: bytes, patched: Lines) -> bool:
    """A long name of several words means the same in another file, unless the patch declares it there."""
    return (
        len(name) >= _LONG
        and bool(re.search(rb"._|[a-z][A-Z]", name))
        and name not in declared_names(patched)
    )


def _other_uses(clash: Clash, trees: Trees, names: Mapping[bytes, bytes]) -> Iterator[Replacement]:
    """Renames in the hunks that merged: of this file, and of others that mean the same by the name."""
    for file in trees.change:
        if file.new is None or not trees.blobs.is_text(file.new):
            continue
        patched = trees.blobs.changed_lines(file.old_blob, file.new_blob)[1]
        if names.keys().isdisjoint(_names_in(patched)):
            continue
        text, own = trees.text(file.path), set(patched)
        upstream_has = _names_in([line for line in text if line not in own])
        here = {
            old: new
            for old, new in names.items()
            if file.path == clash.path
            or (old not in upstream_has and (new in upstream_has or _is_global(old, patched)))
        }
        for number, line in enumerate(text):
            if line in own and (renamed := _rename(line, here)) != line:
                yield Replacement(file.path, number, number + 1, (renamed,))
