"""Helps the commands that work on every project: `bump`, `status` and `export`."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from patchq.git.repository import NoRepository
from patchq.model.commands import Command
from patchq.model.errors import BadInput, ExternalFailure, PatchqError
from patchq.workspace.workspace import Workspace

Item = TypeVar("Item")
Value = TypeVar("Value")


def projects_with_series(workspace: Workspace) -> list[str]:
    if names := [name for name in workspace.map.projects if workspace.versions(name)]:
        return names
    raise BadInput(
        "no project has a series yet",
        "Start one with `$COMMAND`.",
        Command("import", "PROJECT", "PATCHES", "--base", "REF"),
    )


def map_in_threads(step: Callable[[Item], Value], items: Iterable[Item], at_once: int) -> list[Value]:
    pool = ThreadPoolExecutor(at_once)
    try:
        results = []
        for future in [pool.submit(step, item) for item in items]:
            while not future.done():
                wait([future], timeout=0.2)  # a wait with no time limit can miss Ctrl-C
            results.append(future.result())
        return results
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a fetch


def exit_code_of(error: PatchqError) -> int:
    """Returns the exit code for one project's failure. A missing clone counts as an unreachable upstream."""
    return ExternalFailure.exit_code if isinstance(error, NoRepository) else error.exit_code
