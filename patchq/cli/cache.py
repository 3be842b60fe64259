"""The command that looks after the cache."""

from typing import Annotated

import typer

from patchq.api.setup import CacheAction
from patchq.cli.shared import Json, app, emit, workspace


@app.command()
def cache(
    ctx: typer.Context,
    action: Annotated[
        CacheAction,
        typer.Argument(metavar="[ACTION]", help="`show`, `prune` what is unused, or `clear` all."),
    ] = CacheAction.SHOW,
    days: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="How long unused, for `prune`; 30 by default.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show or prune the cache."""
    from patchq.report.cache_text import cache_data, cache_text

    emit(workspace(ctx).cache(action, days=days), as_json, cache_data, cache_text)
