"""What git leaves behind when people work as they do in any other repository."""

import pytest

from tests.editing.conftest import edit, entries
from tests.support.repo import Repo


def test_a_fixup_commit_is_no_patch(patchq, three, work):
    edit(work, "b.txt", "three", "three again")
    work.commit("fixup! three")
    assert "--autosquash" in patchq("save", work.path, code=1).stderr
    work.git("-c", "sequence.editor=true", "rebase", "-i", "--autosquash", "base")
    assert patchq.json("save", work.path)["rewritten"] == ["three"]
    assert list(entries(patchq)) == ["one", "two", "three"]


@pytest.mark.parametrize("side", ["HEAD^1", "HEAD^2", "damaged"])
def test_two_merged_exports_hold_each_patch_once(patchq, upstream, base, side):
    patchq.start(upstream.path, extra="export: {out: patches}").carry(upstream, "v1", {"one": {"1": "1\n"}})
    repo = Repo(patchq.root)
    repo.git("init", "-q", "-b", "main")
    repo.commit("Start")
    for name in ("y", "x"):
        repo.git("switch", "-qc", name, "main")
        patchq.carry(upstream, "v1", {name: {name: "new\n"}})
        patchq("export")
        repo.commit(name)
    repo.write({".git/info/attributes": "* merge=union\n"})
    repo.git("merge", "--no-edit", "y")
    if side == "damaged":
        repo.write({"patches/lib/manifest.json": "<<<<<<< HEAD\n"})
        patchq("export", "--force")
    else:
        repo.git("checkout", side, "patches/lib/manifest.json")
        patchq("export")
    assert list(patchq.files("patches/lib")) == [
        "0001-one.patch",
        "0002-x.patch",
        "0003-y.patch",
        "manifest.json",
    ]
