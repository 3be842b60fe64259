"""Every command once as a process of its own, where a missing import or a stray print would show."""

import json
import subprocess
import sys

import pytest
import typer

from patchq.cli.main import application
from tests.support.cli import environment
from tests.support.direct import carry
from tests.support.repo import numbered
from tests.support.sandbox import built_once

ARGUMENTS = {
    "add": "other --url ../upstream",
    "import": "lib ../workspace-queue-1 --base v1 --version again",
    "pick": "lib v2 --version v1",
    "copy": "lib one --from v1 --to other",
    "restack": "lib",
    "rebase": "lib --onto v2",
    "show": "lib one",
    "enable": "gfx1153 --like gfx1151",
    "set": "lib one --os windows",
    "drop": "lib one",
    "move": "lib one --to 2",
    "rename": "lib one first",
    "blame": "lib one.txt",
    "checkout": "lib ../tree",
    "save": "../tree",
    "diff": "lib@v1 lib@other",
    "pr": "lib one --dry-run",
    "test": "lib -- git --version",
    "bump": "--onto v2",
    "apply": "lib ../upstream",
}


@pytest.fixture
@built_once
def series(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    carry(patchq, upstream, {"one": {"one.txt": "gfx1100 gfx1151\n"}, "two": {"two.txt": "2\n"}})
    upstream.commit("Go on", {"a.txt": numbered(n5="new")}, tag="v2")


@pytest.mark.parametrize(
    "command", sorted(typer.main.get_command(application([])).commands.keys() - {"demo", "migrate"})
)
def test_a_command_runs(patchq, upstream, series, command):
    if command in ("copy", "diff"):
        carry(patchq, upstream, {"three": {"three.txt": "3\n"}}, version="other")
    if command == "save":
        patchq("checkout", "lib", "../tree")
    done = patchq(command, "--json", *ARGUMENTS.get(command, "").split(), spawn=True)
    assert json.loads(done.stdout).keys() > {"format"}


def test_the_demo_runs(patchq):
    assert "upstreamed" in patchq("demo", spawn=True).stdout


def test_every_module_can_be_imported():
    """Commands load their modules late, so a circular import would otherwise show only in that command."""
    script = """
import importlib, pkgutil, patchq
for module in pkgutil.walk_packages(patchq.__path__, "patchq."):
    importlib.import_module(module.name)
"""
    subprocess.run([sys.executable, "-c", script], env=environment(), check=True)
