"""Finds the patches that files, folders and quilt series hold, in order."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from patchq.model.errors import BadInput
from patchq.model.mail import PatchText
from patchq.patch.document import check_size, without_bom
from patchq.patch.paths import decode, why_unsafe
from patchq.patch.reader import OnlyCoverLetter, read_patches

_SUFFIXES = (".patch", ".diff", ".mbox", ".eml")
_SERIES = "series"


@dataclass(frozen=True)
class FoundPatch:
    stem: str | None  # the file's stem less its number; None when the file holds several patches
    origin: str
    text: PatchText


@dataclass(frozen=True)
class StagedFolder:
    submodule: str  # empty for the project's own repository
    stage: str
    path: Path


def collect(paths: Sequence[Path]) -> list[FoundPatch]:
    """Reads every patch under the given paths. Any fault in any of them is raised."""
    found = []
    skipped = None
    for path in paths:
        for file, strip in _files(path):
            try:
                texts = read_patches(_read(file), str(file), strip)
            except OnlyCoverLetter as error:
                skipped = error
                continue
            found += [FoundPatch(_stem(file) if len(texts) == 1 else None, str(file), text) for text in texts]
    if skipped and not found:
        raise skipped
    return found


def omissions(path: Path) -> list[str]:
    """Warns of what looks like part of a queue, but won't be imported from it."""
    files = [file for file, _ in _files(path)]
    found = [
        f"{file} says `Only in`, and such files aren't in the patch; `diff -N` includes them"
        for file in files
        if re.search(rb"^Only in .*: ", _start_of(file), re.MULTILINE)
    ]
    others = sorted({*path.iterdir()}.difference(files)) if path.is_dir() else []
    patches = (
        file
        for file in others
        if file.is_file() and re.search(rb"^(\+\+\+ |diff --git )", _start_of(file), re.MULTILINE)
    )
    return found + [f"{file} looks like a patch, and was left out; name it to import it" for file in patches]


def _start_of(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(1 << 20)


def find_staged(folder: Path, project: str, stages: Sequence[str]) -> list[StagedFolder] | None:
    """Recognises `VERSION/{PROJECT or submodule path}/{stage}/*.patch`, at or below `folder`."""
    if not folder.is_dir() or _holds_patches(folder):
        return None
    leaves = [leaf.relative_to(folder).parts for leaf in _patch_folders(folder)]
    depth = _version_depth(leaves, project, stages)
    if depth is None:
        return None
    found = []
    for parts in leaves:
        path = folder.joinpath(*parts)
        if len(parts) < depth + 2:
            raise BadInput(
                f"{path} holds patches, but is no stage folder",
                f"Move them to a folder such as {project}/{stages[0]}, or import that folder on its own.",
            )
        owner = "/".join(parts[depth:-1])
        found.append(StagedFolder("" if owner == project else owner, parts[-1], path))
    order = {stage: number for number, stage in enumerate(stages)}
    return sorted(
        found, key=lambda staged: (order.get(staged.stage, len(order)), staged.stage, staged.submodule)
    )


def _version_depth(leaves: list[tuple[str, ...]], project: str, stages: Sequence[str]) -> int | None:
    """Says how many levels down the version folder lies. There must be a single chain of folders to it."""
    own = {parts[:-2] for parts in leaves if parts[-2:-1] == (project,)}
    if own:
        version = max(own, key=len)
        return len(version) if all(parts[: len(version)] == version for parts in leaves) else None
    if not any(len(parts) > 1 and parts[-1] in stages for parts in leaves):
        return None
    # Only submodules have patches, so nothing but names tells the chain from a submodule's path.
    depth = 0
    while all(len(parts) > depth + 2 and parts[depth] == leaves[0][depth] for parts in leaves):
        name = leaves[0][depth]
        follows_project = depth and leaves[0][depth - 1] == project
        if not (follows_project or name in (project, "patches") or re.match(r"v?\d", name)):
            break
        depth += 1
    return depth


def _patch_folders(folder: Path) -> list[Path]:
    found = []
    for parent, folders, _ in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if _holds_patches(Path(parent)):
            found.append(Path(parent))
            if (Path(parent) / _SERIES).is_file():
                folders.clear()
    return found


def _holds_patches(folder: Path) -> bool:
    return (folder / _SERIES).is_file() or bool(_patch_files(folder))


def _patch_files(folder: Path) -> list[Path]:
    try:
        files = [path for path in folder.iterdir() if path.suffix.lower() in _SUFFIXES and not path.is_dir()]
    except OSError as error:
        raise BadInput(f"can't read {folder}: {error.strerror}", "Check its permissions.") from None
    return sorted((path for path in files if not path.name.startswith(".")), key=_natural_order)


def _natural_order(path: Path) -> tuple[list[int | str], str]:
    parts = re.split(r"([0-9]+)", path.name.lower())
    return [int(part) if number % 2 else part for number, part in enumerate(parts)], path.name


def _files(path: Path) -> Sequence[tuple[Path, int | None]]:
    """Lists the files that a path stands for, each with its `-p` level."""
    if not path.is_dir():
        is_series = path.name == _SERIES or path.suffix == ".series"
        return _read_series(path) if is_series else [(path, None)]
    if (path / _SERIES).is_file():
        return _read_series(path / _SERIES)
    files = _patch_files(path)
    if not files:
        below = _patch_folders(path)
        hint = f"Give a folder that holds the patches, such as {below[0]}." if below else "Check the path."
        raise BadInput(f"{path} holds no patches: no {', '.join(_SUFFIXES)} or series file", hint)
    return [(file, None) for file in files]


def _read_series(series: Path) -> list[tuple[Path, int]]:
    entries = []
    for number, line in enumerate(decode(without_bom(_read(series), str(series))).split("\n"), 1):
        words = re.sub(r"(^|\s)#.*", "", line).split()
        if not words:
            continue
        where = f"{series}, line {number}"
        name, options = words[0].replace("\\", "/"), "".join(words[1:])
        file = series.parent / name
        if why_unsafe(name) or not Path(os.path.realpath(file)).is_relative_to(series.parent.resolve()):
            raise BadInput(f"{where}: {name!r} leaves the series' folder", "Copy the patch into that folder.")
        level = re.fullmatch(r"(?:-p([0-9]{1,3}))?", options)
        if not level:
            raise BadInput(
                f"{where}: can't follow the options `{' '.join(words[1:])}`",
                "Only `-pN` is understood. Refresh the patch with quilt so that it needs no other.",
            )
        if not os.path.isfile(file):  # noqa: PTH113 - Path.is_file raises on a name that is too long
            raise BadInput(f"{where}: {name!r} doesn't exist", "Add the file, or remove the line.")
        entries.append((file, int(level[1] or 1)))
    if not entries:
        raise BadInput(f"{series} lists no patches", "Add their names, one a line.")
    return entries


def _read(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size, str(path))
        return path.read_bytes()
    except FileNotFoundError:
        raise BadInput(f"{path} doesn't exist", "Check the path.") from None
    except OSError as error:
        raise BadInput(
            f"can't read {path}: {error.strerror}", "Check the path and its permissions."
        ) from None


def _stem(path: Path) -> str:
    stem = path.stem if path.suffix.lower() in (*_SUFFIXES, ".txt") else path.name
    return re.sub(r"^(?:v\d+-(?=\d{4}-))?\d+[-_ ]+(?=.)", "", stem)
