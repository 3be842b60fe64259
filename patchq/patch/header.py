"""Reads and writes the header of one file's diff, from `diff --git` to `+++`, and the paths in it."""

import re
from typing import NamedTuple

from patchq.model.encoding import decode, encode
from patchq.model.regex import regex

_ESCAPES = dict(zip(b'abtnvfr"\\', b'\a\b\t\n\v\f\r"\\', strict=True))
_LETTERS = {byte: letter for letter, byte in _ESCAPES.items()}
QUOTED = regex(rb'"(?:[^"\\\n]|\\.)*"')
# NTFS ignores trailing dots, spaces and stream names, and knows .git by a short name too.
_GIT_FOLDER = regex(r"(\.git|git~1)[. ]*(:.*)?", re.IGNORECASE | re.DOTALL)
_IGNORED_BY_MACOS = regex("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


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


def is_absolute(path: str) -> bool:
    """Says whether a path is absolute on any system."""
    return bool(re.match(r"[/\\]|[A-Za-z]:[/\\]", path))


def why_unsafe(path: str) -> str | None:
    """Says why writing to this path could reach outside a work tree, on any system."""
    if is_absolute(path):
        return "is absolute"
    if "\0" in path:
        return "holds a NUL byte"
    parts = re.split(r"[/\\]", _IGNORED_BY_MACOS.sub("", path))
    if any(part.rstrip(" ") == ".." for part in parts):
        return "leaves its folder through `..`"
    if any(_GIT_FOLDER.fullmatch(part) for part in parts):
        return "is inside `.git`"
    return None


_FIELD_NAMES = (
    rb"(?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index"
)
_FIELD = regex(rb"(%s) ([^\n]*)\n" % _FIELD_NAMES)
_LABELS = regex(rb"--- ([^\n]+)\n\+\+\+ ([^\n]+)\n")
# Editors turn the tab before a timestamp into spaces.
_SPACED_STAMP = regex(rb" (?:\d{4}-\d\d-\d\d \d\d:\d\d|[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]\d \d\d:\d\d)")
_NEVER_EXISTED = regex(r"1970-01-01|1969-12-31|(Jan  1|Dec 31) \S+ 19(70|69)|nonexistent|revision 0\)")
NO_FILE = "/dev/null"


class Label(NamedTuple):
    """What follows `---` or `+++`."""

    name: str
    stamp: str

    @property
    def is_dated_absent(self) -> bool:
        return bool(_NEVER_EXISTED.search(self.stamp))


class Header(NamedTuple):
    git_names: bytes | None  # what follows `diff --git`; None in a plain diff
    fields: dict[str, bytes]
    labels: tuple[Label, Label] | None
    end: int

    @property
    def moved(self) -> tuple[str, str] | None:
        """The two paths of a rename or copy, which never carry a prefix."""
        for kind in ("rename", "copy"):
            if f"{kind} from" in self.fields and f"{kind} to" in self.fields:
                return unquote(self.fields[f"{kind} from"]), unquote(self.fields[f"{kind} to"])
        return None

    @property
    def modes(self) -> set[bytes]:
        named = {value for name, value in self.fields.items() if name.endswith("mode")}
        return named.union(self.fields.get("index", b"").split()[1:])

    @property
    def names(self) -> tuple[str, str] | None:
        """The old and the new name, prefixes included."""
        labelled = (self.labels[0].name, self.labels[1].name) if self.labels else None
        if self.git_names is None or (labelled and NO_FILE not in labelled):
            return labelled
        return _split_names(self.git_names, self.moved) or labelled


def read_header(data: bytes, start: int) -> Header:
    """Reads the header that begins at `start` with `diff --git` or `---`."""
    git_names = None
    fields = {}
    position = start
    if data.startswith(b"diff --git ", start):
        position = data.find(b"\n", start) + 1 or len(data)
        git_names = data[start + len(b"diff --git ") : position].removesuffix(b"\n")
        while found := _FIELD.match(data, position):
            fields[found[1].decode()] = found[2]
            position = found.end()
    if found := _LABELS.match(data, position):
        return Header(git_names, fields, (_label(found[1]), _label(found[2])), found.end())
    return Header(git_names, fields, None, position)


def write_header(old: str, new: str, fields: dict[str, bytes], has_hunks: bool) -> bytes:
    lines = [b"diff --git %s %s" % (quote(f"a/{old}"), quote(f"b/{new}"))]
    lines += [b"%s %s" % (name.encode(), value) for name, value in fields.items()]
    if has_hunks:
        for mark, name, absent in ((b"---", f"a/{old}", "new"), (b"+++", f"b/{new}", "deleted")):
            shown = NO_FILE if f"{absent} file mode" in fields else name
            lines.append(b"%s %s%s" % (mark, quote(shown), b"\t" if " " in shown else b""))
    return b"\n".join(lines) + b"\n"


def _label(text: bytes) -> Label:
    if quoted := QUOTED.match(text):
        return Label(unquote(quoted[0]), decode(text[quoted.end() :]).strip())
    name, tab, stamp = text.partition(b"\t")
    if not tab and (found := _SPACED_STAMP.search(text)):
        name, stamp = text[: found.start()].rstrip(), text[found.start() :]
    return Label(decode(name if tab else name.rstrip()), decode(stamp).strip())


def _split_names(text: bytes, moved: tuple[str, str] | None) -> tuple[str, str] | None:
    """Splits the two names after `diff --git`. Each of them may contain spaces."""
    if quoted := QUOTED.match(text):
        return unquote(quoted[0]), unquote(text[quoted.end() + 1 :])
    spaces = [found.start() for found in re.finditer(b" ", text[:8192])]
    for space in spaces:
        old, new = decode(text[:space]), unquote(text[space + 1 :])
        if moved:
            fits = old.endswith(moved[0]) and new.endswith(moved[1])
        else:
            fits = old == new or ("/" in old and old.partition("/")[2] == new.partition("/")[2])
        if fits or len(spaces) == 1:
            return old, new
    return None
