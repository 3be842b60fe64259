"""What every group of commands starts from."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from patchq.api.arguments import AnyPath, as_path
from patchq.api.environment import read_forge_settings
from patchq.model.errors import os_errors
from patchq.model.events import Events
from patchq.model.settings import Settings

if TYPE_CHECKING:
    from patchq.context import Context


@dataclass(frozen=True)
class Commands:
    folder: Path  # the workspace is here or above
    settings: Settings
    events: Events

    @property
    def root(self) -> Path:
        """The folder that holds upstream-map.yaml."""
        with self._context() as context:
            return context.workspace.root

    @contextmanager
    def _context(self, offline: bool = False, run_stages: bool = False) -> Iterator["Context"]:
        from patchq.context import Context
        from patchq.workspace.workspace import Workspace

        with os_errors():
            yield Context(Workspace.find(self.folder), self.events, self._settings(offline, run_stages))

    def _settings(self, offline: bool, run_stages: bool) -> Settings:
        settings = self.settings.allowing(offline=offline, run_stages=run_stages)
        return replace(settings, forges=read_forge_settings())

    def _input(self, given: AnyPath) -> Path:
        """An input is sought from the current folder, and then from the workspace's."""
        path = as_path(given)
        return path if path.exists() else self.folder / path
