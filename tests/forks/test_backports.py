import os
import random
import subprocess
from pathlib import Path

import pytest

from patchq import open_workspace
from patchq.commands.pick import prerequisites
from tests.editing.conftest import STAGES, base, consent, entries, series_of  # noqa: F401
from tests.support.cli import verdicts
from tests.support.repo import Repo, numbered
from tests.support.sandbox import built_once


@pytest.fixture(autouse=True)
@built_once
def series(patchq, upstream, base):  # noqa: F811
    patchq.start(upstream.url, extra=STAGES).carry(
        upstream, "v1", {"own": {"b.txt": numbered(word="row", n5="own")}}
    )


def test_several_commits_are_one_change(patchq, upstream):
    commits = [upstream.commit(f"step{n}", {"a.txt": numbered(n20=f"step {n}")}) for n in range(3)]
    before = patchq.files()
    assert patchq.json("pick", "lib", *commits[:2])["needs"] == []
    assert "already has that change" in patchq("pick", "lib", "v1..main").stderr
    assert [entry.get("origin") for entry in entries(patchq).values()] == [None, *commits]
    patchq("undo")
    patchq("undo")
    assert patchq.files() == before
    assert "--name" in patchq("pick", "lib", "v1..main", "--name", "x", code=2).stderr
    assert "no commit" in patchq("pick", "lib", "main..v1", code=2).stderr


def test_a_range_that_renames_a_file_and_then_edits_it(patchq, upstream):
    upstream.git("mv", "a.txt", "moved.txt")
    upstream.commit("moves")
    upstream.commit("edit", {"moved.txt": numbered(n5="x")})
    patchq("pick", "lib", "v1..main")
    assert b"+++ b/moved.txt" in patchq.files()["lib/v1/edit.patch"]


def test_a_stop_among_several_picks_writes_none_until_it_is_settled(patchq, upstream):
    upstream.commit("first", {"c.txt": "c\n"})
    upstream.commit("clash", {"b.txt": numbered(word="row", n5="theirs")})
    upstream.commit("last", {"c.txt": "c\nd\n"})
    done = patchq("pick", "lib", "v1..main", "--with-deps", code=1)
    assert "found no upstream commits" in done.stdout
    assert list(entries(patchq)) == ["own"]
    Path(patchq.root, ".patchq/rebase/lib/work/b.txt").write_bytes(numbered(word="row", n5="both").encode())
    patchq("rebase", "lib", "--continue")
    assert list(entries(patchq)) == ["own", "first", "clash", "last"]


def test_a_pick_behind_a_stage(patchq, upstream):
    upstream.commit("Check the output in", {"a.hip": numbered(word="hip")})
    commit = upstream.commit("fix", {"a.hip": numbered(word="hip", n5="fixed")})
    patchq("pick", "lib", commit, "--stage", "hip")
    assert entries(patchq)["fix"]["stage"] == "hip"
    assert patchq.json("check")["ok"]


def test_prerequisites_are_named_and_taken(patchq, upstream):
    adds = upstream.commit("adds", {"new.txt": numbered(word="new"), "a.txt": numbered(n30="with it")})
    upstream.commit("far", {"new.txt": numbered(word="new", n35="far away")})
    upstream.git("mv", "new.txt", "moved.txt")
    upstream.commit("moves")
    near = upstream.commit("near", {"moved.txt": numbered(word="new", n35="far away", n6=None)})
    wanted = upstream.commit("wanted", {"moved.txt": numbered(word="new", n35="far away", n6=None, n5="x")})
    needs = patchq.json("pick", "lib", wanted, "--dry-run", code=1)["needs"]
    assert (needs[0], needs[-1]) == (adds, near)
    report = patchq.json("pick", "lib", wanted, "--with-deps")
    assert (report["written"], report["needs"]) == (True, needs)
    assert "far" not in entries(patchq)
    assert [entry.get("origin") for entry in entries(patchq).values()] == [None, *needs, wanted]


def test_a_file_that_the_base_doesnt_have_yet(patchq, upstream):
    adds = upstream.commit("adds", {"new.txt": numbered(word="new")})
    text = patchq(
        "pick", "lib", upstream.commit("edit", {"new.txt": numbered(word="new", n5="x")}), code=1
    ).stdout
    assert f"added by {adds[:12]}" in text
    assert "A build may need more" in text
    assert "upstream deleted" not in text


def test_the_search_stops_at_its_bound(patchq, upstream, monkeypatch):
    monkeypatch.setattr(prerequisites, "MOST_PREREQUISITES", 2)
    commits = [upstream.commit(f"step{n}", {"a.txt": numbered(n20=f"step {n}")}) for n in range(5)]
    report = patchq.json("pick", "lib", commits[-1], "--with-deps", code=1)
    assert (report["needs"], report["needs_complete"], report["written"]) == (commits[2:4], False, False)


@pytest.mark.parametrize("seed", range(int(os.environ.get("PROPERTY_SEEDS", "8"))))
def test_git_applies_what_a_pick_needs_and_can_spare_none_of_it(patchq, upstream, tmp_path, seed):
    chance = random.Random(seed)
    files = {"a.txt": numbered().splitlines(True)}
    for step in range(14):
        if chance.random() < 0.15:
            files[f"new{step}.txt"] = numbered(14, f"new{step}").splitlines(True)
        for name in chance.sample(sorted(files), min(len(files), chance.randint(1, 2))):
            at = chance.randrange(12)
            added = [f"step {step} {name} {chance.random()}\n" for _ in range(chance.randint(0, 2))]
            files[name][at : at + chance.randint(not added, 2)] = added
        wanted = upstream.commit(f"step{step}", {name: "".join(lines) for name, lines in files.items()})
    result = open_workspace(patchq.root).pick("lib", wanted, dry_run=True)
    upstream.git("clone", "-q", upstream.path, tmp_path / "peer")
    peer = Repo(tmp_path / "peer")

    def git_applies(commits):
        peer.git("checkout", "-qf", "--detach", "v1")
        identity = ["-c", "user.name=Peer", "-c", "user.email=peer@example.org"]
        command = ["git", *identity, "cherry-pick", "--keep-redundant-commits", *commits, wanted]
        code = subprocess.run(command, cwd=peer.path, capture_output=True).returncode
        peer.git("cherry-pick", "--quit")
        return code == 0

    assert bool(result.needs) == result.stopped
    assert git_applies(result.needs)
    for spare in result.needs:
        assert not git_applies([commit for commit in result.needs if commit != spare])
    assert open_workspace(patchq.root).pick("lib", wanted, with_deps=True).written


def test_later_reverts_and_fixes_are_named(patchq, upstream):
    commit = upstream.commit("feature (#12)", {"a.txt": numbered(n20="a new feature")})
    fixes = [
        upstream.commit(f"Repair\n\nFixes: {commit[:12]} (feature)", {"c.txt": "c\n"}),
        upstream.commit("Fix a crash from #12 (#14)", {"d.txt": "d\n"}),
    ]
    upstream.commit("Fix #123, unrelated (#15)", {"e.txt": "e\n"})
    upstream.git("revert", "--no-edit", commit)
    expected = [(fixes[0], "fixes"), (fixes[1], "fixes"), (upstream.rev("HEAD"), "reverts")]
    done = patchq("pick", "lib", commit)
    assert all(named[:12] in done.stderr and named[:12] in patchq("status").stdout for named, _ in expected)
    patchq("pick", "lib", fixes[0])
    later = patchq.json("status")["series"][0]["patches"][1]["later_commits"]
    assert [(one["id"], one["kind"]) for one in later] == expected[1:]


def test_a_revert_that_doesnt_say_so(patchq, upstream):
    commit = upstream.commit("feature", {"a.txt": numbered(n20="a new and distinctive feature")})
    revert = upstream.commit("Unbreak the build", {"a.txt": numbered()})
    assert f"reverted it in {revert[:12]}" in patchq("pick", "lib", commit).stderr


@pytest.mark.parametrize("subject", ["Squash", "for-c"])
def test_a_part_of_a_squash_ends_only_its_own_record(patchq, upstream, subject):
    upstream.commit("More", {"c.txt": numbered(word="cell")}, tag="v1.1")
    patches = {
        "for-a": {"a.txt": numbered(n9="fix for a")},
        "for-c": {"c.txt": numbered(word="cell", n9="fix c")},
    }
    patchq.carry(upstream, "v1.1", patches)
    squash = upstream.commit(subject, patches["for-a"] | patches["for-c"], tag="v2")
    assert set(verdicts(patchq.json("rebase", "lib", "--onto", "v2")).values()) == {"upstreamed"}
    upstream.git("revert", "--no-edit", squash)
    patchq("rebase", "lib", "--onto", "main", "--version", "v2", "--as", "v3")
    patchq("pick", "lib", squash, "--exclude", "c.txt", "--version", "v3")
    assert [record["name"] for record in series_of(patchq, "v3")["dropped"]] == ["for-c"]
    assert "for-c was dropped" in patchq("status", "--version", "v3").stderr


def test_status_warns_each_time_of_a_record_that_it_cant_check(patchq, upstream):
    patchq.start(upstream.path)
    with (patchq.root / "series/lib/v1/series.yaml").open("a") as file:
        file.write(f"dropped:\n  - {{name: gone, upstream_commit: {'1a' * 20}}}\n")
    first, second = patchq("status"), patchq("status")
    assert "gone" in first.stderr
    assert (first.stdout, first.stderr) == (second.stdout, second.stderr)


def test_a_branch_can_name_each_commits_origin(patchq, upstream, tmp_path):
    commit = upstream.commit("fix\n\nWhy.\n\nSigned-off-by: A <a@example.org>", {"c.txt": "c\n"})
    patchq("pick", "lib", commit)
    patchq("export", "--format", "branch", "--out", upstream.path, "--branch", "ours", "-x")
    upstream.git("checkout", "-q", "--detach", "v1")
    upstream.git("cherry-pick", "-x", commit)
    assert upstream.git("log", "-1", "--format=%B", "ours") == upstream.git("log", "-1", "--format=%B")
    assert upstream.git("log", "-1", "--format=%B", "ours~") == "own"
    assert "--format branch" in patchq("export", "-x", code=2).stderr


def test_a_pull_request_that_landed_as_several_commits(patchq, upstream):
    upstream.commit("first try (#7)", {"a.txt": numbered(n20="wrong")})
    upstream.commit('Revert "first try (#7)"', {"a.txt": numbered()})
    commits = [upstream.commit(f"part {n} (#7)", {f"{n}.txt": f"part {n}\n"}) for n in range(3)]
    upstream.commit("other (#70)", {"other.txt": "other\n"})
    patchq("pick", "lib", "7")
    assert [entry.get("origin") for entry in entries(patchq).values()] == [None, *commits]


def test_a_file_that_the_archive_leaves_out(patchq, upstream, tmp_path):
    upstream.commit("Add a script", {"ci.yml": numbered()}, tag="v1.1")
    upstream.git("archive", "--prefix=lib/", "-o", tmp_path / "lib-1.1.tar", "HEAD", "a.txt", "b.txt")
    queue, _ = patchq.queue(upstream, "v1.1", {"own": {"own.txt": "own\n"}})
    patchq("add", "tarred", "--url", upstream.path, "--archive", tmp_path / "lib-{version}.tar")
    patchq("import", "tarred", queue, "--base", "1.1")
    fix = upstream.commit("fix", {"a.txt": numbered(n5="fixed"), "ci.yml": numbered(n5="fixed")})
    stopped = patchq("pick", "tarred", fix, code=1)
    assert "--exclude ci.yml" in " ".join(stopped.stderr.split()) and "--with-deps" not in stopped.stdout
    patchq("rebase", "tarred", "--abort")
    patchq("pick", "tarred", fix, "--exclude", "ci.yml")
