"""Clones and settings that git allows, and hints that name the true cause."""

import shutil

import pytest

from tests.support.cli import verdicts
from tests.support.repo import Repo, numbered

FIXED = numbered(n10="a fix that lands upstream")


@pytest.fixture
def queue(patchq, upstream):
    upstream.commit("Start", {"src/a.txt": numbered(), "doc/b.txt": numbered()}, tag="v1")
    folder, _ = patchq.queue(upstream, "v1", {"fix": {"src/a.txt": FIXED}, "own": {"doc/b.txt": FIXED}})
    upstream.commit("Fix", {"src/a.txt": FIXED})
    upstream.commit("More", {"new/c.txt": "more\n"}, tag="v2")
    return folder


def import_and_rebase(patchq, url, queue):
    patchq.start(url)("import", "lib", queue, "--base", "v1")
    assert verdicts(patchq.json("rebase", "lib", "--onto", "v2")) == {"fix": "upstreamed", "own": "applies"}


def test_a_treeless_clone(patchq, upstream, queue, tmp_path):
    upstream.git("clone", "-q", "--filter=tree:0", upstream.url, tmp_path / "clone")
    packs = sorted((tmp_path / "clone/.git/objects").rglob("*"))
    import_and_rebase(patchq, tmp_path / "clone", queue)
    patchq("checkout", "lib", tmp_path / "tree", "--version", "v1")
    assert (tmp_path / "tree/src/a.txt").read_text() == FIXED
    assert sorted((tmp_path / "clone/.git/objects").rglob("*")) == packs
    Repo(tmp_path / "clone").commit("Not pushed", {"doc/b.txt": FIXED})
    assert verdicts(patchq.json("rebase", "lib", "--onto", "HEAD", "--dry-run")) == {"own": "upstreamed"}


def test_a_bare_repository_given_by_path_is_explicit(patchq, upstream, queue, tmp_path, sealed_environment):
    upstream.git("clone", "-q", "--bare", ".", tmp_path / "bare.git")
    (sealed_environment / ".gitconfig").write_text("[safe]\nbareRepository = explicit\n")
    import_and_rebase(patchq, tmp_path / "bare.git", queue)
    for _ in range(2):
        patchq("export", "lib", "--format", "branch", "--out", tmp_path / "out.git")


def test_hooks_from_config_do_not_run(patchq, upstream, queue, tmp_path, sealed_environment):
    marker = tmp_path / "ran"
    hook = f'[hook "spy"]\nevent = reference-transaction\ncommand = "echo >>{marker.as_posix()}"\n'
    (sealed_environment / ".gitconfig").write_text(hook)
    import_and_rebase(patchq, upstream.url, queue)
    assert not marker.exists()


@pytest.mark.parametrize("by", ["path", "url"])
def test_another_users_repository(patchq, upstream, queue, by):
    if by == "url" and tuple(map(int, upstream.git("version").split()[2].split(".")[:2])) > (2, 45):
        pytest.skip("this git lets anyone fetch from another user's repository")
    env = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    done = patchq.start(getattr(upstream, by))("import", "lib", queue, "--base", "v1", env=env, code=2)
    assert "--add safe.directory" in done.stderr


@pytest.mark.parametrize("by", ["path", "url"])
def test_a_sha256_upstream(patchq, upstream, queue, by):
    shutil.rmtree(upstream.path / ".git")
    upstream.git("init", "-q", "-b", "main", "--object-format=sha256")
    upstream.commit("Start", tag="v1")
    assert (
        "SHA-256"
        in patchq.start(getattr(upstream, by))("import", "lib", queue, "--base", "v1", code=2).stderr
    )
