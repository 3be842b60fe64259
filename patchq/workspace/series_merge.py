"""Resolves git's conflict in a series.yaml, as when two people have each added a patch at its end.

Keeping the lines of both sides isn't enough, because git cuts entries apart where they have lines in common.
So each side is read as a whole series, and those are merged patch by patch.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any, TypeVar

import yaml

from patchq.model.errors import BadInput
from patchq.model.project import Project
from patchq.model.series import DroppedPatch, PatchEntry, Series
from patchq.workspace.contents import Contents
from patchq.workspace.layout import SERIES_FILE
from patchq.workspace.series_file import read_series, with_series
from patchq.workspace.yaml_file import YamlFile, parse

Value = TypeVar("Value")
Record = TypeVar("Record", PatchEntry, DroppedPatch, Series)

# The middle part is there only with the conflict styles diff3 and zdiff3.
_CONFLICT = re.compile(
    rb"^<{7}(?: [^\n]*|\r?)\n(?P<ours>.*?)"
    rb"(?:^\|{7}(?: [^\n]*|\r?)\n(?P<base>.*?))?"
    rb"^={7}\r?\n(?P<theirs>.*?)^>{7}(?: [^\n]*|\r?)(?:\n|\Z)",
    re.DOTALL | re.MULTILINE,
)


def has_conflict(data: bytes) -> bool:
    return _CONFLICT.search(data) is not None


def merged_series_file(
    contents: Contents, project: Project, version: str, base_in_git: bytes | None
) -> bytes:
    """Gives the file without markers. `base_in_git` is what both sides started from, if git has that."""
    folder = contents.folder(project.name, version)
    path = f"{folder}/{SERIES_FILE}"
    data = contents.read(path) or b""

    def text_of(*sides: str) -> bytes:
        return _CONFLICT.sub(lambda found: b"".join(found[side] for side in sides), data)

    def read(text: bytes) -> Series:
        return read_series(parse(path, text), project.name, version, project.stage_order)

    try:
        ours, theirs = read(text_of("ours")), read(text_of("theirs"))
    except BadInput as error:
        problem = getattr(error, "problem", error.message)
        raise _by_hand(path, f"one side of it is no valid series: {problem}") from None
    has_base = all(found["base"] is not None for found in _CONFLICT.finditer(data))
    base_text, base = base_in_git or (text_of("base") if has_base else None), None
    with suppress(BadInput):  # the merge then does without it
        base = read(base_text) if base_text else None

    def read_patch(entry: PatchEntry) -> bytes | None:
        return contents.read(f"{folder}/{entry.file}") if entry.file else None

    series = _Merge(path, base, ours, theirs, read_patch).series(project)
    with suppress(BadInput):
        if read(both := text_of("ours", "theirs")) == series:
            return both
    merged = with_series(path, text_of("ours"), series)
    return _with_comments_of(parse(path, text_of("theirs")), parse(path, merged))


def _by_hand(path: str, why: str) -> BadInput:
    return BadInput(
        f"can't resolve git's conflict in {path}: {why}",
        "Nothing was changed. Keep the right lines, delete the markers, and run `patchq restack` again.",
    )


class _Merge:
    """Without a base, a value that differs is a clash, since either side may have changed it."""

    def __init__(
        self,
        path: str,
        base: Series | None,
        ours: Series,
        theirs: Series,
        read_patch: Callable[[PatchEntry], bytes | None],
    ) -> None:
        self._path, self._base, self._ours, self._theirs = path, base, ours, theirs
        self._read_patch = read_patch

    def series(self, project: Project) -> Series:
        base, ours, theirs = self._base, self._ours, self._theirs
        patches = self._patches()
        patches.sort(key=lambda entry: project.stage_order.index(entry.stage))
        lists: dict[str, Any] = {
            "patches": tuple(patches),
            "dropped": tuple(self._dropped({entry.name for entry in patches})),
            "source_forms": tuple(dict.fromkeys([*ours.source_forms, *theirs.source_forms])),
        }
        return self._record(
            "the series", base and replace(base, **lists), replace(ours, **lists), replace(theirs, **lists)
        )

    def _patches(self) -> list[PatchEntry]:
        sides = self._base.patches if self._base else (), self._ours.patches, self._theirs.patches
        # A renamed patch is known by its first name, unless a newer patch has taken that.
        counts = (Counter(entry.first_name for entry in side) for side in sides)
        reused = {name for count in counts for name in count if count[name] > 1}
        old, ours, theirs = (
            {entry.name if entry.first_name in reused else entry.first_name: entry for entry in side}
            for side in sides
        )
        merged = []
        for name in self._order(list(old), list(ours), list(theirs)):
            if name in ours and name in theirs:
                merged.append(self._record(f"the patch {name}", old.get(name), ours[name], theirs[name]))
            elif name in ours and not self._has_left(ours[name], self._theirs, name in old):
                merged.append(ours[name])
            elif name in theirs and not self._has_left(theirs[name], self._ours, name in old):
                merged.append(theirs[name])
        for entry in merged:
            if has_conflict(self._read_patch(entry) or b""):
                raise BadInput(
                    f"{entry.file} has git's conflict markers too, as when each side wrote that patch",
                    "Nothing was changed. Choose one side's file, or list both under two names.",
                )
        return merged

    def _has_left(self, entry: PatchEntry, other_side: Series, is_old: bool) -> bool:
        """One side lacks this patch. It stays, unless that side has clearly dropped it."""
        is_dropped = any(record.name == entry.name for record in other_side.dropped)
        if entry.file and self._read_patch(entry) is None:  # git has merged the removal of its file
            return is_old or is_dropped
        if is_dropped and self._base is None and not entry.file:
            raise _by_hand(self._path, f"one side has the patch {entry.name}, and the other has dropped it")
        if is_old and is_dropped and entry.file:
            raise _by_hand(
                self._path, f"one side has dropped the patch {entry.name}, and its file is still there"
            )
        return is_old and is_dropped

    def _order(self, old: list[str], ours: list[str], theirs: list[str]) -> list[str]:
        """A new patch comes after the one that it followed. Where both sides add some, ours come first."""
        common = set(ours) & set(theirs)
        was, in_ours, in_theirs = ([name for name in side if name in common] for side in (old, ours, theirs))
        order = self._value("the order of the patches", [was] if self._base else [], in_ours, in_theirs)
        followers: dict[str | None, list[str]] = {name: [] for name in (None, *order)}
        for side in (ours, theirs):
            last = None
            for name in side:
                if name in common:
                    last = name
                else:
                    followers[last].append(name)
        return [*followers[None], *(one for name in order for one in (name, *followers[name]))]

    def _dropped(self, carried: set[str]) -> list[DroppedPatch]:
        """A record that one side lacks stays, unless the patch is back."""
        sides = self._base.dropped if self._base else (), self._ours.dropped, self._theirs.dropped
        old, ours, theirs = ({record.name: record for record in side} for side in sides)
        merged = []
        for name, record in (ours | theirs).items():
            if name in ours and name in theirs:
                merged.append(
                    self._record(f"the dropped patch {name}", old.get(name), ours[name], theirs[name])
                )
            elif name not in carried:
                merged.append(record)
        return merged

    def _record(self, what: str, old: Record | None, ours: Record, theirs: Record) -> Record:
        """Merges key by key."""
        values = {}
        for key in (field.name for field in fields(ours)):
            was = [getattr(old, key)] if old else []
            values[key] = self._value(f"`{key}` of {what}", was, getattr(ours, key), getattr(theirs, key))
        return replace(ours, **values)

    def _value(self, what: str, was: Sequence[Value], ours: Value, theirs: Value) -> Value:
        """`was` holds the value that both sides started from, or nothing if that is unknown."""
        if ours == theirs or theirs in was:
            return ours
        if ours in was:
            return theirs
        raise _by_hand(self._path, f"the two sides differ in {what}")


def _with_comments_of(source: YamlFile, target: YamlFile) -> bytes:
    """Adds each comment that the target lacks: above the entry that it was at, or else at the end."""
    present = Counter(comment for _, comment in target.comments())
    source_entries, target_entries = _entries(source), _entries(target)
    text = target.text if target.text.endswith("\n") else target.text + "\n"
    added: dict[int, str] = {}
    for offset, comment in source.comments():
        present[comment] -= 1
        if present[comment] >= 0:
            continue
        line = source.text.count("\n", 0, offset)
        owner = next((name for name, node in source_entries.items() if _last_line(node) >= line), None)
        place, indent = len(text), ""
        if owner in target_entries:
            start = target_entries[owner].start_mark.index
            place = text.rfind("\n", 0, start) + 1
            indent = " " * (start - place - len(text[place:start].lstrip(" ")))
        added[place] = added.get(place, "") + f"{indent}{comment}\n"
    for place in sorted(added, reverse=True):
        text = text[:place] + added[place] + text[place:]
    return target.encode(text)


def _entries(document: YamlFile) -> dict[str | None, yaml.Node]:
    """Finds the items of `patches` and `dropped`, by the value of their first key."""
    assert document.root
    lists = (value.value for _, value in document.root.value if isinstance(value, yaml.SequenceNode))
    return {str(item.value[0][1].value): item for items in lists for item in items}


def _last_line(entry: yaml.Node) -> int:
    last_key: yaml.Node = entry.value[-1][0]
    return last_key.start_mark.line
