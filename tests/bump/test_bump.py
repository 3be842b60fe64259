import json
import shutil
import sys

import pytest

from patchq import open_workspace
from tests.bump.projects import PATCHES
from tests.support.cli import verdicts
from tests.support.repo import numbered


def test_all_move_in_one_step_that_undo_takes_back(patchq, projects):
    projects.add("a", "clean", "default: v1  # what we ship")
    projects.add("b", "landed", remote=True)
    projects.add("c")
    before = patchq.files(), projects.map.read_text()
    assert not patchq.json("bump", "--dry-run")["written"]
    assert (patchq.files(), projects.map.read_text()) == before

    report = patchq.json("bump")
    assert (report["written"], report["up_to_date"]) == (True, ["c"])
    assert [verdicts(one)["fix"] for one in report["projects"]] == ["applies", "upstreamed"]
    assert projects.defaults() == {"a": "v2", "b": "v2", "c": "v1"}
    assert "default: v2  # what we ship" in projects.map.read_text()
    assert "Nothing moved" in patchq("bump").stdout
    patchq("undo")
    assert (patchq.files(), projects.map.read_text()) == before


def test_the_rebase_that_settles_the_last_stop_writes_all(patchq, projects):
    for name, change in {"a": "conflict", "b": "clean", "c": "conflict"}.items():
        projects.add(name, change, "default: v1")
    before = patchq.files()
    assert "patchq rebase c --continue" in patchq("bump", code=1).stdout
    projects.resolve("a")
    first = patchq.json("rebase", "a", "--continue")
    assert (first["written"], first["waits_for"], patchq.files()) == (False, ["c"], before)
    patchq("bump", code=1)  # as a nightly job would, which must not cost the resolution

    last = patchq.json("rebase", "c", "--onto", "v2", "--drop", "fix")
    assert (last["written"], last["written_with"]) == (True, ["a@v2", "b@v2"])
    assert projects.defaults() == dict.fromkeys("abc", "v2")
    assert b"+both" in patchq.files()["a/v2/fix.patch"]
    assert not any(one["pending"] for one in patchq.json("list")["projects"])
    patchq("undo")
    assert patchq.files() == before


def test_a_patch_added_while_the_bump_waits_goes_along(patchq, projects):
    projects.add("a", "conflict")
    ready = projects.add("b", "clean")
    patchq("bump", code=1)
    patchq("import", "b", patchq.queue(ready, "v1", {"late": {"late.txt": "late\n"}})[0], "--base", "v1")
    ready.commit("Later", {"b.txt": "b\n"}, tag="v3")
    patchq("rebase", "a", "--drop", "fix")
    assert "b/v2/late.patch" in patchq.files()
    assert projects.defaults() == {"a": "v2", "b": "v2"}


def test_partial_writes_the_ready_ones_of_the_pending_bump(patchq, projects):
    projects.add("a", "conflict", "default: v1")
    projects.add("b", "clean").commit("Later", {"b.txt": "b\n"}, tag="v3")
    patchq("bump", "--onto", "v2", code=1)
    assert patchq.json("bump", "--partial", code=1)["written"]
    assert projects.defaults() == {"a": "v1", "b": "v2"}
    patchq("rebase", "a", "--drop", "fix")
    assert projects.defaults() == {"a": "v2", "b": "v2"}


def test_an_unreachable_project_is_named_and_holds_up_the_rest(patchq, projects, tmp_path):
    projects.add("a", "clean", remote=True)
    projects.add("b", "conflict")
    shutil.move(tmp_path / "a", tmp_path / "away")
    report = patchq.json("bump", code=3)
    assert [one["project"] for one in (*report["failed"], *report["projects"])] == ["a", "b"]
    assert "b is resolved, but" in patchq("rebase", "b", "--drop", "fix", code=3).stderr
    assert projects.defaults() == {"a": "v1", "b": "v1"}
    shutil.move(tmp_path / "away", tmp_path / "a")
    patchq("rebase", "b", "--continue")
    assert projects.defaults() == {"a": "v2", "b": "v2"}


def test_giving_up_one_rebase_lets_no_other_through(patchq, projects):
    projects.add("a", "conflict")
    projects.add("b", "conflict")
    patchq("bump", code=1)
    assert "bump --abort" in patchq("rebase", "a", "--abort").stdout
    assert patchq.json("rebase", "b", "--drop", "fix")["waits_for"] == ["a"]
    patchq("bump", "--abort")
    assert not any(one["pending"] for one in patchq.json("list")["projects"])
    patchq("rebase", "b", "--onto", "v2", "--drop", "fix")
    assert projects.defaults() == {"a": "v1", "b": "v2"}


def test_one_table_decides_for_all(patchq, projects, tmp_path):
    projects.add("a", "conflict")
    projects.add("b", "clean")
    table = tmp_path / "table.csv"
    table.write_text("name,decision\nfix,drop\n")
    assert "a and b each have a patch 'fix'" in patchq("bump", "--decisions", table, code=2).stderr
    rows = patchq("bump", "--dry-run", "--format", "csv", code=1).stdout
    table.write_text(rows.replace(",,,1,a@v1", ",drop,,1,a@v1"))
    patchq("bump", "--decisions", table)
    assert [path for path in patchq.files() if path.endswith("v2/fix.patch")] == ["b/v2/fix.patch"]


@pytest.mark.parametrize("rendering", ["markdown", "html"])
def test_the_report_has_the_commit_of_a_landing(patchq, projects, rendering):
    landing = projects.add("a", "landed").rev("v2")
    assert landing[:12] in patchq("bump", "--format", rendering).stdout


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize(
    ("keys", "tags", "wanted"),
    [
        ("", "v1.10 v1.9 v2.0-rc1 nightly-20250101 tool-9.0", "v1.10"),
        ("track: 'v1.*'", "v1.2 v2.0", "v1.2"),
        ("track: 'lib-*'", "lib-8_10_0 lib-8_9_1 v9.0", "lib-8_10_0"),
        ("", "latest v3.0", "latest"),
    ],
)
def test_latest(patchq, projects, keys, tags, wanted, remote):
    upstream = projects.add("a", keys=keys, base="v1.0", remote=remote)
    for tag in tags.split():
        upstream.commit(tag, {"version": tag}, tag=tag)
    assert patchq.json("rebase", "a", "--onto", "latest", "--dry-run")["base"]["ref"] == wanted
    patchq("bump")
    assert projects.defaults() == {"a": wanted}


@pytest.mark.parametrize("base", ["v2.0-rc1", "work"])
def test_a_series_past_the_latest_release_stays(patchq, projects, base):
    upstream = projects.add("a", base="v1.0")
    upstream.commit("Go on", {"b.txt": "b\n"}, tag=base)
    patchq("rebase", "a", "--onto", base, "--in-place")
    assert open_workspace(patchq.root).bump().up_to_date == ("a",)


def test_a_track_that_matches_nothing_is_named(patchq, projects):
    projects.add("a", "clean", "track: rocm-*")
    assert "track: rocm-*" in patchq("bump", code=2).stdout


def test_a_pin_comes_before_latest(patchq, projects, upstream):
    pinned = projects.add("a", keys=f"pin: 'gitlink:{upstream.path}:a'").commit("Pinned", {"b.txt": "b\n"})
    projects["a"].commit("Beyond", {"a.txt": numbered(n30="x")}, tag="v2")
    upstream.git("update-index", "--add", "--cacheinfo", f"160000,{pinned},a")
    upstream.git("commit", "-qm", "Pin")
    patchq("bump")
    assert projects.defaults() == {"a": pinned[:12]}
    assert not patchq.json("bump")["written"]


def test_a_version_that_exists_is_not_replaced(patchq, projects):
    projects.add("a", "clean", "default: v1")
    patchq("rebase", "a", "--onto", "v2", "--drop", "extra")
    before = patchq.files()
    assert "a@v2 exists already" in patchq("bump", code=1).stdout
    assert patchq.files() == before


def _passes_with(text):
    check = f"import sys; print('looking'); sys.exit({text!r} not in open('a.txt').read())"
    return f"test: {json.dumps([sys.executable, '-c', check])}"


def test_a_failing_test_keeps_every_project_old(patchq, projects):
    projects.add("a", "clean", _passes_with("line number 30"))
    projects.add("b", "clean", _passes_with("far away"))
    projects.add("c", "clean")
    assert "--run-stages" in patchq("bump", "--test", code=2).stdout
    report = patchq.json("bump", "--test", "--run-stages", code=1)
    assert {one["project"]: one["passed"] for one in report["tests"]} == {"a": False, "b": True}
    assert set(projects.defaults().values()) == {"v1"}
    shown = patchq("bump", "--test", "--run-stages", "--partial", "--format", "markdown", code=1).stdout
    assert "looking" in shown
    assert projects.defaults() == {"a": "v1", "b": "v2", "c": "v2"}


@pytest.mark.parametrize("wanted", ["both", "theirs"])
def test_the_last_rebase_tests_what_was_settled(patchq, projects, wanted):
    projects.add("a", "conflict", _passes_with(wanted))
    patchq("bump", "--test", "--run-stages", code=1)
    projects.resolve("a")
    patchq("rebase", "a", "--continue", "--run-stages", code=int(wanted != "both"))
    assert projects.defaults() == {"a": "v2" if wanted == "both" else "v1"}
    patchq("bump")
    assert b"+both" in patchq.files()["a/v2/fix.patch"]


def test_archives_follow_the_tags_of_their_repository(patchq, upstream, tmp_path):
    for version in ("1.0", "1.1", "2.0", "2.1rc1"):
        upstream.commit(version, {"a.txt": numbered(), "version": version}, tag=f"v{version}")
        upstream.git("archive", "--prefix=lib/", "-o", tmp_path / f"lib-{version}.tar", "HEAD")
    patchq.start(upstream.path, extra=f"archive: '{tmp_path}/lib-{{version}}.tar'\ntrack: 'v1.*'")
    patchq("import", "lib", patchq.queue(upstream, "v1.0", PATCHES)[0], "--base", "1.0")
    assert patchq.json("bump")["projects"][0]["version"] == "1.1"
    assert patchq.json("bump")["up_to_date"] == ["lib"]


def test_a_second_bump_never_splits_the_pending_one(patchq, projects, tmp_path):
    a = projects.add("a", "conflict", remote=True)
    projects.add("b", "clean")
    patchq("bump", code=1)
    assert "no commit, tag or branch 'typo'" in patchq("bump", "--onto", "typo", code=1).stderr
    a.commit("More", {"b.txt": "b\n"}, tag="v3")
    patchq("bump", code=1)  # nothing is settled yet, so it takes the newer release
    projects.resolve("a")
    a.commit("More", {"c.txt": "c\n"}, tag="v4")
    assert "other targets is pending" in patchq("bump", code=1).stderr
    shutil.move(tmp_path / "a", tmp_path / "away")
    patchq("bump", code=3)
    shutil.move(tmp_path / "away", tmp_path / "a")
    patchq("rebase", "a", "--continue")
    assert projects.defaults() == {"a": "v3", "b": "v2"}


def test_a_series_with_a_stage_needs_consent_and_is_tested_after_it(patchq, projects):
    generate = json.dumps([sys.executable, "-c", "open('made.txt', 'w').write('made\\n')"])
    check = json.dumps([sys.executable, "-c", "assert open('made.txt').read() == 'mended\\n'"])
    projects.add("a", "clean", f"stages: {{made: {generate}}}\ntest: {check}")
    (patchq.root / "mend.patch").write_text("--- a/made.txt\n+++ b/made.txt\n@@ -1 +1 @@\n-made\n+mended\n")
    patchq("import", "a", "mend.patch", "--base", "v1", "--stage", "made", "--run-stages")
    assert "--run-stages" in patchq("bump", code=2).stdout
    assert patchq.json("bump", "--test", "--run-stages")["tests"][0]["passed"]


def test_a_ready_project_keeps_its_accepted_suggestions_while_another_is_stopped(patchq, projects):
    projects.add("a").commit("Adjacent", {"a.txt": numbered(n11="theirs")}, tag="v2")
    projects.add("b", "conflict")
    patchq("bump", "--accept-suggestions", code=1)
    assert "waits for b" in patchq("rebase", "a", code=1).stdout
    projects.resolve("b")
    patchq("rebase", "b", "--continue")
    assert projects.defaults() == {"a": "v2", "b": "v2"}


@pytest.mark.parametrize(("series", "code"), [("a@V1", 0), (" A @ v1", 0), ("a@v9", 2), ("c@v1", 2)])
def test_a_row_of_decisions_is_used_or_refused(patchq, projects, tmp_path, series, code):
    projects.add("a", "conflict")
    (table := tmp_path / "table.csv").write_text(f"name,decision,series\nfix,drop,{series}\n")
    patchq("bump", "--decisions", table, "--accept-likely", code=code)
    assert projects.defaults() == {"a": "v1" if code else "v2"}
