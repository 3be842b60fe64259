"""Which patches an arch and OS pick out of a series."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from patchq.model.arches import Families, arches_overlap
from patchq.model.errors import BadInput
from patchq.model.series import PatchEntry

_OS_ALIASES = {"win": "windows", "win32": "windows", "win64": "windows", "darwin": "macos", "osx": "macos"}
KNOWN_SYSTEMS = {"linux", "windows", "macos", "freebsd", "wsl", "android"}
_NAME = re.compile(r"[A-Za-z0-9*][A-Za-z0-9*_.:+-]{0,63}")


def split_names(values: Iterable[str], what: str) -> tuple[str, ...]:
    """Splits lists written with `,` or `;` and checks each name."""
    names = [name.strip() for value in values for name in re.split("[,;]", value) if name.strip()]
    for name in names:
        if not _NAME.fullmatch(name):
            raise BadInput(f"'{name}' is no {what} name", "Separate several names with `,` or `;`.")
    return tuple(dict.fromkeys(names))


def normal_os(name: str) -> str:
    return _OS_ALIASES.get(name.lower(), name.lower())


def is_known_os(name: str) -> bool:
    return normal_os(name) in KNOWN_SYSTEMS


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
