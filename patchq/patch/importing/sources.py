"""Finds the patches in files, folders, quilt series and TheRock's folders for each submodule and stage."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from patchq.model.encoding import decode
from patchq.model.errors import BadInput
from patchq.patch.header import why_unsafe
from patchq.patch.importing.fitting import Options
from patchq.patch.importing.repair import Warn
from patchq.patch.importing.tolerant import TolerantReader
from patchq.patch.patch_file import FETCH_AGAIN, MAX_PATCH_BYTES, check_size, without_bom
from patchq.patch.reader import ChangesNothing, Parsed

NOTHING_IMPORTED = "Nothing was imported. "
_SUFFIXES = (".patch", ".diff", ".mbox", ".eml")
_PACKED = re.compile(r"\.(gz|bz2|xz|lzma)$", re.IGNORECASE)
_UNPACKERS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma", b"]\0\0": "lzma"}
_LISTS = ("series", ".patches")  # quilt's and Electron's
_OPTION = re.compile(
    r"\s*(?:(?:-p ?|--strip[= ])(\d{1,3})|(?:-F ?|--fuzz[= ])(\d{1,3})|(-R|--reverse))(?!\S)"
)


@dataclass(frozen=True)
class FoundPatch:
    stem: str | None  # the file's stem less its number; None when the file holds several patches
    parsed: Parsed
    options: Options

    @property
    def origin(self) -> str:
        return self.parsed.document.origin


class Problems(list[BadInput]):
    """Gathers the faults of an import, so that one run lists all of them."""

    def raise_any(self) -> None:
        if len(self) == 1:
            raise self[0]
        if self:
            lines = [f"{one.message}\n    {one.hint.removeprefix(NOTHING_IMPORTED)}".rstrip() for one in self]
            raise BadInput(
                "\n  ".join([f"the import has {len(self)} problems:", *lines]),
                f"{NOTHING_IMPORTED}Fix them from the top, and run it again.",
            )


def collect(paths: Sequence[Path], options: Options, warn: Warn, problems: Problems) -> list[FoundPatch]:
    """Reads every patch under the given paths. A file that can't be read goes into `problems`."""
    found = []
    skipped = []
    for path in paths:
        for file, own_options in _files(path, options, problems):
            try:
                found += _patches_in(file, own_options, warn)
            except ChangesNothing as nothing:
                skipped.append(nothing)
            except BadInput as error:
                found += _read_leniently(file, own_options, error, problems)
    if skipped and not (found or problems):
        raise skipped[0]
    for reason in skipped:
        warn(f"{reason.message}, and was left out")
    return found


def _read_leniently(file: Path, options: Options, error: BadInput, problems: Problems) -> list[FoundPatch]:
    """Records a fault. If `--lenient` gets past it, returns the patches, since later ones may need them."""
    left_out: list[str] = []
    try:
        found = _patches_in(file, replace(options, lenient=True), left_out.append)
    except BadInput as other:
        problems.append(error)
        if other.message != error.message and not isinstance(other, ChangesNothing):
            problems.append(other)
        return []
    hint = f"{error.hint} Or pass --lenient to leave such parts out, as dpkg-source does."
    problems.append(BadInput("\n    ".join([error.message, *left_out]), hint))
    return found


def _patches_in(file: Path, options: Options, warn: Warn) -> list[FoundPatch]:
    raw = read_unpacked(file)
    if re.search(rb"^Only in .*: ", raw, re.MULTILINE):
        warn(f"{file} says `Only in`, and such files aren't in the patch; `diff -N` includes them")
    if re.search(rb"(?m)^\d+(,\d+)?[acd]\d+(,\d+)?\r?\n[<>] ", raw) and re.search(rb"(?m)^@@ -\d", raw):
        warn(f"{file} also has a diff that was made without `-u`, which was left out; import it by itself")
    reader = TolerantReader(warn, lenient=options.lenient, may_lack_diff=options.is_listed)
    patches = reader.parse(raw, str(file))
    return [FoundPatch(stem_of(file) if len(patches) == 1 else None, one, options) for one in patches]


def name_the_rest(given: Sequence[Path], read: Sequence[Path], options: Options, warn: Warn) -> None:
    """Warns about each file in the `given` folders that importing the paths `read` leaves out."""
    taken = {file.resolve() for path in read for file, _ in _files(path, options, Problems())}
    for folder in filter(Path.is_dir, given):
        _name_untaken(folder, taken, warn)


def _name_untaken(folder: Path, taken: set[Path], warn: Warn) -> None:
    rest = [file for file in _walk(folder) if file.resolve() not in taken and file.name not in _LISTS]
    patches = [file for file in rest if may_be_patch(file)]
    for file in patches:
        warn(f"{file} looks like a patch, and was left out; name it to import it")
    if others := [file.relative_to(folder).as_posix() for file in rest if file not in patches]:
        warn(f"left out of {folder}, since they hold no diff: {', '.join(others)}")


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in (".git", ".hg", ".svn", ".pc"))
        yield from (Path(parent, name) for name in sorted(files))
        yield from (path for name in folders if (path := Path(parent, name)).is_symlink())


def may_be_patch(file: Path) -> bool:
    if is_patch_name(file):
        return True
    try:
        start = read_unpacked(file, 1 << 20) if file.is_file() else b""
    except BadInput:
        return False
    return bool(re.search(rb"^(\+\+\+ |diff --git |\*{15}$)", start, re.MULTILINE))


def patch_folders(folder: Path) -> list[Path]:
    found = []
    for parent, folders, _ in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if holds_patches(Path(parent)):
            found.append(Path(parent))
            if series_file_in(Path(parent)):
                folders.clear()
    return found


def holds_patches(folder: Path) -> bool:
    return bool(series_file_in(folder) or patch_files(folder))


def series_file_in(folder: Path) -> Path | None:
    return next((folder / name for name in _LISTS if (folder / name).is_file()), None)


def is_patch_name(path: Path) -> bool:
    return _PACKED.sub("", path.name).lower().endswith(_SUFFIXES) and not path.name.startswith(".")


def patch_files(folder: Path) -> list[Path]:
    try:
        files = [path for path in folder.iterdir() if is_patch_name(path) and not path.is_dir()]
    except OSError as error:
        raise BadInput(f"can't read {folder}: {error.strerror}", "Check its permissions.") from None
    return sorted(files, key=natural_order)


def natural_order(path: Path) -> tuple[list[int | str], str]:
    parts = re.split(r"([0-9]+)", path.name.lower())
    return [int(part) if number % 2 else part for number, part in enumerate(parts)], path.name


def _files(path: Path, options: Options, problems: Problems) -> Sequence[tuple[Path, Options]]:
    """Lists the files that a path stands for, each with its options."""
    if not path.is_dir():
        is_list = path.name in _LISTS or path.suffix == ".series"
        return _listed_files(path, options, problems) if is_list else [(path, options)]
    if series := series_file_in(path):
        return _listed_files(series, options, problems)
    files = patch_files(path)
    if not files:
        below = patch_folders(path)
        hint = f"Give a folder that holds the patches, such as {below[0]}." if below else "Check the path."
        raise BadInput(f"{path} holds no patches: no {', '.join(_SUFFIXES)} or series file", hint)
    return [(file, options) for file in files]


class SeriesLine(NamedTuple):
    number: int
    name: str
    options: Options


def _listed_files(series: Path, options: Options, problems: Problems) -> list[tuple[Path, Options]]:
    files = []
    for line in read_series(series, options, problems):
        file = series.parent / line.name
        if os.path.isfile(file):  # noqa: PTH113 - Path.is_file raises on a name that is too long
            files.append((file, line.options))
        else:
            cause = f"{series}, line {line.number}: {line.name!r} doesn't exist"
            problems.append(BadInput(cause, "Add the file, or remove the line."))
    if not (files or problems):
        raise BadInput(f"{series} lists no patches", "Add their names, one a line.")
    return files


def read_series(series: Path, options: Options, problems: Problems | None = None) -> list[SeriesLine]:
    """Returns the lines of a quilt series that name a patch. Without `problems`, a bad line is raised."""
    options = replace(options, usual_strip=1, is_listed=True)
    entries = []
    for number, line in enumerate(decode(without_bom(read_unpacked(series), str(series))).split("\n"), 1):
        try:
            if words := re.sub(r"(^|\s)#.*", "", line).split():
                entries.append(_series_line(series, number, words, options))
        except BadInput as error:
            if problems is None:
                raise
            problems.append(error)
    return entries


def _series_line(series: Path, number: int, words: list[str], options: Options) -> SeriesLine:
    where, name = f"{series}, line {number}", words[0].replace("\\", "/")
    folder = series.parent.resolve()
    if why_unsafe(name) or not Path(os.path.realpath(folder / name)).is_relative_to(folder):
        raise BadInput(f"{where}: {name!r} leaves the series' folder", "Copy the patch into that folder.")
    return SeriesLine(number, name, _with_options(options, " ".join(words[1:]), where))


def _with_options(options: Options, text: str, where: str) -> Options:
    if _OPTION.sub("", text):
        raise BadInput(
            f"{where}: can't follow the options `{text}`",
            "Only `-pN`, `-R` and `-FN` are understood. Refresh the patch so that it needs no other.",
        )
    for strip, fuzz, reverse in _OPTION.findall(text):
        options = replace(
            options,
            strip=int(strip) if strip else options.strip,
            fuzz=int(fuzz) if fuzz else options.fuzz,
            reverse=options.reverse or bool(reverse),
        )
    return options


def read_unpacked(path: Path, most: int | None = None) -> bytes:
    """Reads a file, or its first `most` bytes, and unpacks it if it is compressed."""
    try:
        if most is None:
            check_size(path.stat().st_size, str(path))
        with path.open("rb") as stream:
            start = stream.peek(8)
            module = next((name for magic, name in _UNPACKERS.items() if start.startswith(magic)), None)
            return _unpack(module, stream, path, most) if module else stream.read(most)
    except FileNotFoundError:
        raise BadInput(f"{path} doesn't exist", "Check the path.") from None
    except OSError as error:
        raise BadInput(
            f"can't read {path}: {error.strerror}", "Check the path and its permissions."
        ) from None


def _unpack(module: str, stream: object, path: Path, most: int | None) -> bytes:
    import lzma
    import zlib

    try:
        with import_module(module).open(stream) as unpacked:
            return bytes(unpacked.read(most or MAX_PATCH_BYTES + 1))
    except (OSError, EOFError, lzma.LZMAError, zlib.error):
        raise BadInput(f"{path} is compressed, and is damaged or truncated", FETCH_AGAIN) from None


def packed_like(name: str, data: bytes) -> bytes:
    """Compresses `data` as a file's name asks for."""
    import bz2
    import gzip
    import lzma

    suffix = Path(name).suffix.lower()
    if suffix == ".gz":
        return gzip.compress(data, mtime=0)
    if suffix == ".bz2":
        return bz2.compress(data)
    if suffix in (".xz", ".lzma"):
        return lzma.compress(data, lzma.FORMAT_XZ if suffix == ".xz" else lzma.FORMAT_ALONE)
    return data


def stem_of(path: Path) -> str:
    path = Path(_PACKED.sub("", path.name) or path.name)
    stem = path.stem if path.suffix.lower() in (*_SUFFIXES, ".txt") else path.name
    return re.sub(r"^(?:v\d+-(?=\d{4}-))?\d+[-_ ]+(?=.)", "", stem)


@dataclass(frozen=True)
class StagedFolder:
    submodule: str  # empty for the project's own repository
    stage: str
    path: Path


def find_staged(folder: Path, project: str, stages: Sequence[str]) -> list[StagedFolder] | None:
    """Recognises `VERSION/{PROJECT or submodule path}/{stage}/*.patch`, at or below `folder`."""
    if not folder.is_dir() or holds_patches(folder):
        return None
    leaves = [leaf.relative_to(folder).parts for leaf in patch_folders(folder)]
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
    return _depth_by_names(leaves, project)


def _depth_by_names(leaves: list[tuple[str, ...]], project: str) -> int:
    """Guesses the version folder from folder names. It is needed when only submodules have patches."""
    depth = 0
    while all(len(parts) > depth + 2 and parts[depth] == leaves[0][depth] for parts in leaves):
        name = leaves[0][depth]
        follows_project = depth and leaves[0][depth - 1] == project
        if not (follows_project or name in (project, "patches") or re.match(r"v?\d", name)):
            break
        depth += 1
    return depth
