"""Reviews a patch without upstream, from its changed lines, its keys and its message."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher, unified_diff

from patchq.model.encoding import decode
from patchq.model.project import Project, is_watched
from patchq.model.review import Excerpt, Note
from patchq.model.series import PatchEntry
from patchq.patch.diff import FileDiff, split_files, strip_noise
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


_PATHS_NAMED = 20
_TARGET = re.compile(rb"(?<![a-z0-9])gfx[0-9]{2,3}[0-9a-f](?![a-z0-9])", re.IGNORECASE)
_BUILD_FILE = re.compile(
    r"(^|/)(CMakeLists\.txt|CMakePresets\.json|(GNU)?[Mm]akefile[^/]*|Dockerfile[^/]*|setup\.(py|cfg)|configure"
    r"(\.ac)?|meson\.build|BUILD)$|\.(cmake|cmake\.in|mk|bzl|bazel|bazelrc|sh|bat|ps1|toml)$"
)
_PROSE_FILE = re.compile(r"\.(md|rst|adoc)$")
_SETS_DEFAULT = re.compile(rb"default|GPU_TARGETS|ROCM_ARCH|HIP_ARCHITECTURES|offload-arch", re.IGNORECASE)
_COMMENT_OR_TEST = re.compile(rb".\s*(#(?!\s*define)|//|/?\*|(el(se)?\s*)?if\b|case\b)", re.IGNORECASE)
_TRAILER = re.compile(r"[\w-]+-by:|(Change-Id|Cc):|\(cherry picked from", re.IGNORECASE)


def patch_notes(patch: Patch, projects: Sequence[Project], former: Patch | None = None) -> list[Note]:
    """Returns the notes on a patch.

    `projects` has the project from both the old and the new map, so that a change can't avoid a note by
    removing its own `watch` pattern.
    """
    notes = reach_notes([patch, former] if former else [patch], projects)
    if not (patch.entry.arch or patch.entry.enables):  # `enable` means to change the shared lists
        notes += _target_notes(split_files(patch.text.diff))
    described = (line.strip() and not _TRAILER.match(line) for line in patch.text.message.body.split("\n"))
    if patch.text.diff and not any(described):
        notes.append(Note("description", "It has no description. Say under the subject why it is needed."))
    if not (patch.entry.upstream or patch.entry.release_only):
        text = "It has no upstream plan. Record a PR, a commit, or why it stays local."
        notes.append(Note("plan", text))
    return notes


def reach_notes(patches: Sequence[Patch], projects: Sequence[Project]) -> list[Note]:
    """Names the submodule pointers and watched paths that any of the patches touches."""
    pointers, watched = [], []
    for patch in patches:
        prefix = f"{patch.entry.submodule}/".lstrip("/")
        pointers += [prefix + file.path for file in split_files(patch.text.diff) if file.is_submodule]
        watched += [prefix + path for path in patch.paths if is_watched(prefix + path, projects)]
    notes = [Note("submodule", f"It changes the submodule pointer {_listed(pointers)}.")] if pointers else []
    return notes + ([Note("watch", f"It touches the watched path {_listed(watched)}.")] if watched else [])


def _listed(paths: Iterable[str]) -> str:
    names = list(dict.fromkeys(paths))
    more = f" and {len(names) - _PATHS_NAMED} more" if len(names) > _PATHS_NAMED else ""
    return ", ".join(names[:_PATHS_NAMED]) + more


def _target_notes(files: Iterable[FileDiff]) -> Iterator[Note]:
    for file in files:
        if _PROSE_FILE.search(file.path) or not _TARGET.search(file.text):
            continue
        named: dict[bytes, set[bytes]] = {b"-": set(), b"+": set()}
        is_build_file = _BUILD_FILE.search(file.path)
        for line in signed_lines(file):
            if (is_build_file or _SETS_DEFAULT.search(line)) and not _COMMENT_OR_TEST.match(line):
                named[line[:1]].update(_TARGET.findall(line.lower()))
        # One target joins the list, or the list shrinks to one.
        targets = named[b"+"] - named[b"-"] or named[b"+"]
        if len(targets) == 1 and named[b"+"] != named[b"-"]:
            yield Note(
                "arch",
                f"It names {min(targets).decode()} in a shared build default in {file.path}, but has no "
                "arch key, so every target's build gets it.",
            )
