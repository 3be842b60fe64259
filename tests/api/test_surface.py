"""The API's names and types. released_api.json lists what the release 5d5b661 had."""

import enum
import inspect
import json
import typing
from pathlib import Path

import pytest

import patchq

RELEASED = json.loads(Path(__file__).with_name("released_api.json").read_text("utf8"))
METHODS = {
    name: method
    for name, method in inspect.getmembers(patchq.OpenWorkspace, inspect.isfunction)
    if not name.startswith("_")
} | {"open_workspace": patchq.open_workspace}


def test_the_released_names_are_still_public():
    assert set(RELEASED["names"].split()) <= set(patchq.__all__)


@pytest.mark.parametrize("name", RELEASED["calls"])
def test_a_released_call_still_binds(name):
    words = RELEASED["calls"][name].split()
    arguments = [word.lstrip("*") for word in words if not word.endswith("=")]
    keywords = {word.rstrip("="): None for word in words if word.endswith("=")}
    if name != "open_workspace":
        arguments.insert(0, "self")
    bound = inspect.signature(METHODS[name]).bind(*arguments, **keywords)
    assert list(bound.arguments)[: len(arguments)] == arguments


@pytest.mark.parametrize("name", RELEASED["attributes"])
def test_a_released_result_keeps_its_attributes(name):
    kind = getattr(patchq, name)
    assert set(RELEASED["attributes"][name].split()) <= {*dir(kind), *typing.get_type_hints(kind)}


def own_types(hint):
    if isinstance(hint, type) and hint.__module__.startswith("patchq"):
        yield hint
    for inner in hint if isinstance(hint, list) else typing.get_args(hint):
        yield from own_types(inner)


def test_every_type_that_a_result_holds_is_public():
    public = {getattr(patchq, name) for name in patchq.__all__}
    hints = [typing.get_type_hints(method)["return"] for method in METHODS.values()]
    for kind in public - {patchq.OpenWorkspace}:
        if isinstance(kind, type) and not issubclass(kind, enum.Enum):
            hints += typing.get_type_hints(kind).values()
            properties = inspect.getmembers(kind, lambda member: isinstance(member, property))
            hints += [typing.get_type_hints(one.fget)["return"] for _, one in properties]
    assert {kind for hint in hints for kind in own_types(hint)} - public == set()


@pytest.mark.parametrize("name", METHODS)
def test_a_docstring_describes_each_parameter(name):
    for parameter in inspect.signature(METHODS[name]).parameters.keys() - {"self"}:
        assert f" {parameter}: " in METHODS[name].__doc__
