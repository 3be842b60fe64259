"""Puts the groups of commands together."""

from collections.abc import Mapping
from dataclasses import replace

from patchq.api.arguments import AnyPath, as_path
from patchq.api.bring_in import BringInCommands
from patchq.api.bump import BumpCommands
from patchq.api.checkout import CheckoutCommands
from patchq.api.edit import EditCommands
from patchq.api.environment import read_settings
from patchq.api.export import ExportCommands
from patchq.api.judge import JudgeCommands
from patchq.api.migrate import MigrateCommands
from patchq.api.review import ReviewCommands
from patchq.api.setup import SetupCommands
from patchq.api.submit import SubmitCommands
from patchq.api.testing import TestingCommands
from patchq.model.events import Events


class OpenWorkspace(
    SetupCommands,
    BringInCommands,
    MigrateCommands,
    JudgeCommands,
    BumpCommands,
    EditCommands,
    ExportCommands,
    TestingCommands,
    CheckoutCommands,
    ReviewCommands,
    SubmitCommands,
):
    """A workspace, with a method for each command. Every call reads its files afresh."""


def open_workspace(
    path: AnyPath = ".",
    *,
    create: bool = False,
    offline: bool = False,
    run_stages: bool = False,
    cache_dir: AnyPath | None = None,
    events: Events | None = None,
    environ: Mapping[str, str] | None = None,
) -> OpenWorkspace:
    """Opens the workspace at or above `path`. With `create`, `path` is first made one, as by `init`.

    `events` hears the notes and warnings. `environ` stands in for the process's `PATCHQ_*` variables.
    """
    settings = read_settings(environ).allowing(offline=offline, run_stages=run_stages)
    if cache_dir is not None:
        settings = replace(settings, chosen_cache=as_path(cache_dir).absolute())
    space = OpenWorkspace(as_path(path).absolute(), settings, events or Events())
    if create:
        space.init()
    return replace(space, folder=space.root)
