"""After a kill or a full disk at any step of a bump, every project is old or every project is new."""

import pytest

from tests.bump.projects import Projects


@pytest.mark.parametrize(
    ("case", "fault"), [("whole", "kill"), ("whole", "disk"), ("settled", "kill"), ("stop", "kill")]
)
def test_a_fault_at_each_step(patchq, tmp_path, faults, case, fault):
    projects = Projects(patchq, tmp_path)
    projects.add("a", "clean" if case == "whole" else "conflict", "default: v1")
    projects.add("b", "landed")
    command = ["rebase", "a", "--continue"] if case == "settled" else ["bump"]
    if case == "settled":
        patchq("bump", code=1)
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
