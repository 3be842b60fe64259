"""Builds typer's commands from the API's methods, so that no option is declared a second time here."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from inspect import Parameter, Signature, signature
from pathlib import Path
from types import GenericAlias
from typing import Any, get_args

import typer
from typer.core import TyperGroup

from patchq.api.options import Names, Option, PythonOnly, Several
from patchq.api.workspace import COMMAND_GROUPS
from patchq.cli.output import PRINTERS, print_done
from patchq.model.errors import BadInput, PatchqError
from patchq.model.events import Events


def _methods(group: type) -> dict[str, Callable[..., Any]]:
    """Returns a group's methods by command name. The method `import_` is the command `import`."""
    return {name.rstrip("_"): method for name, method in vars(group).items() if not name.startswith("_")}


METHODS = {name: method for group in COMMAND_GROUPS.values() for name, method in _methods(group).items()}


def _summary(name: str) -> str:
    """Returns the first paragraph of the method's docstring. The rest is about Python."""
    return (METHODS[name].__doc__ or "").partition("\n\n")[0]


class GroupedHelp(TyperGroup):
    """Lists the commands in `--help` under the headings of their groups."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, METHODS))
        for heading, group in COMMAND_GROUPS.items():
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(200)) for name in _methods(group)
            ]
            with formatter.section(heading):
                formatter.write_dl(rows)


@cache
def command_function(name: str) -> Callable[..., None]:
    """Returns the function that typer calls for a command."""
    method, printer = METHODS[name], PRINTERS.get(name, print_done)
    of_method, of_printer = list(_declared_options(method)), list(_declared_options(printer))
    arguments = [one.name for one in of_method if one.kind is not Parameter.KEYWORD_ONLY]
    keywords = [one.name for one in of_method if one.kind is Parameter.KEYWORD_ONLY]

    only_once = [one.name for one in of_method if get_args(one.annotation)[1].only_once]

    def run(ctx: typer.Context, **values: Any) -> None:
        values |= {key: _only_value(key, values[key]) for key in only_once}
        call = partial(method, ctx.obj, *(values[key] for key in arguments))
        call = partial(call, **{key: values[key] for key in keywords})
        raise typer.Exit(printer(call, ctx.obj, **{one.name: values[one.name] for one in of_printer}))

    # Typer reads a command's help and options from the function itself.
    context = Parameter("ctx", Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context)
    parameters = [context, *map(_typer_parameter, of_method + of_printer)]
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__doc__ = _summary(name)
    return run


def _only_value(name: str, given: list[str] | None) -> str | None:
    if given and len(set(given)) > 1:
        raise BadInput(
            f"{_flag(name)} was given more than once, as {' and as '.join(dict.fromkeys(given))}",
            "Nothing was changed. Run one command for each.",
        )
    return given[0] if given else None


def _flag(name: str) -> str:
    return "--" + name.rstrip("_").replace("_", "-")


def _declared_options(function: Callable[..., Any]) -> Iterator[Parameter]:
    """Yields the parameters of a function that belong on the command line."""
    for parameter in signature(function).parameters.values():
        metadata = getattr(parameter.annotation, "__metadata__", None)
        if metadata and not isinstance(metadata[0], PythonOnly):
            yield parameter


def _typer_parameter(parameter: Parameter) -> Parameter:
    python_type, option = get_args(parameter.annotation)
    default = parameter.default
    if default is Parameter.empty:
        may_be_empty = parameter.kind is Parameter.VAR_POSITIONAL and not option.at_least_one
        default = None if may_be_empty else ...  # `...` is typer's mark for a required value
    settings: dict[str, Any] = {
        "help": option.help,
        "metavar": option.value,
        "show_default": default != ".",  # the help says "this folder" instead
        "autocompletion": _completer(option.completes) if option.completes else None,
    }
    if parameter.kind is Parameter.KEYWORD_ONLY:
        declaration = typer.Option(default, *filter(None, [_flag(parameter.name), option.alias]), **settings)
    else:
        declaration = typer.Argument(default, **settings)
    annotation = _command_line_type(python_type, option)
    if option.only_once:  # typer would keep just the last value
        annotation = GenericAlias(list, annotation)
    return Parameter(parameter.name, Parameter.KEYWORD_ONLY, default=declaration, annotation=annotation)


def _command_line_type(python_type: Any, option: Option) -> Any:
    """Returns the type that typer parses. A path stays a string, because some paths may be URLs."""
    if option.choices:
        return option.choices
    if python_type == Several:
        return list[str]
    members = get_args(python_type) or (python_type,)
    return str if str in members else members[0]


def _completer(kind: Names) -> Callable[[typer.Context, str], list[str]]:
    def complete(ctx: typer.Context, incomplete: str) -> list[str]:
        try:
            return [name for name in _names(kind, ctx) if name.startswith(incomplete)]
        except (PatchqError, OSError):
            return []  # an error message would garble the user's prompt

    return complete


def _names(kind: Names, ctx: typer.Context) -> list[str]:
    from patchq.workspace.workspace import Workspace

    workspace = Workspace.find(Path(ctx.find_root().params.get("folder") or "."))
    if kind is Names.PROJECTS:
        return list(workspace.map.projects)
    # While a flag waits for its value, the arguments before it are still unparsed.
    project = ctx.params.get("project") or next(iter(ctx.args), "")
    if kind is Names.VERSIONS:
        return workspace.versions(project)
    version = workspace.resolve_version(project, ctx.params.get("version"), Events())
    return [entry.name for entry in workspace.series(project, version).patches]
