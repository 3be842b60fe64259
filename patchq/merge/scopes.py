"""Notices a merge that uses a name where it isn't declared, or above the line that sets it.

There is no compiler here. A name counts as declared when its first mention in a function looks like a
declaration. Such a guess is wrong in the same way on every side, so only a change in it is reported.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

from patchq.code.blocks import blocks_touching
from patchq.code.languages import CMAKE, MESON, PYTHON, SHELL, C, Language
from patchq.code.source import Source
from patchq.git.line_diff import Edit, line_edits
from patchq.merge.blobs import Span

_NAME = rb"(?<![\w.])(?<!->)(?<!::)[A-Za-z_]\w*"
_MOST_HUNKS = 30
_MOST_NAMES = 200  # in one hunk
_CONTEXT = 120  # bytes on each side of a name that show whether it is being declared

# What stands before and after a name where it is declared.
_ASSIGNED = (rb"(?:^|[\n;])[ \t]*(?:\w+, *)*", rb"(?:, *\w+)*[ \t]*(?::[^=\n]+)?=(?!=)")
_DECLARATIONS: dict[Language, list[tuple[bytes, bytes]]] = {
    C: [
        (rb"\b(?!(?:return|else|case|goto|sizeof|new|delete|throw)\b)\w+>*[\s*&]+", rb"\s*[=;,)\[:({]"),
        (rb"[;{}]\s*\w+[\s*]+\w[^;(){}]*,[\s*]*", rb"\s*[=;,\[]"),
        (rb"#\s*define\s+", rb""),
    ],
    PYTHON: [
        _ASSIGNED,
        (rb"\b(?:as|def|class|for|import|lambda) +(?:\w+, *)*", rb""),
        (rb"\bdef \w+\((?:[^()]*,)?[\s*]*", rb"\s*[,:=)]"),
    ],
    MESON: [_ASSIGNED, (rb"\bforeach +(?:\w+, *)?", rb"")],
    CMAKE: [(rb"(?i:\b(?:set|option|foreach|function|macro)\s*\(|\bEXPR|_VARIABLE)\s*", rb"[\s)]")],
    SHELL: [(rb"(?:^|[\s;])", rb"="), (rb"\b(?:for|local|read) +", rb"\s")],
}


def name_out_of_scope(base: Source, ours: Source, theirs: Source, merged: Source) -> bytes | None:
    """Gives a name that each side declares before its use, and that `merged` doesn't."""
    if merged.language not in _DECLARATIONS:
        return None
    patched = {_scope(theirs, edit[2:]) for edit in _hunks(base, theirs)}
    for edit in _hunks(ours, merged):
        before, now = _scope(ours, edit[:2]), _scope(merged, edit[2:])
        names = dict.fromkeys([*_names(merged, edit[2:]), *_names(ours, edit[:2])])
        for name in islice(names, _MOST_NAMES):
            if _is_declared(merged, now, name) is not False:
                continue
            on_the_sides = {_is_declared(ours, before, name)}
            on_the_sides.update(_is_declared(theirs, scope, name) for scope in patched)
            if on_the_sides - {None} == {True} and not _is_global(merged, now, name):
                return name
    return None


def _hunks(old: Source, new: Source) -> list[Edit]:
    return line_edits(old.data, new.data)[:_MOST_HUNKS]


def _text(source: Source) -> bytes:
    """In CMake and the shell, strings use variables too."""
    return source.code if source.language in (CMAKE, SHELL) else source.bare


def _names(source: Source, lines: Span) -> Iterator[bytes]:
    text = _text(source)[source.offset(lines[0]) : source.offset(lines[1])]
    return (found[0] for found in re.finditer(_NAME, text))


def _scope(source: Source, lines: Span) -> Span:
    """Gives the offsets of the outermost function that holds the first of these lines, or of the file."""
    if source.language in (C, PYTHON):
        for header, (first, end) in blocks_touching(source, (lines[0], lines[0] + 1)):
            is_function = b"def" in header[:2] if source.language is PYTHON else b"(" in header
            if is_function and header[0] != b"#" and first < lines[0] and lines[1] <= end:
                return source.offset(first), source.offset(end)
    return 0, len(source.data)


def _first_mention(source: Source, scope: Span, name: bytes) -> int | None:
    text = _text(source)
    at = text.find(name, *scope)
    while at >= 0:
        if (found := _patterns(source.language)[0].match(text, at)) and found[0] == name:
            return at
        at = text.find(name, at + len(name), scope[1])
    return None


def _is_declared(source: Source, scope: Span, name: bytes) -> bool | None:
    """Says whether a name's first mention declares it. None means that there is no mention."""
    if (at := _first_mention(source, scope, name)) is None:
        return None
    text, end = _text(source), at + len(name)
    before, after = text[max(at - _CONTEXT, 0) : at], text[end : end + _CONTEXT]
    return any(
        following.match(after) and preceding.search(before)
        for preceding, following in _patterns(source.language)[1]
    )


def _is_global(source: Source, function: Span, name: bytes) -> bool:
    """Says whether the file declares a name above a function, and outside every other one."""
    above = (0, function[0])
    if (at := _first_mention(source, above, name)) is None or not _is_declared(source, above, name):
        return False
    line = source.line_at(at)
    is_parameter = b"(" in _text(source)[source.offset(line) : at]
    return not is_parameter and _scope(source, (line, line + 1)) == (0, len(source.data))


@cache
def _patterns(
    language: Language,
) -> tuple[re.Pattern[bytes], list[tuple[re.Pattern[bytes], re.Pattern[bytes]]]]:
    """Compiles a language's patterns when a conflict first needs them."""
    pairs = [(re.compile(before + rb"\Z"), re.compile(after)) for before, after in _DECLARATIONS[language]]
    return re.compile(_NAME), pairs
