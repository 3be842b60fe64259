"""`patchq add`: adds an upstream project to the map."""

import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from patchq.model.errors import BadInput
from patchq.model.project import Project
from patchq.model.results import Done
from patchq.workspace.layout import MAP_FILE
from patchq.workspace.map_file import check_archive
from patchq.workspace.names import check_project_name, check_ref, check_stage_name, check_url, is_path
from patchq.workspace.workspace import Workspace


def add_project(
    workspace: Workspace,
    locate: Callable[[Path], Path],
    name: str,
    url: str | None,
    branch: str | None = None,
    stages: Sequence[str] = (),
    archive: str | None = None,
) -> Done:
    """Adds a project to the map. `locate` turns a relative path that the user typed into a real one."""
    if url is None and archive is None:
        raise BadInput(f"{name} needs an upstream", "Pass --url URL, or --archive TEMPLATE, or both.")
    project = Project(
        check_project_name(name),
        "" if url is None else _anchored(workspace, locate, check_url(url)),
        branch and check_ref(branch),
        stages=dict(map(_stage, stages)),
        archive=None if archive is None else _anchored_archive(workspace, locate, check_archive(archive)),
    )
    with workspace.transaction(f"add {name}") as transaction:
        if taken := [known for known in workspace.map.projects if known.casefold() == name.casefold()]:
            raise BadInput(f"the project {taken[0]} exists already", f"Edit it in {MAP_FILE}.")
        transaction.add_project(project)
    base = "VERSION" if archive else "REF"
    return Done(f"Added {name}.", next_step=f"patchq import {name} PATCHES --base {base}")


def _anchored(workspace: Workspace, locate: Callable[[Path], Path], url: str) -> str:
    """Makes a relative path relative to the workspace, as the map needs. A URL stays as it is."""
    if not is_path(url):
        return url
    place = locate(Path(url).expanduser())
    if not place.is_dir():
        raise BadInput(
            f"{place} is no folder, and '{url}' is no URL", "Give a git URL, or the path of a clone."
        )
    if Path(url).expanduser().is_absolute():
        return url
    return Path(os.path.relpath(place.resolve(), workspace.root)).as_posix()


def _anchored_archive(workspace: Workspace, locate: Callable[[Path], Path], template: str) -> str:
    if not is_path(template) or Path(template).expanduser().is_absolute():
        return template
    folder = Path(template.partition("{")[0] + "x").parent  # the part that all versions share
    place = locate(folder).resolve() / Path(template).relative_to(folder)
    return Path(os.path.relpath(place, workspace.root)).as_posix()


def _stage(text: str) -> tuple[str, tuple[str, ...]]:
    name, _, command = text.partition("=")
    try:
        # A backslash is a Windows path's separator here, not an escape.
        argv = tuple(shlex.split(command.replace("\\", "\0")))
        argv = tuple(word.replace("\0", "\\") for word in argv)
    except ValueError:
        argv = ()
    if not argv:
        raise BadInput(
            f"--stage '{text}' has no readable command", "Write it as NAME='python tools/generate.py'."
        )
    return check_stage_name(name), argv
