"""Creates and removes patchq's own repositories, and hides how the disks of Linux, macOS and Windows
differ.
"""

import os
import shutil
import stat
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_LIMITS_PATHS = sys.platform == "win32"
_UNLIMITED = "\\\\?\\"


def unlimited(path: Path) -> Path:
    """Returns the form of a path that may be longer than 260 characters on Windows.

    Use it only for Python's own file calls. Git doesn't understand it, and it shouldn't be shown.
    """
    if not _LIMITS_PATHS or str(path).startswith(_UNLIMITED):
        return path
    whole = os.path.abspath(path)  # noqa: PTH100 (the long form takes no `..`, and links must stay)
    return Path(_UNLIMITED + (f"UNC{whole[1:]}" if whole.startswith("\\\\") else whole))


def probed_config(git_dir: Path) -> str:
    """Tests what the disk supports, as `git init` does, and returns the matching lines for `[core]`."""
    probe = git_dir / "probe-\N{LATIN SMALL LETTER A WITH DIAERESIS}".encode().decode(
        sys.getfilesystemencoding(), "surrogateescape"
    )
    probe.unlink(missing_ok=True)  # a killed run may have left it as a link
    probe.write_bytes(b"")
    found = {
        "ignorecase = true": os.path.lexists(probe.with_name(probe.name.replace("probe", "PROBE"))),
        "precomposeunicode = true": _is_found_decomposed(probe),
        "filemode = false": sys.platform == "win32" or not _keeps_modes(probe),
    }
    probe.unlink()
    found["symlinks = false"] = sys.platform == "win32" or not _takes_links(probe)
    return "".join(f"{line}\n" for line, holds in found.items() if holds)


def _is_found_decomposed(file: Path) -> bool:
    other = unicodedata.normalize("NFD", file.name)
    return other != file.name and os.path.lexists(file.with_name(other))


def _keeps_modes(file: Path) -> bool:
    before = file.stat().st_mode
    with suppress(OSError):
        file.chmod(before ^ stat.S_IXUSR)
    return file.stat().st_mode != before


def _takes_links(place: Path) -> bool:
    try:
        place.symlink_to("probed")
    except OSError:
        return False
    place.unlink()
    return True


def folds_case(git_dir: Path) -> bool:
    return os.path.lexists(git_dir / "CoNfIg")


def case_twins(paths: Iterable[str]) -> list[list[str]]:
    """Groups the paths that would be the same file on a disk that ignores case."""
    groups = defaultdict(list)
    for path in paths:
        groups[unicodedata.normalize("NFC", path).casefold()].append(path)
    return [group for group in groups.values() if len(group) > 1]


def create_git_dir(path: Path, config: str = "", *, bare: bool = True) -> None:
    """Does what `git init` does, but starts no process and ignores the formats that the user's config
    prefers.
    """
    for folder in ("objects/pack", "objects/info", "refs", "info"):
        (path / folder).mkdir(parents=True, exist_ok=True)
    core = f"[core]\nrepositoryformatversion = 0\nbare = {str(bare).lower()}\nlongpaths = true\n"
    (path / "config").write_bytes((core + config).encode())
    # HEAD comes last, so that a folder that has it is whole.
    (path / "HEAD.part").write_bytes(b"ref: refs/heads/main\n")
    (path / "HEAD.part").replace(path / "HEAD")


def create_work_git_dir(path: Path, config: str = "") -> None:
    """Makes a repository in which each file has exactly its blob's bytes, whatever .gitattributes says."""
    (path / "info").mkdir(parents=True, exist_ok=True)
    (path / "info/attributes").write_bytes(b"* -text -ident -filter -working-tree-encoding\n")
    create_git_dir(path, probed_config(path) + config, bare=False)


def remove_folder(path: Path) -> None:
    """Removes a folder if it exists. Windows refuses git's read-only files until they are writable."""
    path = unlimited(path)
    shutil.rmtree(path, ignore_errors=True)
    if not path.exists():
        return
    for folder, folders, files in os.walk(path):
        for name in (*folders, *files):
            if not (child := Path(folder, name)).is_symlink():
                child.chmod(stat.S_IRWXU)
    shutil.rmtree(path)
