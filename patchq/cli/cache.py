"""The command that looks after the cache."""

from enum import StrEnum
from typing import Annotated

import typer

from patchq.cli.shared import Json, app, emit, invocation
from patchq.model.errors import BadInput


class Action(StrEnum):
    SHOW = "show"
    PRUNE = "prune"
    CLEAR = "clear"


@app.command()
def cache(
    action: Annotated[
        Action, typer.Argument(metavar="[ACTION]", help="`show`, `prune` what is unused, or `clear` all.")
    ] = Action.SHOW,
    days: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="How long unused, for `prune`; 30 by default.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show or prune the cache."""
    from patchq.ops.cache import show_or_prune
    from patchq.report.cache_text import cache_data, cache_text

    if days is not None and action is not Action.PRUNE:
        raise BadInput("--days goes with `prune`", f"Run `patchq cache prune --days {days}`.")
    idle_days = {Action.SHOW: None, Action.PRUNE: 30 if days is None else days, Action.CLEAR: 0}[action]
    emit(show_or_prune(invocation.terminal, idle_days), as_json, cache_data, cache_text)
