import errno
import itertools
import json
import os

import pytest

from patchq.export import folder as export_folder
from patchq.export.folder import Claim, FolderPlan, claims_bytes
from patchq.model.errors import BadInput, ExternalFailure
from tests.export.consumers import names
from tests.support.repo import numbered


def with_manifest(files):
    return {**files, "manifest.json": claims_bytes(Claim.of(*file) for file in files.items())}


def export(folder, files, force=False):
    plan = FolderPlan(folder, with_manifest(files))
    plan.require_writable(force=force)
    plan.write()


def contents(folder):
    return {name: (folder / name).read_bytes() for name in names(folder)}


def test_check_and_stale_and_foreign_files(patchq, carried):
    folder = patchq.root / "build/patches/lib"
    assert not patchq.json("export", "--check", code=1)["up_to_date"]
    assert not (patchq.root / "build").exists()
    patchq("export")
    patchq("export", "--check")
    (folder / "9999-mine.patch").write_text("mine")
    patchq("drop", "lib", "first")
    before = contents(folder)
    assert "stale: 0001-first.patch" in patchq("export", "--check", code=1).stdout
    assert contents(folder) == before
    assert "9999-mine.patch" in patchq("export", "--force").stderr
    assert names(folder) == ["0001-second.patch", "9999-mine.patch", "manifest.json"]


def test_a_change_of_layout_clears_the_old_one(patchq, carried):
    folder = patchq.root / "build/patches/lib"
    patchq("export", "--format", "quilt")
    patchq("export", "--format", "staged")
    assert [path.name for path in folder.iterdir()] == ["v1"]
    patchq("export")
    assert names(folder) == ["0001-first.patch", "0002-second.patch", "manifest.json"]
    assert not (folder / "v1").exists()


def test_nothing_is_written_unless_every_project_can_be(patchq, upstream, carried):
    patchq("add", "other", "--url", upstream.path)
    patchq.carry(upstream, "v1", {"third": {"a.txt": numbered(n1="one")}}, project="other")
    mine = patchq.root / "out/other/0001-third.patch"
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    assert "0001-third.patch isn't patchq's" in patchq("export", "--out", "out", code=2).stderr
    assert patchq.files("out") == {"other/0001-third.patch": b"mine"}
    assert len(patchq.json("export", "--out", "out", "--force")["exports"]) == 2


@pytest.mark.parametrize("wanted", [{"a.patch": b"new"}, {}], ids=["overwritten", "deleted"])
def test_an_edited_file_needs_force(tmp_path, wanted):
    export(tmp_path, {"a.patch": b"old"})
    (tmp_path / "a.patch").write_bytes(b"edited")
    with pytest.raises(BadInput, match="was edited"):
        export(tmp_path, wanted)
    assert (tmp_path / "a.patch").read_bytes() == b"edited"
    export(tmp_path, wanted, force=True)
    assert contents(tmp_path) == with_manifest(wanted)


@pytest.mark.parametrize("path", ["../mine.patch", "{top}/mine.patch", "..\\mine.patch", "notes.txt", 7])
def test_a_manifest_that_names_other_files_is_not_followed(tmp_path, path):
    folder = tmp_path / "out"
    export(folder, {"a.patch": b"mine"})
    kept = [tmp_path / "mine.patch", folder / "notes.txt"]
    for file in kept:
        file.write_bytes(b"mine")
    data = json.loads((folder / "manifest.json").read_bytes())
    data["other_files"][0]["file"] = path.format(top=tmp_path) if isinstance(path, str) else path
    (folder / "manifest.json").write_text(json.dumps(data))
    with pytest.raises(BadInput, match=r"manifest\.json isn't patchq's"):
        export(folder, {})
    export(folder, {}, force=True)
    assert [file.read_bytes() for file in kept] == [b"mine", b"mine"]


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_links_lead_no_write_or_removal_out_of_the_folder(tmp_path):
    folder, outside = tmp_path / "out", tmp_path / "outside"
    export(folder, {"sub/a.patch": b"old"})
    (folder / "sub").rename(outside)
    (folder / "sub").symlink_to(outside)
    (folder / "b.patch").symlink_to(outside / "a.patch")
    with pytest.raises(BadInput, match="in the way"):
        export(folder, {"sub/a.patch": b"new"}, force=True)
    export(folder, {"b.patch": b"new"}, force=True)
    assert contents(outside) == {"a.patch": b"old"}


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_the_next_export_repairs_one_that_stopped_at_any_step(tmp_path, monkeypatch, fault):
    old = {"a.patch": b"1", "x/b.patch": b"1", "c.patch": b"1"}
    new, newer = {"a.patch": b"2", "y/d.patch": b"2", "c.patch": b"1"}, {"a.patch": b"3"}

    def failing(real, steps, stop):
        def step(path, *rest):
            if next(steps) == stop:
                if rest and isinstance(rest[0], bytes):
                    path.write_bytes(rest[0][:-1])
                raise fault
            real(path, *rest)

        return step

    for stop in itertools.count():
        folder, steps = tmp_path / str(stop), itertools.count()
        export(folder, old)
        with monkeypatch.context() as patched:
            for name in ("remove", "replace", "write_durably"):
                patched.setattr(export_folder, name, failing(getattr(export_folder, name), steps, stop))
            try:
                export(folder, new)
                break
            except (ExternalFailure, KeyboardInterrupt):
                left = {name: data for name, data in contents(folder).items() if name[0] != "."}
        assert "manifest.json" not in left or left in (with_manifest(old), with_manifest(new))
        export(folder, newer)
        assert contents(folder) == with_manifest(newer)
    assert stop > 10


def test_a_bare_export_names_the_projects_that_it_leaves_out(patchq, upstream, carried):
    patchq("add", "other", "--url", upstream.path)
    patchq.carry(upstream, "v1", {"third": {"a.txt": numbered(n1="one")}}, "--version", "v2", project="other")
    assert "not exporting lib" in patchq("export", "--version", "v2").stderr
    assert "no project has a version" in patchq("export", "--version", "v3", code=2).stderr
    patchq.start(upstream.path)
    assert "other holds an export of a project with no series" in patchq("export").stderr
    assert (patchq.root / "build/patches/other/0001-third.patch").exists()
