"""Turns what a caller passes into the values that operations take."""

import os
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from patchq.model.errors import BadInput

if TYPE_CHECKING:
    from patchq.context import Context
    from patchq.model.selection import Selection

AnyPath = str | os.PathLike[str]
Several = AnyPath | int | Iterable[AnyPath | int] | None  # for a flag that may be repeated
Choice = TypeVar("Choice", bound=StrEnum)


def as_path(given: AnyPath) -> Path:
    return Path(os.path.expanduser(given))  # noqa: PTH111 (pathlib's raises for an unknown user)


def several(*given: Several) -> tuple[str, ...]:
    """Takes one value, or a list of them, wherever the command line takes many."""
    groups = (one if isinstance(one, Iterable) and not isinstance(one, str) else [one] for one in given)
    values = (value for group in groups for value in group if value is not None)
    return tuple(os.fspath(value) if isinstance(value, os.PathLike) else str(value) for value in values)


def patch_names(command: str, *given: Several) -> tuple[str, ...]:
    if names := several(*given):
        return names
    raise BadInput(f"{command} was given no patch", "Name one or more.")


def choice(kind: type[Choice], given: str, flag: str) -> Choice:
    try:
        return kind(given)
    except ValueError:
        raise BadInput(f"{flag} can't be '{given}'", f"Give one of: {', '.join(kind)}.") from None


def selection(context: "Context", arch: Several, systems: Several) -> "Selection":
    from patchq.model.selection import Selection, split_names

    families = context.workspace.map.families
    return Selection(split_names(several(arch), "arch"), split_names(several(systems), "OS"), families)
