"""Says whether a merge broke a file's syntax. A parser is loaded only for a file in its language."""

import re
import warnings
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import cache, lru_cache
from importlib import import_module
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Parser

_LANGUAGES = {
    "c": ".c",
    "cpp": ".h .hh .hpp .hxx .cc .cpp .cxx .cu .cuh .hip .inl",
    "cmake": ".cmake CMakeLists.txt",
    "bash": ".sh .bash",
    "python": ".py .pyi",
    "json": ".json",
    "toml": ".toml",
    "yaml": ".yaml .yml",
}
_DATA = ("json", "toml", "yaml")  # one document, whose parts mean nothing alone
_TOP_LEVEL = re.compile(rb"(?:(?<=\n\n)|(?<=\n\r\n))(?=[\w@])")
_BY_NAME = {name: language for language, names in _LANGUAGES.items() for name in names.split()}


def breaks_syntax(path: str, merged: bytes, ours: bytes, theirs: bytes) -> bool:
    """Says whether both sides parse and the merge doesn't."""
    file = PurePosixPath(path)
    language = _BY_NAME.get(file.name) or _BY_NAME.get(file.suffix.lower())
    if language is None:
        return False
    if language not in _DATA and all(_parses(language, part) for part in _changed_parts(ours, merged)):
        return False
    return _parses(language, ours) and not _parses(language, merged) and _parses(language, theirs)


def _changed_parts(old: bytes, new: bytes) -> Iterator[bytes]:
    """Gives the top-level definitions that differ. If each parses alone, the rest needn't be read."""
    before, after = _TOP_LEVEL.split(old), _TOP_LEVEL.split(new)
    for step, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if step != "equal":
            # The part above comes too, since a line may continue or close it.
            yield b"".join(after[max(new_start - 1, 0) : new_end])
            yield b"".join(before[max(start - 1, 0) : end])


@lru_cache(maxsize=64)
def _parses(language: str, text: bytes) -> bool:
    if language not in _STRICT_PARSERS:
        root = _tree_sitter(language).parse(text).root_node
        # The C grammars read an `else` that has lost its `if` as the name of a type.
        words = (root.descendant_for_byte_range(*found.span()) for found in re.finditer(rb"\belse\b", text))
        return not (root.has_error or any(word and word.type.endswith("identifier") for word in words))
    try:
        _STRICT_PARSERS[language](text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


@cache
def _tree_sitter(language: str) -> "Parser":
    from tree_sitter import Language, Parser

    return Parser(Language(import_module(f"tree_sitter_{language}").language()))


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
