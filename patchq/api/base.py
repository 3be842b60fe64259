"""The base class of every group of commands: it finds the workspace and the settings for a call."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, Protocol, TypeVar, overload

import patchq
from patchq.api.environment import read_forge_settings
from patchq.api.options import AnyPath, as_path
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
        """Looks for an input file in the current folder, and then in the workspace's folder."""
        path = as_path(given)
        return path if path.exists() else self.folder / path


Parameters = ParamSpec("Parameters")
Result_co = TypeVar("Result_co", covariant=True)


class _Abortable(Protocol[Parameters, Result_co]):
    @overload
    def __call__(self, project: str = ..., *, abort: Literal[True]) -> "patchq.Done": ...

    @overload
    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result_co: ...


def abortable(
    method: "Callable[Concatenate[Any, Parameters], Result_co | patchq.Done]",
) -> "_Abortable[Parameters, Result_co]":
    """Tells type checkers that a method returns `Done` only with `abort=True`. It does nothing at run time.

    Overloads on the method itself would have to repeat every option.
    """
    return method  # type: ignore[return-value]
