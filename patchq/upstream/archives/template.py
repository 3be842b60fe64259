"""A project's `archive` and `strip` keys: where each version's archive is, and how it is unpacked."""

import glob
import re
from typing import NamedTuple

from patchq.model.errors import BadInput

VERSION = re.compile(r"[A-Za-z0-9][\w.+~-]*", re.ASCII)
# Projects change their compression from one release to the next.
_SUFFIXES = (".tar.gz", ".tar.xz", ".tar.bz2", ".tar.zst", ".tgz", ".zip")
_FIELD = re.compile(r"\{(version|major|minor)\}")


class UnpackRules(NamedTuple):
    strip: int | None = None  # the top folders to remove. None: one, if everything is in it
    is_old: bool = False  # as patchq first did it: a Mac's extra files stay, and Python decodes a zip's names


class Template(NamedTuple):
    text: str  # a URL or an absolute path

    def place_of(self, version: str) -> str:
        numbers = re.findall(r"\d+", version)
        values = {"version": version, **dict(zip(("major", "minor"), numbers, strict=False))}
        if lacking := set(_FIELD.findall(self.text)) - values.keys():
            raise BadInput(
                f"the version {version} has no {min(lacking)} number, which {self.text} needs",
                "Give a version such as 1.2.3.",
            )
        return _FIELD.sub(lambda field: values[field[1]], self.text)

    def places_of(self, version: str) -> list[str]:
        """Lists where a version's archive may be. The template's own suffix comes first."""
        return [one.place_of(version) for one in self._with_each_suffix()]

    def versions_on_disk(self) -> set[str]:
        found = set()
        for template in self._with_each_suffix():
            parts = _FIELD.split(template.text)  # text and field names, in turn
            shape = ""
            for index, part in enumerate(parts):
                if index % 2 == 0:
                    shape += re.escape(part)
                elif f"(?P<{part}>" in shape:
                    shape += f"(?P={part})"
                else:
                    shape += f"(?P<{part}>{VERSION.pattern if part == 'version' else '[0-9]+'})"
            files = glob.glob("*".join(map(glob.escape, parts[::2])))  # noqa: PTH207 - it is absolute
            found |= {match["version"] for file in files if (match := re.fullmatch(shape, file))}
        return found

    def _with_each_suffix(self) -> list["Template"]:
        own = next((suffix for suffix in _SUFFIXES if self.text.endswith(suffix)), None)
        if own is None:
            return [self]
        return [self, *(Template(self.text.removesuffix(own) + one) for one in _SUFFIXES if one != own)]
