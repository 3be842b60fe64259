"""The files of the `am`, `plain`, `staged` and `quilt` formats, as bytes by path."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from patchq.export.folder import (
    MANIFEST,
    QUILT_SERIES,
    file_record,
    manifest_bytes,
    outer_manifest,
)
from patchq.model.arches import normal_arch
from patchq.model.errors import BadInput
from patchq.model.project import BASE_STAGE, Format
from patchq.model.selection import Selection, normal_os
from patchq.model.series import Series
from patchq.patch.diff import split_files, strip_noise
from patchq.patch.writer import (
    mail_patch,
    obstacle_to_gnu_patch,
    plain_patch,
    quilt_patch,
    with_allowed_status,
    with_names_for_gnu_patch,
)
from patchq.series.restacking import current_diff, full_diff
from patchq.series.stack import AppliedPatch, Stack
from patchq.workspace.names import patch_name


def export_files(
    series: Series, selection: Selection, stack: Stack, layout: Format, *, index: bool
) -> dict[str, bytes]:
    # `git am` stops at an empty patch.
    applied_patches = [applied for applied in stack.applied_patches if applied.change]
    if layout is Format.QUILT:
        placed = _quilt_paths(applied_patches)
    else:
        placed = _numbered_paths(series, applied_patches, layout)
    files = {path: _patch_file(stack, applied, layout, index) for path, applied in placed.items()}
    if layout is Format.QUILT:
        files[QUILT_SERIES] = "".join(f"{path}\n" for path in placed).encode()
    # Builds hand every file to `patch`, or run `git am *.patch` in any folder that isn't empty.
    is_outside = layout is Format.PLAIN or (layout is Format.AM and not files)
    manifest = outer_manifest(series.project) if is_outside else MANIFEST
    return {**files, manifest: _manifest(series, selection, stack, layout, placed, files)}


def _patch_file(stack: Stack, applied: AppliedPatch, layout: Format, index: bool) -> bytes:
    store, message = stack.store, applied.patch.text.message
    if index or layout in (Format.PLAIN, Format.QUILT):
        # GNU patch needs true line numbers to be sure of the place, and reads only git's own form.
        diff = full_diff(store, applied)
    else:
        diff = current_diff(store, applied)
    if layout is Format.QUILT:
        return quilt_patch(message, diff if index else strip_noise(diff), applied.entry.upstream)
    message = replace(message, body=with_allowed_status(message.body))
    if layout is not Format.PLAIN:
        return mail_patch(message, diff)
    if obstacle := obstacle_to_gnu_patch(diff):
        stack.base_tree.session.events.warn(
            f"{applied.name} {obstacle}, which `git am` can apply and `patch` can't"
        )
    return plain_patch(message, diff_for_gnu_patch(diff, index=index))


def diff_for_gnu_patch(diff: bytes, *, index: bool) -> bytes:
    # Only its `index` line tells GNU patch that a file without hunks is empty.
    texts = (
        file.text if index or file.header_size == len(file.text) else strip_noise(file.text)
        for file in split_files(diff)
    )
    return with_names_for_gnu_patch(b"".join(texts))


def _quilt_paths(applied_patches: Sequence[AppliedPatch]) -> dict[str, AppliedPatch]:
    """Names the files for quilt. They need no number, and may not have a space or `#`."""
    named: dict[str, AppliedPatch] = {}
    for applied in applied_patches:
        named[patch_name(applied.name, named)] = applied
    return {f"{name}.patch": applied for name, applied in named.items()}


def _numbered_paths(
    series: Series, applied_patches: Sequence[AppliedPatch], layout: Format
) -> dict[str, AppliedPatch]:
    width = max(4, len(str(len(applied_patches))))
    numbers: Counter[str] = Counter()
    placed = {}
    for applied in applied_patches:
        entry = applied.entry
        if entry.submodule.casefold() == series.project.casefold():
            raise BadInput(
                f"the submodule {entry.submodule} has its project's name, so the two would share a folder",
                "Rename the project in upstream-map.yaml and under series/.",
            )
        folder = f"{entry.submodule or series.project}/{entry.stage}/" if layout is Format.STAGED else ""
        numbers[folder] += 1
        placed[f"{folder}{numbers[folder]:0{width}}-{entry.name}.patch"] = applied
    return placed


def _manifest(
    series: Series,
    selection: Selection,
    stack: Stack,
    layout: Format,
    placed: Mapping[str, AppliedPatch],
    files: Mapping[str, bytes],
) -> bytes:
    base_tree = stack.base_tree
    digest = {"sha256": series.base.sha256} if series.base.sha256 else {}
    return manifest_bytes(
        {
            "project": series.project,
            "version": series.version,
            "layout": layout,
            "url": base_tree.root.upstream.url,
            "subdir": base_tree.subdir or None,
            "base": {"ref": series.base.ref, "commit": series.base.commit, **digest},
            **({"archive": base_tree.project.archive} if digest else {}),
            "selection": {
                "arch": sorted({*map(normal_arch, selection.arch)}),
                "os": sorted({*map(normal_os, selection.os)}),
            },
            "stages": [
                {"name": stage, "command": base_tree.project.stages[stage]}
                for stage in stack.floors
                if stage != BASE_STAGE
            ],
            "tree": stack.trees[""],
            "submodules": [
                {"path": path, "commit": pin.commit, "tree": stack.trees[path]}
                for path, pin in sorted(stack.pins.items())
                if path
            ],
            "patches": [
                {
                    "name": applied.name,
                    **file_record(path, files[path]),
                    "stage": applied.entry.stage,
                    "submodule": applied.entry.submodule or None,
                }
                for path, applied in placed.items()
            ],
            "other_files": [file_record(path, data) for path, data in files.items() if path not in placed],
        }
    )
