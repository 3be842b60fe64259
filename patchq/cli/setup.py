"""Commands that set a workspace up and show it."""

from pathlib import Path
from typing import Annotated

import typer

from patchq.cli.shared import AnyProject, Arch, Json, Os, app, emit, emit_done, workspace
from patchq.cli.terminal import write_page


@app.command()
def demo(
    ctx: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to build it.")] = Path("patchq-demo"),
) -> None:
    """Build a small offline example and run a bump in it."""
    from patchq.report.demo_text import demo_text

    write_page(demo_text(*workspace(ctx).demo(folder)))


@app.command()
def init(
    ctx: typer.Context,
    github: Annotated[bool, typer.Option("--github", help="Also write GitHub Actions workflows.")] = False,
    install_from: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="Where the workflows get patchq, as pip takes it.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Start a workspace in this folder."""
    emit_done(workspace(ctx).init(github=github, install_from=install_from), as_json)


@app.command()
def add(
    ctx: typer.Context,
    project: Annotated[str, typer.Argument(metavar="PROJECT", help="A name for the upstream.")],
    url: Annotated[str | None, typer.Option(metavar="U", help="Its git URL, or the path of a clone.")] = None,
    archive: Annotated[
        str | None,
        typer.Option(metavar="TEMPLATE", help="Its release archives: a URL or path with {version}."),
    ] = None,
    branch: Annotated[
        str | None, typer.Option(metavar="B", help="Where its work lands; HEAD by default.")
    ] = None,
    stage: Annotated[list[str] | None, typer.Option(metavar="NAME=COMMAND", help="A generator.")] = None,
    as_json: Json = False,
) -> None:
    """Add an upstream project to the map."""
    emit_done(workspace(ctx).add(project, url=url, archive=archive, branch=branch, stage=stage), as_json)


@app.command("list")
def list_command(
    ctx: typer.Context,
    project: AnyProject = None,
    arch: Arch = None,
    systems: Os = None,
    drift: Annotated[bool, typer.Option("--drift", help="Show each patch in each version.")] = False,
    as_json: Json = False,
) -> None:
    """Show the projects, versions and patches."""
    from patchq.report.json_data import listing_data
    from patchq.report.text import listing_text

    listing = workspace(ctx).list(project, arch=arch, os=systems, drift=drift)
    if drift and (listing.projects or as_json):
        from patchq.report.drift import drift_data, drift_text

        emit(listing, as_json, drift_data, drift_text)
    else:
        emit(listing, as_json, listing_data, listing_text)
