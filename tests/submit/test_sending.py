"""What is published, and where."""

import os
import subprocess

import pytest

from patchq.commands.pr.branch import branch_name
from patchq.model.errors import BadInput
from tests.submit.conftest import BRANCH, FIX
from tests.support.cli import COMMAND, environment
from tests.support.repo import Repo, numbered


def snapshot(folder):
    return {
        path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*") if path.is_file()
    }


def test_the_commit_sits_on_the_tip_and_keeps_its_author_subject_and_trailers(lib, identity):
    message = "[ROCm] Fix é\n\nWhy.\n\nReviewed-by: A <a@example.org>"
    lib.carry({"other": {"b.txt": "b\n"}, message: {"a.txt": numbered(n5="fixed")}})
    tip = lib.advance("Go on", {"a.txt": numbered(n30="newer")})
    options = ["--signoff", "--draft", "--branch", "users/{user}/{version}", "--yes"]
    report = lib.patchq.json("pr", "lib", "2", *options)

    signed = f"{message}\nSigned-off-by: Me Myself <me@example.org>"
    assert (
        lib.fork.git("log", "-1", "--format=%P|%an|%cn|%B", "users/me/v1")
        == f"{tip}|Test Author|Me Myself|{signed}"
    )
    assert lib.fork.raw("show", "users/me/v1:a.txt").decode() == numbered(n5="fixed", n30="newer")
    assert lib.fork.git("diff", "--name-only", tip, "users/me/v1") == "a.txt"
    lib.fork.git("fsck", "--strict")
    assert (f"{lib.pull['title']}\n\n{lib.pull['body']}", lib.pull["draft"]) == (signed, True)
    assert (report["url"], report["created"]) == (lib.pull["html_url"], True)
    assert lib.record.count(report["url"]) == 1


def test_nothing_is_published_without_a_yes(lib, carried):
    before = snapshot(lib.patchq.root)
    dry = lib.patchq("pr", "lib", "fix", "--dry-run", env={"GH_ENTERPRISE_TOKEN": ""})
    assert "+call the fixed routine" in dry.stdout
    assert not [request for request in lib.server.requests if "/api/" in request.path]
    unasked = lib.patchq("pr", "lib", "fix", code=2)
    assert BRANCH in unasked.stdout
    assert "--yes" in unasked.stderr
    assert "GH_ENTERPRISE_TOKEN" in lib.send("fix", code=2, env={"GH_ENTERPRISE_TOKEN": ""}).stderr
    assert "user.name" in lib.send("fix", "--signoff", code=2).stderr
    assert "--offline" in lib.send("fix", "--offline", code=2).stderr
    assert "can't read" in lib.send("fix", "--body-file", "absent.md", code=2).stderr
    assert (lib.writes(), snapshot(lib.patchq.root)) == ([], before)


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_is_asked(lib, carried):
    for answer, code, pulls in ((b"n\n", 1, 0), (b"y\n", 0, 1)):
        ours, theirs = os.openpty()
        with os.fdopen(ours, "wb", 0) as keyboard, os.fdopen(theirs, "rb") as screen:
            keyboard.write(answer)
            streams = {"stdin": screen, "stderr": screen, "stdout": subprocess.PIPE}
            env = environment(TERM="dumb")
            done = subprocess.run(
                [*COMMAND, "pr", "lib", "fix"], cwd=lib.patchq.root, env=env, timeout=60, **streams
            )
        assert (done.returncode, len(lib.server.pulls)) == (code, pulls)


def test_a_fork_far_behind_gets_the_files_that_the_cache_never_held(lib):
    lib.server.create_repo("me/proj", lib.upstream, parent="up/proj")
    own = Repo(lib.upstream.path.parent / "own")
    lib.fork.git("clone", "-q", ".", own.path)
    own.commit("The fork's own work", {"own.txt": "own\n"})
    own.git("push", "-q")
    lib.advance("Add", {"deep/new.txt": "1\n", "b.txt": None, "deep/b.txt": numbered(word="other")})
    lib.advance("Edit", {"deep/new.txt": "2\n", "b.txt": numbered(word="other")})
    lib.carry().send("fix")
    assert lib.fork.git("show", f"{BRANCH}~2:deep/new.txt") == "1"
    lib.fork.git("fsck")


def test_a_local_clone_is_not_written_and_its_own_commits_are_not_published(lib):
    lib.patchq.start(lib.upstream.path, extra=f"forge: {{api: '{lib.server.api}', repo: up/proj}}")
    lib.carry()
    ahead = Repo(lib.upstream.path.parent / "ahead")
    lib.upstream.git("clone", "-q", ".", ahead.path)
    ahead.commit("Newer than the clone", {"new.txt": "new\n"})
    ahead.git("push", "-q", lib.server.repo("up/proj").path, "main")
    before = snapshot(lib.upstream.path)
    lib.send("fix")
    assert snapshot(lib.upstream.path) == before
    head = lib.fork.rev(BRANCH)

    lib.upstream.commit("Private", {"secret.txt": "secret\n"})
    assert "published too" in lib.send("fix", code=1).stderr
    assert lib.fork.rev(BRANCH) == head


def test_another_base_is_remembered_by_the_pr(lib):
    release = lib.server.repo("up/proj")
    release.git("branch", "release/1", "v1")
    lib.advance("Go on", {"new.txt": "new\n"})
    lib.carry().send("fix", "--base", "release/1")
    assert not lib.patchq.json("pr", "lib", "fix", "--yes")["pushed"]
    assert (lib.pull["base"]["ref"], lib.fork.rev(f"{BRANCH}^")) == ("release/1", release.rev("v1"))
    assert "--new" in lib.send("fix", "--base", "main", code=1).stderr


def test_a_branch_in_the_upstream_itself_is_never_one_of_its_own(lib):
    lib.patchq.start(lib.url, extra="forge: {fork: up/proj, branch_template: 'users/{user}/{name}'}")
    repo = lib.server.repo("up/proj")
    repo.git("branch", "release", "v1")
    lib.carry().send("fix", "--branch", "main", code=2)
    lib.send("fix", "--branch", "release", code=1)
    lib.send("fix")
    assert repo.rev("main") == repo.rev("release") == repo.rev("users/me/fix^")


def test_a_moved_project_gets_its_prefix(lib, tmp_path):
    mono = Repo.create(tmp_path / "mono")
    mono.commit("Import", {"projects/lib/a.txt": numbered(), "projects/lib/b.txt": numbered(word="other")})
    mono.git("branch", "develop")
    url = lib.server.create_repo("up/mono", mono)
    lib.patchq.start(lib.url, extra=f"moved_to: {{url: '{url}', branch: develop, subdir: projects/lib}}")
    lib.carry().send("fix")
    assert lib.server.pulls["up/mono", 1]["base"]["ref"] == "develop"
    assert lib.server.repo("me/mono").git("diff", "--name-only", "develop", BRANCH) == "projects/lib/a.txt"


def test_a_submodule_patch_goes_to_the_default_branch_of_its_own_repository(lib, tmp_path):
    inner = Repo.create(tmp_path / "inner")
    inner.git("checkout", "-q", "-b", "trunk")
    pinned = inner.commit("Start", {"c.txt": numbered()})
    tip = inner.commit("Go on", {"c.txt": numbered(n30="newer")})
    lib.server.create_repo("up/inner", inner)
    lib.upstream.git("clone", "-q", inner.path, "sub")
    lib.upstream.git("-C", "sub", "checkout", "-q", pinned)
    base = lib.advance("Add", {".gitmodules": '[submodule "sub"]\npath = sub\nurl = ../inner.git\n'})
    own, _ = lib.patchq.queue(lib.upstream, base, {"own": {"b.txt": "b\n"}})
    lib.patchq("import", "lib", own, "--base", base, "--version", "v1")
    folder, _ = lib.patchq.queue(inner, pinned, {"fix": {"c.txt": numbered(n5="fixed")}})
    lib.patchq("import", "lib", folder, "--base", base, "--version", "v1", "--submodule", "sub")

    assert "one repository" in lib.send("own", "fix", code=1).stderr
    lib.send("fix")
    fork = lib.server.repo("me/inner")
    assert (lib.server.pulls["up/inner", 1]["base"]["ref"], fork.rev(f"{BRANCH}^")) == ("trunk", tip)
    assert fork.raw("show", f"{BRANCH}:c.txt").decode() == numbered(n5="fixed", n30="newer")


@pytest.mark.parametrize(
    "template",
    [
        "",
        "{nope}",
        "{name",
        "{name.__class__}",
        "a b",
        "a..b",
        "a:b",
        "-x",
        "x/",
        "x.lock",
        "refs/tags/x",
        "HEAD",
    ],
)
def test_a_bad_template_is_refused(template):
    with pytest.raises(BadInput):
        branch_name(template, {"name": "fix"})


def test_any_patch_name_makes_a_branch_name():
    assert branch_name("{user}/{name}", {"user": None, "name": ".my fix..[1]."}) == "{user}/my-fix--1-"


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none"])
def test_a_shallow_or_partial_clone_can_send(lib, tmp_path, option):
    lib.advance("Go on", {"b.txt": "b\n"})
    lib.upstream.git("clone", "-q", "--bare", option, lib.url, tmp_path / "clone")
    lib.patchq.start(tmp_path / "clone", extra=f"forge: {{api: '{lib.server.api}', repo: up/proj}}")
    lib.patchq.carry(lib.upstream, "main", FIX, "--version", "v1")
    lib.advance("Newer than the clone", {"new.txt": "new\n"})
    before = snapshot(tmp_path / "clone")
    lib.send("fix")
    assert lib.fork.git("diff", "--name-only", f"main...{BRANCH}") == "a.txt"
    assert snapshot(tmp_path / "clone") == before
