"""Works out which GPU targets an arch name covers, such as gfx110X or a family.

When that is unclear, the name covers more targets, so that no patch is left out of a build.
"""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from patchq.model.regex import regex

Families = Mapping[str, tuple[str, ...]]

# TheRock's three kinds of GPU.
_KINDS = {
    "dcgpu": "908 90a 940 941 942 950 1250 1251",
    "dgpu": "803 900 904 906 1010 1011 1012 1030 1031 1032 1034 1100 1101 1102 1200 1201",
    "igpu": "902 909 90c 1013 1033 1035 1036 1103 1150 1151 1152 1153",
}
_KIND_OF = {f"gfx{number}": kind for kind, numbers in _KINDS.items() for number in numbers.split()}
KNOWN_TARGETS = tuple(_KIND_OF)
# LLVM's generic targets are wildcards, as gfx10-3-generic is for gfx103x, apart from these.
_GENERIC = {
    "9": ("gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"),
    "9-4": ("gfx94?", "gfx950"),
    "12": ("gfx120?",),
}
_GENERIC_NAME = regex(r"gfx(\d+)(-\d)?-generic")
_KIND_SUFFIX = regex(r"(gfx[0-9a-f]*)(x*)(?:-([a-z]+))?")
_WELL_FORMED = regex(r"gfx\d{2,3}[0-9a-f]|gfx[\d?]*[?*][\w?*]*|sm_?\d+\w*|x86.*|a(rm|arch|md)64|\*")


class _Targets(NamedTuple):
    patterns: tuple[str, ...]  # in which `?` is one character and `*` is any run
    ruled_out: frozenset[str] = frozenset()
    takes_new: bool = False  # a target that patchq doesn't know may well be a member

    def has(self, pattern: str) -> bool:
        is_new = pattern.startswith("gfx") and pattern.isalnum() and pattern not in _KIND_OF
        return (self.takes_new and is_new) or (
            pattern not in self.ruled_out and any(_intersect(own, pattern) for own in self.patterns)
        )


def normal_arch(name: str) -> str:
    return name.partition(":")[0].lower()


def _spelled(name: str) -> tuple[str, ...]:
    """Returns the patterns that a name means without the map's families, such as `gfx110?` for gfx110X."""
    if generic := _GENERIC_NAME.fullmatch(name.replace("_", "-")):
        major, minor = generic[1], generic[2] or ""
        return _GENERIC.get(major + minor, (f"gfx{major}{minor[1:] or '?'}?",))
    if found := _KIND_SUFFIX.fullmatch(name):
        return (found[1] + "?" * len(found[2]),)
    kind = name.removesuffix("-all")
    return tuple(arch for arch, own in _KIND_OF.items() if own == kind != name) or (name,)


def _targets(name: str, families: Families) -> _Targets:
    name = normal_arch(name)
    members = next((found for family, found in families.items() if family.lower() == name), ())
    listed = tuple(pattern for member in members for pattern in _spelled(normal_arch(member)))
    is_kind = name.endswith("-all") and name.removesuffix("-all") in _KINDS
    own = _spelled(name)
    if listed and not (is_kind or name.startswith("gfx")):
        return _Targets(listed)
    # A family's list may be out of date. So its name still covers every target that matches it,
    # except those that are known to be another kind of GPU.
    kind = name.rpartition("-")[2] if listed else ""
    others = {arch for arch, theirs in _KIND_OF.items() if kind in _KINDS and theirs != kind}
    return _Targets((*listed, *own), frozenset(others.difference(listed)), is_kind)


@cache
def _intersect(left: str, right: str) -> bool:
    """Says whether some name fits both patterns."""
    if left.startswith("*"):
        return _intersect(left[1:], right) or (bool(right) and _intersect(left, right[1:]))
    if right.startswith("*"):
        return _intersect(right, left)
    if not left or not right:
        return left == right
    return (left[0] == right[0] or "?" in (left[0], right[0])) and _intersect(left[1:], right[1:])


def arches_overlap(left: Iterable[str], right: Iterable[str], families: Families) -> bool:
    ours, theirs = ([_targets(name, families) for name in side] for side in (left, right))
    return any(
        (any(map(one.has, other.patterns)) and any(map(other.has, one.patterns))) or _takes_new(one, other)
        for one in ours
        for other in theirs
    )


def _takes_new(one: _Targets, other: _Targets) -> bool:
    return any(
        side.takes_new and any(map(side.has, rest.patterns)) for side, rest in ((one, other), (other, one))
    )


def single_targets(name: str, families: Families) -> list[str]:
    """Lists the targets that a name covers. A wildcard becomes one made-up target, with `z` in its place."""
    return [re.sub(r"[?*]", "z", pattern) for pattern in _targets(name, families).patterns]


def is_well_formed(name: str, families: Families) -> bool:
    is_listed = normal_arch(name) in map(str.lower, families)
    return is_listed or all(map(_WELL_FORMED.fullmatch, _spelled(normal_arch(name))))


def is_known(name: str, families: Families) -> bool:
    """Says whether a name stands for some real target. Only AMD's are listed."""
    if not is_well_formed(name, families):
        return False
    listed = [member for members in families.values() for member in members]
    return not name.lower().startswith("gfx") or arches_overlap([name], [*_KIND_OF, *listed], families)


def nearest_arch(name: str, likely: Iterable[str], families: Families) -> str | None:
    """Finds the name that a mistyped one may have meant. In a tie, names in `likely` win."""
    from difflib import SequenceMatcher

    typed = normal_arch(name).translate(str.maketrans("oli", "011")) if name[:3].lower() == "gfx" else ""
    spellings = {normal_arch(name), typed}

    def likeness(other: str) -> float:
        return max(SequenceMatcher(None, one, other.lower()).ratio() for one in spellings)

    names = [one for one in (*likely, *families, *_KIND_OF) if normal_arch(one) != normal_arch(name)]
    best = max(names, key=likeness)
    return best if likeness(best) >= 0.6 else None
