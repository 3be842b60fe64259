"""The application, and the arguments that several commands share."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from patchq.api.workspace import OpenWorkspace
from patchq.cli import completion
from patchq.cli.terminal import write_document, write_page
from patchq.report.page import Page

if TYPE_CHECKING:
    from patchq.model.results import Done

Result = TypeVar("Result")

app = typer.Typer(
    name="patchq",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

ProjectName = Annotated[
    str, typer.Argument(metavar="PROJECT", help="A project of the map.", autocompletion=completion.projects)
]
AnyProject = Annotated[
    str | None,
    typer.Argument(
        metavar="[PROJECT]", help="One project; all by default.", autocompletion=completion.projects
    ),
]
_PATCH_HELP = "A patch's name, the start of one, or its position."
PatchName = Annotated[
    str, typer.Argument(metavar="PATCH", help=_PATCH_HELP, autocompletion=completion.patches)
]
PatchNames = Annotated[
    list[str], typer.Argument(metavar="PATCH...", help=_PATCH_HELP, autocompletion=completion.patches)
]
Version = Annotated[
    str | None,
    typer.Option("--version", metavar="V", help="The series' version.", autocompletion=completion.versions),
]
Arch = Annotated[
    list[str] | None, typer.Option("--arch", metavar="A", help="GPU targets, as gfx1151 or gfx110X.")
]
Os = Annotated[list[str] | None, typer.Option("--os", metavar="O", help="Systems, as linux or windows.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Offline = Annotated[bool, typer.Option("--offline", help="Use no network.")]
RunStages = Annotated[bool, typer.Option("--run-stages", help="Let the workspace's own commands run.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Report, and change nothing.")]


def workspace(ctx: typer.Context) -> OpenWorkspace:
    """Gives the API as the options before the command set it up."""
    space: OpenWorkspace = ctx.obj
    return space


def emit(
    result: Result,
    as_json: bool,
    data: Callable[[Result], Mapping[str, object]],
    text: Callable[[Result], Page],
) -> None:
    if as_json:
        from patchq.report.json_data import to_json

        write_document(to_json(data(result)))
    else:
        write_page(text(result))


def emit_done(done: "Done", as_json: bool = False) -> None:
    from patchq.report.json_data import done_data
    from patchq.report.text import done_text

    emit(done, as_json, done_data, done_text)
