"""Plain data as YAML text, in the style that people write these files."""

import re
from pathlib import PurePosixPath
from typing import Any

from patchq.model.regex import regex

Data = dict[str, Any]
Notes = dict[str, list[str]]  # comments waiting for the list entry of that name

_PLAIN = regex(r"[A-Za-z0-9_/](?:[A-Za-z0-9_./@+=~()*-]|:(?=[\w/])| (?=[\w(/]))*")
# What a YAML 1.1 or 1.2 reader would take for a number, a date, a boolean or null.
_TYPED = regex(
    r"[0-9][0-9_:.]*(e[-+]?[0-9]+)?|0[xob][0-9a-f_]+|[0-9]{4}-[0-9]+-[0-9]+([t ].*)?"
    r"|y|n|yes|no|on|off|true|false|null",
    re.IGNORECASE,
)


class Inline(dict[str, Any]):
    """A mapping that is written on one line."""


def present(**values: Any) -> Data:
    """Returns the keys whose values aren't empty."""
    return {key: value for key, value in values.items() if value}


def identity(item: Any) -> str:
    """Returns what identifies a list item across an edit: a patch's name, or else the value itself."""
    if isinstance(item, dict):
        return str(item.get("name") or PurePosixPath(item.get("file", "")).stem or item)
    return str(item)


def _escaped(character: str) -> str:
    if character in '"\\':
        return "\\" + character
    if character.isprintable():
        return character
    code = ord(character)
    return {"\n": "\\n", "\t": "\\t"}.get(character, f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}")


def inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(key)}: {inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    if not isinstance(value, str):
        return str(value).lower()
    if _PLAIN.fullmatch(value) and not _TYPED.fullmatch(value):
        return value
    return '"' + "".join(map(_escaped, value)) + '"'


def takes_lines(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) for item in value)
    return isinstance(value, dict) and bool(value) and not isinstance(value, Inline)


def comment_lines(comments: list[str], column: int) -> str:
    return "".join(f"{' ' * column}{comment}\n" for comment in comments)


def pair_lines(key: str, value: Any, column: int, notes: Notes) -> str:
    head = f"{' ' * column}{inline(key)}:"
    if not takes_lines(value):
        return f"{head} {inline(value)}\n"
    if isinstance(value, dict):
        return f"{head}\n{mapping_lines(value, column + 2, notes)}"
    return f"{head}\n" + "".join(item_lines(item, column + 2, notes) for item in value)


def mapping_lines(data: Data, column: int, notes: Notes) -> str:
    return "".join(pair_lines(key, value, column, notes) for key, value in data.items())


def item_lines(item: Any, column: int, notes: Notes) -> str:
    dash = f"{' ' * column}- "
    if not isinstance(item, dict):
        return f"{dash}{inline(item)}\n"
    comments = comment_lines(notes.pop(identity(item), []), column)
    return comments + dash + mapping_lines(item, column + 2, notes).lstrip(" ")
