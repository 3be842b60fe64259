"""A second run updates the same PR, and overwrites nobody's work."""

import shutil

import pytest

from patchq.git.pushing import Remote
from patchq.git.store import Store
from patchq.model.errors import ActionNeeded
from tests.submit.conftest import BRANCH, FIX


def forget_everything(lib, home):
    for folder in (home / "cache", lib.patchq.root / ".patchq"):
        shutil.move(folder, home / f"lost-{folder.name}")


def test_a_second_run_needs_no_local_state(lib, sent, sealed_environment):
    forget_everything(lib, sealed_environment)
    writes = len(lib.writes())
    assert "Nothing new" in lib.send("fix").stdout
    assert len(lib.writes()) == writes
    lib.edit("fixed routine", "mended routine")
    lib.advance("Go on", {"new.txt": "new\n"})
    assert "Updated" in lib.send("fix").stdout
    assert "mended" in lib.fork.git("show", BRANCH)
    assert len(lib.server.pulls) == 1


def test_a_reviewers_commit_stays_until_it_is_named(lib, sent, sealed_environment):
    reviewer = lib.review_clone()
    theirs = reviewer.commit("Touch up", {"c.txt": "c\n"})
    reviewer.git("push", "-q")
    assert "Touch up" in lib.send("fix").stderr
    forget_everything(lib, sealed_environment)
    lib.edit("fixed routine", "mended routine")
    assert f"--overwrite {theirs[:12]}" in lib.send("fix", code=1).stderr
    lib.send("fix", "--overwrite", "0" * 12, code=1)
    assert lib.fork.rev(BRANCH) == theirs
    lib.send("fix", "--overwrite", theirs[:12])
    assert "mended" in lib.fork.git("show", BRANCH)


def test_an_amended_commit_is_no_longer_patchqs(lib, sent):
    reviewer = lib.review_clone()
    reviewer.write({"b.txt": "amended\n"})
    reviewer.git("commit", "-qa", "--amend", "--no-edit")
    reviewer.git("push", "-qf")
    lib.send("fix", code=1)
    assert lib.fork.rev(BRANCH) == reviewer.rev("HEAD")


@pytest.mark.parametrize("seen", [None, "HEAD^"])
def test_a_push_that_loses_a_race_changes_nothing(upstream, seen):
    first, second = upstream.commit("One"), upstream.commit("Two")
    upstream.git("branch", "topic")
    store = Store()
    store.borrow(upstream.path / ".git")
    ours = store.write_commit(upstream.tree(), [first])
    with pytest.raises(ActionNeeded, match="just now"):
        Remote(store, upstream.url, timeout=60).push(ours, "topic", seen and upstream.rev(seen), print)
    store.close()
    assert upstream.rev("topic") == second


def test_a_run_that_died_before_the_pr_or_the_record_is_completed(lib, carried):
    lib.server.fail("POST", "/pulls", 403)
    lib.send("fix", code=3)
    lib.edit("fixed routine", "mended routine")
    url = lib.patchq.json("pr", "lib", "fix", "--yes")["url"]
    lib.patchq("undo")
    assert url not in lib.record
    again = lib.patchq.json("pr", "lib", "fix", "--yes")
    assert (again["url"], again["created"], len(lib.server.pulls)) == (url, False, 1)
    assert url in lib.record


def test_the_text_follows_the_patch_until_a_person_writes_it(lib, carried):
    def text():
        return lib.pull["title"], lib.pull["body"]

    lib.send("fix", "--title", "My title")
    lib.edit("Why it matters.", "A better reason.")
    lib.send("fix")
    assert text() == ("My title", "A better reason.")
    lib.pull["body"] = "Edited on the forge."
    lib.edit("A better reason.", "The best reason.")
    lib.send("fix")
    assert text() == ("My title", "Edited on the forge.")
    (lib.patchq.root / "body.md").write_text("From a file.")
    lib.send("fix", "--body-file", "body.md")
    assert text() == ("My title", "From a file.")
    lib.send("fix", "--reset-text")
    assert text() == ("fix", "The best reason.")


def test_a_closed_pr_is_replaced_only_on_request(lib, sent):
    lib.server.close("up/proj", 1)
    assert "--new" in lib.send("fix", code=1).stderr
    assert [lib.patchq.json("pr", "lib", "fix", "--yes", "--new")["created"] for _ in range(2)] == [
        True,
        False,
    ]
    assert "/pull/2" in lib.record
    assert "/pull/1" not in lib.record


def test_a_merged_pr_whose_change_was_reverted_is_not_pushed_to(lib, sent):
    lib.server.squash_merge("up/proj", 1)
    lib.upstream.git("pull", "-q", lib.server.repo("up/proj").path, "main")
    lib.advance("Revert", {"a.txt": lib.upstream.raw("show", "v1:a.txt")})
    assert "is merged" in lib.send("fix", code=1).stderr
    assert "backed out" in lib.send("fix", "--new").stdout


def test_a_pr_opened_by_hand_keeps_its_branch(lib, carried):
    lib.send("fix", "--branch", "by-hand")
    theirs = lib.upstream.commit("By hand", {"c.txt": "c\n"})
    lib.upstream.git("push", "-qf", lib.fork.path, "HEAD:by-hand")
    assert "By hand" in lib.send("fix", code=1).stderr
    lib.send("fix", "--overwrite", theirs)
    assert lib.fork.git("log", "-1", "--format=%s", "by-hand") == "fix"
    assert len(lib.server.pulls) == 1

    lib.server.login = "someone-else"
    assert "not from your fork" in lib.send("fix", code=1).stderr
    lib.patchq("set", "lib", "fix", "--pr", f"{lib.server.url}/other/repo/pull/1")
    assert "isn't one of up/proj" in lib.send("fix", code=1).stderr


@pytest.mark.parametrize("differs_in", ["login", "email"])
def test_a_collaborators_push_with_patchq_stays_too(lib, carried, sealed_environment, differs_in):
    def become(name):
        if differs_in == "login":
            lib.server.login = name
        else:
            (sealed_environment / ".gitconfig").write_text(f"[user]\nname = N\nemail = {name}@example.org\n")

    become("me")
    lib.send("fix")
    lib.patchq.start(lib.url, extra="forge: {fork: me/proj}")
    become("colleague")
    lib.advance("Go on", {"new.txt": "new\n"})
    assert "Updated" in lib.send("fix").stdout  # the same change, so nothing is lost
    theirs = lib.fork.rev(BRANCH)
    become("me")
    lib.edit("fixed routine", "mended routine")
    said = lib.send("fix", code=1).stderr
    assert "colleague" in said
    assert f"--overwrite {theirs[:12]}" in said
    assert lib.fork.rev(BRANCH) == theirs
    lib.send("fix", "--overwrite", theirs[:12])
    assert "mended" in lib.fork.git("show", BRANCH)


def test_an_unrecorded_pr_does_not_become_another_patchs(lib):
    lib.carry({"other": {"b.txt": "b\n"}, **FIX}).send("fix", "--branch", "topic")
    lib.patchq("undo")
    writes = len(lib.writes())
    assert "holds fix" in lib.patchq("pr", "lib", "other", "--branch", "topic", code=1).stderr
    plan = lib.patchq("pr", "lib", "fix", "--branch", "topic", code=2)
    assert f"Update {lib.pull['html_url']}" in plan.stdout + plan.stderr
    assert len(lib.writes()) == writes
    lib.send("other", "--branch", "topic", "--overwrite", lib.fork.rev("topic"))
    assert lib.pull["title"] == "other"
