"""A stopped patch in a whole checkout, and in the user's merge tool."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.support.direct import carry
from tests.support.repo import Repo, numbered
from tests.support.sandbox import built_once

ONTO = ("rebase", "lib", "--onto", "v2")
CONTINUE = ("rebase", "lib", "--continue")
FILES = {"a.txt": numbered(), "b.txt": numbered(word="row"), "c.txt": "c\n", ".gitignore": "*.o\n"}
THEIRS = {"a.txt": numbered(n10="theirs"), "b.txt": numbered(word="row", n10="theirs")}
PATCHES = {
    "clean": {"new.txt": "new\n"},
    "one": {"a.txt": numbered(n10="ours"), "with-one.txt": "one\n"},
    "two": {"b.txt": numbered(word="row", n10="ours")},
}
ADDED = {"new.txt": "new\n", "with-one.txt": "one\n"}


@pytest.fixture
def work(tmp_path):
    return Repo(tmp_path / "work")


@pytest.fixture
@built_once
def stopped(patchq, upstream):
    upstream.commit("Start", FILES, tag="v1")
    carry(patchq, upstream, PATCHES)
    upstream.commit("Clash", THEIRS, tag="v2")
    return Path(patchq.json(*ONTO, code=1)["workdir"])


@pytest.fixture
@built_once
def pending(patchq, stopped, work):
    patchq("checkout", "lib", work.path, "--pending")
    return work


@pytest.fixture
def tool(sealed_environment):
    """Sets a merge tool that takes the patch's side."""
    config = '[merge]\ntool = take\n[mergetool "take"]\ncmd = cp $REMOTE $MERGED\ntrustExitCode = true\n'
    (sealed_environment / ".gitconfig").write_text(config)


def settle(work, files):
    work.write(files)
    work.git("add", "-f", "--", *files)


def expect(upstream, files):
    upstream.commit("Expected", files)
    return upstream.tree()


def test_one_checkout_goes_from_stop_to_stop_and_keeps_the_build(patchq, upstream, pending):
    assert pending.git("log", "--format=%s", "v2..") == "clean"
    assert pending.git("status", "--porcelain").splitlines() == ["UU a.txt", "A  with-one.txt"]
    stages = [pending.git("show", f":{n}:a.txt").splitlines()[9] for n in (1, 2, 3)]
    assert stages == ["line number 10", "theirs", "ours"]
    assert "unmerged" in patchq(*CONTINUE, code=1).stderr
    assert "stopped" in patchq("save", pending.path, code=2).stderr
    pending.write({"main.o": "built", "build/log": "built"})
    first = {"a.txt": numbered(n10="both"), "helper.h": "help\n", "c.txt": None}
    settle(pending, first)
    assert patchq.json(*CONTINUE, code=1)["workdir"] == str(pending.path)
    assert pending.git("log", "--format=%s", "v2..").split() == ["one", "clean"]
    assert pending.git("status", "--porcelain").splitlines() == ["UU b.txt", "?? build/"]
    settle(pending, second := {"b.txt": numbered(word="row", n10="both")})
    assert patchq.json(*CONTINUE)["tree"] == pending.tree() == expect(upstream, ADDED | first | second)
    assert (pending.path / "main.o").read_text() == (pending.path / "build/log").read_text() == "built"
    assert "needs no change" in patchq("save", pending.path).stdout


def test_staged_markers_and_unstaged_edits_are_refused(patchq, pending):
    pending.git("add", "a.txt")
    assert "a.txt:10 still has a conflict marker" in patchq(*CONTINUE, code=1).stderr
    settle(pending, {"a.txt": numbered(n10="both")})
    pending.write({"c.txt": "forgotten\n"})
    assert "aren't staged: c.txt" in patchq(*CONTINUE, code=1).stderr
    assert (pending.path / "c.txt").read_text() == "forgotten\n"


@pytest.mark.parametrize("ending", [("--abort",), ("--drop", "one")])
def test_unused_edits_stay_on_a_branch(patchq, pending, ending):
    pending.write({"a.txt": "half done\n"})
    assert "kept on the branch" in patchq("rebase", "lib", *ending, code=None).stderr
    branch = pending.git("branch", "--list", "unsaved-*").strip()
    assert pending.git("show", f"{branch}:a.txt") == "half done"


def test_a_commit_in_the_checkout_serves_as_the_resolution(patchq, upstream, pending):
    pending.commit("Mine", both := {"a.txt": numbered(n10="both")})
    patchq(*CONTINUE, code=1)
    assert patchq.json("rebase", "lib", "--take", "upstream")["tree"] == expect(upstream, ADDED | both)


def test_edits_in_the_work_folder_come_along(patchq, stopped, work):
    (stopped / "a.txt").write_text("half done\n")
    patchq("checkout", "lib", work.path, "--pending")
    assert (work.path / "a.txt").read_text() == "half done\n"


def test_a_deleted_checkout_gives_way_to_the_work_folder(patchq, pending, stopped):
    shutil.rmtree(pending.path)
    assert patchq.json(*CONTINUE, code=1)["workdir"] == str(stopped)
    assert "<<<<<<<" in (stopped / "a.txt").read_text()


def test_an_untracked_file_is_never_overwritten(patchq, upstream, work):
    upstream.commit("Start", FILES, tag="v1")
    carry(patchq, upstream, {"one": PATCHES["one"], "two": PATCHES["two"] | {"notes": "patch\n"}})
    upstream.commit("Clash", THEIRS, tag="v2")
    patchq(*ONTO, code=1)
    patchq("checkout", "lib", work.path, "--pending")
    settle(work, {"a.txt": numbered(n10="both")})
    work.write({"notes": "mine\n"})
    assert "untracked" in patchq(*CONTINUE, code=1).stderr
    (work.path / "notes").rename(work.path / "my-notes")
    patchq(*CONTINUE, code=1)
    assert "both" in work.git("show", "HEAD:a.txt")
    assert "UU b.txt" in work.git("status", "--porcelain")


def test_every_kind_of_conflict_is_in_the_index(patchq, upstream, work):
    upstream.commit("Start", FILES | {"logo": b"\0old", "d.txt": numbered(word="d")}, tag="v1")
    patch = {"a.txt": numbered(n10="ours"), "b.txt": None, "logo": b"\0ours", "notes": "ours\n"}
    carry(patchq, upstream, {"fix": patch | {"d.txt": None, "ours.txt": numbered(word="d")}})
    theirs = {"a.txt": None, "b.txt": THEIRS["b.txt"], "logo": b"\0theirs", "notes/one": "theirs\n"}
    upstream.commit("Clash", theirs | {"d.txt": None, "theirs.txt": numbered(word="d")}, tag="v2")
    patchq(*ONTO, code=1)
    patchq("checkout", "lib", work.path, "--pending")
    wanted = ["DU a.txt", "UD b.txt", "UU logo", "UA notes~patch", "UA ours.txt", "AU theirs.txt"]
    assert work.git("status", "--porcelain").splitlines() == wanted
    work.git("rm", "-q", "a.txt", "b.txt", "ours.txt", "notes~patch")
    work.git("checkout", "--theirs", "logo")
    settle(work, {"notes/two": "ours\n"})
    work.git("add", "logo", "theirs.txt")
    settled = {"b.txt": None, "logo": b"\0ours", "notes/two": "ours\n"}
    assert patchq.json(*CONTINUE)["tree"] == expect(upstream, settled)


def test_a_stopped_pick(patchq, upstream, work):
    upstream.commit("Start", FILES, tag="v1")
    carry(patchq, upstream, {"one": PATCHES["one"]})
    patchq("pick", "lib", upstream.commit("Theirs", {"a.txt": THEIRS["a.txt"]}), code=1)
    patchq("checkout", "lib", work.path, "--pending")
    settle(work, {"a.txt": numbered(n10="both")})
    patchq(*CONTINUE)
    assert work.git("log", "--format=%s", "v1..").split() == ["Theirs", "one"]


def test_a_stopped_copy(patchq, upstream, work):
    upstream.commit("Start", FILES, tag="v1")
    upstream.commit("Clash", THEIRS, tag="v2")
    carry(patchq, upstream, {"one": PATCHES["one"]})
    carry(patchq, upstream, {"clean": PATCHES["clean"]}, base="v2")
    patchq("copy", "lib", "one", "--from", "v1", "--to", "v2", code=1)
    patchq("checkout", "lib", work.path, "--pending")
    settle(work, both := {"a.txt": numbered(n10="both")})
    assert patchq.json(*CONTINUE)["tree"] == work.tree() == expect(upstream, ADDED | both)


def test_a_stop_in_a_submodule(patchq, upstream, work, tmp_path):
    inner = Repo.create(tmp_path / "inner")
    inner.commit("Start", FILES, tag="v1")
    upstream.git("submodule", "add", "-q", inner.path, "dep")
    upstream.commit("Start", tag="v1")
    folder, _ = patchq.start(upstream.path).queue(inner, "v1", {"one": PATCHES["one"]})
    patchq("import", "lib", folder, "--base", "v1", "--submodule", "dep")
    inner.commit("Clash", THEIRS)
    upstream.git("-C", "dep", "pull", "-q")
    upstream.commit("Bump", tag="v2")
    patchq(*ONTO, code=1)
    patchq("checkout", "lib", work.path, "--pending")
    dep = Repo(work.path / "dep")
    assert "UU a.txt" in dep.git("status", "--porcelain")
    settle(dep, both := {"a.txt": numbered(n10="both")})
    patchq(*CONTINUE)
    assert dep.tree() == expect(inner, both | {"with-one.txt": "one\n"})


def test_a_stop_behind_a_stage(patchq, upstream, work):
    script = "from pathlib import Path\nPath('made.txt').write_text(Path('a.txt').read_text())\n"
    upstream.commit("Start", FILES | {"make.py": script}, tag="v1")
    upstream.commit("Generated", {"made.txt": numbered()}, tag="made")
    patchq.start(upstream.path, extra=f"stages: {{made: ['{sys.executable}', make.py]}}")
    folder, _ = patchq.queue(upstream, "made", {"one": {"made.txt": numbered(n10="ours")}})
    patchq("import", "lib", folder, "--base", "v1", "--stage", "made", "--run-stages")
    upstream.commit("Clash", THEIRS | {"made.txt": None}, tag="v2")
    patchq(*ONTO, "--run-stages", code=1)
    patchq("checkout", "lib", work.path, "--pending", "--run-stages")
    assert "stage made" in work.git("log", "-1", "--format=%s")
    assert work.git("show", ":2:made.txt").splitlines()[9] == "theirs"
    settle(work, both := {"made.txt": numbered(n10="both")})
    assert patchq.json(*CONTINUE, "--run-stages")["tree"] == work.tree() == expect(upstream, both)


@pytest.mark.parametrize("in_checkout", [False, True])
def test_the_merge_tool_settles_one_patch(patchq, upstream, stopped, tool, work, in_checkout):
    if in_checkout:
        patchq("checkout", "lib", work.path, "--pending")
    report = patchq.json("rebase", "lib", "--mergetool", code=1)
    assert [patch["settled"] for patch in report["patches"]] == [None, "resolved", None]
    tree = patchq.json("rebase", "lib", "--mergetool")["tree"]
    assert tree == expect(upstream, ADDED | PATCHES["one"] | PATCHES["two"])
    assert not list(work.path.glob("*.orig"))


@pytest.mark.parametrize("in_checkout", [False, True])
def test_the_merge_tool_overwrites_no_unfinished_edit_without_a_copy(
    patchq, stopped, tool, work, in_checkout
):
    if in_checkout:
        patchq("checkout", "lib", work.path, "--pending")
    file = (work.path if in_checkout else stopped) / "a.txt"
    file.write_bytes(half_done := file.read_bytes() + b"half done\n")
    assert "is kept in" in patchq("rebase", "lib", "--mergetool", code=1).stderr
    assert list(patchq.files(".patchq/set-aside").values()) == [half_done]


def test_a_merge_tool_that_is_missing_or_gives_up_changes_nothing(patchq, stopped, sealed_environment):
    before = (stopped / "a.txt").read_text()
    assert "merge.tool" in patchq("rebase", "lib", "--mergetool", code=2).stderr
    config = '[merge]\ntool = no\n[mergetool "no"]\ncmd = false\ntrustExitCode = true\n'
    (sealed_environment / ".gitconfig").write_text(config)
    assert "markers" in patchq("rebase", "lib", "--mergetool", code=1).stderr
    assert (stopped / "a.txt").read_text() == before
