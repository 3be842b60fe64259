import os
import subprocess
from pathlib import Path

import pytest

from patchq.git.folders import remove_folder
from tests.editing.conftest import STAGES, edit
from tests.support.repo import Repo, numbered


def test_commits_are_what_git_am_gives_whatever_the_users_config(
    patchq, upstream, base, work, sealed_environment
):
    message = "[ROCm] Fix é\n\n# A heading\nand a body"
    last = patchq.carry(upstream, "v1", {"x": {"c.txt": "crlf\r\n"}, message: {"a.txt": numbered(n1="x")}})
    hook = sealed_environment / "hooks/reference-transaction"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    (sealed_environment / ".gitconfig").write_text(
        f"[core]\nautocrlf = true\nhooksPath = {hook.parent.as_posix()}\n[commit]\ngpgSign = true\n"
    )
    stamps = {file: file.stat().st_mtime_ns for file in upstream.path.rglob("*")}
    patchq("checkout", "lib", work.path)
    assert stamps == {file: file.stat().st_mtime_ns for file in upstream.path.rglob("*")}
    assert work.tree() == upstream.tree(last)
    assert work.git("log", "-1", "--format=%an %ae %ad") == upstream.git(
        "log", "-1", "--format=%an %ae %ad", last
    )
    assert work.git("log", "-1", "--format=%B") == message
    assert work.git("describe", "--tags").startswith("v1-2-")
    assert (work.path / "a.txt").read_bytes() == numbered(n1="x").encode()
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=work.path) == b""


def test_a_remote_checkout_outlives_the_cache(patchq, upstream, base, work):
    upstream.commit("Edit", {"b.txt": numbered(word="row", n1="new")}, tag="v2")
    last = patchq.start(upstream.url).carry(upstream, "v2", {"one": {"a.txt": numbered(n5="one")}})
    patchq("checkout", "lib", work.path)
    remove_folder(Path(os.environ["PATCHQ_CACHE_DIR"]))
    work.git("fsck")
    assert work.tree() == upstream.tree(last)
    assert work.git("show", "base~:b.txt").startswith("row number 1\n")
    work.commit("two", {"b.txt": "two\n"})
    assert "added two" in patchq("save", work.path).stdout


def test_stages_and_submodules(patchq, upstream, dep, work):
    patchq.start(upstream.path, extra=STAGES)
    folder, last = patchq.queue(dep, "d1", {"inner": {"d.txt": numbered(n2="inner")}})
    patchq("import", "lib", folder, "--base", "v2", "--submodule", "dep")
    assert (
        "--run-stages" in patchq("checkout", "lib", work.path, code=2, env={"PATCHQ_RUN_STAGES": ""}).stderr
    )
    assert not work.path.exists()
    patchq("checkout", "lib", work.path, "--needed-submodules")
    inner = Repo(work.path / "dep")
    assert inner.tree("HEAD~") == dep.tree(last)
    assert inner.git("show", "HEAD:d.hip") == numbered(word="hip", n2="inner").strip()
    assert work.git("diff", "--name-only", "base") == "a.hip"
    assert (work.path / "made.log").read_text() == "ignored output\n"
    assert not (work.path / "other/d.txt").exists()
    patchq("checkout", "lib", work.path)
    work.git("submodule", "update")
    assert (work.path / "other/d.txt").exists()
    assert inner.tree("HEAD~") == dep.tree(last)
    assert work.git("status", "--porcelain") == ""


def test_an_unneeded_submodule_may_be_unreachable(patchq, upstream, dep, work):
    patchq.start(upstream.url).carry(upstream, "v2", {"one": {"a.txt": "one\n"}})
    remove_folder(dep.path)
    assert "submodule dep is left empty" in patchq("checkout", "lib", work.path).stderr
    assert (work.path / "other/d.txt").exists()


def test_refreshing_destroys_nothing(patchq, upstream, three, work):
    patchq.carry(upstream, "v1", {"four": {"new.txt": "four\n"}})
    edit(work, "a.txt", "one", "mine")
    assert "uncommitted" in patchq("checkout", "lib", work.path, "--force", code=1).stderr
    mine = work.commit("mine")
    assert "aren't saved" in patchq("checkout", "lib", work.path, code=1).stderr
    work.write({"new.txt": "untracked\n", "build.log": "built\n"})
    assert "new.txt" in patchq("checkout", "lib", work.path, "--force", code=1).stderr
    assert work.rev("HEAD") == mine
    work.write({"new.txt": None})
    patchq("checkout", "lib", work.path, "--force")
    assert work.rev(f"unsaved-{mine[:8]}") == mine
    assert work.rev("HEAD~^{tree}") == upstream.tree(three)
    assert (work.path / "build.log").exists()
    assert work.git("status", "--porcelain") == ""


def test_a_foreign_folder_is_left_alone(patchq, upstream, three):
    assert "neither empty" in patchq("checkout", "lib", upstream.path, "--force", code=2).stderr
    assert "isn't a checkout" in patchq("save", upstream.path, code=2).stderr


def test_a_nested_submodule(patchq, upstream, dep, work):
    dep.git("submodule", "add", "-q", "../other", "deep")
    nested = dep.commit("Nest")
    upstream.git("update-index", "--cacheinfo", f"160000,{nested},dep")
    upstream.git("commit", "-m", "Bump")
    upstream.git("tag", "v3")
    patchq.start(upstream.url).carry(upstream, "v2", {"one": {"a.txt": "one\n"}})
    patchq("rebase", "lib", "--onto", "v3")
    patchq("checkout", "lib", work.path)
    Repo(work.path / "dep/deep").commit("deep", {"d.txt": "deep\n"})
    Repo(work.path / "dep").commit("Only the pointer")
    assert "added deep, submodule: dep/deep" in patchq("save", work.path).stdout
    again = Repo(work.path.parent / "again")
    patchq("checkout", "lib", again.path, "--needed-submodules")
    assert (again.path / "dep/deep/d.txt").read_text() == "deep\n"
    assert again.git("status", "--porcelain") == ""


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none"])
def test_a_local_clone_that_lacks_history_or_files(patchq, upstream, base, work, option):
    upstream.commit("Edit", {"b.txt": "new\n"}, tag="v2")
    clone = work.path.parent / "clone"
    upstream.git("clone", "-q", "--bare", option, upstream.url, clone)
    last = patchq.start(clone).carry(upstream, "v2", {"one": {"a.txt": "one\n"}})
    patchq("checkout", "lib", work.path)
    remove_folder(Path(os.environ["PATCHQ_CACHE_DIR"]))
    work.git("fsck")
    assert work.tree() == upstream.tree(last)
    assert "new" in work.git("log", "-p")
