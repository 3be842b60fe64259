import os
import subprocess
import sys
from pathlib import Path

import pytest

from patchq.workspace.workspace import Workspace
from tests.support.cli import COMMAND, environment
from tests.support.direct import carry
from tests.support.repo import numbered
from tests.support.sandbox import built_once

DRY_RUN = ("rebase", "lib", "--onto", "main", "--dry-run")


@pytest.fixture(autouse=True)
@built_once
def series(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    carry(patchq.start(upstream.url), upstream, {"fix": {"a.txt": numbered(n10="ours")}})
    upstream.commit("Clash \x1b[31m 行列 " + "and more words " * 9, {"a.txt": numbered(n10="theirs")})


@pytest.mark.parametrize("command", [("--help",), ("list",), ("list", "--json")], ids=" ".join)
def test_help_and_list_load_no_git_or_forge_library(patchq, command):
    log = patchq(*command, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in loaded
    assert loaded.isdisjoint({"git", "pygit2", "github3", "requests"})


def test_colour_only_when_asked_and_never_from_a_subject(patchq):
    assert "\x1b" not in patchq(*DRY_RUN, code=1).stdout
    coloured = patchq(*DRY_RUN, code=1, env={"FORCE_COLOR": "1", "TERM": "xterm"}).stdout
    assert "\x1b[" in coloured
    assert "\\x1b[31m" in coloured
    assert "\x1b" not in patchq(*DRY_RUN, code=1, env={"FORCE_COLOR": "1", "NO_COLOR": "1"}).stdout


@pytest.mark.parametrize("command", [DRY_RUN, ("status",), ("--help",), ("rebase", "--help")], ids=" ".join)
def test_output_fits_80_columns(patchq, command):
    assert max(map(len, patchq(*command, code=None, env={"COLUMNS": "80"}).stdout.splitlines())) <= 80


def test_a_cp1252_console(patchq):
    assert "\\u884c" in patchq(*DRY_RUN, code=1, env={"PYTHONIOENCODING": "cp1252"}).stdout


def test_a_closed_pipe_is_no_traceback(patchq):
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [*COMMAND, "list"], cwd=patchq.root, env=environment(), stdout=pipe, stderr=pipe
    ) as run:
        run.stdout.close()
        assert run.stderr.read() == b""


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("rebase l", "lib"),
        ("show lib ", "fix"),
        ("status lib --version ", "v1"),
        ("rebase lib --drop f", "fix"),
    ],
)
def test_completion(patchq, typed, offered):
    words = f"patchq {typed}"
    env = {"_PATCHQ_COMPLETE": "complete_bash", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    assert patchq(env=env).stdout.split() == [offered]


def test_cache_shows_and_prunes(patchq, upstream):
    assert upstream.url in patchq("cache").stdout
    assert patchq.json("cache", "prune")["removed"] == []
    for stamp in Path(os.environ["PATCHQ_CACHE_DIR"]).glob("repos/*/patchq-used"):
        os.utime(stamp, (0, 0))
    assert [item["name"] for item in patchq.json("cache", "prune")["removed"]] == [upstream.url]
    patchq("status")
    strangers = [
        Path(os.environ["PATCHQ_CACHE_DIR"], name) for name in ("repos/mine/main.c", "status/notes.txt")
    ]
    for file in strangers:
        file.parent.mkdir(exist_ok=True)
        file.touch()
    assert patchq.json("cache", "clear")["kept"] == []
    assert all(file.exists() for file in strangers)


def test_a_mistyped_system_or_arch_is_pointed_out(patchq):
    assert "'gxf1151' is unknown" in patchq("export", "--arch", "gxf1151").stderr
    patchq("set", "lib", "fix", "--os", "windwos")
    assert all(
        "unknown OS 'windwos'" in patchq(*command).stderr
        for command in (["check"], ["export", "--os", "windows"])
    )


def test_a_stage_command_keeps_its_backslashes(patchq, upstream):
    patchq("add", "other", "--url", upstream.url, "--stage", r"made=python tools\generate.py 'two words'")
    assert Workspace.find(patchq.root).project("other").stages == {
        "made": ("python", r"tools\generate.py", "two words")
    }


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX terminal")
def test_a_yes_at_a_terminal_is_remembered_for_that_command_alone(patchq, upstream):
    def import_staged(name, **streams):
        folder, _ = patchq.queue(upstream, "v1", {name: {f"{name}.txt": "new\n"}})
        command = [*COMMAND, "import", "lib", folder, "--stage", "made"]
        return subprocess.run(
            command, cwd=patchq.root, env=environment(), **{"stdin": subprocess.DEVNULL, **streams}
        ).returncode

    patchq.start(upstream.url, extra="stages: {made: [git, --version]}")
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n")
    assert import_staged("one", stdin=terminal, stderr=terminal) == 0
    assert b"git --version" in os.read(keyboard, 4096)
    assert import_staged("two") == 0
    patchq.start(upstream.url, extra="stages: {made: [git, status]}")
    assert import_staged("three") == 2
    os.close(keyboard)
    os.close(terminal)
