"""The `--format` option of the commands whose result is also a document."""

from enum import StrEnum
from typing import Annotated

import typer

from patchq.model.errors import BadInput


class Rendering(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    HTML = "html"


class TableRendering(StrEnum):
    """For a result that has a row for each patch."""

    TEXT = "text"
    MARKDOWN = "markdown"
    HTML = "html"
    CSV = "csv"


TableFormat = Annotated[
    TableRendering, typer.Option("--format", help="For a terminal, a PR comment, a browser or a spreadsheet.")
]
Format = Annotated[Rendering, typer.Option("--format", help="For a terminal, a PR comment or a browser.")]


def refuse_two_formats(rendering: Rendering | TableRendering, as_json: bool) -> None:
    if as_json and rendering != Rendering.TEXT:
        raise BadInput(f"--json and --format {rendering} exclude each other", "Leave one of them out.")
