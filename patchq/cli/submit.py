"""The command that sends patches upstream."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from patchq.cli import completion
from patchq.cli.shared import (
    DryRun,
    Json,
    Offline,
    PatchNames,
    ProjectName,
    RunStages,
    Version,
    app,
    emit,
    workspace,
)
from patchq.cli.terminal import write_page


@app.command()
def pr(
    ctx: typer.Context,
    project: ProjectName,
    patches: PatchNames,
    version: Version = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Publish without asking.")] = False,
    dry_run: DryRun = False,
    draft: Annotated[bool, typer.Option("--draft", help="Open the PR as a draft.")] = False,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The PR's title.")] = None,
    body_file: Annotated[Path | None, typer.Option(metavar="FILE", help="A file with the PR's body.")] = None,
    reset_text: Annotated[
        bool, typer.Option("--reset-text", help="Replace a title and body that a person wrote.")
    ] = False,
    base: Annotated[str | None, typer.Option(metavar="BRANCH", help="The upstream branch to target.")] = None,
    branch: Annotated[
        str | None, typer.Option(metavar="TEMPLATE", help="The branch to push, as users/{user}/{name}.")
    ] = None,
    signoff: Annotated[bool, typer.Option("--signoff", help="Add your Signed-off-by line.")] = False,
    with_deps: Annotated[
        bool, typer.Option("--with-deps", help="Include the earlier patches that these need.")
    ] = False,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATCH", help="Send a likely-upstreamed patch.", autocompletion=completion.patches
        ),
    ] = None,
    new: Annotated[bool, typer.Option("--new", help="Disregard the PR on record.")] = False,
    overwrite: Annotated[
        str | None,
        typer.Option(metavar="COMMIT", help="Replace others' commits, if this is the branch's head."),
    ] = None,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Open or update an upstream pull request."""
    from patchq.report.submit import plan_text, submission_data, submission_text

    stream = sys.stderr if as_json else sys.stdout
    done = workspace(ctx).pr(
        project,
        patches,
        version=version,
        yes=yes,
        dry_run=dry_run,
        draft=draft,
        title=title,
        body_file=body_file,
        reset_text=reset_text,
        base=base,
        branch=branch,
        signoff=signoff,
        with_deps=with_deps,
        keep=keep,
        new=new,
        overwrite=overwrite,
        offline=offline,
        run_stages=run_stages,
        on_plan=lambda plan: write_page(plan_text(plan), stream),
    )
    emit(done, as_json, submission_data, submission_text)
