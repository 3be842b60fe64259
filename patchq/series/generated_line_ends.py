"""Removes the CRs that a generator adds on Windows, so that every system gets the same tree."""

import sys
from collections.abc import Iterable, Iterator, Sequence

from patchq.git.store import Store
from patchq.git.trees import files_in, read_file
from patchq.model.objects import EXECUTABLE, FILE
from patchq.patch.diff import split_files
from patchq.patch.hunk import read_hunks, split_lines
from patchq.upstream.base_tree import Trees
from patchq.upstream.stages import Generated

_Expected = dict[tuple[str, str], set[bytes]]  # by repository and path, the lines that patches look for


def without_added_crs(
    store: Store, trees: Trees, made: Sequence[Generated], diffs: Iterable[tuple[str, bytes]], subdir: str
) -> list[Generated]:
    """Returns the generated files with LF where CRLF wasn't intended.

    `trees` are the generator's input, and `diffs` are the later patches, each with its repository. On other
    systems CRLF is kept, unless a patch expects a line that differs only by the CR.
    """
    expected = _expected_lines(diffs, subdir)
    looked_into = [one for one in made if one[:2] in expected]
    if sys.platform != "win32" and not any(
        _hides_a_line(text, expected[one[:2]]) for one, text in _texts_with_crlf(store, looked_into)
    ):
        return list(made)
    copied = {entry.id for tree in trees.values() for _, entry in files_in(store, tree)}
    restored = {}
    for one, text in _texts_with_crlf(store, made):
        assert one.entry
        lines, old = expected.get(one[:2], set()), read_file(store, trees[one.repository], one.path) or b""
        is_meant = one.entry.id in copied or b"\r\n" in old or any(line.endswith(b"\r\n") for line in lines)
        if not is_meant or _hides_a_line(text, lines) or (b"\r\r\n" in text and b"\r\r\n" not in old):
            restored[one] = one._replace(entry=one.entry._replace(id=store.write("blob", _less_one_cr(text))))
    return [restored.get(one, one) for one in made]


def _expected_lines(diffs: Iterable[tuple[str, bytes]], subdir: str) -> _Expected:
    expected: _Expected = {}
    for repository, diff in diffs:
        for file in split_files(diff):
            lines = {line for hunk in read_hunks(file) for line in hunk.before}
            for path in {file.old_path, f"{subdir}/{file.old_path}"}:  # the patch may predate a move
                expected.setdefault((repository, path or ""), set()).update(lines)
    return expected


def _texts_with_crlf(store: Store, made: Iterable[Generated]) -> Iterator[tuple[Generated, bytes]]:
    for one in made:
        text = store.read(one.entry.id) if one.entry and one.entry.mode in (FILE, EXECUTABLE) else b""
        if b"\r\n" in text and b"\0" not in text:
            yield one, text


def _less_one_cr(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n")


def _hides_a_line(text: bytes, wanted: set[bytes]) -> bool:
    """Says whether a wanted line is in the text only with an extra CR."""
    return not wanted.difference(split_lines(text)).isdisjoint(split_lines(_less_one_cr(text)))
