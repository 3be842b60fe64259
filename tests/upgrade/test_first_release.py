"""What the first release wrote still works. That release is run from this repository's history."""

import pytest

from tests.support.cli import verdicts
from tests.support.repo import Repo, numbered
from tests.support.sandbox import built_once


@pytest.fixture(scope="module")
def release_commit():
    return "fddc4b1ec7b007cdb12ba638147c01c10b22d838"


@pytest.fixture(autouse=True)
@built_once
def imported(release, patchq, upstream):
    upstream.commit("Start", {name: numbered() for name in "abcd"}, tag="v1")
    folder, _ = patchq.queue(upstream, "v1", {f"fix-{name}": {name: numbered(n5="ours")} for name in "abcd"})
    patchq.start(upstream.path)
    release("import", "lib", folder, "--base", "v1")


def test_a_workspace_an_export_and_a_checkout(release, patchq, tmp_path):
    release("export")
    release("checkout", "lib", tmp_path / "tree")
    exported = patchq.files("build")
    assert patchq.json("check")["ok"]
    assert patchq.json("export", "--check")["up_to_date"]
    patchq("export")
    assert patchq.files("build") == exported
    series = patchq.files()
    Repo(tmp_path / "tree").commit("more", {"e": "new\n"})
    patchq("save", tmp_path / "tree")
    saved = patchq.files()
    assert {path for path in saved if saved[path] != series.get(path)} == {
        "lib/v1/series.yaml",
        "lib/v1/more.patch",
    }
    patchq("undo")
    patchq("undo")  # the release's import
    assert patchq.json("list")["series"] == []


def test_a_stopped_rebase_with_a_decision_and_a_resolution(release, patchq, upstream):
    upstream.commit("Clash", {name: numbered(n5="theirs") for name in "abc"}, tag="v2")
    work = patchq.root / ".patchq/rebase/lib/work"
    release("rebase", "lib", "--onto", "v2", "--drop", "fix-a", code=1)
    (work / "b").write_bytes(numbered(n5="both").encode())
    release("rebase", "lib", "--continue", code=1)
    (work / "c").write_bytes(numbered(n5="neither").encode())
    report = patchq.json("rebase", "lib", "--continue")
    assert [patch["settled"] for patch in report["patches"]] == ["dropped", "resolved", "resolved", None]
    upstream.commit(
        "Expected", {"b": numbered(n5="both"), "c": numbered(n5="neither"), "d": numbered(n5="ours")}
    )
    assert (report["written"], report["tree"]) == (True, upstream.tree())


def test_a_stopped_pick(release, patchq, upstream):
    upstream.commit("Prepare", {"a": numbered(n20="first")})
    release("pick", "lib", upstream.commit("wanted", {"a": numbered(n20="second")}), code=1)
    report = patchq.json("rebase", "lib", "--take", "patch")
    assert (report["written"], verdicts(report)["wanted"]) == (True, "applies")
    assert b"+second" in patchq.files()["lib/v1/wanted.patch"]
