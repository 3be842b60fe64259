"""Reads rocm_sdk_builder's queues. Its `.binfo` files are shell scripts, which are read and never run."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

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
from patchq.model.events import Events
from patchq.model.project import ExportConfig, Format, Pin, Project
from patchq.upstream.base import FULL_ID
from patchq.workspace.versions import version_key

_DEFAULT_TAG = "UPSTREAM_REPO_VERSION_TAG_DEFAULT"
_NAME, _URL, _TAG = "BINFO_APP_NAME", "BINFO_APP_UPSTREAM_REPO_URL", "BINFO_APP_UPSTREAM_REPO_VERSION_TAG"
_ASSIGNMENT = re.compile(r"^([ \t]*)(?:export +)?(\w+)=(.*)$", re.MULTILINE)
_VALUE = re.compile(r"""((?:"[^"]*"|'[^']*'|[^\s"';])*)\s*;?\s*(?:#.*)?""")
_PART = r"(\$\{\w+\}|\$\w+|\d+)"
_THREE_PARTS = re.compile(rf"([^$]*?){_PART}\.{_PART}\.{_PART}")
_GROUP = "rocm"
_UNKNOWN_VALUE = "$?"  # stands for a value that only running the script would tell


class _Binfo(NamedTuple):
    file: Path
    url: str
    tag: str


def is_checkout(checkout: Path) -> bool:
    return (checkout / "binfo").is_dir() and (checkout / "patches").is_dir()


def queues(checkout: Path, root: Path, events: Events) -> Iterator[Queue | Unknown]:
    shared: dict[str, str] = {}
    scripts = [checkout / "binfo" / name for name in ("build_version.sh", "envsetup.sh")]
    for script in scripts:
        shared = _variables(script, shared)
    releases = sorted((folder.name for folder in folders_in(checkout / "patches")), key=version_key)
    if "$" in shared.get(_DEFAULT_TAG, _UNKNOWN_VALUE):
        shared[_DEFAULT_TAG] = releases[-1] if releases else ""
    release = shared[_DEFAULT_TAG]
    if others := [name for name in releases if name != release]:
        events.note(
            f"The checkout builds {release}, so the patches for {', '.join(others)} stay where they are."
        )
    upstreams: dict[str, list[_Binfo]] = defaultdict(list)
    for file in files_in(checkout / "binfo", "**/*.binfo"):
        values = _variables(file, {**shared, _TAG: release})
        if values.get(_URL):
            upstreams[values.get(_NAME, "")].append(_Binfo(file, values[_URL], values[_TAG] or release))
    shared_pins = _shared_pins(scripts, root)
    for folder in folders_in(checkout / "patches" / release):
        yield _queue(folder, upstreams[folder.name], shared_pins, root)


def _variables(script: Path, known: Mapping[str, str]) -> dict[str, str]:
    """Reads a script's variables.

    If an indented line changes one, it may or may not run, so that is unknown.
    """
    variables = dict(known)
    for indent, name, rest in _ASSIGNMENT.findall(text_of(script)):
        words = _VALUE.fullmatch(rest.strip())
        value = (
            expanded(re.sub("[\"']", "", words[1]), variables)
            if words and "`" not in words[1]
            else _UNKNOWN_VALUE
        )
        variables[name] = _UNKNOWN_VALUE if indent and variables.get(name, value) != value else value
    return variables


def _queue(
    folder: Path, upstreams: Sequence[_Binfo], shared_pins: Sequence[Pin | None], root: Path
) -> Queue | Unknown:
    name, release = folder.name, folder.parent.name
    if not upstreams:
        return Unknown(name, folder, "no .binfo file gives it a repository, so the build doesn't apply it")
    files = ", ".join(one.file.name for one in upstreams)
    if len({(url.removesuffix(".git"), tag) for _, url, tag in upstreams}) > 1:
        return Unknown(name, folder, f"{files} give it different repositories or tags")
    _, url, tag = upstreams[0]
    if "$" in url + tag:
        return Unknown(name, folder, f"only running {files} would tell its {'URL' if '$' in url else 'tag'}")
    # A project with a tag of its own moves on while the release's folder stays.
    out = from_root(root, folder.parent.with_name("{version}") if tag == release else folder.parent)
    project = Project(name, url, export=ExportConfig(f"{out}/{name}", Format.IN_PLACE.value))
    pins = [_pin([one.file], _TAG, "{version}", root) for one in upstreams if _has_own_tag(one.file)]
    if tag == release:
        pins += shared_pins
    recipe = tuple(dict.fromkeys(filter(None, pins)))
    project = replace(project, group=_GROUP if tag == release else None, recipe=recipe)
    unpinned = "" if all(pins) else "a script computes its tag"
    version = tag[:12] if FULL_ID.fullmatch(tag) else tag
    return Queue(project, version, tag, folder, files_in(folder, "*.patch"), unpinned=unpinned)


def _assignment(scripts: Sequence[Path], variable: str) -> tuple[Path, str, str] | None:
    """Finds the last line that sets a variable. Gives its file, its text up to the value, and the value."""
    line = re.compile(rf"""^([ \t]*(?:export +)?{variable}=["']?)([^\s"';#]*)""", re.MULTILINE)
    found = [(script, start, value) for script in scripts for start, value in line.findall(text_of(script))]
    return found[-1] if found else None


def _has_own_tag(binfo: Path) -> bool:
    found = _assignment([binfo], _TAG)
    return found is not None and found[2] not in ("", f"${_DEFAULT_TAG}", f"${{{_DEFAULT_TAG}}}")


def _pin(scripts: Sequence[Path], variable: str, value: str, root: Path) -> Pin | None:
    found = _assignment(scripts, variable)
    if found is None:
        return None
    # Many files keep an older tag in a comment. A text that starts a line doesn't match that.
    return first_pin(root, found[0], [f"\n{found[1]}{value}"])


def _shared_pins(scripts: Sequence[Path], root: Path) -> list[Pin | None]:
    """The default tag is made of three numbers, as in `rocm-${MAJOR}.${MINOR}.${PATCH}`."""
    found = _assignment(scripts, _DEFAULT_TAG)
    parts = _THREE_PARTS.fullmatch(found[2]) if found and "$" in found[2] else None
    if parts is None:
        return [_pin(scripts, _DEFAULT_TAG, "{version}", root)]
    pins, in_tag = [], []
    for part, field in zip(parts.groups()[1:], ("{major}", "{minor}", "{patch}"), strict=True):
        if part.isdigit():
            in_tag.append(field)
        else:
            in_tag.append(part)
            pins.append(_pin(scripts, part.strip("${}"), field, root))
    if len(pins) < len(in_tag):
        pins.append(_pin(scripts, _DEFAULT_TAG, parts[1] + ".".join(in_tag), root))
    return pins if all(pins) else [None]
