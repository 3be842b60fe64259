"""The files of the `am`, `staged` and `quilt` formats, as bytes by path."""

from collections import Counter
from collections.abc import Mapping, Sequence

from patchq.model.errors import BadInput
from patchq.model.exports import Format
from patchq.model.project import BASE_STAGE
from patchq.model.selection import Selection, normal_arch, normal_os
from patchq.model.series import Series
from patchq.ops.exporting.manifest import MANIFEST, QUILT_SERIES, file_record, manifest_bytes
from patchq.patch.writer import mail_patch, quilt_patch
from patchq.stack.rewriting import current_diff, fresh_diff
from patchq.stack.stack import Layer, Stack
from patchq.workspace.names import patch_name


def export_files(series: Series, selection: Selection, stack: Stack, layout: Format) -> dict[str, bytes]:
    layers = [layer for layer in stack.layers if layer.change]  # `git am` stops at an empty patch
    files = {}
    if layout is Format.QUILT:
        placed = _quilt_paths(layers)
        for path, layer in placed.items():
            # GNU patch needs true line numbers to be sure of the place, and reads only git's own form.
            diff = fresh_diff(stack.store, layer)
            files[path] = quilt_patch(layer.patch.text.message, diff, layer.entry.upstream)
        files[QUILT_SERIES] = "".join(f"{path}\n" for path in placed).encode()
    else:
        placed = _numbered_paths(series, layers, layout)
        for path, layer in placed.items():
            files[path] = mail_patch(layer.patch.text.message, current_diff(stack.store, layer))
    return {**files, MANIFEST: _manifest(series, selection, stack, layout, placed, files)}


def _quilt_paths(layers: Sequence[Layer]) -> dict[str, Layer]:
    """The order is in `series`, so names need no number. A space or `#` would end one there."""
    named: dict[str, Layer] = {}
    for layer in layers:
        named[patch_name(layer.name, named)] = layer
    return {f"{name}.patch": layer for name, layer in named.items()}


def _numbered_paths(series: Series, layers: Sequence[Layer], layout: Format) -> dict[str, Layer]:
    width = max(4, len(str(len(layers))))
    numbers: Counter[str] = Counter()
    placed = {}
    for layer in layers:
        entry = layer.entry
        if entry.submodule.casefold() == series.project.casefold():
            raise BadInput(
                f"the submodule {entry.submodule} has its project's name, so the two would share a folder",
                "Rename the project in upstream-map.yaml and under series/.",
            )
        folder = f"{entry.submodule or series.project}/{entry.stage}/" if layout is Format.STAGED else ""
        numbers[folder] += 1
        placed[f"{folder}{numbers[folder]:0{width}}-{entry.name}.patch"] = layer
    return placed


def _manifest(
    series: Series,
    selection: Selection,
    stack: Stack,
    layout: Format,
    placed: Mapping[str, Layer],
    files: Mapping[str, bytes],
) -> bytes:
    ground = stack.ground
    return manifest_bytes(
        {
            "project": series.project,
            "version": series.version,
            "layout": layout,
            "url": ground.root.upstream.url,
            "subdir": ground.subdir or None,
            "base": {"ref": series.base.ref, "commit": series.base.commit},
            "selection": {
                "arch": sorted({*map(normal_arch, selection.arch)}),
                "os": sorted({*map(normal_os, selection.os)}),
            },
            "stages": [
                {"name": stage, "command": ground.project.stages[stage]}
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
                    "name": layer.name,
                    **file_record(path, files[path]),
                    "stage": layer.entry.stage,
                    "submodule": layer.entry.submodule or None,
                }
                for path, layer in placed.items()
            ],
            "other_files": [file_record(path, data) for path, data in files.items() if path not in placed],
        }
    )
