"""Commands that set a workspace up and show it."""

from pathlib import Path
from typing import Annotated

import typer

from patchq.cli.shared import AnyProject, Arch, Json, Os, app, emit, emit_done, invocation, selection
from patchq.cli.terminal import write_page
from patchq.model.errors import BadInput


@app.command()
def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to build it.")] = Path("patchq-demo"),
) -> None:
    """Build a small offline example and run a rebase in it."""
    from patchq.ops.demo import run_demo
    from patchq.report.text import demo_text

    write_page(demo_text(*run_demo(invocation.folder / folder, invocation.terminal)))


@app.command()
def init(
    github: Annotated[bool, typer.Option("--github", help="Also write GitHub Actions workflows.")] = False,
    install_from: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="Where the workflows get patchq, as pip takes it.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Start a workspace in this folder."""
    if github:
        from patchq.ops.reviewing.workflows import init_with_workflows

        emit_done(init_with_workflows(invocation.folder, install_from), as_json)
    elif install_from is not None:
        raise BadInput("--install-from is for the workflows", "Add --github.")
    else:
        from patchq.ops import setup

        emit_done(setup.init(invocation.folder), as_json)


@app.command()
def add(
    project: Annotated[str, typer.Argument(metavar="PROJECT", help="A name for the upstream.")],
    url: Annotated[str, typer.Option(metavar="U", help="Its git URL, or the path of a clone.")],
    branch: Annotated[
        str | None, typer.Option(metavar="B", help="Where its work lands; HEAD by default.")
    ] = None,
    stage: Annotated[list[str] | None, typer.Option(metavar="NAME=COMMAND", help="A generator.")] = None,
    as_json: Json = False,
) -> None:
    """Add an upstream project to the map."""
    from patchq.ops.setup import add_project

    emit_done(
        add_project(invocation.workspace(), invocation.path, project, url, branch, stage or ()), as_json
    )


@app.command("list")
def list_command(
    project: AnyProject = None, arch: Arch = None, systems: Os = None, as_json: Json = False
) -> None:
    """Show the projects, versions and patches."""
    from patchq.ops.listing import list_workspace
    from patchq.report.json_data import listing_data
    from patchq.report.text import listing_text

    workspace = invocation.workspace()
    emit(
        list_workspace(workspace, project, selection(workspace, arch, systems)),
        as_json,
        listing_data,
        listing_text,
    )
