"""Reads a build's own folder of patches, and finds which patch of the series each file holds.

An in-place export keeps no manifest, so the files are recognised by their content and their names. That
works in any clone, and needs no upstream.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from patchq.git.revision_files import past_contents
from patchq.model.errors import BadInput
from patchq.model.series import PatchEntry, Series
from patchq.patch.hunk import split_lines
from patchq.patch.importing import sources
from patchq.patch.importing.fitting import Options
from patchq.patch.importing.tolerant import TolerantReader
from patchq.patch.patch_file import without_bom
from patchq.patch.reader import ChangesNothing, Parsed
from patchq.workspace.layout import SERIES_FOLDER
from patchq.workspace.names import patch_name
from patchq.workspace.set_aside import set_aside_contents
from patchq.workspace.workspace import Workspace

# How many more times a patch adds each line than it removes it. Unlike a diff's text, this is the same for
# every diff program, strip level and base.
NetLines = frozenset[tuple[bytes, int]]


def net_lines(patch: Parsed, *, reverse: bool = False) -> NetLines:
    counts: Counter[bytes] = Counter()
    for section in patch.boundary.sections:
        if section.is_binary:
            continue
        for start, end in section.spans:
            for sign, line in re.findall(rb"(?m)^([-+])(.*?)\r*$", patch.document.data[start:end]):
                counts[line] += 1 if (sign == b"+") != reverse else -1
    return frozenset((line, count) for line, count in counts.items() if count)


def net_lines_of_file(raw: bytes) -> NetLines | None:
    """Reads a patch as the workspace stores it. Returns None for any other file."""
    try:
        return net_lines(_parse(raw, "a stored patch")[0])
    except (BadInput, IndexError):
        return None


def _parse(raw: bytes, origin: str) -> list[Parsed]:
    # `import` has already given the warnings.
    return TolerantReader(lambda _warning: None, lenient=True, may_lack_diff=True).parse(raw, origin)


@dataclass(frozen=True, eq=False)
class QueuedPatch:
    """One patch in the folder. A file usually has one, and an mbox has several."""

    path: str
    name: str  # what `import` would call it
    options: Options
    text: bytes = b""  # its part of the file, uncompressed
    parsed: Parsed | None = None  # None if the file is missing or damaged
    first_line: int = 1

    @cached_property
    def lines(self) -> NetLines | None:
        return net_lines(self.parsed, reverse=self.options.reverse) if self.parsed else None

    @property
    def subject(self) -> str:
        return self.parsed.message.subject if self.parsed else ""


@dataclass(frozen=True)
class Queue:
    folder: Path
    series_file: Path | None  # None: the build applies the files in the order of their names
    patches: Sequence[QueuedPatch]

    @classmethod
    def read(cls, folder: Path) -> "Queue":
        if not folder.is_dir():
            return cls(folder, None, [])
        series_file = sources.series_file_in(folder)
        if series_file:
            files = [(line.name, line.options) for line in sources.read_series(series_file, Options())]
        else:
            files = [(file.name, Options()) for file in sources.patch_files(folder)]
        patches: list[QueuedPatch] = []
        for path, options in files:
            patches += _patches_in(folder, path, options, {patch.name for patch in patches})
        return cls(folder, series_file, patches)


def _patches_in(folder: Path, path: str, options: Options, taken: set[str]) -> Iterator[QueuedPatch]:
    file = folder / path
    try:
        raw = without_bom(sources.read_unpacked(file), path)
        patches = _parse(raw, path)
    except ChangesNothing:
        return  # such as a cover letter, which stays as it is
    except BadInput:
        yield QueuedPatch(path, patch_name(sources.stem_of(file), taken), options)
        return
    if len(patches) == 1:
        yield QueuedPatch(path, patch_name(sources.stem_of(file), taken), options, raw, patches[0])
        return
    lines = split_lines(raw)
    starts = sorted(patch.document.first_line for patch in patches)
    ends = dict(zip(starts, [*starts[1:], len(lines) + 1], strict=True))
    for patch in patches:
        start = patch.document.first_line
        name = patch_name(patch.message.subject, taken)
        taken.add(name)
        yield QueuedPatch(path, name, options, b"".join(lines[start - 1 : ends[start] - 1]), patch, start)


class KnownPatches:
    """What the workspace knows about a project's patches, in all its versions."""

    def __init__(self, workspace: Workspace, series: Series) -> None:
        self._workspace, self._series = workspace, series
        self._names: dict[NetLines | None, set[str]] = {}
        self._dropped = {record.name for record in series.dropped}
        self.current: dict[str, NetLines | None] = {}  # by name, for the patches of `series` that have a file
        for version in workspace.versions(series.project):
            with suppress(BadInput):  # another version's faults are for `check` to report
                self._add(workspace.series(series.project, version))

    def _add(self, series: Series) -> None:
        self._dropped.update(record.name for record in series.dropped)
        for entry in series.patches:
            if entry.file:
                lines = net_lines_of_file(self._workspace.patch_bytes(series, entry))
                self._names.setdefault(lines, set()).add(entry.name)
                if series.version == self._series.version:
                    self.current[entry.name] = lines

    def names_of(self, patch: QueuedPatch) -> set[str]:
        """Returns the names under which some version has this patch."""
        names = self._names.get(patch.lines, set())
        # All patches that only rename files, or change modes or binary files, have the same net lines.
        return names if patch.lines else names & {patch.name}

    def is_ours(self, patch: QueuedPatch) -> bool:
        """Says whether the project has or had this patch. If not, someone added the file by hand."""
        return bool(self.names_of(patch)) or patch.name in self._dropped

    def has_content(self, patch: QueuedPatch) -> bool:
        """Says whether the workspace has or had these changes. If not, someone edited the file by hand."""
        if patch.lines is None:
            return False
        return patch.lines in self._names or patch.lines in self._in_copies or patch.lines in self._in_git

    @cached_property
    def _in_copies(self) -> set[NetLines | None]:
        """Reads what `undo` could bring back, and what it has taken away."""
        undoable = self._workspace.undoable_contents(self._folder)
        return set(map(net_lines_of_file, {*undoable, *set_aside_contents(self._workspace, self._folder)}))

    @cached_property
    def _in_git(self) -> set[NetLines | None]:
        return set(map(net_lines_of_file, past_contents(self._workspace.root, self._folder)))

    @property
    def _folder(self) -> str:
        return f"{SERIES_FOLDER}/{self._series.project}"


def pair(
    queue: Queue, entries: Iterable[PatchEntry], subjects: Mapping[str, str], known: KnownPatches
) -> dict[str, QueuedPatch]:
    """Finds each entry's patch in the folder, and returns them by the entries' names."""

    def has_same_lines(name: str, patch: QueuedPatch) -> bool:
        return bool(patch.lines) and patch.lines == known.current.get(name)

    tests: list[Callable[[str, QueuedPatch], bool]] = [  # the surest first
        lambda name, patch: name == patch.name and has_same_lines(name, patch),
        has_same_lines,
        lambda name, patch: name in known.names_of(patch),
        lambda name, patch: name == patch.name and not known.names_of(patch),
        lambda name, patch: subjects.get(name) == patch.subject and known.has_content(patch),
    ]
    names = [entry.name for entry in entries]
    unpaired = list(queue.patches)
    pairs: dict[str, QueuedPatch] = {}
    for test in tests:
        for name in names:
            if name not in pairs and (found := next((one for one in unpaired if test(name, one)), None)):
                pairs[name] = found
                unpaired.remove(found)
    return pairs
