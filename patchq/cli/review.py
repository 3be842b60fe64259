"""Commands that review a change to the workspace."""

import os
import sys
from typing import Annotated

import typer

from patchq.cli.formats import Format, Rendering, refuse_two_formats
from patchq.cli.shared import Json, Offline, RunStages, app, emit, workspace
from patchq.cli.terminal import write_document


@app.command()
def diff(
    ctx: typer.Context,
    first: Annotated[
        str | None,
        typer.Argument(metavar="[REV]", help="A revision, A..B, A...B or PROJECT@V1; HEAD by default."),
    ] = None,
    second: Annotated[
        str | None, typer.Argument(metavar="[REV2]", help="A revision or PROJECT@V2; the disk by default.")
    ] = None,
    rendering: Format = Rendering.TEXT,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Show how the series changed, as diffs of the patched source."""
    from patchq.report.review_data import review_data
    from patchq.report.review_html import review_html
    from patchq.report.review_markdown import review_markdown
    from patchq.report.review_text import review_text

    refuse_two_formats(rendering, as_json)
    space = workspace(ctx)
    review = space.diff(first, second, offline=offline, run_stages=run_stages)
    if rendering is Rendering.TEXT:
        emit(review, as_json, review_data, review_text)
    else:
        write_document(review_html(review) if rendering is Rendering.HTML else review_markdown(review))
    for series in review.series:
        for warning in series.warnings:
            space.events.warn(f"{series.label}: {warning}")


@app.command()
def check(
    ctx: typer.Context,
    since: Annotated[
        str | None, typer.Option(metavar="REV", help="Check only what changed since this revision.")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on notes too.")] = False,
    staged: Annotated[bool, typer.Option("--staged", help="Check git's index, offline.")] = False,
    offline: Annotated[bool, typer.Option("--offline", help="Check only what needs no upstream.")] = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Fail if a series doesn't apply, or a file is missing or unlisted."""
    from patchq.cli.actions import annotation_folder, append_summary
    from patchq.report.check_output import annotations, check_data, check_markdown, check_text

    space = workspace(ctx)
    # A hook's `args` may be the user's own, from before there was a flag for this.
    staged = staged or (offline and not since and os.environ.get("PRE_COMMIT") == "1")
    result = space.check(since=since, strict=strict, staged=staged, offline=offline, run_stages=run_stages)
    emit(result, as_json, check_data, check_text)
    if (folder := annotation_folder(space.root)) is not None:
        # The runner reads both streams, and JSON must have standard output to itself.
        print(annotations(result, folder), end="", file=sys.stderr if as_json else sys.stdout)
    append_summary(check_markdown(result), space.events)
    raise typer.Exit(result.exit_code)
