import shlex

import pytest

from tests.editing.conftest import STAGES, entries
from tests.support.repo import Repo, numbered


@pytest.fixture
def fork(patchq, upstream, base, tmp_path):
    patchq.start(upstream.url)
    upstream.git("clone", "-q", upstream.path, tmp_path / "fork")
    fork = Repo(tmp_path / "fork")
    fork.git("config", "uploadpack.allowFilter", "true")
    fork.git("switch", "-qc", "port")
    return fork


def bring(patchq, fork, commits, *options, code=0):
    return patchq("import", "lib", "--range", commits, "--from", fork.url, *options, code=code)


def tree_of(patchq, work):
    patchq("checkout", "lib", work.path)
    return work.tree()


def merge(repo, other, files=None):
    """Merges, and makes `files` the resolution."""
    if files:
        repo.git("merge", "--no-ff", "--no-commit", "-X", "ours", other)
        return repo.commit("Merge", files)
    repo.git("merge", "--no-ff", "-m", "Merge", other)
    return repo.rev("HEAD")


def test_an_earlier_fork_less_what_landed(patchq, upstream, fork, work):
    fork.commit("landed", {"a.txt": numbered(n5="a distinctive fix")})
    fork.commit("own", {"b.txt": "own\n"})
    upstream.commit("Squashed", {"a.txt": numbered(n5="a distinctive fix")})
    upstream.commit("Edit", {"a.txt": numbered(n5="a distinctive fix, edited")}, tag="v2")
    assert 'left out "landed"' in bring(patchq, fork, "v2..port").stdout
    assert list(entries(patchq, "v2")) == ["own"]
    upstream.commit("own", {"b.txt": "own\n"})
    assert tree_of(patchq, work) == upstream.tree()
    assert "Nothing to import" in bring(patchq, fork, "v2..port").stdout


def test_merges_and_their_resolutions(patchq, upstream, fork, work):
    fork.commit("clash", {"a.txt": numbered(n5="fork")})
    fork.git("switch", "-qc", "side")
    fork.commit("side", {"b.txt": "side\n", "s.txt": "s\n"})
    fork.git("switch", "-q", "port")
    fork.commit("trunk", {"t.txt": "t\n"})
    merge(fork, "side")
    upstream.commit("Theirs", {"a.txt": numbered(n5="upstream")}, tag="v2")
    fork.git("fetch", "-q", "--tags")
    merge(fork, "v2", {"a.txt": numbered(n5="both"), "evil.txt": "evil\n"})
    fork.commit("last", {"l.txt": "l\n"})
    bring(patchq, fork, "v2..port")
    assert list(entries(patchq, "v2")) == ["clash", "trunk", "side", "Merge", "last"]
    assert b"-upstream\n+both\n" in patchq.files()["lib/v2/clash.patch"]
    assert tree_of(patchq, work) == fork.tree()
    assert "--base" in bring(patchq, fork, "v1..port", code=1).stderr
    assert not (patchq.root / "series/lib/v1").exists()


def test_upstream_merged_after_the_base_is_left_out(patchq, upstream, fork, work):
    fork.commit("first", {"c.txt": "c\n"})
    upstream.commit("Theirs", {"a.txt": numbered(n5="upstream")})
    fork.git("fetch", "-q")
    merge(fork, "origin/main")
    fork.commit("second", {"a.txt": numbered(n5="upstream", n20="second")})
    assert "left out upstream's own commits" in bring(patchq, fork, "v1..port").stdout
    assert list(entries(patchq)) == ["first", "second"]
    fork.commit("Without upstream's", {"a.txt": numbered(n20="second")})
    assert tree_of(patchq, work) == fork.tree()


def test_a_start_that_only_the_fork_names(patchq, upstream, fork, work):
    fork.git("branch", "began")
    fork.commit("first", {"c.txt": "c\n"}, tag="own")
    fork.commit("second", {"d.txt": "d\n"})
    assert "fork alone" in bring(patchq, fork, "own..port", code=2).stderr
    bring(patchq, fork, "own..port", "--base", "began", "--os", "linux")
    assert entries(patchq, "began") == {"second": {"os": ["linux"], "origin": fork.rev("port")}}


def test_a_conflict_or_a_bad_range_imports_nothing(patchq, upstream, fork):
    fork.commit("fine", {"c.txt": "c\n"})
    fork.commit("clash", {"a.txt": numbered(n5="fork")})
    upstream.commit("Theirs", {"a.txt": numbered(n5="upstream")}, tag="v2")
    assert "conflicts in a.txt" in bring(patchq, fork, "v2..port", code=1).stderr
    assert "no range" in bring(patchq, fork, "port", code=2).stderr
    assert "holds no commit" in bring(patchq, fork, "v1..v1", code=2).stderr
    assert patchq.files() == {}


def test_three_dots_start_at_the_merge_base_and_origins_last(patchq, upstream, fork, base):
    first = fork.commit("first", {"a.txt": numbered(n5="fork")})
    second = fork.commit("second", {"c.txt": "c\n"})
    upstream.commit("Theirs", {"a.txt": numbered(n5="upstream")}, tag="v2")
    hint = bring(patchq, fork, "main..port", code=1).stderr
    patchq(*shlex.split(hint.split("`")[1])[1:])
    (series,) = patchq.json("list")["series"]
    assert (series["version"], series["base"]["commit"]) == ("port", base)
    report = patchq.json("rebase", "lib", "--onto", "v2", "--drop", "first")
    assert [patch["origin"] for patch in report["patches"]] == [first, second]
    assert entries(patchq, "v2") == {"second": {"origin": second}}

    fork.commit("third", {"c.txt": "c\nd\n"})
    bring(patchq, fork, "main...port")
    assert list(entries(patchq, "port")) == ["first", "second", "third"]
    bring(patchq, fork, "main...port", "--version", "v2")
    assert list(entries(patchq, "v2")) == ["second", "third"]
    assert "--range v1...v2" in patchq("import", "lib", "--range", "v2...v1", code=2).stderr


@pytest.mark.parametrize("commits", ["main...port", "v1..port"])
def test_first_parent_makes_one_patch_of_each_pull_request(patchq, upstream, fork, work, commits):
    origins = []
    for number in (1, 2):
        fork.git("switch", "-qc", f"pr{number}")
        fork.commit("Begin", {f"{number}.txt": "begun\n"})
        fork.commit("End", {f"{number}.txt": "ended\n"})
        fork.git("switch", "-q", "port")
        fork.git(
            "merge", "--no-ff", f"pr{number}", "-m", f"Merge pull request #{number} from x\n\npr{number}"
        )
        origins.append(fork.rev("HEAD"))
        if number == 1:
            upstream.commit("Theirs", {"a.txt": numbered(n5="upstream")})
            fork.git("fetch", "-q")
            merge(fork, "origin/main")
    bring(patchq, fork, commits, "--first-parent", "--version", "x")
    assert entries(patchq, "x") == {"pr1": {"origin": origins[0]}, "pr2": {"origin": origins[1]}}
    if commits == "v1..port":
        fork.commit("Without upstream's", {"a.txt": numbered()})
    assert tree_of(patchq, work) == fork.tree()


@pytest.mark.parametrize("generated", [{}, {"stray.txt": "not the generator's\n"}])
def test_commits_above_a_generators_output(patchq, upstream, fork, generated):
    patchq.start(upstream.url, extra=STAGES)
    fork.commit("plain", {"c.txt": "c\n"}, tag="plain")
    fork.commit("Generate", {"a.hip": numbered(word="hip"), **generated}, tag="generated")
    fork.commit("staged", {"a.hip": numbered(word="hip", n5="fixed")})
    bring(patchq, fork, "v1..plain")
    bring(patchq, fork, "generated..port", "--stage", "hip")
    assert entries(patchq)["staged"] == {"stage": "hip", "origin": fork.rev("port")}
    assert patchq.json("check")["ok"]


@pytest.mark.parametrize("commits", ["d1..port", "main...port"])
def test_a_submodules_branch(patchq, upstream, dep, commits):
    dep.git("switch", "-qc", "port")
    commit = dep.commit("inner", {"d.txt": numbered(n2="inner")})
    patchq.start(upstream.url)("import", "lib", "--range", commits, "--submodule", "dep", "--base", "v2")
    assert entries(patchq, "v2") == {"inner": {"submodule": "dep", "origin": commit}}


def test_a_fork_that_takes_upstream_s_tree_and_picks_its_commits_again(patchq, upstream, fork, work):
    commits = [fork.commit(name, {f"{name}.txt": f"{name}\n"}) for name in ("one", "two")]
    upstream.commit("Go on", {"a.txt": numbered(n30="new")}, tag="v2")
    fork.git("fetch", "-q", "--tags")
    fork.git("switch", "-qC", "port", "v2")
    fork.git("merge", "-s", "ours", "-m", "Start the rebase", commits[-1])
    fork.git("cherry-pick", *commits)
    bring(patchq, fork, "v2..port")
    assert (list(entries(patchq, "v2")), tree_of(patchq, work)) == (["one", "two"], fork.tree())
