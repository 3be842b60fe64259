import pytest

from tests.editing.conftest import entries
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
    assert entries(patchq, "began") == {"second": {"os": ["linux"]}}


def test_a_conflict_or_a_bad_range_imports_nothing(patchq, upstream, fork):
    fork.commit("fine", {"c.txt": "c\n"})
    fork.commit("clash", {"a.txt": numbered(n5="fork")})
    upstream.commit("Theirs", {"a.txt": numbered(n5="upstream")}, tag="v2")
    assert "conflicts in a.txt" in bring(patchq, fork, "v2..port", code=1).stderr
    assert "no range" in bring(patchq, fork, "port", code=2).stderr
    assert "holds no commit" in bring(patchq, fork, "v1..v1", code=2).stderr
    assert patchq.files() == {}
