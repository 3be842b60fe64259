"""Finds the lines that define a name: a macro, a function, a type or a variable that other code can use."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from patchq.code.blocks import Block, blocks_touching
from patchq.code.languages import (
    AUTOCONF,
    CMAKE,
    MAKE,
    MESON,
    OTHER,
    PYTHON,
    SCRIPT,
    SHELL,
    C,
    Language,
    language_of,
)
from patchq.code.source import Source, is_word
from patchq.model.regex import regex

_SHORT_CONDITION = 6  # lines
_LONGEST_STATEMENT = 200  # lines
_MOST_USES = 200  # of a name in one file
_LONGEST_LINE = 300


class _Form(NamedTuple):
    """One way to spell a definition, as two patterns."""

    before: bytes  # it matches all of the line before the name
    after: bytes = b""  # it matches what follows the name, up to the bracket that opens a body


_PARAMETERS = rb"\s*\((?:[^();{}]++|\([^();{}]*+\))*+\)"
_AFTER_A_KEYWORD = _Form(rb".*\b(?:func|function|fn|def|sub|class|struct|type|subroutine)\s+(?:\(.*\)\s*)?")
_ASSIGNED = rb"[ \t]*=(?!=)"
_ENUMERATOR = _Form(rb"\s*", rb"[ \t]*(?:=[^;\n]*\n|,|\r?\n|/)")
# A local variable explains nothing that its own lines don't, so most variables may not be indented.
_FORMS: dict[Language, tuple[_Form, ...]] = {
    C: (
        _Form(rb"\s*#\s*(?:cmake)?define\s+"),
        _Form(rb".*\b(?:struct|class|union|enum|trait)\s+", rb"[^;{}()=*&,]*\{"),
        _Form(rb".*\busing\s+", _ASSIGNED),
        _Form(rb"\s*typedef\b.*|\}\s*", rb"[ \t]*;|\)\s*\("),
        _Form(rb"|[\w\s].*(?:[\w>]\s+|[*&]\s*|::)", _PARAMETERS + rb"[\w\s]*+(?:->[^;{}]+)?\{"),
        _Form(rb"(?:\w|\s*static constexpr )[^(){}=;]*", rb"(?:\[\w*\])*" + _ASSIGNED),
        _ENUMERATOR,
    ),
    PYTHON: (_Form(rb"\s*(?:async +)?(?:def|class) +"), _Form(b"", rb"(?: *:[^=\n]+)?" + _ASSIGNED)),
    CMAKE: (_Form(rb"(?i)\s*(?:function|macro|option|set|cmake_dependent_option)\s*\(\s*"),),
    SHELL: (
        _Form(rb"\s*(?:function +)?", rb" *\(\)\s*\{?"),
        _Form(rb"\s*function +"),
        _Form(rb"(?:export +|readonly +)?", b"="),
    ),
    MAKE: (_Form(rb"(?:export +)?", rb"[ \t]*[:?]?="), _Form(rb"define +")),
    MESON: (_Form(rb"\s*", _ASSIGNED),),
    AUTOCONF: (_Form(rb".*\b(?:AC_DEFUN|AC_DEFINE|AM_CONDITIONAL|m4_define)\(\[?"),),
    SCRIPT: (_AFTER_A_KEYWORD, _Form(rb"(?:export +)?(?:const|let|var) +")),
    OTHER: (_AFTER_A_KEYWORD,),
}
# `else if (x) {` looks like the definition of a function named `if`.
_KEYWORDS = frozenset(
    b"if for while switch catch constexpr operator sizeof decltype noexcept defined".split()
)
_CONDITION = regex(rb"# ?(?:if|el)|(?i:if|else|elseif)\b")


def can_define_names(path: str) -> bool:
    language = language_of(path)
    is_plain_text = language is OTHER and path.endswith(".txt")
    return language in _FORMS and not is_plain_text


def find_definition(source: Source, name: bytes) -> tuple[int, int] | None:
    """Gives the lines of a name's first definition. The text is lexed only if some line looks like one."""
    if name in _KEYWORDS:
        return None
    data = source.data
    for start in islice(_uses(data, name), _MOST_USES):
        before = data[data.rfind(b"\n", 0, start) + 1 : start]
        if len(before) > _LONGEST_LINE:
            continue
        for form in _FORMS.get(source.language, ()):
            after = re.compile(form.after).match(data, start + len(name))
            if not (after and re.fullmatch(form.before, before) and source.bare.startswith(name, start)):
                continue
            line = source.line_at(start)
            if form is not _ENUMERATOR:
                return _extent(source, name, line, source.line_at(after.end() - 1))
            if any(b"enum" in block.header for block in blocks_touching(source, (line, line + 1))):
                return line, line + 1
    return None


def _uses(data: bytes, name: bytes) -> Iterator[int]:
    """Gives the offsets at which the name is a whole word."""
    start = data.find(name)
    while start >= 0:
        end = start + len(name)
        if not (is_word(data[start - 1 : start]) or is_word(data[end : end + 1])):
            yield start
        start = data.find(name, end)


def _extent(source: Source, name: bytes, first: int, last: int) -> tuple[int, int]:
    """Extends the lines `first` to `last`, which begin a definition, to all of it."""
    blocks = blocks_touching(source, (last, last + 1))
    for block in reversed(blocks):
        if name in block.header and not _is_condition(block):
            return block.span
    # A short condition is what the name means, as in `#if defined(A) || defined(B)`, `#define A_OR_B`.
    around = [block for block in blocks if block.span[0] < first]
    if around and _is_condition(around[-1]) and around[-1].span[1] - around[-1].span[0] <= _SHORT_CONDITION:
        return around[-1].span
    return first, _statement_end(source, first, last)


def _is_condition(block: Block) -> bool:
    return _CONDITION.match(b" ".join(block.header[:2])) is not None


def _statement_end(source: Source, first: int, last: int) -> int:
    """A statement goes on while a bracket is open, or a line ends with a backslash."""
    depth = 0
    for line in range(first, min(first + _LONGEST_STATEMENT, source.line_count)):
        text = source.bare[source.offset(line) : source.offset(line + 1)]
        depth += sum(map(text.count, b"([{")) - sum(map(text.count, b")]}"))
        if line >= last and depth <= 0 and not text.rstrip().endswith(b"\\"):
            return line + 1
    return last + 1
