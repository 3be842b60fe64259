"""The command that looks after the cache."""

from enum import StrEnum
from typing import Annotated

import typer

from patchq.cli.shared import Json, app, emit, invocation


class Action(StrEnum):
    SHOW = "show"
    PRUNE = "prune"
    CLEAR = "clear"


@app.command()
def cache(
    action: Annotated[
        Action, typer.Argument(help="`prune` removes what is unused, and `clear` all.")
    ] = Action.SHOW,
    days: Annotated[int, typer.Option(metavar="N", min=0, help="How long unused, for `prune`.")] = 30,
    as_json: Json = False,
) -> None:
    """Show or prune the cache."""
    from patchq.ops.cache import show_or_prune
    from patchq.report.cache_text import cache_data, cache_text

    idle_days = {Action.SHOW: None, Action.PRUNE: days, Action.CLEAR: 0}[action]
    emit(show_or_prune(invocation.terminal, idle_days), as_json, cache_data, cache_text)
