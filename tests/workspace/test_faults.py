import errno
import itertools
import multiprocessing
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from patchq.model.errors import ActionNeeded, ExternalFailure
from patchq.workspace.workspace import Workspace
from tests.workspace import faulty_run
from tests.workspace.faulty_run import ACTIONS, FINISHED, KILLED, REPORTED, SUCCEEDED, change
from tests.workspace.samples import put, snapshot


def faulty_runs(start, action, fault):
    """Yields a copy of `start` after a fault at each step in turn, with the run's exit code."""
    # Forking from a server that has loaded patchq is far quicker than starting Python for each step.
    processes = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
    multiprocessing.set_forkserver_preload(["filelock", faulty_run.__name__])
    for step in itertools.count(1):
        root = shutil.copytree(start, start.with_name(f"step{step}"))
        child = processes.Process(target=faulty_run.run_and_exit, args=(root, action, fault, step))
        child.start()
        child.join()
        assert child.exitcode in (FINISHED, SUCCEEDED, REPORTED, KILLED)
        yield root, child.exitcode
        if child.exitcode == FINISHED:
            return


def state_after(start, action):
    root = shutil.copytree(start, start.with_name("undisturbed"))
    ACTIONS[action](root)
    return snapshot(root)


@pytest.mark.parametrize(("action", "fault"), [("change", "kill"), ("change", "disk"), ("undo", "kill")])
def test_a_fault_at_any_step_leaves_the_workspace_old_or_new(workspace, action, fault):
    if action == "undo":
        change(workspace.root)
    old, new = snapshot(workspace.root), state_after(workspace.root, action)
    mixed = 0
    for root, code in faulty_runs(workspace.root, action, fault):
        mixed += snapshot(root) not in (old, new)
        Workspace.find(root)
        assert snapshot(root) in {KILLED: (old, new), REPORTED: (old,)}.get(code, (new,))
        if snapshot(root) == old:
            ACTIONS[action](root)
        assert snapshot(root) == new
    assert mixed > 2  # so the faults did land between the writes


def test_a_killed_init_can_be_run_again(tmp_path):
    start = tmp_path / "start"
    put(start, {".gitignore": "build\n"})
    new = state_after(start, "init")
    for root, _ in faulty_runs(start, "init", "kill"):
        Workspace.create(root)
        assert snapshot(root) == new


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_midway_is_rolled_back_at_once(workspace, monkeypatch, error):
    old, real_replace = snapshot(workspace.root), Path.replace

    def failing_replace(source, target):
        if target.name == "upstream-map.yaml":
            raise error
        return real_replace(source, target)

    monkeypatch.setattr(Path, "replace", failing_replace)
    with pytest.raises((ExternalFailure, KeyboardInterrupt)):
        change(workspace.root)
    assert snapshot(workspace.root) == old


def test_a_disk_that_fills_during_a_write(workspace, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    old = snapshot(workspace.root)
    workspace.state_dir()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ExternalFailure, match="No space left"):
        change(workspace.root)
    assert snapshot(workspace.root) == old
    assert not list(workspace.state_path.rglob("*.new"))


def test_recovery_spares_a_file_edited_after_the_crash(workspace):
    old = snapshot(workspace.root)
    change(workspace.root)
    next((workspace.state_path / "undo").iterdir()).rename(workspace.state_path / "journal")
    put(workspace.root, {"series/torch/v2.7.0/series.yaml": "# mine"})
    with pytest.raises(ActionNeeded, match="was interrupted"):
        Workspace.find(workspace.root)
    (workspace.root / "series/torch/v2.7.0/series.yaml").unlink()
    Workspace.find(workspace.root)
    assert snapshot(workspace.root) == old


def test_concurrent_writers_lose_nothing(workspace):
    code = (
        "import sys, pathlib\n"
        "from patchq.model.project import Project\n"
        "from patchq.workspace.workspace import Workspace\n"
        "for n in range(4):\n"
        "    with Workspace.find(pathlib.Path()).transaction('add') as transaction:\n"
        "        transaction.add_project(Project(f'{sys.argv[1]}{n}', 'url'))\n"
    )
    writers = [subprocess.Popen([sys.executable, "-c", code, name], cwd=workspace.root) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len(workspace.map.projects) == 2 + 12
