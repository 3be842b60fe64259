"""After a kill or a full disk at any step of a bump, every project is old or every project is new."""

import itertools
import shutil

import pytest

from tests.bump.projects import Projects
from tests.faults import faulty_cli
from tests.faults.test_every_write_step import pytestmark, run  # noqa: F401


@pytest.mark.parametrize(("change", "fault"), [("clean", "kill"), ("clean", "disk"), ("conflict", "kill")])
def test_a_fault_at_each_step(patchq, tmp_path, run, change, fault):  # noqa: F811
    projects, command = Projects(patchq, tmp_path), ["bump"]
    projects.add("a", change, "default: v1")
    projects.add("b", "landed")
    if change == "conflict":
        patchq("bump", code=1)
        projects.resolve("a")
        command = ["rebase", "a", "--continue"]

    def state():
        return {path: data for path, data in patchq.files(".").items() if not path.startswith(".patchq/")}

    shutil.copytree(patchq.root, tmp_path / "start")
    old, _, new = state(), patchq(*command), state()
    assert projects.defaults() == {"a": "v2", "b": "v2"}
    recovered = []
    for step in itertools.count(1):
        shutil.rmtree(patchq.root)
        shutil.copytree(tmp_path / "start", patchq.root)
        if (code := run(command, fault, step)) == faulty_cli.NO_SUCH_STEP:
            break
        assert code in (faulty_cli.KILLED, 3, 0), step
        patchq("list")
        assert state() in (old, new), step
        if state() == old and (left := patchq.files(".")) not in recovered:
            recovered.append(left)
            patchq(*command)
            assert state() == new, step
    assert step > 10
