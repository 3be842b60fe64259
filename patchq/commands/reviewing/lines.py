"""Compares patches by the lines that they change, which needs no upstream."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import pairwise
from posixpath import basename

from patchq.model.encoding import decode
from patchq.patch.diff import FileDiff, split_files, strip_noise
from patchq.patch.hunk import body_lines, signed_lines

_WORD = re.compile(rb"\w")
_BOILERPLATE = re.compile(rb".(\W*(else|endif|fi|done|end|break|return)?\W*|\s*#\s*(if|elif|endif).*)")
_LEAST_SHARED = 0.25
_HEADER_FACT = re.compile(rb"^(?:new|deleted|rename|copy) .*", re.MULTILINE)
_BINARY_DATA = re.compile(rb"^GIT binary patch\n(?:(?!diff --git ).*\n)*", re.MULTILINE)

Essence = tuple[tuple[bytes, ...], ...]


def essence(removed: Iterable[bytes], added: Iterable[bytes]) -> Essence:
    """Sums up an edit. Blank lines and braces count in any order, since diffs align them at will."""
    parts: list[tuple[bytes, ...]] = []
    for lines in (list(removed), list(added)):
        parts += [tuple(filter(_WORD.search, lines)), tuple(sorted(lines))]
    return tuple(parts)


def _facts(file: FileDiff) -> list[bytes]:
    """Lists what a diff does to a file besides changing lines."""
    binary = [file.text[file.header_size :]] if file.is_binary else []
    return [*_HEADER_FACT.findall(file.text[: file.header_size]), *binary]


def diff_essence(diff: bytes) -> tuple[tuple[str, Essence], ...]:
    """Is equal for two diffs that differ in offsets and context alone."""
    found = []
    for file in split_files(diff):
        lines = signed_lines(file)
        sides = ([line for line in lines if line.startswith(sign)] for sign in (b"-", b"+"))
        found.append((file.path, (*essence(*sides), tuple(_facts(file)))))
    return tuple(sorted(found))


def _changes(diff: bytes) -> set[tuple[str, bytes]]:
    """Gives the changed lines that could tell one patch from another, each with its file's last name."""
    found = set()
    for file in split_files(diff):
        lines = [] if file.is_submodule else signed_lines(file)
        telling = [line for line in lines if not _BOILERPLATE.fullmatch(line)] or lines or [b""]
        found |= {(basename(file.path), line[:1] + line[1:].strip()) for line in telling}
    return found


def _places(diff: bytes) -> set[tuple[str, bytes]]:
    """Gives the line above and the line below each edit, passing over those that could be anywhere."""
    found = set()
    for file in split_files(diff):
        lines = [line for line in body_lines(file) if line[:1] != b" " or not _BOILERPLATE.fullmatch(line)]
        for above, below in pairwise(lines):
            if above.startswith(b" ") and below.startswith((b"+", b"-")):
                found.add((basename(file.path), b"after" + above))
            elif above.startswith((b"+", b"-")) and below.startswith(b" "):
                found.add((basename(file.path), b"before" + below))
    return found


def share_lines(one: bytes, other: bytes) -> bool:
    ours, theirs = _changes(one), _changes(other)
    return len(ours & theirs) > _LEAST_SHARED * min(len(ours), len(theirs))


def survives(old: bytes, new: bytes) -> bool:
    """Says whether `new` keeps any line of `old`, in whichever file, or rewrites it in the same place."""
    before, after = ({line or name for name, line in _changes(diff)} for diff in (old, new))
    return bool(before & after or _places(old) & _places(new))


def readable(diff: bytes) -> str:
    return decode(_BINARY_DATA.sub(b"Binary files differ\n", strip_noise(diff)))


def diff_from_texts(old: bytes, new: bytes) -> str:
    """Shows what `new` does to the source that `old` didn't, with no context or line numbers."""
    lines: dict[str, tuple[list[bytes], list[bytes]]] = {}
    facts: dict[str, tuple[list[bytes], list[bytes]]] = {}
    for side, diff in enumerate((old, new)):
        for file in split_files(diff):
            lines.setdefault(file.path, ([], []))[side].extend(signed_lines(file))
            facts.setdefault(file.path, ([], []))[side].extend(_facts(file))
    shown = []
    for path, (before, after) in lines.items():
        body = list(_differing(before, after))
        is_other_kind = facts[path][0] != facts[path][1]
        if body or is_other_kind:
            name = path.replace("\n", "\\n")
            shown.append(f"diff --git a/{name} b/{name}")
            shown += ["Its mode, name, presence or binary content differs"] * is_other_kind
            shown += [f"--- a/{name}", f"+++ b/{name}", *map(decode, body)]
    return "".join(f"{line}\n" for line in shown)


def _differing(before: list[bytes], after: list[bytes]) -> Iterator[bytes]:
    for kind, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            undone = [(b"-" if line[:1] == b"+" else b"+") + line[1:] for line in before[start:end]]
            yield b"@@"
            yield from sorted([*undone, *after[new_start:new_end]], key=lambda line: line[:1] == b"+")
