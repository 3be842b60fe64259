"""Finds a function, a type or a key that a merge defines twice, though each side defines it once.

Git merges two additions at different places without a conflict, even when they add the same thing.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from posixpath import basename
from typing import NamedTuple

from patchq.code.blocks import blocks_around, statement_start
from patchq.code.languages import CMAKE, CONFIG, JSON, PYTHON, SHELL, C, Language, language_of
from patchq.code.source import Source, split_tokens
from patchq.git.trees import file_at
from patchq.merge.blobs import BlobCache, indentation, words
from patchq.merge.change import Change, FileChange
from patchq.merge.markers import Region
from patchq.merge.trees import FileConflict, path_in
from patchq.model.verdicts import ConflictKind

# Given a file's path, it gives other files that upstream has changed, each with its blob from before.
ChangedFiles = Callable[[str], Mapping[str, str]]

_MOST_NAMES = 200  # in one file
_LONGEST_LINE = 1000
_SAME_BODY = 0.6  # the share of its tokens that a function keeps when upstream takes it in

# Each pattern finds the name in a line that may define something.
_C_NAME = (
    rb"(?m)\b(?:struct|class|union|enum)\s+(\w+)\s*(?:[{:]|$)|\b(?!(?:if|for|while|switch|catch)\b)(\w+)\s*\("
)
_QUOTED_KEY = rb"""["']([^"'\n]+)["']\s*:"""
_PLAIN_KEY = rb"""(?m)^[ \t]*["']?([\w./-]+)["']?[ \t]*(?::(?:\s|$)|=)"""
_MAY_DEFINE: dict[Language, bytes] = {
    C: _C_NAME,
    PYTHON: rb"\b(?:def|class) +(\w+)|" + _QUOTED_KEY,
    JSON: _QUOTED_KEY,
    CONFIG: _PLAIN_KEY,
    CMAKE: rb"(?i)\b(?:function|macro)\s*\(\s*(\w+)",
    SHELL: rb"(?m)^[ \t]*(?:function +)?([\w-]+) *\(\)",
}
_PARENTHESES = rb"\((?:[^();{}]++|\([^();{}]*+\))*+\)"
_C_FUNCTION = rb"\s*(%s(?:\s*(?:const|noexcept|override|final|&))*)\s*\{" % _PARENTHESES
_C_TYPE = rb"\s*(?:final\s*)?(?::[^;{}()]*)?\{"
_STORAGE = (b"static", b"inline", b"extern")
_KEY_OR_BRACKET = rb"""(?<=[{,])\s*+(["'])([^"'\n]+)\1(?=\s*:)|[(\[{}\])]"""


class DefinitionSite(NamedTuple):
    path: str
    line: int  # from 1

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


class Duplicate(NamedTuple):
    name: str
    path: str  # the patch's file
    places: tuple[
        DefinitionSite, DefinitionSite
    ]  # in the patch's file as merged, or in upstream's other file


class _Definition(NamedTuple):
    name: bytes
    scope: object  # two definitions clash if this is equal too
    line: int
    overload: tuple[bytes, ...] = ()  # and this
    is_shared: bool = False  # it is a C or C++ function that other files can call
    offset: int = 0


def defined_twice(
    blobs: BlobCache, change: Change, before: str, merged: str, changed_files: ChangedFiles = lambda _: {}
) -> list[Duplicate]:
    """Lists what the tree `merged` defines twice, now that `change` was merged into the tree `before`."""
    found: list[Duplicate] = []
    for file in change:
        result = file_at(blobs.store, merged, file.path)
        ours = file_at(blobs.store, before, path_in(blobs.store, before, file.old_path, file.path))
        if result == ours or not all(side and blobs.is_text(side) for side in (result, file.new)):
            continue
        assert result
        if file.old and not blobs.is_text(file.old):
            continue
        language = language_of(file.path, blobs.data(result.id))
        if language not in _MAY_DEFINE or (language is not C and result.id == file.new_blob):
            continue
        added = blobs.changed_lines(file.old_blob, file.new_blob)[1]
        source = Source(file.path, blobs.data(result.id))
        if ours and result.id != file.new_blob:
            found += duplicates_in(source, added, blobs.data(ours.id), blobs.data(file.new_blob))
        if language is C and ours:
            found += _in_other_files(blobs, file, added, source, before, changed_files)
    return found


def as_conflict(
    blobs: BlobCache, file: FileChange, duplicates: Collection[Duplicate], before: str, merged: str
) -> FileConflict:
    """Gives a cleanly merged file with markers around the patch's hunks that hold these definitions."""
    ours_path = path_in(blobs.store, before, file.old_path, file.path)
    ours, result = file_at(blobs.store, before, ours_path), file_at(blobs.store, merged, file.path)
    assert ours and result
    old, new, edits = blobs.lines(ours.id), blobs.lines(result.id), blobs.edits(ours.id, result.id)
    lines = {place.line - 1 for one in duplicates for place in one.places if place.path == file.path}
    doubling = [edit for edit in edits if any(edit.new_start <= line < edit.new_end for line in lines)]
    line_end = b"\r\n" if new[0].endswith(b"\r\n") else b"\n"
    marked: list[bytes | Region] = []
    position = 0
    for edit in doubling or edits:
        was, now = b"".join(old[edit.start : edit.end]), b"".join(new[edit.new_start : edit.new_end])
        marked += [b"".join(new[position : edit.new_start]), Region(was, was, now, line_end)]
        position = edit.new_end
    marked.append(b"".join(new[position:]))
    return FileConflict(file, ConflictKind.CONTENT, ours, ours_path, tuple(marked), is_duplicate=True)


def duplicates_in(merged: Source, added: Collection[bytes], ours: bytes, theirs: bytes) -> list[Duplicate]:
    """Checks one merged file. `added` has the lines that the patch adds."""
    names = {name for name in _names_in(merged.language, added) if name in ours}
    twice = _repeated(merged, names) if names else {}
    for side in (ours, theirs):
        if twice:
            for name in _repeated(Source(merged.path, side), twice.keys()):
                del twice[name]
    return [
        Duplicate(
            _text(name),
            merged.path,
            (DefinitionSite(merged.path, first + 1), DefinitionSite(merged.path, second + 1)),
        )
        for name, (first, second) in twice.items()
    ]


def _text(name: bytes) -> str:
    return name.decode("utf8", "replace")


def _names_in(language: Language, lines: Collection[bytes]) -> list[bytes]:
    if language not in _MAY_DEFINE:
        return []
    if language is C:  # a statement ends in a semicolon, and the head of a definition doesn't
        lines = [line for line in lines if not line.rstrip().endswith(b";") or b"{" in line]
    text = b"".join(line[:_LONGEST_LINE] for line in lines)
    names = (found[found.lastindex or 0] for found in re.finditer(_MAY_DEFINE[language], text))
    return list(dict.fromkeys(names))[:_MOST_NAMES]


def _repeated(source: Source, names: Collection[bytes]) -> dict[bytes, tuple[int, int]]:
    """Gives the names that one scope defines more than once, each with two of its lines."""
    lines = defaultdict(list)
    for definition in _definitions(source, {name for name in names if source.data.count(name) > 1}):
        lines[definition.name, definition.scope, definition.overload].append(definition.line)
    return {name: (found[0], found[1]) for (name, *_), found in lines.items() if len(found) > 1}


def _definitions(source: Source, names: Collection[bytes]) -> Iterator[_Definition]:
    if not names:
        return
    if source.language is C:
        yield from _c_definitions(source, names)
    if source.language in (JSON, PYTHON):
        yield from _keys_in_braces(source, names)
    if source.language is PYTHON:
        yield from _python_definitions(source, names)
    if source.language is CONFIG and source.path.endswith((".yaml", ".yml", ".toml")):
        yield from _config_keys(source, names)
    if source.language in (CMAKE, SHELL):
        for found in re.finditer(_MAY_DEFINE[source.language], source.bare):
            if found[1] in names:
                line = source.line_at(found.start(1))
                yield _Definition(found[1], tuple(blocks_around(source, line)), line)


def _c_definitions(source: Source, names: Collection[bytes]) -> Iterator[_Definition]:
    text, function_rest, type_rest = source.bare, re.compile(_C_FUNCTION), re.compile(_C_TYPE)
    for found in re.finditer(rb"\b(?:%s)\b" % b"|".join(names), text):
        function = function_rest.match(text, found.end())
        if not (function or type_rest.match(text, found.end())):
            continue
        head = split_tokens(text[statement_start(source, found.start()) : found.start()])
        if not head or {b"=", b")", b"return", b"else"} & {*head[-1:], *head[:1]} or head[-1] in (b",", b":"):
            continue  # a macro with a body, or a member that a constructor sets
        if not function and head[-1] not in (b"struct", b"class", b"union", b"enum"):
            continue
        line = source.line_at(found.start())
        blocks = [block for block in blocks_around(source, line) if block.header[: len(head)] != tuple(head)]
        # A namespace can be opened again, but each branch of an `#if` is a place of its own.
        scope = tuple(block.header if b"namespace" in block.header else block.span for block in blocks)
        # C++ tells functions of one name apart by their class, template and parameters.
        overload: tuple[bytes, ...] = ()
        if not source.path.endswith(".c"):
            overload = (
                *(word for word in head if word not in _STORAGE),
                *split_tokens(function[1] if function else b""),
            )
        is_shared = bool(function) and b"static" not in head and (b"namespace",) not in scope
        yield _Definition(found[0], scope, line, overload, is_shared, found.start())


def _keys_in_braces(source: Source, names: Collection[bytes]) -> Iterator[_Definition]:
    opened: list[int] = []
    for found in re.finditer(_KEY_OR_BRACKET, source.code):
        at = found.start()
        if found[2] is None and source.bare[at] != ord(" "):
            if found[0] in b"([{":
                opened.append(at)
            elif opened:
                opened.pop()
        elif found[2] in names and opened:
            follows_a_real_sign = source.bare[at - 1] != ord(" ")  # and not a comma inside a string
            if follows_a_real_sign and source.bare[opened[-1]] == ord("{"):
                yield _Definition(found[2], opened[-1], source.line_at(found.start(2)))


def _python_definitions(source: Source, names: Collection[bytes]) -> Iterator[_Definition]:
    pattern = rb"(?m)^[ \t]*(?:(?:async )?def +(\w+)|class +(\w+)|from \S+ import +(\([^)]*|.*))"
    for found in re.finditer(pattern, source.bare):
        line = source.line_at(found.start())
        # These decorators are made to take one name many times.
        if re.search(rb"@[\w.]*(?:overload|setter|deleter|register)", source.text((line - 1, line))):
            continue
        defined = re.findall(rb"\w+\b(?! +as )", found[found.lastindex or 0])
        for name in dict.fromkeys(defined):
            if name in names:
                yield _Definition(name, tuple(blocks_around(source, line)), line)


def _config_keys(source: Source, names: Collection[bytes]) -> Iterator[_Definition]:
    """A key belongs to the table above it in TOML, and to the line that is indented less in YAML."""
    is_yaml, key_pattern = not source.path.endswith(".toml"), re.compile(_PLAIN_KEY)
    parents = [(-1, -1)]  # each one's indentation and line
    text_below: int | None = None  # the indentation of a key whose value is a block of text
    for number, line in enumerate(source.code.split(b"\n")):
        depth, text = indentation(line), line.strip()
        if not text or (text_below is not None and depth > text_below):
            continue
        text_below = depth if re.search(rb"[:-] +[|>][+-]?$", text) else None
        if line.startswith(b"---" if is_yaml else b"["):
            parents = [(-1, number)]
            continue
        while parents[-1][0] >= depth:
            parents.pop()
        if (key := key_pattern.match(line)) and key[1] in names and key[0].endswith(b"=") != is_yaml:
            yield _Definition(key[1], parents[-1][1], number)
        parents.append((depth, number))


def _in_other_files(
    blobs: BlobCache,
    file: FileChange,
    added: Collection[bytes],
    source: Source,
    before: str,
    changed_files: ChangedFiles,
) -> Iterator[Duplicate]:
    """Finds the patch's new C functions in files to which upstream has added them since."""
    old = blobs.data(file.old_blob)
    # Only a function at the left edge is sought, which spares most patches all further work.
    heads = [line for line in added if not indentation(line)]
    names = {name for name in _names_in(C, heads) if name != b"main"}
    names -= {
        one.name for one in _definitions(Source(file.path, old), {name for name in names if name in old})
    }
    own = {one.name: one for one in _definitions(source, names)}
    if not own:
        return
    included = {basename(name) for name in re.findall(rb'#\s*include\s*[<"]([^>"\n]+)', source.code)}
    for path, earlier in changed_files(file.path).items():
        is_included = basename(path).encode("utf8", "surrogateescape") in included
        entry = file_at(blobs.store, before, path)
        if path == file.path or not (entry and blobs.is_text(entry)):
            continue
        other = Source(path, blobs.data(entry.id))
        gained = [name for name in own if name in other.data]
        if gained:
            had = _definitions(Source(path, blobs.data(earlier)), gained)
            gained = sorted(set(gained) - {one.name for one in had})
        for theirs in _definitions(other, gained):
            mine = own[theirs.name]
            can_meet = is_included or (mine.is_shared and theirs.is_shared)
            if can_meet and _may_be_one(mine, theirs) and _have_one_body(source, mine, other, theirs):
                places = DefinitionSite(file.path, mine.line + 1), DefinitionSite(path, theirs.line + 1)
                yield Duplicate(_text(mine.name), file.path, places)


def _may_be_one(first: _Definition, second: _Definition) -> bool:
    """A function from a C file has no overloads."""
    return first.overload == second.overload or not (first.overload and second.overload)


def _have_one_body(source: Source, first: _Definition, other: Source, second: _Definition) -> bool:
    """Two files may hold one function for two platforms, each in a way of its own."""
    mine, theirs = _body(source, first), _body(other, second)
    return (mine & theirs).total() >= _SAME_BODY * max(mine.total(), theirs.total())


def _body(source: Source, definition: _Definition) -> Counter[bytes]:
    """Counts the words from a definition's name to its closing brace."""
    depth, end = 0, len(source.data)
    for brace in re.compile(rb"[{}]").finditer(source.bare, definition.offset):
        depth += 1 if brace[0] == b"{" else -1
        if depth == 0:
            end = brace.end()
            break
    return words([source.code[definition.offset : end]])
