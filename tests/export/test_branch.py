import pytest

from tests.export.consumers import carry_staged, clone
from tests.support.repo import Repo, numbered

BRANCH = "patchq/lib/v1"


def publish(patchq, out, *options):
    return patchq.json("export", "--format", "branch", "--out", out, *options)["exports"][0]


def test_commits_are_the_same_in_a_new_repository_and_in_a_clone(patchq, upstream, carried, tmp_path):
    new, fork = Repo(tmp_path / "new"), clone(upstream)
    patchq("export", "--format", "branch", "--out", new.path, "--check", code=1)
    assert not new.path.exists()
    fork.write({"a.txt": "uncommitted"})
    index = (fork.path / ".git/index").read_bytes()
    tip = publish(patchq, new.path)["commit"]
    assert (
        publish(patchq, fork.path, "--branch", "rocm")["commit"] == tip == new.rev("HEAD") == fork.rev("rocm")
    )
    assert new.tree(BRANCH) == upstream.tree(carried)
    assert new.git("log", "--format=%s").split() == ["second", "first", "Start", "Older"]
    assert new.git("log", "-2", "--format=%cn %ce %cI") == upstream.git(
        "log", "-2", "--format=%an %ae %aI", carried
    )
    assert ((fork.path / ".git/index").read_bytes(), (fork.path / "a.txt").read_text()) == (
        index,
        "uncommitted",
    )
    new.git("fsck", "--strict")
    patchq("export", "--format", "branch", "--out", new.path, "--check")


def test_only_its_own_branch_moves_without_force(patchq, upstream, carried):
    fork = clone(upstream)
    command = ("export", "--format", "branch", "--out", fork.path)
    first = publish(patchq, fork.path)["commit"]
    patchq("drop", "lib", "first")
    assert publish(patchq, fork.path)["previous_commit"] == first
    fork.git("switch", "-q", BRANCH)
    mine = fork.commit("Mine", {"c.txt": "c"})
    assert "checked out" in patchq(*command, "--force", code=2).stderr
    fork.git("switch", "-q", "--detach")
    assert "--force" in patchq(*command, code=2).stderr
    assert fork.rev(BRANCH) == mine
    assert publish(patchq, fork.path, "--force")["commit"] == fork.rev(BRANCH) != mine
    assert fork.rev(f"{BRANCH}@{{1}}") == mine


def test_a_base_from_a_blobless_cache_is_brought_along(patchq, upstream, tmp_path):
    upstream.commit("Oldest", {"a.txt": "oldest\n", "b.txt": "b\n"}, tag="v0")
    behind = Repo.create(tmp_path / "behind")
    behind.git("fetch", "-q", upstream.path, "main:old")
    partial = Repo(tmp_path / "partial")
    upstream.git("clone", "-q", "--bare", "--filter=blob:none", upstream.url, partial.path)
    upstream.commit("Older", {"a.txt": "older\n"})
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    last = patchq.start(upstream.url).carry(upstream, "v1", {"first": {"a.txt": numbered(n5="five")}})
    for repo, commits in ((Repo(tmp_path / "new"), "2"), (behind, "4"), (partial, "4")):
        publish(patchq, repo.path)
        repo.git("fsck", "--strict")
        assert (repo.tree(BRANCH), repo.git("rev-list", "--count", BRANCH)) == (upstream.tree(last), commits)


def test_a_stage_is_a_commit_of_its_own(patchq, upstream, tmp_path):
    generated, last = carry_staged(patchq, upstream)
    fork = Repo(tmp_path / "fork")
    publish(patchq, fork.path, "--run-stages")
    assert fork.git("log", "--format=%s").splitlines() == ["late", "Run stage hipified", "early", "Start"]
    assert (fork.tree("HEAD^"), fork.tree()) == (upstream.tree(generated), upstream.tree(last))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "needs a repository"),
        (("--out", "."), "no usable git repository"),
        (("--out", "new", "--branch", "a..b"), "can't be a branch's name"),
        (("--out", "../upstream", "--branch", "main/rocm"), "beside main"),
    ],
)
def test_bad_destinations_are_refused(patchq, carried, options, cause):
    assert cause in patchq("export", "--format", "branch", *options, code=2).stderr
    assert not (patchq.root / "new").exists()
