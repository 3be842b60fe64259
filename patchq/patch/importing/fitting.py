"""Fits a patch to a tree, and gives a diff that applies there exactly."""

import re
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from patchq.model.errors import BadInput
from patchq.model.imports import FuzzedHunk
from patchq.patch.apply import ambiguous_hunks, apply_exactly, explain_mismatch, matches, whole_text
from patchq.patch.diff import FileDiff, split_files
from patchq.patch.header import read_header, write_header
from patchq.patch.hunk import Hunk, read_hunks, split_lines
from patchq.patch.importing.levels import (
    Tree,
    diff_at,
    level_with_known_folders,
    possible_levels,
    stripped,
    usual_level,
)
from patchq.patch.importing.placing import Placed, already_at, patched, place_hunks, stated_index
from patchq.patch.line_ends import restore_line_ends
from patchq.patch.normalise import normalise
from patchq.patch.reader import Parsed

MOST_FUZZ_SUGGESTED = 2  # GNU patch's default; with more, a usual hunk has no context left


@dataclass(frozen=True)
class Options:
    """What GNU patch would be told."""

    strip: int | None = None
    fuzz: int = 0
    reverse: bool = False
    usual_strip: int | None = None  # taken if it fits, as 1 is in a quilt series
    is_listed: bool = False  # a series file names the patch
    lenient: bool = False  # pass over the parts that hold no data, although a change is then lost
    as_git: bool = False  # where git and GNU patch put a hunk in different places, take git's


class Tool(Enum):
    GIT = auto()
    GNU_PATCH = auto()


@dataclass
class Fit:
    diff: bytes = b""
    fuzzed: list[FuzzedHunk] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    misfit: str | None = None  # why a hunk has no place
    lacks_a_file: bool = False
    refused_by: set[Tool] = field(default_factory=set)  # a hunk may fit for one tool alone


def fit(patch: Parsed, tree: Tree, options: Options) -> Fit:
    """Fits a patch to a tree. Raises `BadInput` if the strip level is ambiguous or a path is unsafe."""
    if options.strip is not None:
        return _fit_at(patch, tree, options.strip, options)
    usual = options.usual_strip or usual_level(patch)
    levels = possible_levels(patch, tree, usual)
    edits_files = _edits_files(guessed_diff(patch, options))
    fits: dict[int, Fit] = {}
    for level in sorted(levels, key=lambda level: level != usual):
        fits[level] = _fit_at(patch, tree, level, options)
        if level == usual and edits_files:
            return fits[level]
    return _only_fit(patch, tree, fits, usual) or _fit_as_named(patch, tree, usual, options)


def _only_fit(patch: Parsed, tree: Tree, fits: dict[int, Fit], usual: int | None) -> Fit | None:
    """Returns the fit of the only strip level that applies. If none does, returns the likeliest failure."""
    good = {level: one for level, one in fits.items() if not one.misfit}
    if len({one.diff for one in good.values()}) > 1:
        raise _doubt(patch, good)
    if not good:
        return next(iter(fits.values()), None)
    level, chosen = next(iter(good.items()))
    if usual not in (None, level):
        chosen.warnings.append(f"fits with -p{level}, not with the usual -p{usual}, and was taken so")
    elif not _edits_files(chosen.diff) and (other := level_with_known_folders(patch, tree, level)):
        chosen.warnings.append(
            f"starts a new top folder; with -p{other} its files would join folders that exist"
        )
    return chosen


def guessed_diff(patch: Parsed, options: Options) -> bytes:
    """Returns the diff with the strip level guessed from its paths alone, or nothing if that fails."""
    try:
        level = options.usual_strip if options.strip is None else options.strip
        diff = normalise(patch.document, patch.boundary.sections, level)
    except BadInput:
        return b""
    return reverse(diff) if options.reverse else diff


def candidate_paths(patch: Parsed) -> set[str]:
    """Lists every path that fitting may read."""
    sections = patch.boundary.sections
    names = {name for one in sections for name in (*(one.header.names or ()), *(one.header.moved or ()))}
    return {path for name in names for level in range(name.count("/") + 1) if (path := stripped(name, level))}


def _edits_files(diff: bytes) -> bool:
    return any(file.old_path is not None for file in split_files(diff))


def _doubt(patch: Parsed, fits: dict[int, Fit]) -> BadInput:
    shown = "; ".join(f"-p{level} gives {split_files(fits[level].diff)[0].path}" for level in sorted(fits))
    return BadInput(
        f"{patch.document.origin} fits at more than one strip level: {shown}",
        f"Nothing was imported. Say which, as in `-p {min(fits)}`.",
    )


def _fit_as_named(patch: Parsed, tree: Tree, level: int | None, options: Options) -> Fit:
    """Used when no strip level finds the patch's files. The failure then names the likeliest paths."""
    diff = normalise(patch.document, patch.boundary.sections, level)
    return _fit_diff(_as_applied(diff, patch, tree, options), tree, options)


def _fit_at(patch: Parsed, tree: Tree, level: int, options: Options) -> Fit:
    return _fit_diff(_as_applied(diff_at(patch, tree, level), patch, tree, options), tree, options)


def _as_applied(diff: bytes, patch: Parsed, tree: Tree, options: Options) -> bytes:
    diff = reverse(diff) if options.reverse else diff
    try:
        return restore_line_ends(diff, tree.read) if patch.document.was_crlf else diff
    except BadInput as error:
        raise BadInput(f"{patch.document.origin}: {error.message}", error.hint) from None


def _fit_diff(diff: bytes, tree: Tree, options: Options) -> Fit:
    result = Fit(warnings=[f"may be misplaced: {doubt}" for doubt in ambiguous_hunks(diff, tree.read)])
    written: dict[str, bytes | None] = {}
    texts = []
    for file in split_files(diff):
        # A rename or a copy reads the file as it was before the patch, as in git.
        if file.old_path == file.path and file.path in written:
            content = written[file.path]
        else:
            content = tree.read(file.old_path) if file.old_path else b""
        if (whole := whole_text(file)) is not None and content == (b"" if file.new_path else whole):
            # It creates or deletes the file, so there is no hunk to place.
            written[file.path] = whole if file.new_path else b""
            texts.append(file.text)
            continue
        hunks = [] if file.is_submodule else read_hunks(file)
        if content is not None and hunks and not result.misfit:
            written[file.path], text = _fit_file(file, hunks, content, options, result)
            texts.append(text)
        else:
            written[file.path] = content
            result.lacks_a_file |= content is None and not file.is_submodule
            texts.append(file.text)
    return replace(result, diff=b"".join(texts))


def _fit_file(
    file: FileDiff, hunks: list[Hunk], content: bytes, options: Options, result: Fit
) -> tuple[bytes, bytes]:
    """Returns the file's new content and an exact diff for it. Warnings and failures go into `result`."""
    lines = split_lines(content)
    by_git = _as_git_applies(file, hunks, content)
    placed = place_hunks(hunks, lines, options.fuzz)
    if by_git is None:
        result.refused_by.add(Tool.GIT)
    if len(placed) < len(hunks) or (not options.fuzz and any(one.left_its_edge for one in placed)):
        result.refused_by.add(Tool.GNU_PATCH)
    if by_git is not None and (options.as_git or len(placed) < len(hunks)):
        return by_git, file.text
    if len(placed) < len(hunks):
        hunk = hunks[len(placed)]
        result.misfit = f"Hunk {len(placed) + 1} of {file.old_path or file.path} {_why_not(hunk, lines)}."
        return content, file.text
    new_lines = patched(lines, placed)
    new = b"".join(new_lines)
    _report(file.path, placed, lines, result)
    if new == by_git:
        return new, file.text
    if by_git is not None and any(line.startswith(b" ") for line in hunks[0].lines):
        result.warnings.append(f"changes {file.path} as GNU patch does; git would put a hunk elsewhere")
    return new, file.text[: file.header_size] + _whole_file_hunk(lines, new_lines).text


def _as_git_applies(file: FileDiff, hunks: list[Hunk], content: bytes) -> bytes | None:
    # Git puts a hunk without old lines at the end of the file, whatever line it names.
    has_context = all(hunk.before for hunk in hunks) or not content
    return apply_exactly(file._replace(is_plain_edit=True), content) if has_context else None


def _whole_file_hunk(old: list[bytes], new: list[bytes]) -> Hunk:
    lines = [b"-" + line for line in old] + [b"+" + line for line in new]
    return Hunk.of(1 if old else 0, 1 if new else 0, lines)


def _report(path: str, placed: list[Placed], lines: list[bytes], result: Fit) -> None:
    growth = 0
    for number, one in enumerate(placed, 1):
        line, offset = one.index + growth + 1, one.index - stated_index(one.hunk)
        if one.fuzz:
            result.fuzzed.append(FuzzedHunk("", path, number, line, offset, one.fuzz, already_at(one, lines)))
        elif one.left_its_edge and one.hunk.old_start <= 1 and offset:
            result.warnings.append(
                f"has hunk {number} of {path} for the top of the file; it went to line {line}"
            )
        growth += len(one.hunk.after) - len(one.hunk.before)


def _why_not(hunk: Hunk, lines: list[bytes]) -> str:
    if hunk.after and len(place_hunks([hunk.reversed()], lines, 0)) == 1:
        return "looks already applied: the file has its new lines"
    index = next(matches(hunk.before, lines, stated_index(hunk)), None)
    if index is None:
        return explain_mismatch(hunk, lines)
    return (
        f"matches at line {index + 1}, but its lack of context ties it to the file's start or end, "
        "or it overlaps another hunk"
    )


_PAIRS = (("old mode", "new mode"), ("new file mode", "deleted file mode"), ("rename from", "rename to"))
_OPPOSITE = {**dict(_PAIRS), **{second: first for first, second in _PAIRS}}


def reverse(diff: bytes) -> bytes:
    return b"".join(_reverse_file(file) for file in reversed(split_files(diff)))


def _reverse_file(file: FileDiff) -> bytes:
    given = read_header(file.text, 0).fields
    fields = {name: given[_OPPOSITE[name]] for pair in _PAIRS for name in pair if _OPPOSITE[name] in given}
    if "index" in given:
        fields["index"] = re.sub(rb"(\w+)\.\.(\w+)", rb"\2..\1", given["index"])
    hunks = read_hunks(file)
    header = write_header(file.path, file.old_path or file.path, fields, bool(hunks))
    if file.is_binary:
        forward, _, backward = file.text[file.header_size :].partition(b"\n")[2].partition(b"\n\n")
        return header + b"GIT binary patch\n" + backward + forward + b"\n\n"
    return header + b"".join(hunk.reversed().text for hunk in hunks)
