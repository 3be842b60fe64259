"""Compares two forms of a patch without upstream: their changed lines, their keys and their messages."""

import re
import shlex
from collections.abc import Iterator
from difflib import SequenceMatcher, unified_diff

from patchq.model.encoding import decode
from patchq.model.review import Excerpt
from patchq.model.series import PatchEntry
from patchq.patch.diff import split_files, strip_noise
from patchq.patch.hunk import signed_lines
from patchq.series.matching import _facts
from patchq.series.stack import Patch

_BINARY_DATA = re.compile(rb"^GIT binary patch\n(?:(?!diff --git ).*\n)*", re.MULTILINE)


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
            if is_other_kind:
                shown.append("Its mode, name, presence or binary content differs")
            shown += [f"--- a/{name}", f"+++ b/{name}", *map(decode, body)]
    return "".join(f"{line}\n" for line in shown)


def _differing(before: list[bytes], after: list[bytes]) -> Iterator[bytes]:
    for kind, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            undone = [(b"-" if line[:1] == b"+" else b"+") + line[1:] for line in before[start:end]]
            yield b"@@"
            yield from sorted([*undone, *after[new_start:new_end]], key=lambda line: line[:1] == b"+")


def key_changes(old: PatchEntry, new: PatchEntry) -> Iterator[str]:
    def keys(entry: PatchEntry) -> dict[str, str | None]:
        return {
            "arch": ", ".join(sorted(entry.arch)),
            "os": ", ".join(sorted(entry.os)),
            "stage": entry.stage,
            "submodule": entry.submodule,
            "upstream.pr": entry.upstream.pr,
            "upstream.commit": entry.upstream.commit,
            "upstream.local_only": entry.upstream.local_only,
            "release_only": entry.release_only,
            "test": shlex.join(entry.test),
            "origin": entry.origin,
            "not_upstream": ", ".join(sorted(entry.not_upstream)),
        }

    before, after = keys(old), keys(new)
    if old.source and new.source:  # a rebase may turn a `source` into a file, which needs no review
        for found, source in ((before, old.source), (after, new.source)):
            found["source"] = " ".join(filter(None, (source.url, source.commit, source.path)))
    for key, value in after.items():
        if value != before[key]:
            yield f"Key {key}: {value or 'unset'}" + (f" (was {before[key]})" if before[key] else "")


def message_excerpts(old: Patch | None, new: Patch) -> list[Excerpt]:
    def lines(patch: Patch | None) -> list[str]:
        if not (patch and patch.text.diff):
            return []
        message = patch.text.message
        author = [f"From: {message.author}"] if message.author_email else []
        return [*author, *message.text.rstrip("\n").split("\n")]

    diff = "\n".join(unified_diff(lines(old), lines(new), "a/message", "b/message", lineterm=""))
    return [Excerpt("The message", f"{diff}\n")] if diff else []
