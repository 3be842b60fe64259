"""A job that the second release left pending goes on, and its resolutions are still suggested."""

import pytest

from tests.bump.projects import Projects
from tests.support.look_alikes import ADDED_LINE, carry_a_distrusted_patch
from tests.support.repo import Repo, numbered


@pytest.fixture(scope="module")
def release_commit():
    return "5d5b661524cb704d551d24c4d3e33e86c58eda9e"


@pytest.fixture
def clashing(patchq, upstream):
    upstream.commit("Start", {name: numbered(word=name) for name in "abc"} | {"d": "d\n"}, tag="v1")
    patchq.carry(upstream, "v1", {f"fix-{name}": {name: numbered(word=name, n5="ours")} for name in "abc"})
    upstream.commit("Clash", {name: numbered(word=name, n5="theirs") for name in "abc"}, tag="v2")
    return Repo(patchq.root / ".patchq/rebase/lib/work")


def both(*names):
    return {name: numbered(word=name, n5="both") for name in names}


def expect(upstream, files):
    upstream.commit("Expected", files)
    return upstream.tree()


def test_a_pending_bump(release, patchq, tmp_path):
    projects = Projects(patchq, tmp_path)
    for name, change in {"ready": "clean", "resolved": "conflict", "edited": "conflict"}.items():
        projects.add(name, change)
    release("bump", code=1)
    projects.resolve("resolved")
    release("rebase", "resolved", "--continue")
    projects.resolve("edited")
    assert "waits for edited" in patchq("rebase", "resolved", code=1).stdout
    assert "ends the bump" in patchq("rebase", "edited", "--continue").stdout
    assert set(projects.defaults().values()) == {"v2"}
    assert all(b"+both" in patchq.files()[f"{name}/v2/fix.patch"] for name in ("resolved", "edited"))


def test_a_pending_checkout(release, patchq, upstream, clashing, tmp_path):
    tree = Repo(tmp_path / "tree")
    release("rebase", "lib", "--onto", "v2", "--drop", "fix-c", code=1)
    release("checkout", "lib", tree.path, "--pending")
    tree.write(both("a"))
    tree.git("add", "-A")
    release("rebase", "lib", "--continue", code=1)
    tree.write(second := both("b") | {"d": "edited\n"})
    tree.git("add", "-A")
    report = patchq.json("rebase", "lib", "--continue")
    assert report["tree"] == tree.tree() == expect(upstream, both("a") | second)


def test_an_opened_file(release, patchq, upstream, clashing):
    release("rebase", "lib", "--onto", "v2", "--drop", "fix-[bc]", code=1)
    release("rebase", "lib", "--open", "d", code=1)
    clashing.write(edits := both("a") | {"d": "edited\n"})
    assert patchq.json("rebase", "lib", "--continue")["tree"] == expect(upstream, edits)


def test_a_conflict_that_was_shown_without_the_patch_is_shown_again(release, patchq, upstream, tmp_path):
    carry_a_distrusted_patch(patchq, upstream)
    tree = Repo(tmp_path / "tree")
    release("rebase", "lib", "--onto", "v2", code=1)
    release("checkout", "lib", tree.path, "--pending")
    assert ADDED_LINE not in (tree.path / "a.c").read_text()
    tree.git("add", "-A")
    assert "lacked the patch's side" in patchq("rebase", "lib", "--continue", code=1).stderr
    assert ADDED_LINE in (tree.path / "a.c").read_text()


def test_shared_resolutions(release, patchq, upstream, clashing):
    (patchq.root / "resolutions").mkdir()
    release("rebase", "lib", "--onto", "v2", code=1)
    # A resolution with a new file is remembered only whole, and the others also by region.
    for edits in (both("a") | {"new": "new\n"}, both("b")):
        clashing.write(edits)
        release("rebase", "lib", "--continue", code=1)
    release("rebase", "lib", "--abort")
    assert {file.suffix for file in (patchq.root / "resolutions").glob("[!.]*")} == {".patch", ".txt"}
    report = patchq.json("rebase", "lib", "--onto", "v2", "--accept-suggestions", "--drop", "fix-c")
    assert report["tree"] == expect(upstream, both("a", "b") | {"new": "new\n"})
