"""The `--format` option of the commands whose result is also a document."""

from enum import StrEnum
from typing import Annotated

import typer

from patchq.model.errors import BadInput


class Rendering(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    HTML = "html"


Format = Annotated[Rendering, typer.Option("--format", help="For a terminal, a PR comment or a browser.")]


def refuse_two_formats(rendering: Rendering, as_json: bool) -> None:
    if as_json and rendering is not Rendering.TEXT:
        raise BadInput(f"--json and --format {rendering} exclude each other", "Leave one of them out.")
