import dataclasses
import inspect
import keyword
import shlex
import subprocess
import sys

import pytest
import typer

import patchq as package
from patchq import Error, Events, OpenWorkspace, open_workspace
from patchq.cli.main import application
from patchq.git.process import kill_all
from patchq.model.commands import Command
from tests.support.cli import environment
from tests.support.direct import carry
from tests.support.repo import numbered
from tests.support.sandbox import built_once


@pytest.fixture
@built_once
def series(patchq, upstream):
    """A series with a patch that lands, one that conflicts and one that applies."""
    upstream.commit("Start", {name: numbered() for name in "abc"}, tag="v1")
    patches = {"fine": {"a": numbered(n5="a")}, "landed": {"b": numbered(n5="b")}}
    carry(patchq.start(upstream.url), upstream, patches | {"clash": {"c": numbered(n5="ours")}})
    upstream.commit("Take it", patches["landed"], tag="v2")
    upstream.commit("Clash", {"c": numbered(n5="theirs")}, tag="v3")


@pytest.fixture
def space(patchq, series):
    return open_workspace(str(patchq.root))


def test_a_build_script(space, tmp_path, capfd):
    result = space.rebase("lib", onto="v2", dry_run=True)
    assert result.tree
    assert [patch.verdict for patch in result.patches] == ["applies", "upstreamed", "applies"]
    assert space.status().series[0].patches[2].verdict == "conflict"
    space.set("lib", "fine", 3, arch="gfx1151")
    (export,) = space.export("lib", arch=["gfx90a"], out=str(tmp_path / "out")).exports
    assert export.skipped == ("fine", "clash")
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.tree = None
    assert capfd.readouterr() == ("", "")


def test_a_stop_is_a_result(space):
    assert space.rebase("lib", onto="v3").stopped
    assert space.rebase("lib", take="patch").written
    assert space.list().projects[0].versions == ("v1", "v3")


def test_edits_return_what_they_changed(space):
    changed = space.set("lib", "fine", "clash", arch="gfx1151", stage="base")
    assert [dataclasses.astuple(one) for one in changed.changes] == [
        ("fine", "arch", (), ("gfx1151",)),
        ("clash", "arch", (), ("gfx1151",)),
    ]
    moved = space.move("lib", "clash", before="fine")
    assert (moved.patch, moved.old_position, moved.new_position, moved.rewritten) == ("clash", 3, 1, ())
    dropped = space.drop("lib", "1-2", reason="not ours")
    assert (dropped.version, dropped.dropped, dropped.reason) == ("v1", ("clash", "fine"), "not ours")


def test_a_drop_names_the_patches_that_it_rewrote(patchq, upstream):
    upstream.commit("Start", {"a": numbered()}, tag="v1")
    carry(patchq, upstream, {"one": {"a": numbered(n5="x")}, "two": {"a": numbered(n5="x", n7="y")}})
    assert patchq.json("drop", "lib", "one")["rewritten"] == ["two"]


def assert_same(data, value):
    if isinstance(data, dict):
        for key in data.keys() - {"format"}:
            assert_same(data[key], value[key] if isinstance(value, dict) else getattr(value, key))
    elif isinstance(data, list):
        for pair in zip(data, value, strict=True):
            assert_same(*pair)
    else:
        assert str(value) == str(data) or not (data or value)


@pytest.fixture
@built_once
def second_version(space):
    space.rebase("lib", onto="v2")


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("list", {}),
        ("status", {}),
        ("check", {}),
        ("cache", {}),
        ("show lib clash", {}),
        ("diff lib@v1 lib@v2", {}),
        ("export lib", {"check": True}),
        ("rebase lib", {"onto": "v3", "dry_run": True}),
        ("pick lib v3", {"dry_run": True}),
        ("pr lib fine", {"dry_run": True}),
    ],
)
def test_results_have_the_fields_of_the_json(space, second_version, patchq, command, options):
    name, *arguments = command.split()
    flags = [
        f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}")
        for key, value in options.items()
    ]
    assert_same(patchq.json(name, *arguments, *flags, code=None), getattr(space, name)(*arguments, **options))


@pytest.mark.parametrize("name", typer.main.get_command(application([])).commands)
def test_every_flag_is_a_keyword(name):
    def python_name(word):
        word = word.lstrip("-").replace("-", "_")
        return word + "_" * keyword.iskeyword(word)

    command = typer.main.get_command(application([])).commands[name]
    flags = {flag for one in command.params for flag in one.opts if flag.startswith("--")}
    about_output = {"--json", "--exit-code", "--all-notes"}
    if name != "export":
        about_output.add("--format")
    keywords = inspect.signature(getattr(OpenWorkspace, python_name(name))).parameters
    assert set(map(python_name, flags - about_output)) <= set(keywords)


def test_failures_are_errors_with_an_exit_code(space, tmp_path):
    (tmp_path / "file").touch()
    for call, code in [
        (lambda: open_workspace(tmp_path), 2),
        (lambda: space.rebase("lib"), 2),
        (lambda: space.rebase("lib", take="both"), 2),
        (lambda: space.export("lib", format="zip"), 2),
        (lambda: space.drop("lib"), 2),
        (lambda: space.demo(tmp_path / "file/below"), 3),
    ]:
        with pytest.raises(Error) as failure:
            call()
        assert (failure.value.exit_code, bool(failure.value.hint)) == (code, True)


def test_a_hint_has_its_commands_as_arguments_and_as_quoted_text(space):
    with pytest.raises(Error) as failure:
        space.drop("lib", "nothing")
    assert failure.value.commands == (("list", "lib"),)
    assert failure.value.hint == "Run `patchq list lib` to see the names."
    assert shlex.split(str(Command("drop", "lib", "it's $(here)", ""))) == [
        "patchq",
        "drop",
        "lib",
        "it's $(here)",
        "",
    ]


def test_each_workspace_keeps_its_own_settings(space, upstream, tmp_path, monkeypatch):
    online = open_workspace(space.root, cache_dir=tmp_path / "one")
    offline = open_workspace(space.root, offline=True, environ={"PATCHQ_CACHE_DIR": str(tmp_path / "two")})
    monkeypatch.setenv("PATCHQ_CACHE_DIR", str(tmp_path / "later"))
    assert online.status().series[0].error is None
    assert "isn't in the cache" in offline.status().series[0].error
    assert upstream.url in [item.name for item in online.cache().kept]
    assert not (tmp_path / "later").exists()


def test_an_interrupt_doesnt_spoil_later_calls(space):
    kill_all()
    assert space.rebase("lib", onto="v2").written


def test_a_listener_hears_warnings(space):
    class Listener(Events):
        warn = (heard := []).append

    open_workspace(space.root, events=Listener()).export(arch="gxf1151")
    assert "'gxf1151' is unknown" in Listener.heard[0]


def test_a_new_workspace(tmp_path, upstream):
    space = open_workspace(tmp_path / "new", create=True)
    space.add("lib", url=upstream.path)
    assert space.list().projects[0].name == "lib"


def test_the_api_loads_lazily_and_without_typer(space):
    assert all(getattr(package, name) for name in package.__all__)
    script = """
import sys, patchq
assert "patchq.api" not in sys.modules
patchq.open_workspace().rebase("lib", onto="v2")
assert "typer" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=space.root, env=environment(), check=True)
