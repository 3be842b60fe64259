"""After a kill, Ctrl-C or a full disk, the same command finishes the job, with no clean-up by hand.

A few steps of each command are tried. With EVERY_FAULT=1, all of them are.
"""

# ruff: noqa: F811 (fixtures of other folders)
import os
import shutil
import sys

import pytest

from tests.editing.conftest import STAGES, base, consent, dep, work  # noqa: F401
from tests.export.test_migrate import patches, sdk  # noqa: F401
from tests.submit.conftest import BRANCH, lib  # noqa: F401
from tests.support.direct import carry
from tests.support.github_fake import github  # noqa: F401
from tests.support.repo import Repo, numbered
from tests.upstream.test_archives import queue, server  # noqa: F401

ONE = {"one": {"a.txt": numbered(n5="one"), "new/n.txt": numbered(), "b.txt": None}}


@pytest.fixture
def reruns(patchq, faults):
    """Checks that `result` is the same after a fault and a rerun as after one undisturbed run."""

    def check(command, result, *watched, code=0):
        faults.begin(*watched)
        patchq(*command, code=code)
        expected = result()
        for fault, most in (("kill", 3), ("interrupt", 1), ("disk", 1)):
            for step in faults.each(command, fault, code, None if os.environ.get("EVERY_FAULT") else most):
                print("after", fault, "at step", step)
                patchq(*command, code=code)
                assert result() == expected

    return check


def seen_by_git(*repositories):
    listing = ("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/notes")
    status = ("status", "--porcelain=v2", "--branch", "--ignored")
    return [(one.git(*listing), one.git(*status), one.git("diff")) for one in repositories]


def test_a_first_checkout_with_submodules_and_a_stage(patchq, upstream, dep, work, reruns):
    patchq.start(upstream.path, extra=f"{STAGES}\nsubmodules: [dep]")
    carry(patchq, upstream, ONE, base="v2")
    command = ["checkout", "lib", work.path, "--needed-submodules"]
    reruns(
        command,
        lambda: (seen_by_git(work, Repo(work.path / "dep")), (work.path / "made.log").read_text()),
        work.path,
    )


@pytest.fixture
def checked_out(patchq, upstream, base, work):
    carry(patchq, upstream, ONE)
    patchq("checkout", "lib", work.path)
    work.write({"build.log": "hours of work\n"})


def test_a_refresh(patchq, checked_out, work, reruns):
    work.commit("Mine", {"mine.txt": "mine\n"})
    patchq("drop", "lib", "one")
    reruns(["checkout", "lib", work.path, "--force"], lambda: seen_by_git(work), work.path)


def test_save(patchq, checked_out, work, reruns):
    work.commit("two", {"two.txt": "two\n"})

    def result():
        assert "needs no change" in patchq("save", work.path).stdout
        return patchq.files(), seen_by_git(work)

    reruns(["save", work.path], result, work.path)


DYING_GIT = """\
#!/bin/sh
case "$*" in *"read-tree -m -u"*) ;; *) exec '{git}' "$@";; esac
cp .git/index index.before 2>/dev/null
'{git}' "$@"
rm -f .git/index b.txt
mv index.before .git/index 2>/dev/null
head -c 100 a.txt > half && mv half a.txt
: > .git/index.lock
kill -9 $PPID
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell script in git's place")
@pytest.mark.parametrize("is_refresh", [False, True])
def test_a_kill_while_git_writes_the_files(patchq, upstream, base, work, tmp_path, is_refresh):
    last = carry(patchq, upstream, ONE)
    if is_refresh:
        patchq("checkout", "lib", work.path)
        patchq("drop", "lib", "one")
    (script := tmp_path / "git").write_text(DYING_GIT.format(git=shutil.which("git")))
    script.chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "TMPDIR": str(tmp_path)}
    patchq("checkout", "lib", work.path, env=env, spawn=True, code=-9)
    assert "was interrupted" in patchq("save", work.path, code=1).stderr
    work.write({"gen.py": "edited since\n", "notes.log": "mine\n"})
    assert "uncommitted changes: gen.py\n" in patchq("checkout", "lib", work.path, code=1).stderr
    assert (work.path / "gen.py").read_text() == "edited since\n"
    work.git("restore", "gen.py")
    patchq("checkout", "lib", work.path)
    assert work.tree() == upstream.tree(base if is_refresh else last)
    assert work.git("status", "--porcelain", "--ignored") == "!! notes.log"


def test_a_pending_checkout_keeps_the_work_folders_edit(patchq, upstream, base, work, reruns):
    carry(patchq, upstream, ONE)
    upstream.commit("Clash", {"a.txt": numbered(n5="theirs")}, tag="v2")
    Repo(patchq.json("rebase", "lib", "--onto", "v2", code=1)["workdir"]).write(
        {"a.txt": numbered(n5="both")}
    )

    def result():
        seen = seen_by_git(work)
        work.git("add", "a.txt")
        patchq("rebase", "lib", "--continue")
        assert b"+both" in patchq.files()["lib/v2/one.patch"]
        return seen, patchq.files()

    reruns(["checkout", "lib", work.path, "--pending"], result, work.path)


def test_going_on_from_stop_to_stop_in_a_checkout(patchq, upstream, base, work, reruns):
    carry(patchq, upstream, {"one": {"a.txt": numbered(n5="one")}, "two": {"b.txt": "two\n"}})
    upstream.commit("Clash", {"a.txt": numbered(n5="theirs"), "b.txt": "theirs\n"}, tag="v2")
    patchq("rebase", "lib", "--onto", "v2", code=1)
    patchq("checkout", "lib", work.path, "--pending")
    work.write({"a.txt": numbered(n5="both")})
    work.git("add", "a.txt")

    def result():
        return work.git("status", "--porcelain", "-b"), work.git("show", "HEAD:a.txt"), work.git("diff")

    reruns(["rebase", "lib", "--continue"], result, work.path, code=1)


def test_export_plain(patchq, upstream, base, reruns):
    carry(patchq, upstream, {**ONE, "two": {"two.txt": "two\n"}})
    patchq("export", "--format", "plain")
    patchq("move", "lib", "two", "--to", "1")
    reruns(["export", "--format", "plain"], lambda: patchq.files("build"))


def test_export_branch(patchq, upstream, base, tmp_path, reruns):
    carry(patchq, upstream, ONE)
    fork = Repo(tmp_path / "fork")
    reruns(
        ["export", "--format", "branch", "--out", fork.path],
        lambda: (fork.git("fsck"), fork.rev("HEAD")),
        fork.path,
    )


def test_export_branch_after_git_was_killed_with_the_lock(patchq, upstream, base, tmp_path):
    carry(patchq, upstream, ONE)
    fork = Repo(tmp_path / "fork")
    tip = patchq.json("export", "--branch", "ours", "--out", fork.path)["exports"][0]["commit"]
    (fork.path / "refs/heads/ours").rename(fork.path / "refs/heads/ours.lock")
    patchq("export", "--branch", "ours", "--out", fork.path)
    assert fork.rev("ours") == tip


def test_test(patchq, checked_out, sealed_environment, reruns):
    command = ["test", "lib", "--", sys.executable, "-S", "-c", "open('b.txt'); open('built.log', 'w')"]
    patchq(*command, code=1)
    patchq("drop", "lib", "one")
    reruns(command, lambda: patchq(*command).returncode, sealed_environment / "cache")


def test_a_download(patchq, server, queue, sealed_environment, reruns):
    patchq("init")
    patchq("add", "lib", "--archive", server.template)
    patchq("import", "lib", *queue, "--base", "1.0")
    patchq("cache", "clear")
    reruns(["export"], lambda: patchq.files("build"), sealed_environment / "cache")


def test_migrate(patchq, sdk, reruns):
    def result():
        patchq("export")
        return patchq.files(), sorted(sdk.rglob("*.patch"))

    reruns(["migrate", sdk], result, sdk, code=1)


def test_pr(lib, patchq, faults):
    """The forge is no folder, so it is cleared by hand for the next fault."""
    lib.carry()
    patchq("status")
    faults.begin()
    command = ["pr", "lib", "fix", "--yes"]
    for fault in ("interrupt", "disk"):
        for _ in faults.each(command, fault, most=None if os.environ.get("EVERY_FAULT") else 2):
            patchq(*command)
            assert len(lib.server.pulls) == 1
            assert lib.pull["html_url"] in lib.record
            assert lib.fork.git("show", f"{BRANCH}:a.txt").count("call the fixed routine") == 1
            lib.server.pulls.clear()
            lib.fork.git("branch", "-D", BRANCH)
