import sys
from dataclasses import replace
from pathlib import Path

import pytest

from patchq.model.errors import ActionNeeded, BadInput, ExternalFailure
from patchq.model.project import Project
from patchq.model.series import PatchEntry
from patchq.workspace.atomic import write_atomically
from patchq.workspace.journal import MAX_UNDO_STEPS
from patchq.workspace.workspace import Workspace
from tests.workspace.samples import SERIES, put, snapshot

FOLDER = "series/torch/v2.7.0"
EXTRA = PatchEntry("extra", "extra.patch")


@pytest.fixture
def series(workspace):
    return workspace.series("torch", "v2.7.0")


def write_series(workspace, series, files, like=None):
    with workspace.transaction("change") as transaction:
        transaction.write_series(series, files, like)


def write(workspace, path, data):
    with workspace.transaction(f"write {path}") as transaction:
        transaction.write(path, data)


def test_a_new_version_copies_comments_and_files(workspace, series):
    before = snapshot(workspace.root)
    write_series(workspace, replace(series, version="v3"), {"second.patch": b"new"}, like=series)
    assert snapshot(workspace.root) == before | {
        "series/torch/v3": False,
        "series/torch/v3/series.yaml": SERIES.encode(),
        "series/torch/v3/first.patch": b"one\r\n",
        "series/torch/v3/second.patch": b"new",
    }


def test_only_files_that_were_listed_are_deleted(workspace, series):
    put(workspace.root, {f"{FOLDER}/draft.patch": "mine"})
    write_series(workspace, replace(series, patches=series.patches[1:]), {})
    left = sorted(path.name for path in (workspace.root / FOLDER).iterdir())
    assert left == ["draft.patch", "second.patch", "series.yaml"]


def test_steps_see_earlier_steps(workspace, series):
    new = replace(series, project="jax", patches=(EXTRA,))
    with workspace.transaction("add") as transaction:
        transaction.add_project(Project("jax", "../jax"))
        transaction.write_series(new, {"extra.patch": b"x"})
    assert workspace.series("jax", "v2.7.0") == new


@pytest.mark.parametrize(
    ("stray", "changes", "files", "complaint"),
    [
        ("extra.patch", {"patches": (EXTRA,)}, {"extra.patch": b"x"}, "in the way"),
        ("Extra.patch", {"patches": (EXTRA,)}, {"extra.patch": b"x"}, "only in case"),
        ("notes", {"version": "V2.7.0"}, {}, "only in case"),
        ("notes", {"patches": (EXTRA,)}, {}, "is missing"),
        ("notes", {"patches": (replace(EXTRA, stage="other"),)}, {"extra.patch": b"x"}, "no stage"),
        ("notes", {"patches": (PatchEntry("x", "../x.patch"),)}, {"../x.patch": b"x"}, "leaves"),
        ("notes", {"patches": (EXTRA,) * 10_001}, {}, "10,000"),
    ],
)
def test_a_refused_write_changes_nothing(workspace, series, stray, changes, files, complaint):
    put(workspace.root, {f"{FOLDER}/{stray}": "mine"})
    before = snapshot(workspace.root)
    with pytest.raises(BadInput, match=complaint), workspace.transaction("change") as transaction:
        transaction.write("earlier.txt", b"x")
        transaction.write_series(replace(series, **changes), files, like=series)
    assert snapshot(workspace.root) == before


def test_no_change_leaves_nothing_to_undo(workspace, series):
    write_series(workspace, series, {"first.patch": b"one\r\n"})
    with pytest.raises(BadInput, match="nothing to undo"):
        workspace.undo()


def test_undo_goes_back_step_by_step(workspace):
    steps = [("a/b/empty", b""), (f"{FOLDER}/first.patch", b"new"), ("a/b/empty", None)]
    states = []
    for path, data in steps:
        states.append(snapshot(workspace.root))
        write(workspace, path, data)
    assert not (workspace.root / "a").exists()
    for path, _ in reversed(steps):
        assert workspace.undo() == f"write {path}"
        assert snapshot(workspace.root) == states.pop()


def test_undo_spares_hand_edits_but_not_converted_line_ends(workspace, series):
    write_series(workspace, replace(series, rebased_from="v1"), {})
    path = workspace.root / FOLDER / "series.yaml"
    written = path.read_bytes()
    path.write_bytes(written + b"# mine\n")
    with pytest.raises(ActionNeeded, match=r"series\.yaml changed since"):
        workspace.undo()
    assert path.read_bytes().endswith(b"# mine\n")
    path.write_bytes(written.replace(b"\n", b"\r\n"))
    workspace.undo()
    assert path.read_bytes() == SERIES.encode()


@pytest.mark.parametrize("name", ["0.old", "record.json"])
def test_a_damaged_undo_step_restores_nothing(workspace, name):
    write(workspace, f"{FOLDER}/first.patch", b"new")
    next(workspace.state_path.rglob(name)).write_bytes(b"junk")
    with pytest.raises(ActionNeeded, match="damaged"):
        workspace.undo()
    assert (workspace.root / FOLDER / "first.patch").read_bytes() == b"new"


def test_the_undo_log_is_bounded(workspace):
    for number in range(MAX_UNDO_STEPS + 2):
        write(workspace, "count", b"%d" % number)
    for _ in range(MAX_UNDO_STEPS):
        workspace.undo()
    assert (workspace.root / "count").read_bytes() == b"1"
    with pytest.raises(BadInput):
        workspace.undo()


def test_the_lock_nests_keeps_others_out_and_rereads_the_map(workspace):
    other = Workspace.find(workspace.root)
    other.lock_wait_seconds = 0.05
    assert "jax" not in other.map.projects
    with workspace.lock():
        with workspace.transaction("add") as transaction:
            transaction.add_project(Project("jax", "../jax"))
        with pytest.raises(ExternalFailure, match="another patchq"):
            other.undo()
    with other.lock():
        assert "jax" in other.map.projects


def test_a_briefly_locked_file_is_retried(tmp_path, monkeypatch):
    refusals, real_replace = [PermissionError()] * 2, Path.replace

    def locked_replace(source, target):
        if refusals:
            raise refusals.pop()
        return real_replace(source, target)

    monkeypatch.setattr(Path, "replace", locked_replace)
    write_atomically(tmp_path / "new/file", b"x")
    assert snapshot(tmp_path) == {"new": False, "new/file": b"x"}


def test_a_failed_atomic_write_leaves_no_litter(tmp_path):
    put(tmp_path, {"folder/file": "x"})
    with pytest.raises(ExternalFailure, match="can't write"):
        write_atomically(tmp_path / "folder", b"x")
    assert snapshot(tmp_path) == {"folder": False, "folder/file": b"x"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
def test_a_rewritten_file_keeps_its_mode(workspace):
    path = workspace.root / FOLDER / "first.patch"
    path.chmod(0o660)
    write(workspace, f"{FOLDER}/first.patch", b"new")
    assert path.stat().st_mode & 0o777 == 0o660
