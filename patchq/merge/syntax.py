"""Says whether a merge broke a file's syntax. A parser is loaded only for a file in its language."""

import re
import warnings
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from importlib import import_module
from posixpath import splitext
from typing import TYPE_CHECKING

from patchq.code.languages import AUTOCONF, OTHER, PROSE, SHELL, C
from patchq.code.source import Source
from patchq.git.line_diff import line_edits

if TYPE_CHECKING:
    from tree_sitter import Parser

_SUFFIXES = {
    "c": ".c",
    "cpp": ".h .hh .hpp .hxx .cc .cpp .cxx .cu .cuh .hip .inl",
    "bash": ".sh .bash",
    "python": ".py .pyi",
    "json": ".json",
    "toml": ".toml",
    "yaml": ".yaml .yml",
}
_GRAMMARS = {suffix: grammar for grammar, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_DATA = ("json", "toml", "yaml")  # one document, whose parts mean nothing alone
_TOP_LEVEL = re.compile(rb"(?:(?<=\n\n)|(?<=\n\r\n))(?=[\w@])")
# An `if` or a loop with no braces, its statement, and one more line that is indented like that statement.
_SECOND_STATEMENT = re.compile(
    rb"""^([ \t]*+)(?:\}[ ]*)?(?:(?:else[ ]+)?(?:if|for|while)\b[^{}\n]*\)|else)[ \t\r]*\n
    (\1[ \t]++)[^;{}]{1,400};\s*\n
    \2\w""",
    re.MULTILINE | re.VERBOSE,
)


def needs_braces(ours: Source, theirs: Source, merged: Source) -> bool:
    """Says whether the merge puts two statements under an `if` that has no braces. That still compiles."""
    if merged.language is not C:
        return False
    found = len(_SECOND_STATEMENT.findall(merged.bare))
    return found > 0 and all(found > len(_SECOND_STATEMENT.findall(side.bare)) for side in (ours, theirs))


def unbalances(base: Source, ours: Source, theirs: Source, merged: Source) -> bool:
    """Says whether the merge leaves a bracket or a block open, or closes one too many.

    It needs no parser, so it also serves CMake, and a C file that macros keep from parsing.
    """
    if merged.language is PROSE:
        return False
    surpluses = zip(*map(_surpluses, (base, ours, theirs, merged)), strict=True)
    # The patch may itself add an odd bracket, as in the two branches of an `#if`.
    return any(got not in (in_ours, in_ours + in_theirs - was) for was, in_ours, in_theirs, got in surpluses)


def _surpluses(source: Source) -> list[int]:
    """Counts the brackets and blocks left open, and the words such as `else` that are in no block."""
    # Pygments is too slow for four whole files, and a bracket in a comment is the same on each side.
    text = source.data if source.language is OTHER else source.bare
    depth = astray = 0
    if block_words := source.language.block_words:
        for word in block_words.finditer(b"\n" + text):
            if word.lastgroup == "opens":
                depth += 1
            elif depth == 0:
                astray += 1
            elif word.lastgroup == "closes":
                depth -= 1
    # In a shell's `case`, each pattern ends in a parenthesis that nothing opened.
    brackets = (b"[]", b"{}") if source.language in (SHELL, AUTOCONF) else (b"()", b"[]", b"{}")
    return [*(text.count(opening) - text.count(closing) for opening, closing in brackets), depth, astray]


def breaks_syntax(path: str, merged: bytes, ours: bytes, theirs: bytes) -> bool:
    """Says whether both sides parse and the merge doesn't."""
    grammar = _GRAMMARS.get(splitext(path)[1].lower())
    if grammar is None:
        return False
    if grammar not in _DATA and all(_parses(grammar, part) for part in _changed_parts(ours, merged)):
        return False
    return not _parses(grammar, merged) and _parses(grammar, ours) and _parses(grammar, theirs)


def _changed_parts(old: bytes, new: bytes) -> Iterator[bytes]:
    """Gives the top-level definitions that differ. If each parses alone, the rest needn't be read."""
    before, after = _TOP_LEVEL.split(old), _TOP_LEVEL.split(new)
    as_lines = (b"".join(part.replace(b"\n", b"\0") + b"\n" for part in parts) for parts in (before, after))
    for start, end, new_start, new_end in line_edits(*as_lines):
        # The part above comes too, since a line may continue or close it.
        yield b"".join(after[max(new_start - 1, 0) : new_end])
        yield b"".join(before[max(start - 1, 0) : end])


@lru_cache(maxsize=64)
def _parses(grammar: str, text: bytes) -> bool:
    if grammar not in _STRICT_PARSERS:
        root = _tree_sitter(grammar).parse(text).root_node
        # The C grammars read an `else` that has lost its `if` as the name of a type.
        words = (root.descendant_for_byte_range(*found.span()) for found in re.finditer(rb"\belse\b", text))
        return not (root.has_error or any(word and word.type.endswith("identifier") for word in words))
    try:
        _STRICT_PARSERS[grammar](text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


@cache
def _tree_sitter(grammar: str) -> "Parser":
    from tree_sitter import Language, Parser

    return Parser(Language(import_module(f"tree_sitter_{grammar}").language()))


def _python(text: bytes) -> None:
    """Python's own parser, since tree-sitter's lets wrong indentation pass. Nothing is run."""
    import symtable

    with warnings.catch_warnings(action="ignore"):
        symtable.symtable(text, "merged", "exec")  # type: ignore[arg-type]


def _yaml(text: bytes) -> None:
    import yaml

    try:
        list(yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except yaml.YAMLError as error:
        raise ValueError from error


_STRICT_PARSERS: dict[str, Callable[[bytes], object]] = {
    "python": _python,
    "json": lambda text: import_module("json").loads(text),
    "toml": lambda text: import_module("tomllib").loads(text.decode()),
    "yaml": _yaml,
}
