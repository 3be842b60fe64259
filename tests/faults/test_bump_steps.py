"""After a kill or a full disk at any step of a bump, every project is old or every project is new."""

import pytest

from tests.bump.projects import Projects


def test_a_kill_at_each_step_loses_no_shared_resolution(patchq, tmp_path, faults):
    projects = Projects(patchq, tmp_path)
    for name in "ab":
        projects.add(name, "conflict", "default: v1")
    patchq("bump", "--share", code=1)
    projects.resolve("a")
    faults.begin()
    for step in faults.each(["rebase", "a", "--continue"], "kill"):
        patchq("rebase", "a", "--continue")
        assert b"+both" in patchq.files("pending")["a/fix.patch"], step


@pytest.mark.parametrize(
    ("case", "fault"),
    [("whole", "kill"), ("whole", "disk"), ("settled", "kill"), ("shared", "kill"), ("stop", "kill")],
)
def test_a_fault_at_each_step(patchq, tmp_path, faults, case, fault):
    projects = Projects(patchq, tmp_path)
    projects.add("a", "clean" if case == "whole" else "conflict", "default: v1")
    projects.add("b", "landed")
    command = ["bump"]
    if case in ("settled", "shared"):
        command = ["rebase", "a", "--continue"]
        patchq("bump", *(["--share"] if case == "shared" else []), code=1)
        projects.resolve("a")

    state = patchq.tracked_files
    faults.begin()
    old = state()
    if case == "stop":
        for step in faults.each(command, fault, 1):
            code = patchq("rebase", "a", "--drop", "fix", code=None).returncode  # 2: nothing is pending yet
            assert set(projects.defaults().values()) == {"v1" if code else "v2"}, step
        return
    patchq(*command)
    new = state()
    assert projects.defaults() == {"a": "v2", "b": "v2"}
    for step in faults.each(command, fault, most=8 if fault == "disk" else None):
        patchq("list")
        assert state() in (old, new), step
        if state() == old and faults.is_new_state():
            patchq(*command)
            assert state() == new, step
