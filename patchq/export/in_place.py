"""The `in-place` format: updates the folder that the patches came from, and changes as little as it can.

A file that still gives its patch's tree stays as it is. Any other keeps its path and its header, and gets
a new diff. The file of a patch that left the series is deleted.
"""

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from patchq.context import Context
from patchq.export.files import diff_for_gnu_patch
from patchq.export.queue import KnownPatches, Queue, QueuedPatch, pair
from patchq.git.content import diffstat
from patchq.git.folders import remove_folder
from patchq.model.commands import Command
from patchq.model.encoding import encode
from patchq.model.errors import BadInput
from patchq.model.exports import Export, ExportRequest
from patchq.model.selection import Selection
from patchq.model.series import Series
from patchq.patch.diff import split_files, strip_noise
from patchq.patch.hunk import split_lines
from patchq.patch.importing import sources
from patchq.patch.importing.fitting import Options, Tool, candidate_paths, fit, reverse
from patchq.patch.importing.levels import stripped
from patchq.patch.mail import read_headers
from patchq.patch.patch_file import without_bom
from patchq.patch.reader import Parsed
from patchq.patch.scan import LEAD_IN
from patchq.patch.writer import mail_patch, obstacle_to_gnu_patch, plain_patch, quilt_patch
from patchq.series.applying import apply_text
from patchq.series.importing import tree_reader
from patchq.series.restacking import full_diff
from patchq.series.stack import AppliedPatch, Stack
from patchq.workspace import atomic
from patchq.workspace.names import patch_name
from patchq.workspace.set_aside import set_aside
from patchq.workspace.workspace import Workspace

_NUMBERED = re.compile(r"(\d+)([-_].*)")
_DIFFSTAT = re.compile(
    rb"(?m)^(?: [^\n]*\| +(?:\d|Bin)[^\n]*\n)++ \d+ files? changed[^\n]*\n"
    rb"(?: (?:create|delete|rename|copy|rewrite|mode) [^\n]*\n)*"
)


def plan_in_place(
    context: Context, request: ExportRequest, series: Series, stack: Stack, export: Export, source: Path
) -> tuple[Export, Callable[[], None]]:
    """Plans the changes to the folder `export.path`.

    `source` is that folder, or the folder of an earlier version that a new one starts as a copy of.
    """
    queue, known = Queue.read(source), KnownPatches(context.workspace, series)
    patches = [applied for applied in stack.applied_patches if applied.change]
    subjects = {applied.name: applied.patch.text.message.subject for applied in patches}
    pairs = pair(queue, [applied.entry for applied in patches], subjects, known)
    unpaired = [patch for patch in queue.patches if patch not in pairs.values()]
    foreign = {patch.path for patch in unpaired if not known.is_ours(patch)}

    writer = _Writer(queue, series, stack, index=request.index)
    outdated = [
        pairs[one.name] for one in patches if one.name in pairs and not writer.fits(pairs[one.name], one)
    ]
    changes = writer.changes(patches, pairs, outdated, foreign)
    edited = [
        patch.path
        for patch in (*outdated, *unpaired)
        if patch.path in changes and (source / patch.path).exists() and not known.has_content(patch)
    ]
    if edited and not (request.check or request.force):
        raise _edited_by_hand(series, source, edited)

    def write() -> None:
        if source != export.path:
            _copy_folder(source, export.path)
        _keep_copies(context, export.path, changes, edited)
        _write(export.path, changes)

    written = [path for path, data in changes.items() if data is not None]
    removed = [path for path, data in changes.items() if data is None]
    if source != export.path:
        written = sorted({*written, *(patch.path for patch in queue.patches)} - {*removed})
        removed = []
    return replace(
        export, written=tuple(written), removed=tuple(removed), foreign=tuple(sorted(foreign))
    ), write


def differences(
    workspace: Workspace, series: Series, selection: Selection, folder: Path
) -> tuple[list[str], list[str]]:
    """Compares a folder with a series by their changed lines, which needs no upstream.

    Returns the patches that differ, and the files that the project never had.
    """
    queue, known = Queue.read(folder), KnownPatches(workspace, series)
    entries = [entry for entry in series.patches if selection.includes(entry)]
    pairs = pair(queue, entries, {}, known)
    stale = [entry.name for entry in entries if entry.name not in pairs]
    stale += [
        patch.path for name, patch in pairs.items() if patch.lines != known.current.get(name, patch.lines)
    ]
    unpaired = [patch for patch in queue.patches if patch not in pairs.values()]
    stale += [patch.path for patch in unpaired if known.is_ours(patch)]
    places = [queue.patches.index(pairs[entry.name]) for entry in entries if entry.name in pairs]
    if places != sorted(places):
        stale.append("the order of the patches")
    return stale, [patch.path for patch in unpaired if not known.is_ours(patch)]


def _edited_by_hand(series: Series, folder: Path, paths: Sequence[str]) -> BadInput:
    return BadInput(
        f"the export would lose changes that {series.label} never had, in {folder}: {', '.join(paths)}",
        "Nothing was written. To keep them, make them in `$COMMAND` and save. --force sets the files aside.",
        Command("checkout", series.project, "DIR", "--version", series.version),
    )


class _Writer:
    """Makes the new content of one folder."""

    def __init__(self, queue: Queue, series: Series, stack: Stack, *, index: bool) -> None:
        self._queue, self._stack, self._index = queue, stack, index
        self._series_file = queue.series_file
        if not queue.patches and not queue.series_file and queue.folder.parts[-2:] == ("debian", "patches"):
            self._series_file = queue.folder / "series"
        # The two tools differ in where a hunk may move. Only a git checkout with mails can use `git am`.
        is_buildroot = any(queue.folder.glob("*.mk"))
        all_mails = all(patch.text.startswith(b"From") for patch in queue.patches if patch.parsed)
        is_quilt = self._series_file is not None and self._series_file.name == "series"
        uses_git = all_mails and not (is_quilt or series.base.sha256 or is_buildroot)
        self._tool = Tool.GIT if uses_git else Tool.GNU_PATCH

    def fits(self, old: QueuedPatch, applied: AppliedPatch) -> bool:
        """Says whether the build can apply the old file, and gets the patch's tree from it."""
        if old.parsed is None:
            return False
        store = self._stack.store
        applied.pin.upstream.need_files(applied.before, candidate_paths(old.parsed))
        options = replace(old.options, strip=_strip_level(old, applied), as_git=self._tool is Tool.GIT)
        try:
            fitted = fit(old.parsed, tree_reader(store, applied.before), options)
        except BadInput:
            return False
        if fitted.misfit or self._tool in fitted.refused_by:
            return False
        text = applied.patch.text._replace(diff=fitted.diff, line_ends_lost=False)
        return apply_text(store, applied.before, text) == applied.after

    def changes(
        self,
        patches: Sequence[AppliedPatch],
        pairs: Mapping[str, QueuedPatch],
        outdated: Collection[QueuedPatch],
        foreign: Collection[str],
    ) -> dict[str, bytes | None]:
        """Returns the files to write, in a safe order. None deletes one."""
        changes: dict[str, bytes | None] = {}
        paths: list[str] = []
        # The patches of one mbox stay in one file, as long as they follow each other.
        for _, group in groupby(
            patches, lambda one: pairs[one.name].path if one.name in pairs else one.entry
        ):
            in_file = list(group)
            olds = [pairs[applied.name] for applied in in_file if applied.name in pairs]
            paths.append(path := self._path_for(in_file[0], olds[0] if olds else None, paths))
            if not olds:
                changes[path] = self._new_file(in_file[0])
                continue
            before = [patch for patch in self._queue.patches if patch.path == olds[0].path]
            if olds != before or any(old in outdated for old in olds):
                if path in foreign:
                    raise BadInput(
                        f"{path} must change, but it also holds a patch that the series never had",
                        "Nothing was written. Move that patch to a file of its own.",
                    )
                texts = (
                    self._refreshed(old, applied) if old in outdated else old.text
                    for old, applied in zip(olds, in_file, strict=True)
                )
                changes[path] = sources.packed_like(path, b"".join(texts))
            elif path != olds[0].path:
                changes[path] = (self._queue.folder / olds[0].path).read_bytes()
        gone = {patch.path for patch in self._queue.patches} - {*paths, *foreign}
        if self._series_file:
            old_list = self._series_file.read_bytes() if self._series_file.is_file() else b""
            if (new_list := self._new_series_file(old_list, paths, gone)) != old_list:
                changes[self._series_file.name] = new_list
        return changes | dict.fromkeys(sorted(gone))

    def _path_for(self, applied: AppliedPatch, old: QueuedPatch | None, earlier: Sequence[str]) -> str:
        """Keeps the old path, unless the build would then apply the file too early."""
        if old and old.path not in earlier and self._may_follow(old.path, earlier):
            return old.path
        numbered = _NUMBERED.fullmatch(old.path) if old else None
        rest = numbered[2] if numbered else f"-{patch_name(applied.name, ())}.patch"
        if last := _NUMBERED.fullmatch(earlier[-1] if earlier else "0000-"):
            path = f"{int(last[1]) + 1:0{len(last[1])}}{rest}"
        else:
            path = rest[1:]
        if self._series_file and not any(_NUMBERED.fullmatch(one.path) for one in self._queue.patches):
            path = rest[1:]
        if not self._may_follow(path, earlier):
            path = f"{Path(earlier[-1]).stem}_{rest[1:]}"
        taken = {name.casefold() for name in earlier}
        while path.casefold() in taken or os.path.lexists(self._queue.folder / path):
            stem, dot, suffix = path.partition(".")
            path = f"{stem}_2{dot}{suffix}"
        return path

    def _may_follow(self, path: str, earlier: Sequence[str]) -> bool:
        if self._series_file or not earlier:
            return True
        return sources.natural_order(Path(path)) > sources.natural_order(Path(earlier[-1]))

    def _new_series_file(self, old: bytes, paths: Sequence[str], gone: Collection[str]) -> bytes:
        """Changes only the lines that name a patch which came, left or moved."""
        listed = sources.read_series(self._series_file, Options()) if self._series_file and old else []
        if [line.name for line in listed if line.name in paths or line.name in gone] == paths:
            return old
        old = without_bom(old, "the series file")
        newline = b"\r\n" if b"\r\n" in old else b"\n"
        lines = [line if line.endswith(b"\n") else line + newline for line in split_lines(old)]
        old_lines = {line.name: lines[line.number - 1] for line in listed}
        # Each patch that stays is followed by the new ones that come after it.
        runs: list[bytes] = [b""]
        for path in paths:
            if path in old_lines:
                runs.append(old_lines[path])
            else:
                runs[-1] += encode(path) + newline
        first_new = runs.pop(0)
        if not runs:
            lines.append(first_new)
        for line in listed:
            if line.name in gone:
                lines[line.number - 1] = b""
            elif line.name in paths and runs:
                lines[line.number - 1], first_new = first_new + runs.pop(0), b""
        return b"".join(lines)

    def _diff(self, applied: AppliedPatch, *, index: bool) -> bytes:
        diff = full_diff(self._stack.store, applied)
        if self._tool is Tool.GIT:
            return diff if index else strip_noise(diff)
        if obstacle := obstacle_to_gnu_patch(diff):
            raise BadInput(
                f"{applied.name} {obstacle}, which `patch` can't apply",
                "Nothing was written. Keep that change out of the patches, or export with `--format am`.",
            )
        return diff_for_gnu_patch(diff, index=index)

    def _new_file(self, applied: AppliedPatch) -> bytes:
        message, diff = applied.patch.text.message, self._diff(applied, index=self._index)
        if self._tool is Tool.GIT:
            return mail_patch(message, diff)
        if self._series_file:
            return quilt_patch(message, diff, applied.entry.upstream)
        return plain_patch(message, diff)

    def _refreshed(self, old: QueuedPatch, applied: AppliedPatch) -> bytes:
        """Puts a new diff between the old file's header and its signature."""
        if old.parsed is None or _is_encoded(old.text):
            return self._new_file(applied)
        sections = old.parsed.boundary.sections
        diff = self._diff(applied, index=self._index or any("index" in one.header.fields for one in sections))
        if self._tool is Tool.GIT and b"\r" in diff and b"\r" not in old.text:
            return self._new_file(applied)  # `git am` would strip the CRs unless the mail is encoded
        header = _header(old, old.parsed)
        if stats := list(_DIFFSTAT.finditer(header)):
            stat = diffstat(self._stack.store, applied.before, applied.after)
            header = header[: stats[-1].start()] + stat + header[stats[-1].end() :]
        diff = _at_level(reverse(diff) if old.options.reverse else diff, _strip_level(old, applied))
        return header + diff + old.parsed.document.data[sections[-1].end :]


def _is_encoded(mail: bytes) -> bool:
    headers = read_headers(mail)
    encoding = (headers.get("Content-Transfer-Encoding") or b"").lower()
    is_multipart = (headers.get("Content-Type") or b"").lower().startswith(b"multipart/")
    return is_multipart or encoding in (b"quoted-printable", b"base64")


def _header(old: QueuedPatch, parsed: Parsed) -> bytes:
    """Returns the text above the diff, without lines such as `Index:` that belong to the first file."""
    diff_line = parsed.document.line_at(parsed.boundary.sections[0].start)
    lines = split_lines(old.text)[: diff_line - old.first_line]
    while lines and LEAD_IN.match(lines[-1]):
        lines.pop()
    return b"".join(lines)


def _strip_level(old: QueuedPatch, applied: AppliedPatch) -> int:
    """Returns the `-p` with which the build applies a file."""
    if old.options.strip is not None:
        return old.options.strip
    sections = old.parsed.boundary.sections if old.parsed else []
    names = [name for section in sections for name in section.header.names or ()]
    levels = [1, *range(max((name.count("/") for name in names), default=0) + 1)]
    return next((level for level in levels if any(stripped(one, level) in applied.paths for one in names)), 1)


def _at_level(diff: bytes, level: int) -> bytes:
    """Rewrites git's `a/` and `b/`, for a build that applies the file with another `-p` than 1."""
    if level == 1:
        return diff
    texts = []
    for file in split_files(diff):
        header = file.text[: file.header_size]
        header = re.sub(rb'( "?)([ab]/)', lambda found: found[1] + found[2] * level, header)
        texts.append(header + file.text[file.header_size :])
    return b"".join(texts)


def _copy_folder(source: Path, folder: Path) -> None:
    """The copy gets its name only when it is whole, so a killed export starts again."""
    import shutil

    unfinished = folder.with_name(f".{folder.name}.patchq-unfinished")
    with atomic.disk_errors(f"copy {source} to {folder}"):
        remove_folder(unfinished)
        shutil.copytree(source, unfinished, symlinks=True)
        atomic.replace(unfinished, folder)


def _keep_copies(context: Context, folder: Path, paths: Collection[str], edited: Sequence[str]) -> None:
    """Sets the old files aside, because their headers may hold notes that the series lacks."""
    with atomic.disk_errors(f"read {folder}"):
        files = {path: (folder / path).read_bytes() for path in paths if (folder / path).is_file()}
    if files:
        place = set_aside(context.workspace, files)
        context.events.note(f"a copy of each file that this changes in {folder} is in {place}")
        if edited:
            context.events.warn(f"the changes made by hand to {', '.join(edited)} are now only in {place}")


def _write(folder: Path, changes: Mapping[str, bytes | None]) -> None:
    with atomic.disk_errors(f"write the export in {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
        for path, data in changes.items():
            if data is None:
                atomic.remove(folder / path)
            else:
                atomic.write_atomically(folder / path, data)
