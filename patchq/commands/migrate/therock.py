"""Reads TheRock's queues: for its submodules, its third-party archives, and its PyTorch builds."""

import re
from collections.abc import Iterator
from pathlib import Path

from patchq.commands.migrate.queue import (
    Queue,
    Unknown,
    expanded,
    files_in,
    first_pin,
    folders_in,
    from_root,
    text_of,
)
from patchq.git.process import sealed_environment, try_git
from patchq.git.repository import NoRepository, Repository
from patchq.model.events import Events
from patchq.model.project import ExportConfig, Format, Pin, Project
from patchq.patch.importing.fitting import Options
from patchq.patch.importing.sources import is_patch_name
from patchq.upstream.base_tree import join_url, submodule_sections

_THIRD_PARTY = "third-party"
_AS_GNU_PATCH = Options(strip=1, fuzz=2)
_FETCH = re.compile(
    r"\b(?:therock_subproject_fetch|ExternalProject_Add|FetchContent_Declare)\s*\(([^)]*)\)", re.I
)
_ARCHIVE = re.compile(
    r"(.*/)?([^/]*?(?:^|(?<=[-_/]))v?)(\d[\w.+~-]*?|[0-9a-f]{7,40})(\.tar(?:\.\w+)?|\.t[gbx]z2?|\.zip)"
)
_HIPIFY = {"pytorch": ("python", "tools/amd_build/build_amd.py")}
_NOTHING_TO_HIPIFY = ("python", "-c", "pass")


def is_checkout(checkout: Path) -> bool:
    is_superproject = (checkout / ".gitmodules").is_file() or (checkout / _THIRD_PARTY).is_dir()
    return is_superproject and any((checkout / name).is_dir() for name in ("patches", "external-builds"))


def queues(checkout: Path, root: Path, _events: Events) -> Iterator[Queue | Unknown]:
    yield from _submodule_queues(checkout, root)
    yield from _archive_queues(checkout, root)
    yield from _pytorch_queues(checkout / "external-builds/pytorch", root)


def _submodule_queues(checkout: Path, root: Path) -> Iterator[Queue | Unknown]:
    asked = ["config", "-z", "--no-includes", "--file", str(checkout / ".gitmodules"), "--list"]
    sections = submodule_sections(try_git(asked, sealed_environment()).stdout)
    for tag in folders_in(checkout / "patches"):
        if tag.name == _THIRD_PARTY:
            continue
        for folder in folders_in(tag):
            settings = sections.get(f"submodule.{folder.name}", {})
            if not {"url", "path"} <= settings.keys():
                yield Unknown(folder.name, folder, ".gitmodules has no submodule of that name")
                continue
            pin = f"gitlink:{from_root(root, checkout)}:{settings['path']}"
            recipe = (Pin(gitlink=from_root(root, checkout / settings["path"])),)
            branch = None if settings.get("branch") == "." else settings.get("branch")
            out = from_root(root, checkout / "patches/{version}" / folder.name)
            export = ExportConfig(out, Format.IN_PLACE.value)
            project = Project(
                folder.name,
                _absolute(settings["url"], checkout),
                branch,
                pin=pin,
                export=export,
                recipe=recipe,
            )
            yield Queue(project, tag.name, pin, folder, files_in(folder, "*.patch"))


def _absolute(url: str, checkout: Path) -> str:
    if not url.startswith(("./", "../")):
        return url
    try:
        origin = Repository.open(checkout).config("remote.origin.url")
    except NoRepository:
        origin = ""
    return join_url(origin or checkout.as_posix(), url)


def _archive_queues(checkout: Path, root: Path) -> Iterator[Queue | Unknown]:
    fetches = {}
    for file in files_in(checkout / _THIRD_PARTY, "**/CMakeLists.txt"):
        text = re.sub(r"(?m)(^|\s)#.*", "", text_of(file))
        variables = dict(re.findall(r'\bset\(\s*(\w+)\s+"?([^\s")]+)"?\s*\)', text))
        for call in _FETCH.findall(text):
            call = expanded(call, variables).replace('"', "")
            if used := re.search(rf"patches/{_THIRD_PARTY}/([^\s/]+)", call):
                fetches[used[1]] = file, call
    for folder in folders_in(checkout / "patches" / _THIRD_PARTY):
        file, call = fetches.get(folder.name, (folder, ""))
        yield _archive_queue(folder, file, call, root)


def _archive_queue(folder: Path, file: Path, call: str, root: Path) -> Queue | Unknown:
    url = re.search(r"\bURL\s+(\S+)", call)
    if not url:
        return Unknown(folder.name, folder, "no CMakeLists.txt under third-party/ applies it to a download")
    parts = None if "$" in url[1] else _ARCHIVE.fullmatch(url[1])
    if not parts:
        return Unknown(folder.name, folder, f"can't tell the version in {url[1]}")
    above, name, version, suffix = parts.groups("")
    above = re.sub(rf"(?<=[-_/v]){re.escape(version)}(?=/)", "{version}", above)
    if all(map(is_patch_name, files_in(folder, "*"))):
        export = ExportConfig(from_root(root, folder), Format.IN_PLACE.value)
    else:  # the build applies every file, and an in-place export would overlook some
        export = ExportConfig(from_root(root, folder.parent), Format.PLAIN.value)
    archive = f"{above}{name}{{version}}{suffix}"
    digest = re.search(r"\bURL_HASH\s+SHA256=(\w+)", call)
    pins = [first_pin(root, file, _version_texts(text_of(file), archive, version))]
    unpinned = ""
    if digest:
        pins.append(first_pin(root, file, _digest_texts(text_of(file), digest[1], version)))
    elif re.search(r"\bURL_(HASH|MD5)\b", call):
        unpinned = f"its hash in {from_root(root, file)} isn't SHA-256"
    if not all(pins):
        pins, unpinned = [], f"its URL or its hash has no place of its own in {from_root(root, file)}"
    project = Project(folder.name, "", archive=archive, export=export, recipe=tuple(filter(None, pins)))
    sha256 = digest[1].lower() if digest else None
    return Queue(project, version, version, folder, files_in(folder, "*"), _AS_GNU_PATCH, sha256, unpinned)


def _version_texts(cmake: str, archive: str, version: str) -> list[str]:
    """Lists the ways in which a file may name the version: in the URL, or in a variable."""
    variables = re.findall(rf'(\bset\(\s*\w+\s+"?){re.escape(version)}"?\s*\)', cmake)
    return [f"URL {archive}", f'URL "{archive}', archive, *(f"{start}{{version}}" for start in variables)]


def _digest_texts(cmake: str, digest: str, version: str) -> list[str]:
    """In a file with several downloads, only the URL above a hash tells which one it is."""
    starts = re.findall(rf'(SHA256=|\bset\(\s*\w+\s+"?){digest}', cmake)
    with_url = re.findall(rf'(\bURL\s+\S+\s+URL_HASH\s+"?SHA256=){digest}', cmake)
    starts += [start.replace(version, "{version}") for start in with_url]
    return [f"{start}{{sha256}}" for start in starts]


def _pytorch_queues(home: Path, root: Path) -> Iterator[Queue | Unknown]:
    urls = {}
    for script in map(text_of, files_in(home, "*_repo.py")):
        name = re.search(r'^THIS_MAIN_REPO_NAME = "(.+)"', script, re.MULTILINE)
        if name and (url := re.search(r'\bdefault\w* ?= ?"(\S+\.git)"', script)):
            urls[name[1]] = url[1]
    export = ExportConfig(from_root(root, home / "patches"), Format.STAGED.value)
    for folder in folders_in(home / "patches"):
        if folder.name not in urls:
            yield Unknown(folder.name, folder, f"no *_repo.py in {home.name}/ gives it a repository")
            continue
        stages = {"hipified": _HIPIFY.get(folder.name, _NOTHING_TO_HIPIFY)}
        project = Project(folder.name, urls[folder.name], stages=stages, export=export)
        for version in folders_in(folder):
            yield Queue(project, version.name, version.name, version, files_in(version, "**/*.patch"))
