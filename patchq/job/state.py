"""A pending job as one value, and the files in `.patchq/` that hold it between commands.

Each project has one file, `rebase/PROJECT/state.json`. A bump also lists its projects in `bump.json`.
Values are saved by field name, so renaming a field needs a line in `_upgrade_state` or `_upgrade_bump`.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from patchq.git.folders import remove_folder
from patchq.job.conflict import CommandSuggestion, Stop
from patchq.job.task import Task
from patchq.judge.decisions import Decisions, Resolution
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.workspace import codec
from patchq.workspace.atomic import write_atomically
from patchq.workspace.layout import BUMP_FILE
from patchq.workspace.workspace import Workspace

Value = TypeVar("Value")

_STATE_FILE = "state.json"


@dataclass(frozen=True)
class CheckoutPlace:
    """A checkout that shows each stop in place of the work folder."""

    folder: str
    all_submodules: bool


class SharedResolution(NamedTuple):
    """A resolution as its file in `pending/` has it."""

    patch_id: str
    text: bytes


@dataclass(frozen=True)
class ProjectState:
    """How far one project's task has come.

    `task`, `decisions`, `judged` and `unread` are all that is needed to go on, in any clone: they name no
    local path and no cached object. The next step makes the others again if they are missing.
    """

    task: Task
    decisions: Decisions = field(default_factory=Decisions)
    judged: dict[str, str] = field(default_factory=dict)  # by name, the id of the patch that was decided on
    stop: Stop | None = None  # None: nothing stops it, or the next stop isn't on disk yet
    checkout: CheckoutPlace | None = None
    finishing_over: str | None = None  # the fingerprint of the target version just before the final write
    unread: dict[str, SharedResolution] = field(default_factory=dict)  # no replay has reached these yet
    is_behind: bool = False  # `pending/` has changed since the last step, so `stop` may be out of date
    as_merged: dict[str, Resolution] = field(default_factory=dict)  # see `Attempt.resolutions_as_merged`
    suggested: dict[str, CommandSuggestion] = field(default_factory=dict)  # by the patch's name


@dataclass(frozen=True)
class Member:
    """One project of a job."""

    project: str
    onto: str | None = None  # the ref that the user gave a bump
    task: Task | None = None  # None: its target isn't known yet
    state: ProjectState | None = None  # None: nothing is saved for it, as it has never stopped


@dataclass(frozen=True)
class Job:
    """Tasks that are written together, or not at all. Only a bump has more than one."""

    members: tuple[Member, ...] = ()
    test: bool = False  # each project's test command must pass first
    is_bump: bool = True

    def stopped_projects(self, besides: str) -> tuple[str, ...]:
        states = (member.state for member in self.members if member.state and member.project != besides)
        return tuple(state.task.project for state in states if state.stop and not state.is_behind)


def load_state(workspace: Workspace, project: str) -> ProjectState | None:
    file = workspace.rebase_home(project) / _STATE_FILE
    if not file.is_file():
        return None
    state = _load(ProjectState, file, _upgrade_state)
    if state is None:
        raise BadInput(
            f"the pending rebase in {file.parent} can't be read",
            "Run `$COMMAND`, which keeps a copy of the work folder.",
            Command("rebase", project, "--abort"),
        )
    # A run that was killed just after its final write leaves the file behind, although the task is done.
    is_done = state.finishing_over not in (None, workspace.fingerprint(project, state.task.version))
    return None if is_done else state


def require_state(workspace: Workspace, project: str) -> ProjectState:
    if state := load_state(workspace, project):
        return state
    raise BadInput(
        f"no rebase of {project} is pending",
        "Start one with `$COMMAND`.",
        Command("rebase", project, "--onto", "REF"),
    )


def save_state(workspace: Workspace, state: ProjectState) -> None:
    workspace.state_dir()
    write_atomically(workspace.rebase_home(state.task.project) / _STATE_FILE, codec.dump(state))


def clear_state(workspace: Workspace, project: str) -> None:
    home = workspace.rebase_home(project)
    (home / _STATE_FILE).unlink(missing_ok=True)
    remove_folder(home)


def last_bulk_drop_state(workspace: Workspace) -> ProjectState | None:
    """Finds the last saved state with a bulk drop, unless the workspace has been changed since.

    A bump may have made such a drop in each of its projects.
    """
    files = workspace.rebase_home("").glob(f"*/{_STATE_FILE}")
    for saved_at, file in sorted(((file.stat().st_mtime_ns, file) for file in files), reverse=True):
        if saved_at < workspace.last_change_ns():
            break
        state = load_state(workspace, file.parent.name)
        if state and state.decisions.last_bulk_drop:
            return state
    return None


def load_job(workspace: Workspace, task: Task) -> Job:
    """Gives the job that a task belongs to: the pending bump, or else a job of that task alone."""
    bump = load_bump(workspace)
    if any(member.task == task for member in bump.members):
        return bump
    return Job((Member(task.project, task=task),), is_bump=False)


def load_bump(workspace: Workspace) -> Job:
    """Gives a job with no members if no bump is pending. A bump is over once none of its tasks is."""
    bump = listed_bump(workspace)
    members = tuple(_with_state(workspace, member) for member in bump.members)
    if any(member.state for member in members) or is_shared(workspace, bump):
        return replace(bump, members=members)
    return Job()


def is_shared(workspace: Workspace, job: Job) -> bool:
    return any(workspace.shared_mark(member.project).exists() for member in job.members)


def listed_bump(workspace: Workspace) -> Job:
    """Gives the last bump's list of projects, without their states. That bump may be over."""
    file = workspace.state_path / BUMP_FILE
    if not file.is_file():
        return Job()
    bump = _load(Job, file, _upgrade_bump)
    if bump is None:
        raise BadInput(
            f"the pending bump in {file} can't be read",
            "Delete that file, and run `$COMMAND` again. What you resolved is kept.",
            Command("bump"),
        )
    return bump


def save_bump(workspace: Workspace, bump: Job) -> None:
    """Saves the list of projects. Their states have files of their own."""
    if not bump.members:
        (workspace.state_path / BUMP_FILE).unlink(missing_ok=True)
        return
    members = tuple(replace(member, state=None) for member in bump.members)
    write_atomically(workspace.state_dir() / BUMP_FILE, codec.dump(replace(bump, members=members)))


def forget_finished_bump(workspace: Workspace) -> None:
    """Call it before a task begins. Otherwise a rebase onto the same target would revive an ended bump."""
    if not load_bump(workspace).members:
        save_bump(workspace, Job())


def _with_state(workspace: Workspace, member: Member) -> Member:
    state = load_state(workspace, member.project)
    return replace(member, state=state if state and state.task == member.task else None)


def _load(kind: type[Value], file: Path, upgrade: Callable[[Any], None]) -> Value | None:
    """Gives None for a damaged file."""
    raw = file.read_bytes()
    if value := codec.load(kind, raw):
        return value
    try:
        upgrade(data := json.loads(raw))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None
    return codec.load(kind, json.dumps(data).encode())


def _upgrade_state(data: dict[str, Any]) -> None:
    """Older releases called the task `job`, and kept the fields of the stop beside it."""
    data["task"] = data.pop("job")
    data["resolved"] = data.pop("settled", {})
    stop = {name: data.pop(name) for name in Stop.__dataclass_fields__ if name in data}
    data["stop"] = stop if stop["patch"] else None


def _upgrade_bump(data: dict[str, Any]) -> None:
    for member in data["members"]:
        member["task"] = member.pop("job")
