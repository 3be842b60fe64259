"""Reads rocm_sdk_builder's queues. Its `.binfo` files are shell scripts, which are read and never run."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from patchq.commands.migrate.queue import Queue, Unknown, expanded, files_in, folders_in, from_root, text_of
from patchq.model.events import Events
from patchq.model.project import ExportConfig, Format, Project
from patchq.upstream.base import FULL_ID
from patchq.workspace.versions import version_key

_DEFAULT_TAG = "UPSTREAM_REPO_VERSION_TAG_DEFAULT"
_NAME, _URL, _TAG = "BINFO_APP_NAME", "BINFO_APP_UPSTREAM_REPO_URL", "BINFO_APP_UPSTREAM_REPO_VERSION_TAG"
_ASSIGNMENT = re.compile(r"^([ \t]*)(?:export +)?(\w+)=(.*)$", re.MULTILINE)
_VALUE = re.compile(r"""((?:"[^"]*"|'[^']*'|[^\s"';])*)\s*;?\s*(?:#.*)?""")
_UNKNOWN_VALUE = "$?"  # stands for a value that only running the script would tell


def is_checkout(checkout: Path) -> bool:
    return (checkout / "binfo").is_dir() and (checkout / "patches").is_dir()


def queues(checkout: Path, root: Path, events: Events) -> Iterator[Queue | Unknown]:
    shared: dict[str, str] = {}
    for script in ("build_version.sh", "envsetup.sh"):
        shared = _variables(checkout / "binfo" / script, shared)
    releases = sorted((folder.name for folder in folders_in(checkout / "patches")), key=version_key)
    if "$" in shared.get(_DEFAULT_TAG, _UNKNOWN_VALUE):
        shared[_DEFAULT_TAG] = releases[-1] if releases else ""
    release = shared[_DEFAULT_TAG]
    if others := [name for name in releases if name != release]:
        events.note(
            f"The checkout builds {release}, so the patches for {', '.join(others)} stay where they are."
        )
    upstreams: dict[str, dict[tuple[str, str], Path]] = defaultdict(dict)
    for file in files_in(checkout / "binfo", "**/*.binfo"):
        values = _variables(file, {**shared, _TAG: release})
        if values.get(_URL):
            upstreams[values.get(_NAME, "")].setdefault((values[_URL], values[_TAG] or release), file)
    for folder in folders_in(checkout / "patches" / release):
        yield _queue(folder, upstreams[folder.name], root)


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


def _queue(folder: Path, upstreams: Mapping[tuple[str, str], Path], root: Path) -> Queue | Unknown:
    name, release = folder.name, folder.parent.name
    if not upstreams:
        return Unknown(name, folder, "no .binfo file gives it a repository, so the build doesn't apply it")
    files = ", ".join(file.name for file in upstreams.values())
    if len({(url.removesuffix(".git"), tag) for url, tag in upstreams}) > 1:
        return Unknown(name, folder, f"{files} give it different repositories or tags")
    url, tag = next(iter(upstreams))
    if "$" in url + tag:
        return Unknown(name, folder, f"only running {files} would tell its {'URL' if '$' in url else 'tag'}")
    # A project with a tag of its own moves on while the release's folder stays.
    out = from_root(root, folder.parent.with_name("{version}") if tag == release else folder.parent)
    project = Project(name, url, export=ExportConfig(f"{out}/{name}", Format.IN_PLACE.value))
    version = tag[:12] if FULL_ID.fullmatch(tag) else tag
    return Queue(project, version, tag, folder, files_in(folder, "*.patch"))
