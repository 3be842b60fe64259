"""A fork's patches are applied once, and what they gave is kept for later runs."""

import pytest

from patchq.series import applying
from tests.support.repo import Repo, numbered


@pytest.fixture
def fork(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    with upstream.detached("v1"):
        for number in range(12):
            tip = upstream.commit(f"p{number}", {f"new{number}.txt": f"file {number}\n"})
        upstream.git("tag", "fork")
    patchq.start(upstream.path)("import", "lib", "--range", f"v1..{tip}")
    assert patchq.json("export")["exports"][0]["tree"] == upstream.tree(tip)
    return tip


@pytest.fixture
def applied(fork, monkeypatch):
    diffs, apply = [], applying._apply_plain_edits
    monkeypatch.setattr(applying, "_apply_plain_edits", lambda *args: diffs.append(args[2]) or apply(*args))
    return diffs


def test_the_next_run_applies_nothing(patchq, upstream, fork, applied, tmp_path):
    patchq("checkout", "lib", tmp_path / "tree")
    assert not applied
    assert Repo(tmp_path / "tree").tree() == upstream.tree(fork)
    assert (tmp_path / "tree/new11.txt").read_text() == "file 11\n"


def test_an_edited_patch_is_applied_again(patchq, applied, tmp_path):
    file = patchq.root / "series/lib/v1/p3.patch"
    file.write_text(file.read_text().replace("+file 3", "+edited"))
    for folder in ("first", "second"):  # upstream lacks the new blob, so that result can't be kept
        patchq("checkout", "lib", tmp_path / folder)
        assert (tmp_path / folder / "new3.txt").read_text() == "edited\n"
    assert len(applied) == 2


def test_a_fork_that_is_gone_upstream_still_stacks(patchq, upstream, fork):
    tree = upstream.tree(fork)
    upstream.git("tag", "-d", "fork")
    upstream.git("reflog", "expire", "--expire=now", "--all")
    upstream.git("prune")
    assert patchq.json("export", "--force")["exports"][0]["tree"] == tree
