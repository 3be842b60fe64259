"""`patchq demo`: a small upstream, a series on it, and a rebase."""

import difflib
from dataclasses import dataclass
from pathlib import Path

from patchq.git.building import NewCommit, build_repository
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.events import Events
from patchq.model.mail import Message
from patchq.model.rebasing import Answers, Destination
from patchq.model.results import RebaseResult
from patchq.model.settings import Settings
from patchq.ops import setup
from patchq.ops.importing.files import import_patches
from patchq.ops.importing.target import Keys
from patchq.ops.rebasing.rebase import rebase
from patchq.patch.writer import mail_patch
from patchq.service.context import Context
from patchq.workspace.workspace import Workspace

_PROJECT = "tinyblas"
_MARKER = ".patchq-demo"

_FILES = {
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.21)
project(tinyblas LANGUAGES CXX HIP)

set(GPU_TARGETS "gfx90a;gfx942;gfx1100" CACHE STRING "GPUs to build for")

add_library(tinyblas src/gemm.cpp src/loader.cpp src/device.cpp)
target_compile_features(tinyblas PUBLIC cxx_std_17)
""",
    "src/gemm.cpp": """\
#include "tinyblas.h"

int tile_count(int rows, int tile) {
    return rows / tile;
}

void gemm(const Matrix& a, const Matrix& b, Matrix& out) {
    launch(pick_kernel(a, b), tile_count(a.rows, 64), out);
}
""",
    "src/loader.cpp": """\
#include "tinyblas.h"

std::string kernel_file(const std::string& folder, const std::string& arch) {
    return folder + "/" + arch + ".co";
}
""",
    "src/device.cpp": """\
#include "tinyblas.h"

int wavefront_size(const Device& device) {
    return 64;
}
""",
}


@dataclass(frozen=True)
class _Edit:
    subject: str
    path: str
    old: str
    new: str
    body: str = ""
    keys: Keys = Keys()  # noqa: RUF009 (immutable)

    def reversed(self) -> "_Edit":
        return _Edit(f'Revert "{self.subject}"', self.path, self.new, self.old)


_WINDOWS_PATHS = _Edit(
    "Build kernel paths portably",
    "src/loader.cpp",
    'folder + "/" + arch + ".co"',
    '(std::filesystem::path(folder) / (arch + ".co")).string()',
    "The loader fails on Windows when the folder ends in a backslash.",
    Keys(os=("windows",)),
)
_ROUND_UP = _Edit(
    "Round the tile count up",
    "src/gemm.cpp",
    "rows / tile",
    "(rows + tile - 1) / tile",
    "The last rows were skipped when they didn't fill a tile.",
)
_WAVE32 = _Edit(
    "Ask the device for its wavefront size",
    "src/device.cpp",
    "return 64;",
    "return device.properties.warpSize;",
    "RDNA runs 32 lanes to a wavefront.",
)
_NEW_TARGET = _Edit(
    "Build for gfx1151",
    "CMakeLists.txt",
    'gfx1100"',
    'gfx1100;gfx1151"',
    "The gfx1100 kernels run on it as they are.",
    Keys(arch=("gfx1151",)),
)
_SERIES = (_WINDOWS_PATHS, _ROUND_UP, _WAVE32, _NEW_TARGET)
_UPSTREAM_WORK = (
    [
        _Edit("Speed up GEMM and fix its last tile (#41)", "src/gemm.cpp", "a.rows, 64", "a.rows, 128"),
        _ROUND_UP,
    ],
    [_WAVE32],
    [_Edit("Add gfx950 to the default targets (#44)", "CMakeLists.txt", "gfx942;", "gfx942;gfx950;")],
    [_WAVE32.reversed()],
)


def run_demo(folder: Path, events: Events, settings: Settings) -> tuple[str, RebaseResult]:
    """Builds the example, and gives its workspace and the result of a dry run there."""
    folder = _free_folder(folder).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    setup.init(folder)
    build_repository(folder / "upstream" / f"{_PROJECT}.git", _history())
    workspace = Workspace.find(folder)
    setup.add_project(workspace, folder.joinpath, _PROJECT, f"upstream/{_PROJECT}.git", "main")
    context = Context(workspace, events, settings)
    (folder / "patches").mkdir()
    for number, edit in enumerate(_SERIES, 1):
        file = folder / "patches" / f"{number:04}-{edit.subject.lower().replace(' ', '-')}.patch"
        file.write_bytes(_patch(edit))
        import_patches(context, _PROJECT, [file], "v1.0", None, edit.keys)
    return str(folder), rebase(context, _PROJECT, None, Destination("v2.0"), Answers(), dry_run=True)


def _free_folder(wanted: Path) -> Path:
    """Leaves an earlier demo alone, since someone may have worked in it."""
    folder, number = wanted, 1
    while (folder / _MARKER).exists():
        number += 1
        folder = wanted.absolute().with_name(f"{wanted.absolute().name}-{number}")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(
            f"{folder} isn't an empty folder", "Name a new one: `$COMMAND`.", Command("demo", "DIR")
        )
    return folder


def _history() -> list[NewCommit]:
    files = dict(_FILES)
    commits = [NewCommit("Release 1.0", dict(files), "v1.0")]
    for edits in _UPSTREAM_WORK:
        for edit in edits:
            files[edit.path] = files[edit.path].replace(edit.old, edit.new)
        commits.append(NewCommit(edits[0].subject, dict(files)))
    return [*commits, NewCommit("Release 2.0", {"VERSION": "2.0\n"}, "v2.0")]


def _patch(edit: _Edit) -> bytes:
    before = _FILES[edit.path]
    sides = (before.splitlines(True), before.replace(edit.old, edit.new).splitlines(True))
    diff = "".join(difflib.unified_diff(*sides, f"a/{edit.path}", f"b/{edit.path}"))
    return mail_patch(Message(edit.subject, edit.body, "Demo", "demo@example.org"), diff.encode())
