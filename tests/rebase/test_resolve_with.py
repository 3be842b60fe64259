"""`--resolve-with`: the user's own command tries the conflicts, and its work is only a suggestion."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.bump.projects import Projects
from tests.support.repo import Repo, numbered

pytestmark = pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")

# Keeps both sides of each conflict in the files that are named, or else in all.
KEEP_BOTH = r"""
import os, re, subprocess, sys
listed = subprocess.check_output(["git", "diff", "--name-only", "--diff-filter=U"], text=True).split()
for path in sys.argv[1:] or listed:
    text = open(path).read()
    open(path, "w").write(re.sub(r"(?ms)^<{7}.*?\n(.*?)^\|{7}.*?^={7}\n(.*?)^>{7}.*?\n", r"\1\2", text))
    subprocess.check_call(["git", "add", path])
print("resolved", os.environ["PATCHQ_PATCH"])
"""


def code(**lines):
    return "".join(f"value_{n} = {lines.get(f'n{n}', n)}\n" for n in range(1, 41))


@pytest.fixture
def keep_both(tmp_path):
    (tmp_path / "keep_both.py").write_text(KEEP_BOTH)
    return shlex.join([sys.executable, str(tmp_path / "keep_both.py")])


@pytest.fixture
def lib(patchq, upstream):
    """`one` conflicts in a.py and b.txt, and `two` in c.txt. patchq has no suggestion for them."""
    upstream.commit("Start", {"a.py": code(), "b.txt": numbered(), "c.txt": numbered(word="row")}, tag="v1")
    patchq.start(upstream.path, extra="test: [make, check]")
    one = {"a.py": code(n10="ours(x)"), "b.txt": numbered(n10="ours")}
    patchq.carry(
        upstream, "v1", {"one\n\nWhy it is needed.": one, "two": {"c.txt": numbered(word="row", n5="mine")}}
    )
    theirs = {
        "a.py": code(n10="theirs"),
        "b.txt": numbered(n10="theirs"),
        "c.txt": numbered(word="row", n5="yours"),
    }
    upstream.commit("Rework the values", theirs, tag="v2")
    return patchq


def start(lib, command, *flags, code=1, env=None):
    return lib(
        "rebase", "lib", "--onto", "v2", "--resolve-with", command, "--json", *flags, code=code, env=env
    )


def suggestions(done, index=0):
    conflicts = json.loads(done.stdout)["patches"][index]["conflicts"]
    return [one for conflict in conflicts for one in conflict["suggestions"]]


def logs(done):
    return [Path(path) for path in re.findall(r"Its log is\s+(\S+)", done.stderr)]


def work(lib, path):
    return lib.root / ".patchq/rebase/lib/work" / path


def test_its_work_is_a_suggestion_until_it_is_accepted(lib, keep_both):
    before = lib.files()
    done = start(lib, keep_both)
    first = suggestions(done)[0]
    assert keep_both in first["reason"] and "+value_10 = ours(x)" in first["diff"] and suggestions(done, 1)
    assert lib.files() == before and "<<<<<<<" in work(lib, "a.py").read_text()
    assert [log.read_text() for log in logs(done)] == ["resolved one\n", "resolved two\n"]
    assert suggestions(lib("rebase", "lib", "--json", code=1))[0] == first
    assert not logs(lib("rebase", "lib", "--resolve-with", keep_both, code=1))

    one, two = lib.json("rebase", "lib", "--accept", first["id"], code=1)["patches"]
    assert (one["settled"], keep_both in one["reason"], two["settled"]) == ("resolved", True, None)
    assert lib.json("rebase", "lib", "--accept", "two")["written"]
    assert b" theirs\n+ours\n" in lib.files()["lib/v2/one.patch"]


@pytest.mark.parametrize("flags", [(), ("--dry-run",)])
def test_accepting_goes_from_stop_to_stop(patchq, upstream, keep_both, flags):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    patches = {"one": {"a.txt": numbered(n10="ours")}, "two": {"a.txt": numbered(n10="ours too", n20="mine")}}
    patchq.carry(upstream, "v1", patches)
    upstream.commit("Go on", {"a.txt": numbered(n10="theirs", n20="yours")}, tag="v2")
    report = json.loads(start(patchq, keep_both, "--accept-suggestions", *flags, code=0).stdout)
    assert [patch["settled"] for patch in report["patches"]] == ["resolved", "resolved"]
    assert (report["written"], "lib/v2/two.patch" in patchq.files()) == (not flags, not flags)


def test_an_earlier_accept_does_not_cover_it(lib, keep_both):
    lib("rebase", "lib", "--onto", "v2", "--accept-suggestions", code=1)
    lib("rebase", "lib", "--resolve-with", keep_both, code=1)
    assert lib.json("rebase", "lib", "--continue", code=1)["patches"][0]["settled"] is None


def test_the_brief_and_the_environment(lib, upstream):
    secrets = dict.fromkeys(("GH_TOKEN", "GITHUB_TOKEN", "GITEA_TOKEN", "GIT_CONFIG_VALUE_0"), "s3cret")
    text = logs(start(lib, 'cat "$PATCHQ_BRIEF"; env; git status --short', env=secrets))[0].read_text()
    for wanted in ("Why it is needed.", "+value_10 = ours(x)", "Rework the values", "make check", "UU a.py"):
        assert wanted in text
    assert upstream.rev("v2") in text and "s3cret" not in text


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("true", "staged none"),
        ("BOTH; exit 3", "exited with 3"),
        ("no-such-program", "exited with 127"),
        ("git add -A", "a.py:10 still has a conflict marker"),
        ("BOTH; printf '<<<<<<< a\\n' > new.txt; git add new.txt", "new.txt:1 has a conflict marker"),
        ("BOTH; echo 'if x' >> a.py; git add a.py", "a.py doesn't parse"),
        ("git checkout --ours . && git add -A", "leaves out 1 line of a.py"),
        ("BOTH; rm -rf .git", "staged none"),
    ],
)
def test_bad_work_is_refused(lib, keep_both, command, why):
    done = start(lib, command.replace("BOTH", keep_both), "--accept-suggestions")
    assert why in " ".join(done.stderr.split()) and not suggestions(done)
    assert json.loads(done.stdout)["patches"][0]["settled"] is None


def test_it_is_ended_when_its_time_is_up(lib):
    assert "ended after 0.1 seconds" in start(lib, "sleep 600", "--resolve-timeout", "0.1").stderr
    for flags in (["--resolve-timeout", "5"], ["--resolve-with", " "], ["--resolve-with", "true", "--abort"]):
        lib("rebase", "lib", *flags, code=2)


def test_a_clone_that_lacks_other_files_still_gets_its_stop(lib, upstream, keep_both):
    upstream.commit("More", {"large.bin": "not here\n"}, tag="v3")
    blob = upstream.rev("v3:large.bin")
    (upstream.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    done = lib("rebase", "lib", "--onto", "v3", "--resolve-with", keep_both, code=1)
    assert "can't run without a checkout" in done.stderr and work(lib, "a.py").is_file()


def test_it_may_resolve_some_files_and_take_decides_the_rest(lib, keep_both):
    (suggestion,) = suggestions(start(lib, f"{keep_both} a.py && echo unstaged >> b.txt"))
    lib("rebase", "lib", "--accept", suggestion["id"], "--take", "upstream", "--drop", "two")
    patch = lib.files()["lib/v2/one.patch"]
    assert b"+value_10 = ours(x)" in patch and b"b.txt" not in patch


def test_the_users_edits_stay_and_come_first(lib, keep_both):
    lib("rebase", "lib", "--onto", "v2", code=1)
    work(lib, "b.txt").write_text(numbered(n10="theirs and ours"))
    before = lib.files(".patchq/rebase/lib/work")
    done = lib("rebase", "lib", "--resolve-with", keep_both, "--json", code=1)
    assert lib.files(".patchq/rebase/lib/work") == before
    assert "you have edited" in lib("rebase", "lib", "--accept", suggestions(done)[0]["id"], code=2).stderr
    lib("rebase", "lib", "--accept-suggestions")
    patch = lib.files()["lib/v2/one.patch"]
    assert b"+theirs and ours" in patch and b"+value_10 = ours(x)" in patch


def test_a_pending_checkout_with_half_done_work_is_left_alone(lib, keep_both, tmp_path):
    lib("rebase", "lib", "--onto", "v2", code=1)
    lib("checkout", "lib", tmp_path / "tree", "--pending")
    tree = Repo(tmp_path / "tree")
    tree.write({"a.py": "half done\n"})
    status = tree.git("status", "--porcelain")
    one, two = lib.json("rebase", "lib", "--resolve-with", keep_both, "--accept-suggestions", code=1)[
        "patches"
    ]
    assert (one["settled"], two["settled"]) == (None, "resolved")
    assert (tree.git("status", "--porcelain"), (tree.path / "a.py").read_text()) == (status, "half done\n")


def test_a_patch_that_waits_for_opened_files_goes_on_waiting(lib, keep_both):
    start(lib, keep_both)
    lib("rebase", "lib", "--accept", "one", "--open", "c.txt", code=1)
    work(lib, "c.txt").write_text(numbered(word="row", n5="yours", n30="by hand"))
    lib("rebase", "lib", "--resolve-with", keep_both, "--share", code=1)
    lib("rebase", "lib", "--continue", "--accept", "two")
    assert b"+by hand" in lib.files()["lib/v2/one.patch"]


@pytest.mark.parametrize("continues_first", [False, True])
def test_it_adds_nothing_to_a_patch_that_the_user_has_resolved(lib, keep_both, continues_first):
    start(lib, f"{keep_both}; echo x > $PATCHQ_PATCH.extra; git add -A")
    work(lib, "a.py").write_text(code(n10="theirs + ours(x)"))
    work(lib, "b.txt").write_text(numbered(n10="theirs and ours"))
    if continues_first:
        lib("rebase", "lib", "--continue", code=1)
    lib("rebase", "lib", "--accept-suggestions")
    assert [b".extra" in lib.files()[f"lib/v2/{name}.patch"] for name in ("one", "two")] == [False, True]


def test_a_relative_program_is_the_users_own(lib, keep_both):
    script = lib.root / "resolve.sh"
    script.write_text(f"#!/bin/sh\n{keep_both}\n")
    script.chmod(0o755)
    start(lib, "./resolve.sh", "--accept-suggestions", code=0)


def test_an_accepted_suggestion_is_shared_without_the_command(lib, keep_both):
    start(lib, keep_both)
    lib("rebase", "lib", "--accept", "one", "--share", code=1)
    files = lib.files("pending")
    assert b"--resolve-with" in files["lib/one.patch"] and "lib/two.patch" not in files
    assert b"keep_both" not in b"".join(files.values())


@pytest.mark.parametrize("wanted", ["ours", "something else"])
def test_a_bump_tests_its_work_before_writing(patchq, tmp_path, keep_both, wanted):
    projects = Projects(patchq, tmp_path)
    test = [sys.executable, "-c", f"assert {wanted!r} in open('a.txt').read()"]
    for name in "ab":
        projects.add(name, "conflict", f"default: v1\ntest: {json.dumps(test)}")
    flags = "--resolve-with", keep_both, "--accept-suggestions", "--test", "--run-stages"
    passes = wanted == "ours"
    report = patchq.json("bump", *flags, code=0 if passes else 1)
    assert (report["written"], len(report["tests"])) == (passes, 2)


@pytest.mark.parametrize("command", [("rebase", "lib", "--onto", "v2"), ("bump",)])
@pytest.mark.parametrize("flags", [(), ("--accept-suggestions",)])
def test_an_interrupted_run_keeps_its_suggestions(lib, keep_both, tmp_path, command, flags):
    runs, interrupted = (shlex.quote(str(tmp_path / name)) for name in ("runs", "interrupted"))
    script = (
        f"echo $PATCHQ_PATCH >> {runs}; "
        f"if [ $PATCHQ_PATCH = two ] && mkdir {interrupted}; then kill -INT $PPID; sleep 20; exit; fi; "
        + keep_both
    )
    lib(*command, "--resolve-with", script, *flags, code=130, spawn=True)
    assert lib.json(*command, "--resolve-with", script, "--accept-suggestions")["written"]
    assert (tmp_path / "runs").read_text().split() == ["one", "two", "two"]


def test_show_lists_its_suggestion_for_the_pending_target(lib, keep_both, upstream):
    wanted = suggestions(start(lib, keep_both))[0]
    shown = lib("show", "lib", "one", "--onto", "v2").stdout
    assert wanted["id"] in shown and "+value_10 = ours(x)" in shown
    upstream.commit("Go further", {"d.txt": "new\n"}, tag="v3")
    assert wanted["id"] not in lib("show", "lib", "one", "--onto", "v3").stdout


@pytest.fixture
def stacked(patchq, upstream):
    """`zero` applies. `one` conflicts, and also rewrites one of the lines that `zero` adds."""
    upstream.commit("Start", {"a.txt": numbered(), "b.txt": numbered(word="row")}, tag="v1")
    zero = {"a.txt": numbered(n20="early", n30="needed"), "b.txt": numbered(word="row", n3="needed")}
    one = {"a.txt": numbered(n10="ours", n20="late", n30="needed")}
    patchq.carry(upstream, "v1", {"zero": zero, "one": one})
    upstream.commit("Go on", {"a.txt": numbered(n10="theirs")}, tag="v2")
    return patchq


@pytest.mark.parametrize(
    "more",
    ["git rm -q b.txt", "git checkout HEAD~ -- b.txt", "grep -v needed a.txt > t; mv t a.txt; git add a.txt"],
)
def test_it_may_not_undo_an_earlier_patch(stacked, keep_both, more):
    done = start(stacked, f"{keep_both}; {more}", "--accept-suggestions")
    assert "it undoes a part of the earlier patch zero" in done.stderr


def test_a_staged_file_that_the_patch_does_not_touch_is_named(stacked, keep_both):
    done = start(stacked, f"{keep_both} > run.log; git add -A", "--accept-suggestions", code=0)
    assert "also changes run.log" in done.stderr and b"-early\n+late\n" in stacked.files()["lib/v2/one.patch"]


def test_a_person_s_resolution_of_a_patch_that_changed_is_set_aside(lib, keep_both):
    lib("rebase", "lib", "--onto", "v2", code=1)
    work(lib, "a.py").write_text(code(n10="by_hand(ours(x))"))
    lib("rebase", "lib", "--take", "patch", code=1)
    patch = lib.root / "series/lib/v1/one.patch"
    patch.write_text(patch.read_text().replace("ours(x)", "ours(y)"))
    done = lib("rebase", "lib", "--resolve-with", keep_both, "--accept-suggestions")
    assert "replaces an earlier resolution of one" in done.stderr
    assert b"by_hand" in b"".join(lib.files(".patchq/set-aside").values())


def test_a_change_to_upstream_s_lines_outside_the_conflict_is_named(stacked, upstream, keep_both):
    upstream.commit("Go further", {"a.txt": numbered(n10="theirs", n38="newer")}, tag="v3")
    flags = "rebase", "lib", "--onto", "v3", "--resolve-with"
    assert "also changes" not in stacked(*flags, keep_both, code=1).stderr
    done = stacked(*flags, "git checkout --theirs a.txt; git add a.txt", code=1)
    assert "new lines of upstream's in a.txt" in done.stderr


def test_abort_does_not_say_that_its_work_is_remembered(lib, keep_both):
    start(lib, keep_both)
    lib("rebase", "lib", "--accept", "one", code=1)
    assert "the resolved files are kept in" in lib("rebase", "lib", "--abort").stderr
