"""Finds which earlier patches a patch builds on, with one pass over each file."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from patchq.git.line_diff import Edit
from patchq.merge.blobs import BlobCache, Span
from patchq.merge.change import FileChange
from patchq.merge.trees import Merge
from patchq.series.stack import AppliedPatch

Names = frozenset[str]
_NONE = Names()


class Below(NamedTuple):
    """The earlier patches that one edit meets."""

    changed: Names  # it changes their lines
    touched: Names  # it changes their lines, or lines next to them

    def names(self, *, strictly: bool) -> Names:
        return self.changed if strictly else self.touched


class _FileNeeds(NamedTuple):
    whole: Names  # the patches that added, deleted, renamed or replaced the file
    edits: dict[Span | None, Below]  # None stands for a change to the whole file


class _Authors:
    """Records which patches wrote each line of a file.

    Odd cells are the lines. Even cells are the gaps between them, which record who removed lines there.
    """

    def __init__(self, blobs: BlobCache, blob: str) -> None:
        self._blobs, self._blob = blobs, blob
        self._cells = [_NONE] * (2 * len(blobs.lines(blob)) + 1)

    def apply(self, name: str, file: FileChange) -> dict[Span | None, Below]:
        self._write(
            _NONE, file.old_blob
        )  # an alternative may start from another text than the last patch left
        edits = self._blobs.edits(file.old_blob, file.new_blob)
        found = {edit[:2]: Below(self._inside(edit), self._around(edit)) for edit in edits}
        self._write(Names([name]), file.new_blob)
        return dict(found.items())

    def _inside(self, edit: Edit) -> Names:
        if edit.start == edit.end:
            return self._cells[2 * edit.start] & self._cells[2 * edit.start - 1]
        return _NONE.union(*set(self._cells[2 * edit.start + 1 : 2 * edit.end]))

    def _around(self, edit: Edit) -> Names:
        return _NONE.union(*set(self._cells[max(2 * edit.start - 1, 0) : 2 * edit.end + 2]))

    def _write(self, author: Names, blob: str) -> None:
        cells = self._cells
        for edit in reversed(self._blobs.edits(self._blob, blob)):
            inner, first, last = self._inside(edit) | author, cells[2 * edit.start], cells[2 * edit.end]
            count = edit.new_end - edit.new_start
            written = [first, *[inner] * (2 * count - 1), last] if count else [first | inner | last]
            cells[2 * edit.start : 2 * edit.end + 1] = written
        self._blob = blob


class Needs:
    """Says which of the given patches build on which. Each file is read at its first use."""

    def __init__(self, blobs: BlobCache, patches: Sequence[AppliedPatch]) -> None:
        self._blobs = blobs
        self._by_path: dict[tuple[str, str], list[tuple[str, FileChange]]] = defaultdict(list)
        self._read: dict[tuple[str, str], dict[str, _FileNeeds]] = {}
        self._above: dict[tuple[str, str, bool], dict[str, set[str]]] = {}
        for applied in patches:
            for file in applied.change:
                for path in {file.old_path, file.path}:
                    self._by_path[applied.entry.submodule, path].append((applied.name, file))

    def below(self, applied: AppliedPatch, *, strictly: bool = False) -> Names:
        """Names the earlier patches whose lines this one changes.

        Unless `strictly`, adjacent lines count too.
        """
        files = (self._in_file(applied, file) for file in applied.change)
        return _NONE.union(*(one.names(strictly=strictly) for needs in files for one in needs.edits.values()))

    def above(self, applied: AppliedPatch, path: str, *, strictly: bool = False) -> Names:
        """Names the later patches that build on this one in a file."""
        if (key := (applied.entry.submodule, path, strictly)) not in self._above:
            self._above[key] = defaultdict(set)
            for name, needs in self._file(*key[:2]).items():
                for earlier in _NONE.union(*(one.names(strictly=strictly) for one in needs.edits.values())):
                    self._above[key][earlier].add(name)
        return Names(self._above[key][applied.name])

    def at(self, applied: AppliedPatch, file: FileChange, span: Span | None) -> Below:
        """Returns the earlier patches that one edit of a file meets. With no `span`, it covers all edits."""
        whole, edits = self._in_file(applied, file)
        met = [edits[span]] if span in edits else edits.values()
        return Below(whole.union(*(one.changed for one in met)), whole.union(*(one.touched for one in met)))

    def whole_file(self, applied: AppliedPatch, file: FileChange) -> Names:
        return self._in_file(applied, file).whole

    def _in_file(self, applied: AppliedPatch, file: FileChange) -> _FileNeeds:
        return self._file(applied.entry.submodule, file.old_path).get(applied.name, _FileNeeds(_NONE, {}))

    def _file(self, submodule: str, path: str) -> dict[str, _FileNeeds]:
        if (submodule, path) not in self._read:
            changes = self._by_path[submodule, path]
            self._read[submodule, path] = self._pass_over(changes) if changes[1:] else {}
        return self._read[submodule, path]

    def _pass_over(self, changes: Sequence[tuple[str, FileChange]]) -> dict[str, _FileNeeds]:
        found: dict[str, _FileNeeds] = {}
        whole, authors = _NONE, None
        for name, file in changes:
            is_text = self._blobs.text_of(file.old) and self._blobs.text_of(file.new)
            if is_text:
                authors = authors or _Authors(self._blobs, file.old_blob)
                met = authors.apply(name, file).items()
                edits = {span: Below(one.changed | whole, one.touched | whole) for span, one in met}
            else:
                edits, authors = {None: Below(Names(found), Names(found))}, None
            found[name] = _FileNeeds(whole, edits)
            if not is_text or file.path != file.old_path:
                whole |= {name}
        return found


def builds_on(
    blobs: BlobCache, applied: AppliedPatch, earlier: AppliedPatch, *, strictly: bool = False
) -> bool:
    return earlier.name in Needs(blobs, [earlier, applied]).below(applied, strictly=strictly)


def culprits(
    blobs: BlobCache, applied: AppliedPatch, failed: Merge, candidates: Iterable[AppliedPatch]
) -> list[str]:
    """Names the patches whose presence or absence made a merge fail."""
    files = [conflict.file for conflict in failed.conflicts]
    paths = {file.old_path for file in files}
    nearby = [
        other
        for other in candidates
        if other.entry.submodule == applied.entry.submodule
        and any(file.path in paths or file.old_path in paths for file in other.change)
    ]
    met = [Needs(blobs, [other, applied]).at(applied, file, None) for other in nearby for file in files]
    names = _NONE.union(*(one.changed for one in met)) or _NONE.union(*(one.touched for one in met))
    return [other.name for other in nearby if other.name in names or not names]
