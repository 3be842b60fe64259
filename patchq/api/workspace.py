"""`open_workspace`, and the class that joins all groups of commands."""

from collections.abc import Mapping
from dataclasses import replace

from patchq.api.bring_in import BringInCommands
from patchq.api.build import BuildCommands
from patchq.api.edit import EditCommands
from patchq.api.environment import read_settings
from patchq.api.follow import FollowCommands
from patchq.api.options import AnyPath, as_path
from patchq.api.review import ReviewCommands
from patchq.api.start import StartCommands
from patchq.api.tidy import TidyCommands
from patchq.model.events import Events

# The headings of `patchq --help`. Each public method of these classes is a command.
COMMAND_GROUPS = {
    "Start": StartCommands,
    "Bring patches in": BringInCommands,
    "Follow upstream": FollowCommands,
    "Edit": EditCommands,
    "Build": BuildCommands,
    "Review and send": ReviewCommands,
    "Tidy up": TidyCommands,
}


class OpenWorkspace(
    StartCommands, BringInCommands, FollowCommands, EditCommands, BuildCommands, ReviewCommands, TidyCommands
):
    """A workspace, with a method for each command. Every call reads the workspace's files again."""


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
    """Opens the workspace at or above `path`.

    Args:
        path: The workspace's folder, or a folder inside it.
        create: Make `path` a workspace first, as `init` does.
        offline: Use no network, in every call.
        run_stages: Let the workspace's own commands run, in every call.
        cache_dir: The cache to use.
        events: A listener for notes, warnings and progress.
        environ: A mapping to read the `PATCHQ_*` variables from, in place of the environment.
    """
    settings = read_settings(environ).allowing(offline=offline, run_stages=run_stages)
    if cache_dir is not None:
        settings = replace(settings, chosen_cache=as_path(cache_dir).absolute())
    space = OpenWorkspace(as_path(path).absolute(), settings, events or Events())
    if create:
        space.init()
    return replace(space, folder=space.root)
