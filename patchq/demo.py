"""`patchq demo`: two small upstreams, a series on each, a new GPU and a bump."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from patchq.commands.add import add_project
from patchq.commands.bump.bump import bump
from patchq.commands.enable import enable
from patchq.commands.importing.files import import_patches
from patchq.commands.init import init
from patchq.context import Context
from patchq.git.fast_import import NewCommit, build_repository
from patchq.model.bumping import BumpRequest, BumpResult
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.events import Events
from patchq.model.mail import Message
from patchq.model.settings import Settings
from patchq.patch.writer import mail_patch
from patchq.series.target import Keys
from patchq.workspace.workspace import Workspace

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


_FFT_FILES = {
    "CMakeLists.txt": 'set(GPU_TARGETS "gfx90a;gfx1100" CACHE STRING "GPUs to build for")\n',
    "src/kernels.h": """\
#include "tinyfft.h"

#define RADIX 8
""",
    "src/plan.cpp": """\
#include "tinyfft.h"

size_t scratch_bytes(int length, int batch) {
    return length * batch * sizeof(Complex);
}
""",
    "src/cache.cpp": """\
#include "tinyfft.h"

const char* cache_home() {
    return std::getenv("HOME");
}
""",
}
_WIDE_SIZES = _Edit(
    "Size large plans in 64 bits",
    "src/plan.cpp",
    "length * batch",
    "size_t(length) * batch",
    "It overflowed.",
)
_NEW_LIST = _Edit(
    "Use a smaller radix on RDNA",
    "src/kernels.h",
    "#define RADIX 8\n",
    "#if defined(__gfx1030__) || defined(__gfx1100__)\n#define RADIX 4\n#else\n#define RADIX 8\n#endif\n",
)
_WINDOWS_HOME = _Edit(
    "Find the cache on Windows", "src/cache.cpp", '"HOME"', '"LOCALAPPDATA"', keys=Keys(os=("windows",))
)


class _Example(NamedTuple):
    name: str
    patch_folder: str
    files: Mapping[str, str]
    series: Sequence[_Edit]
    upstream_work: Sequence[Sequence[_Edit]]  # the edits of each commit
    next_release: str


_EXAMPLES = (
    _Example("tinyblas", "patches", _FILES, _SERIES, _UPSTREAM_WORK, "2.0"),
    _Example(
        "tinyfft",
        "tinyfft-patches",
        _FFT_FILES,
        (_WIDE_SIZES, _WINDOWS_HOME),
        [[_WIDE_SIZES], [_NEW_LIST]],
        "1.1",
    ),
)


def run_demo(folder: Path, events: Events, settings: Settings) -> tuple[str, BumpResult]:
    """Builds the example, and returns its workspace and the result of a dry run there."""
    folder = _free_folder(folder).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    init(folder)
    context = Context(Workspace.find(folder), events, settings)
    for example in _EXAMPLES:
        url, patches = f"upstream/{example.name}.git", folder / example.patch_folder
        build_repository(folder / url, _history(example))
        add_project(context.workspace, folder.joinpath, example.name, url, "main")
        patches.mkdir()
        for number, edit in enumerate(example.series, 1):
            file = patches / f"{number:04}-{edit.subject.lower().replace(' ', '-')}.patch"
            file.write_bytes(_patch(example.files[edit.path], edit))
            import_patches(context, example.name, [file], "v1.0", None, edit.keys)
    enable(context, "gfx1151", "gfx1100", ["tinyfft"])
    return str(folder), bump(context, BumpRequest(dry_run=True))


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


def _history(example: _Example) -> list[NewCommit]:
    files = dict(example.files)
    commits = [NewCommit("Release 1.0", dict(files), "v1.0")]
    for edits in example.upstream_work:
        for edit in edits:
            files[edit.path] = files[edit.path].replace(edit.old, edit.new)
        commits.append(NewCommit(edits[0].subject, dict(files)))
    version = example.next_release
    return [*commits, NewCommit(f"Release {version}", {"VERSION": f"{version}\n"}, f"v{version}")]


def _patch(before: str, edit: _Edit) -> bytes:
    sides = (before.splitlines(True), before.replace(edit.old, edit.new).splitlines(True))
    diff = "".join(difflib.unified_diff(*sides, f"a/{edit.path}", f"b/{edit.path}"))
    return mail_patch(Message(edit.subject, edit.body, "Demo", "demo@example.org"), diff.encode())
