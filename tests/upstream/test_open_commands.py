"""One git answers a session's questions, and gives what a process for each would give."""

import subprocess
from contextlib import closing

import pytest

from patchq import open_workspace
from patchq.git.content import diff_trees
from patchq.git.process import GitFailed
from patchq.git.repository import Repository
from patchq.git.store import Store
from tests.support.direct import carry
from tests.support.repo import numbered


@pytest.fixture
def store():
    with closing(Store()) as store:
        yield store


@pytest.fixture
def started(monkeypatch):
    """Lists the processes that start from here on."""
    children, start = [], subprocess.Popen.__init__

    def record(child, *args, **options):
        start(child, *args, **options)
        children.append(child)

    monkeypatch.setattr(subprocess.Popen, "__init__", record)
    return children


def test_names_are_resolved_afresh_by_one_process(upstream, store, started):
    first = upstream.commit("One", {"a": "1\n"}, tag="v1")
    started.clear()
    repository = Repository.open(upstream.path, store.batches)
    assert repository.commit_of("v2", "v1") == first
    assert repository.commit_of("v1:a", "two words", "") is None
    assert len(started) == 1
    second = upstream.commit("Two", {"a": "2\n"}, tag="v2")
    upstream.git("gc", "-q")
    assert [repository.commit_of(name) for name in ("v2", "main", second[:8])] == [second] * 3


@pytest.mark.parametrize("name", ["@{upstream}", "main@{99}", "nothing\nmain"])
def test_an_odd_name_doesnt_spoil_the_next_answer(upstream, store, name):
    first = upstream.commit("One", tag="v1")
    upstream.commit("Two")
    repository = Repository.open(upstream.path, store.batches)
    assert repository.commit_of(name) is None
    assert repository.commit_of("v1") == first


def test_a_linked_work_tree_has_its_own_head(upstream, store, tmp_path):
    first = upstream.commit("One")
    upstream.commit("Two")
    upstream.git("worktree", "add", "-q", "--detach", tmp_path / "linked", first)
    repository = Repository.open(tmp_path / "linked", store.batches)
    assert repository.commit_of("HEAD") == first
    assert repository.common_dir == (upstream.path / ".git").resolve()


def test_diffs_equal_gits_own(upstream, store):
    steps = [
        {"a": numbered(), "#": "#\n"},
        {"a": None, "b": numbered(n3="#"), "blob": b"\0\n#\n"},
        {},
        {"#": "#\r#\r\n#", "blob": None},
    ]
    trees = [upstream.tree(upstream.commit("Step", files)) for files in steps]
    store.borrow(upstream.path / ".git")
    for old, new in zip(trees, [*trees[1:], trees[0]], strict=True):
        expected = upstream.raw("diff-tree", "-p", "-M", "--binary", "--full-index", old, new)
        assert diff_trees(store, old, new) == expected
        with pytest.raises(GitFailed):
            diff_trees(store, old, "1" * 40)


def test_a_rebase_asks_once_and_leaves_nothing_running(patchq, upstream, started):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    carry(patchq, upstream, {f"p{n}": {f"{n}.txt": "x\n"} for n in range(4)})
    upstream.commit("Later", {"a.txt": numbered(n1="new")}, tag="v2")
    started.clear()
    assert open_workspace(patchq.root).rebase("lib", onto="v2").written
    assert sum(bool({"rev-parse", "cat-file"} & {*child.args}) for child in started) == 1
    assert all(child.returncode is not None for child in started)
