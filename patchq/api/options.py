"""How a command declares its options, the options that several commands share, and their values.

An option is declared once, as a parameter of an API method:

    dry_run: Annotated[bool, Option("Report, and change nothing.")] = False

The flag `--dry-run`, its line in `--help`, its row in docs/commands.md and its line in the method's
docstring all come from that. A keyword-only parameter is a flag, and any other is an argument.
"""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from patchq.model.errors import BadInput

if TYPE_CHECKING:
    from patchq.context import Context
    from patchq.model.selection import Selection

AnyPath = str | os.PathLike[str]
Several = AnyPath | int | Iterable[AnyPath | int] | None  # the type of a flag that may be repeated
Choice = TypeVar("Choice", bound=StrEnum)
Method = TypeVar("Method", bound=Callable[..., object])


class Names(Enum):
    """The names that the shell can complete."""

    PROJECTS = auto()
    VERSIONS = auto()
    PATCHES = auto()


@dataclass(frozen=True)
class Option:
    """What the command line must know about a parameter, besides its name, type and default."""

    help: str
    value: str | None = None  # how `--help` writes the value, such as REF
    alias: str | None = None  # a second flag, such as -y
    choices: type[StrEnum] | None = None
    completes: Names | None = None
    only_once: bool = False  # a second, different value is refused, and doesn't replace the first
    at_least_one: bool = False  # for `*arguments`


class PythonOnly(Option):
    """A keyword that has no flag."""


def command(method: Method) -> Method:
    """Adds the help of each parameter to the docstring of a command's method."""
    lines = [
        f"    {name}: {annotation.__metadata__[0].help}"
        for name, annotation in method.__annotations__.items()
        if name != "return"
    ]
    paragraphs = [" ".join(paragraph.split()) for paragraph in (method.__doc__ or "").split("\n\n")]
    if lines:
        paragraphs.append("\n".join(["Args:", *lines]))
    method.__doc__ = "\n\n".join(paragraphs)
    return method


_PATCH_HELP = "A patch's name, the start of one, or its position."

ProjectName = Annotated[str, Option("A project of the map.", value="PROJECT", completes=Names.PROJECTS)]
AnyProject = Annotated[
    str | None, Option("One project; all by default.", value="[PROJECT]", completes=Names.PROJECTS)
]
PatchName = Annotated[str | int, Option(_PATCH_HELP, value="PATCH", completes=Names.PATCHES)]
PatchNames = Annotated[
    Several, Option(_PATCH_HELP, value="PATCH...", completes=Names.PATCHES, at_least_one=True)
]
Version = Annotated[str | None, Option("The series' version.", value="V", completes=Names.VERSIONS)]
Arch = Annotated[Several, Option("GPU targets, as gfx1151 or gfx110X.", value="A")]
Os = Annotated[Several, Option("Systems, as linux or windows.", value="O")]
Stage = Annotated[str, Option("The generator that they come after.", value="S")]
Submodule = Annotated[str, Option("The submodule that the patches are for.", value="P")]
AcceptLikely = Annotated[bool, Option("Drop every likely-upstreamed patch.")]
AcceptSuggestions = Annotated[bool, Option("Accept every suggestion.")]
DecisionsFile = Annotated[AnyPath | None, Option("A CSV report with its decisions filled in.", value="FILE")]
DryRun = Annotated[bool, Option("Report, and change nothing.")]
Offline = Annotated[bool, Option("Use no network.")]
RunStages = Annotated[bool, Option("Let the workspace's own commands run.")]


def as_path(given: AnyPath) -> Path:
    return Path(os.path.expanduser(given))  # noqa: PTH111 (pathlib's raises for an unknown user)


def several(*given: Several) -> tuple[str, ...]:
    """Flattens single values and lists of values into one tuple of strings."""
    values: list[AnyPath | int | None] = []
    for one in given:
        if isinstance(one, Iterable) and not isinstance(one, str):
            values += one
        else:
            values.append(one)
    return tuple(
        os.fspath(value) if isinstance(value, os.PathLike) else str(value)
        for value in values
        if value is not None
    )


def patch_names(command_name: str, *given: Several) -> tuple[str, ...]:
    if names := several(*given):
        return names
    raise BadInput(f"{command_name} was given no patch", "Name one or more.")


def choice(kind: type[Choice], given: str, flag: str) -> Choice:
    try:
        return kind(given)
    except ValueError:
        raise BadInput(f"{flag} can't be '{given}'", f"Give one of: {', '.join(kind)}.") from None


def selection(context: "Context", arch: Several, systems: Several) -> "Selection":
    from patchq.model.selection import Selection, split_names

    families = context.workspace.map.families
    return Selection(split_names(several(arch), "arch"), split_names(several(systems), "OS"), families)
