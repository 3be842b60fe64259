"""Quotes and unquotes paths as git does in a diff, and finds paths that are unsafe to write."""

import re

from patchq.model.encoding import decode, encode

_ESCAPES = dict(zip(b'abtnvfr"\\', b'\a\b\t\n\v\f\r"\\', strict=True))
_LETTERS = {byte: letter for letter, byte in _ESCAPES.items()}
QUOTED = re.compile(rb'"(?:[^"\\\n]|\\.)*"')
# NTFS ignores trailing dots, spaces and stream names, and knows .git by a short name too.
_GIT_FOLDER = re.compile(r"(\.git|git~1)[. ]*(:.*)?", re.IGNORECASE | re.DOTALL)
_IGNORED_BY_MACOS = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


def unquote(name: bytes) -> str:
    """Reads a name, which may be in git's C-style quotes."""

    def unescape(found: re.Match[bytes]) -> bytes:
        code = found[1]
        return bytes([int(code, 8) if len(code) == 3 else _ESCAPES.get(code[0], code[0])])

    if QUOTED.fullmatch(name):
        name = re.sub(rb"\\([0-3][0-7][0-7]|.)", unescape, name[1:-1])
    return decode(name)


def quote(path: str, always: bool = False) -> bytes:
    """Spells a path as git does."""

    def escape(found: re.Match[bytes]) -> bytes:
        byte = found[0][0]
        return b"\\%c" % _LETTERS[byte] if byte in _LETTERS else b"\\%03o" % byte

    escaped, count = re.subn(rb'[\x00-\x1f"\\\x7f-\xff]', escape, encode(path))
    return b'"' + escaped + b'"' if count or always else escaped


def why_unsafe(path: str) -> str | None:
    """Says why writing to this path could reach outside a work tree, on any system."""
    if re.match(r"[/\\]|[A-Za-z]:[/\\]", path):
        return "is absolute"
    if "\0" in path:
        return "holds a NUL byte"
    parts = re.split(r"[/\\]", _IGNORED_BY_MACOS.sub("", path))
    if any(part.rstrip(" ") == ".." for part in parts):
        return "leaves its folder through `..`"
    if any(_GIT_FOLDER.fullmatch(part) for part in parts):
        return "is inside `.git`"
    return None
