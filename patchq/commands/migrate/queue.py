"""`Queue`: a folder of patches in a build system's checkout, with its upstream and base."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from patchq.model.errors import BadInput
from patchq.model.project import Pin, Project
from patchq.patch.importing.fitting import Options
from patchq.workspace.recipe import Place

AS_GIT_AM = Options(strip=1, as_git=True)


@dataclass(frozen=True)
class Queue:
    project: Project  # with its `export` key
    version: str
    base: str
    folder: Path
    files: tuple[Path, ...]  # those that the build applies, in its order
    options: Options = AS_GIT_AM
    sha256: str | None = None  # what the build expects of the archive
    unpinned: str = ""  # why a bump can't rewrite all that the build says about the base


@dataclass(frozen=True)
class Unknown:
    """A folder of patches whose upstream the checkout doesn't tell."""

    name: str
    folder: Path
    reason: str


def folders_in(folder: Path) -> list[Path]:
    """Lists the subfolders that hold anything."""
    return sorted(path for path in folder.glob("*") if path.is_dir() and any(path.iterdir()))


def files_in(folder: Path, pattern: str) -> tuple[Path, ...]:
    """Lists files as a shell's pattern does."""
    found = (path for path in folder.glob(pattern) if path.is_file() and not path.name.startswith("."))
    return tuple(sorted(found, key=Path.as_posix))


def text_of(file: Path) -> str:
    return file.read_text("utf-8-sig", "replace") if file.is_file() else ""


def from_root(root: Path, path: Path) -> str:
    """Returns a path relative to the workspace, as the map writes it."""
    return Path(os.path.relpath(path, root)).as_posix()


def expanded(text: str, variables: Mapping[str, str]) -> str:
    """Fills in `${NAME}` and `$NAME`. What is unknown stays, with its `$`."""
    return re.sub(r"\$\{(\w+)\}|\$(\w+)", lambda found: variables.get(found[1] or found[2], found[0]), text)


def first_pin(root: Path, file: Path, texts: Iterable[str]) -> Pin | None:
    """Makes a `recipe` entry of the first text that matches exactly one place in a file."""
    for pin in (Pin(from_root(root, file), text) for text in texts):
        with suppress(BadInput):
            return Place.find(pin, file.read_bytes()).pin
    return None
