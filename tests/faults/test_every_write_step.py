"""After a kill or a full disk at any step, the workspace is wholly old or wholly new, and work goes on."""

import itertools
import json
import shutil
import subprocess
import sys

import pytest

from tests.faults import faulty_cli
from tests.support.cli import environment
from tests.support.direct import carry
from tests.support.repo import numbered

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the fault runner forks")

WORK_FILE = ".patchq/rebase/lib/work/a.txt"
COMMANDS = {
    "add": ["add", "other", "--url", "https://example.invalid/other.git"],
    "import": ["import", "lib", "../workspace-queue-1", "--base", "v1", "--version", "again"],
    "rebase": ["rebase", "lib", "--version", "v1", "--onto", "v2", "--in-place"],
    "stop": ["rebase", "lib", "--onto", "v3"],
    "continue": ["rebase", "lib", "--continue"],
    "drop": ["drop", "lib", "first"],
    "move": ["move", "lib", "second", "--to", "1"],
    "set": ["set", "lib", "first", "--os", "windows"],
    "undo": ["undo"],
}


@pytest.fixture
def run(patchq, tmp_path):
    pipe = subprocess.PIPE
    command, env = [sys.executable, faulty_cli.__file__], environment(TMPDIR=str(tmp_path))
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=env) as runner:

        def ask(arguments, fault=None, step=0):
            print(json.dumps([str(patchq.root), fault, step, arguments]), file=runner.stdin, flush=True)
            return int(runner.stdout.readline())

        yield ask


@pytest.mark.parametrize("fault", ["kill", "disk"])
@pytest.mark.parametrize("name", COMMANDS)
def test_a_fault_at_each_step(patchq, upstream, tmp_path, run, name, fault):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    carry(
        patchq,
        upstream,
        {"first": {"a.txt": numbered(n10="x")}, "second": {"a.txt": numbered(n10="x", n12="y")}},
    )
    upstream.commit("Context", {"a.txt": numbered(n8="context")}, tag="v2")
    upstream.commit("Clash", {"a.txt": numbered(n10="theirs")}, tag="v3")
    if name == "continue":
        assert run(COMMANDS["stop"]) == 1
        (patchq.root / WORK_FILE).write_text(numbered(n10="both"))

    def state():
        return {path: data for path, data in patchq.files(".").items() if not path.startswith(".patchq/")}

    def everything():
        return patchq.files("."), sorted(patchq.root.rglob("*"))

    shutil.copytree(patchq.root, tmp_path / "start")
    old, usual_code, new = state(), run(COMMANDS[name]), state()
    assert (usual_code, new == old) == ((1, True) if name == "stop" else (0, False))
    recovered = []
    for step in itertools.count(1):
        shutil.rmtree(patchq.root)
        shutil.copytree(tmp_path / "start", patchq.root)
        code = run(COMMANDS[name], fault, step)
        if code == faulty_cli.NO_SUCH_STEP:
            break
        assert code in (faulty_cli.KILLED, 3, usual_code), step
        if (left := everything()) in recovered:
            continue  # the step before this fault changed nothing, as when a folder was there already
        recovered.append(left)
        patchq("list")
        assert state() in (old, new), step
        if state() == old:
            patchq(*COMMANDS[name], code=usual_code)
            assert state() == new, step
        if name == "stop":
            assert "<<<<<<<" in (patchq.root / WORK_FILE).read_text(), step
    assert step > 3
