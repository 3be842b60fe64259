"""Which patches an arch and OS pick out of a series."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache

from patchq.model.errors import BadInput
from patchq.model.series import PatchEntry

Families = Mapping[str, tuple[str, ...]]

_OS_ALIASES = {"win": "windows", "win32": "windows", "win64": "windows", "darwin": "macos", "osx": "macos"}
_KNOWN_SYSTEMS = {"linux", "windows", "macos", "freebsd", "wsl", "android"}
_NAME = re.compile(r"[A-Za-z0-9*][A-Za-z0-9*_.:+-]{0,63}")
_USUAL_ARCH = re.compile(r"gfx[0-9*x].*|sm_?\d+\w*|x86.*|a(rm|arch|md)64|\*")
# TheRock names a family by a wildcard and a kind, as in gfx94X-dcgpu.
_WILDCARD = re.compile(r"(gfx[0-9a-f]*)(x+)(-[a-z]+)?")


def split_names(values: Iterable[str], what: str) -> tuple[str, ...]:
    """Splits lists written with `,` or `;` and checks each name."""
    names = [name.strip() for value in values for name in re.split("[,;]", value) if name.strip()]
    for name in names:
        if not _NAME.fullmatch(name):
            raise BadInput(f"'{name}' is no {what} name", "Separate several names with `,` or `;`.")
    return tuple(dict.fromkeys(names))


def normal_os(name: str) -> str:
    return _OS_ALIASES.get(name.lower(), name.lower())


def normal_arch(name: str) -> str:
    return name.partition(":")[0].lower()


def _patterns(name: str, families: Families) -> list[str]:
    """Spells an arch name as patterns, in which `?` is one character and `*` is any run."""
    name = normal_arch(name)
    members = next((found for family, found in families.items() if family.lower() == name), (name,))
    patterns = []
    for member in map(normal_arch, members):
        wildcard = _WILDCARD.fullmatch(member)
        patterns.append(wildcard[1] + "?" * len(wildcard[2]) if wildcard else member)
    return patterns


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
    ours = [pattern for name in left for pattern in _patterns(name, families)]
    return any(_intersect(a, b) for name in right for b in _patterns(name, families) for a in ours)


def doubtful_names(arches: Iterable[str], systems: Iterable[str], families: Families) -> list[str]:
    """Finds the names that look like typing slips, which would silently leave a patch out."""
    known = {family.lower() for family in families}
    odd = [
        f"arch '{name}'"
        for name in arches
        if not _USUAL_ARCH.fullmatch(normal_arch(name)) and name.lower() not in known
    ]
    return odd + [f"OS '{name}'" for name in systems if normal_os(name) not in _KNOWN_SYSTEMS]


@dataclass(frozen=True)
class Selection:
    """The asked arches and systems. An empty side asks for all."""

    arch: tuple[str, ...] = ()
    os: tuple[str, ...] = ()
    families: Families = field(default_factory=dict, compare=False)

    def includes(self, entry: PatchEntry) -> bool:
        if self.arch and entry.arch and not arches_overlap(self.arch, entry.arch, self.families):
            return False
        return not (self.os and entry.os) or not {*map(normal_os, self.os)}.isdisjoint(
            map(normal_os, entry.os)
        )

    def __str__(self) -> str:
        parts = [
            f"--{key} {','.join(names)}" for key, names in (("arch", self.arch), ("os", self.os)) if names
        ]
        return " ".join(parts) or "all patches"
