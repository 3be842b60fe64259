"""Finds where the new base defines the names that upstream put in place of some patched code.

A new name is in a file that has changed, so only such files are read, and only so many of them. First come
those that the commit behind the conflict wrote. Then come the others that the conflicting files mention.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from posixpath import basename, commonprefix, splitext

from patchq.code.languages import language_of
from patchq.code.names import can_define_names, find_definition
from patchq.code.source import Source
from patchq.git.trees import changes, file_at, folder_at
from patchq.merge.blobs import BlobCache, absent_words, readable, words
from patchq.model.causes import Definition
from patchq.model.objects import EMPTY_TREE
from patchq.upstream.base_tree import Pin

_MOST_CHANGES_LISTED = 5_000
_MOST_FILES_READ = 30  # of the commit's files, and again of the others
_LARGEST_FILE = 500_000
_MOST_LINES = 15  # of one definition


class NewNames:
    """Serves all the causes between one old base and one new base."""

    def __init__(self, blobs: BlobCache, old: Pin, new: Pin) -> None:
        self._blobs, self._store, self._old, self._new = blobs, blobs.store, old, new
        self.lacked_a_file = False  # as when offline, so a later search may find more

    def definitions(self, names: Sequence[str], commit: str, paths: Sequence[str]) -> list[Definition]:
        """Gives those that it finds, in the order of `names`. `paths` are the files that use the names."""
        found: dict[str, Definition] = {}
        for batch in self._batches(commit, paths):
            for path, blob, old_blob in self._fetched(batch):
                missing = [name for name in names if name not in found]
                found |= {one.name: one for one in self._defined_in(path, blob, old_blob, missing)}
            if len(found) == len(names):
                break
        return [found[name] for name in names if name in found]

    def _batches(self, commit_id: str, paths: Sequence[str]) -> Iterator[list[str]]:
        """Gives the files to read, the likeliest first."""
        languages = {language_of(path) for path in paths}
        own = self._fetched(paths[:_MOST_FILES_READ])
        mentioned = words(self._blobs.data(blob) + b"\n" for _, blob, _ in own)

        def is_mentioned(path: str) -> bool:
            """An include or an import names a file without its suffix."""
            return words([splitext(basename(path))[0].encode("utf8", "replace")]).keys() <= mentioned.keys()

        def likeliest(changed: Iterable[str]) -> list[str]:
            alike = [path for path in changed if language_of(path) in languages and can_define_names(path)]
            alike.sort(key=lambda one: (is_mentioned(one), len(commonprefix([one, paths[0]]))), reverse=True)
            return alike[:_MOST_FILES_READ]

        commit = self._store.commit(commit_id)
        parent = self._store.commit(commit.parents[0]).tree if commit.parents else EMPTY_TREE
        first = [path for path, _, _ in own]
        first += likeliest(path for path in self._written(parent, commit.tree) if path not in first)
        yield first
        yield likeliest(path for path in self._written_in_all if path not in first and is_mentioned(path))

    def _written(self, old: str, new: str, prefix: str = "") -> list[str]:
        changed = islice(changes(self._store, old, new, prefix), _MOST_CHANGES_LISTED)
        return [change.path for change in changed if change.new]

    @cached_property
    def _written_in_all(self) -> list[str]:
        old, new = (folder_at(self._store, pin.tree, pin.subdir) for pin in (self._old, self._new))
        return self._written(old, new, f"{self._new.subdir}/".lstrip("/")) if old and new else []

    def _fetched(self, paths: Iterable[str]) -> list[tuple[str, str, str | None]]:
        """Gives each readable file's path, its blob in the new base, and its blob in the old base."""
        files = []
        for path in paths:
            new, old = (file_at(self._store, pin.tree, path) for pin in (self._new, self._old))
            if new and new.is_regular:
                files.append((path, new.id, old.id if old and old.is_regular else None))
        missing = self._new.upstream.want_blobs(blob for _, blob, _ in files)
        self.lacked_a_file |= bool(missing)
        return [file for file in files if file[1] not in missing]

    def _defined_in(
        self, path: str, blob: str, old_blob: str | None, names: list[str]
    ) -> Iterator[Definition]:
        if not names or blob == old_blob or len(data := self._blobs.data(blob)) > _LARGEST_FILE:
            return
        source = Source(path, data)
        for name in (name.encode() for name in names):
            span = find_definition(source, name)
            if span and self._is_new(name, old_blob):
                lines = self._blobs.lines(blob)[slice(*span)]
                yield Definition(name.decode(), path, span[0] + 1, readable(lines, _MOST_LINES))

    def _is_new(self, name: bytes, old_blob: str | None) -> bool:
        if old_blob is None:
            return True
        if self._old.upstream.want_blobs([old_blob]):
            self.lacked_a_file = True
            return False
        return bool(absent_words([name], [self._blobs.data(old_blob)]))
