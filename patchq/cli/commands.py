"""Which module has each command, and under which job `--help` lists it."""

from collections.abc import Iterator
from copy import copy
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from patchq.cli.shared import app

_JOBS = {
    "Start": {"demo": "setup", "init": "setup", "add": "setup", "list": "setup"},
    "Bring patches in": {"import": "bring_in", "migrate": "migrate", "pick": "bring_in", "copy": "bring_in"},
    "Follow upstream": {"bump": "bump", "rebase": "judge", "status": "judge", "show": "judge"},
    "Edit": {
        "checkout": "checkout",
        "save": "checkout",
        "set": "edit",
        "drop": "edit",
        "move": "edit",
        "restack": "bring_in",
    },
    "Build": {"export": "export", "test": "testing"},
    "Review and send": {"diff": "review", "check": "review", "pr": "submit"},
    "Tidy up": {"undo": "edit", "cache": "cache"},
}
_MODULES = {name: module for commands in _JOBS.values() for name, module in commands.items()}


class _GroupedByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, _MODULES))
        for job, names in _JOBS.items():
            with formatter.section(job):
                helps = (self.commands[name].get_short_help_str(200) for name in names)
                formatter.write_dl(
                    [(name.ljust(width), text) for name, text in zip(names, helps, strict=True)]
                )


def application(args: list[str]) -> typer.Typer:
    """Loads just the command that `args` run, since building them all takes longer than a small job."""
    words = iter(args)
    wanted = next((word for word in words if not _is_global_option(word, words)), "")
    names = [wanted] if wanted in _MODULES else list(_MODULES)
    for name in names:
        import_module(f"patchq.cli.{_MODULES[name]}")
    known = {one.name or getattr(one.callback, "__name__", ""): one for one in app.registered_commands}
    chosen = copy(app)
    chosen.info = copy(app.info)
    chosen.info.cls, chosen.registered_commands = _GroupedByJob, [known[name] for name in names]
    return chosen


def _is_global_option(word: str, rest: Iterator[str]) -> bool:
    if word == "-C":
        next(rest, None)
    return word.startswith("-C") or word in ("--offline", "--run-stages")
