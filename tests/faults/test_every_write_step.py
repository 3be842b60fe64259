"""After a kill or a full disk at any step, the workspace is wholly old or wholly new, and work goes on."""

import pytest

from tests.support.direct import carry
from tests.support.repo import numbered
from tests.support.sandbox import built_once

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
@built_once
def series(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    carry(
        patchq,
        upstream,
        {"first": {"a.txt": numbered(n10="x")}, "second": {"a.txt": numbered(n10="x", n12="y")}},
    )
    upstream.commit("Context", {"a.txt": numbered(n8="context")}, tag="v2")
    upstream.commit("Clash", {"a.txt": numbered(n10="theirs")}, tag="v3")


@pytest.mark.parametrize("fault", ["kill", "disk"])
@pytest.mark.parametrize("name", COMMANDS)
def test_a_fault_at_each_step(patchq, series, faults, name, fault):
    if name == "continue":
        patchq(*COMMANDS["stop"], code=1)
        (patchq.root / WORK_FILE).write_text(numbered(n10="both"))

    state = patchq.tracked_files
    faults.begin()
    old, usual_code, new = state(), patchq(*COMMANDS[name], code=None).returncode, state()
    assert (usual_code, new == old) == ((1, True) if name == "stop" else (0, False))
    for step in faults.each(COMMANDS[name], fault, usual_code):
        patchq("list")
        assert state() in (old, new), step
        if state() == old and faults.is_new_state():
            patchq(*COMMANDS[name], code=usual_code)
            assert state() == new, step
        if name == "stop":
            assert "<<<<<<<" in (patchq.root / WORK_FILE).read_text(), step
