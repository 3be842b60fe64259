"""The entry point: the options before the command, signals, and how a failure ends the process."""

import os
import signal
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, get_args

import typer

from patchq import __version__
from patchq.api.environment import read_settings
from patchq.api.options import Offline, RunStages
from patchq.api.workspace import OpenWorkspace
from patchq.cli.commands import METHODS, GroupedHelp, command_function
from patchq.cli.terminal import Terminal, prepare_streams, write_utf8
from patchq.model.errors import PatchqError, os_failure


def _print_version(asked: bool) -> None:
    if asked:
        print(f"patchq {__version__}")
        raise typer.Exit


def global_options(
    ctx: typer.Context,
    folder: Annotated[
        Path | None, typer.Option("-C", metavar="DIR", help="Use the workspace at DIR.")
    ] = None,
    offline: Annotated[bool, typer.Option("--offline", help=get_args(Offline)[1].help)] = False,
    run_stages: Annotated[bool, typer.Option("--run-stages", help=get_args(RunStages)[1].help)] = False,
    _version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Carry patch series on top of upstream projects, until every patch has landed.

    Exit codes: 0 done, 1 a person must act, 2 bad usage or input, 3 git, network or forge failure.
    """
    settings = replace(read_settings(), owns_process=True).allowing(offline=offline, run_stages=run_stages)
    ctx.obj = OpenWorkspace(folder or Path(), settings, Terminal())


def application(args: list[str]) -> typer.Typer:
    """Builds only the command that `args` run, because building all of them takes longer than a small job."""
    name = _command_name(args)
    names = [name] if name in METHODS else list(METHODS)
    app = typer.Typer(
        name="patchq",
        cls=GroupedHelp,
        callback=global_options,
        add_completion=name not in METHODS,  # its flags are slow to load, and go with no command
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in names:
        app.command(name)(command_function(name))
    return app


def _command_name(args: list[str]) -> str:
    """Returns the first word that is neither a global option nor the value of one."""
    words = iter(args)
    for word in words:
        if word == "-C":
            next(words, None)
        elif not word.startswith("-C") and word not in ("--offline", "--run-stages"):
            return word
    return ""


def _interrupt(_signal: int, _frame: object) -> None:
    """Ends the child processes too. They have their own process groups, so Ctrl-C doesn't reach them."""
    if process := sys.modules.get("patchq.git.process"):
        process.kill_all()
    raise KeyboardInterrupt


def main() -> None:
    prepare_streams()
    signal.signal(signal.SIGINT, _interrupt)
    signal.signal(signal.SIGTERM, _interrupt)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, _interrupt)
    run_command(sys.argv[1:])


def run_command(args: list[str]) -> None:
    """Runs one command line, and ends with `SystemExit`."""
    try:
        application(args)(args, prog_name="patchq")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush fails too
        sys.exit(1)
    except OSError as error:
        _fail(os_failure(error), args)
    except PatchqError as error:
        _fail(error, args)


def _fail(error: PatchqError, args: list[str]) -> None:
    Terminal().fail(error)
    if error.exit_code == 1 and "--json" in args:
        from patchq.report.json_data import error_data, to_json

        write_utf8(to_json(error_data(error)))
    sys.exit(error.exit_code)
