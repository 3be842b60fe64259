from pathlib import Path

import pytest

from patchq.job import attempt
from tests.support.cli import verdicts
from tests.support.direct import carry, dry_run, verdicts_of
from tests.support.repo import numbered
from tests.support.sandbox import built_once

ONTO = ("rebase", "lib", "--onto", "v2")
CONTINUE = ("rebase", "lib", "--continue")


@pytest.fixture(autouse=True)
def base(upstream):
    files = {"a.txt": numbered(), "b.txt": numbered(word="row"), "logo.bin": b"\0old"}
    upstream.commit("Start", files, tag="v1")


@pytest.fixture
@built_once
def stopped(patchq, upstream):
    """Stops a rebase at one conflict, and gives the file that has it."""
    carry(patchq, upstream, {"fix": {"a.txt": numbered(n10="ours")}, "clean": {"new.txt": "new\n"}})
    upstream.commit("Clash", {"a.txt": numbered(n10="theirs")}, tag="v2")
    return Path(patchq.json(*ONTO, code=1)["workdir"]) / "a.txt"


def expect(upstream, files):
    upstream.commit("Expected", files)
    return upstream.tree()


def test_one_run_reports_every_conflict_with_the_commits_behind_it(patchq, upstream):
    patches = {
        "first": {"a.txt": numbered(n10="ours")},
        "on-top": {"a.txt": numbered(n10="ours again")},
        "own-trouble": {"a.txt": numbered(n10="ours again", n30="mine")},
        "clean": {"b.txt": numbered(word="row", n5="fine")},
    }
    carry(patchq, upstream, patches)
    tenth = upstream.commit("Ten", {"a.txt": numbered(n10="theirs")})
    upstream.commit("Elsewhere", {"a.txt": numbered(n1="x\ny", n10="theirs")})
    thirtieth = upstream.commit("Thirty", {"a.txt": numbered(n1="x\ny", n10="theirs", n30="yours")}, tag="v2")
    before = patchq.files(".")
    report = patchq.json(*ONTO, "--dry-run", code=1)
    assert list(verdicts(report).values()) == ["conflict", "blocked", "conflict", "applies"]
    found = [(c["path"], c["lines"], c["commits"]) for patch in report["patches"] for c in patch["conflicts"]]
    assert found == [("a.txt", [[11, 11]], [tenth]), ("a.txt", [[31, 31]], [thirtieth])]
    assert (report["tree"], report["workdir"], report["written"]) == (None, None, False)
    assert patchq.files(".") == before


def test_backwards_names_the_commit_that_is_taken_away(patchq, upstream):
    later = upstream.commit("Later", {"a.txt": numbered(n10="later")}, tag="v2")
    carry(
        patchq, upstream, {"fix": {"a.txt": numbered(n10="later, fixed")}, "b": {"b.txt": "b\n"}}, base="v2"
    )
    result = dry_run(patchq, "v1")
    assert verdicts_of(result) == ["conflict", "applies"]
    assert result.patches[0].conflicts[0].commits == (later,)


def test_continue_refuses_markers_and_then_takes_the_edit(patchq, upstream, stopped):
    assert [path.name for path in stopped.parent.iterdir()] == ["a.txt"]
    marked = stopped.read_text()
    assert "theirs\n||||||| before the patch\nline number 10\n=======\nours\n>>>>>>> " in marked
    assert not (patchq.root / "series/lib/v2").exists()
    assert "marker" in patchq(*CONTINUE, code=1).stderr
    stopped.write_text(half := numbered(n10="both\n======="))
    assert "a.txt:11" in patchq(*CONTINUE, code=1).stderr
    assert stopped.read_text() == half
    stopped.write_bytes(numbered(n10="both").encode())
    report = patchq.json(*CONTINUE)
    assert report["written"]
    assert report["tree"] == expect(upstream, {"a.txt": numbered(n10="both"), "new.txt": "new\n"})
    assert "no rebase" in patchq(*CONTINUE, code=2).stderr


def test_a_pending_rebase_needs_neither_cache_nor_temporary_files(patchq, stopped, tmp_path):
    stopped.write_text(numbered(n10="both"))
    (tmp_path / "fresh").mkdir()
    fresh = {"PATCHQ_CACHE_DIR": str(tmp_path / "fresh"), "TMPDIR": str(tmp_path / "fresh")}
    assert patchq.json(*CONTINUE, env=fresh)["written"]


def test_a_new_rebase_keeps_the_edits_of_a_pending_one(patchq, upstream, stopped):
    upstream.commit("More", {"c.txt": "c\n"}, tag="v3")
    stopped.write_text("half done\n")
    assert "--abort" in patchq("rebase", "lib", "--onto", "v3", code=1).stderr
    patchq(*ONTO, code=1)
    assert stopped.read_text() == "half done\n"


def test_drop_records_the_patch_and_sets_edits_aside(patchq, stopped):
    stopped.write_text("half done\n")
    patchq("rebase", "lib", "--drop", "fix")
    assert "name: fix" in (patchq.root / "series/lib/v2/series.yaml").read_text()
    assert list(patchq.files(".patchq/set-aside").values()) == [b"half done\n"]
    assert (patchq.root / "series/lib/v1/fix.patch").exists()


def test_a_resolution_is_offered_again_after_an_abort(patchq, upstream, stopped):
    stopped.write_bytes(numbered(n10="both").encode())
    patchq("rebase", "lib", "--abort")
    upstream.commit("More", {"a.txt": numbered(n10="theirs", n30="more")}, tag="v3")
    report = patchq.json("rebase", "lib", "--onto", "v3", code=1)
    assert report["patches"][0]["conflicts"][0]["suggestion"] == "resolved this way before"
    tree = patchq.json("rebase", "lib", "--accept-suggestions")["tree"]
    assert tree == expect(upstream, {"a.txt": numbered(n10="both", n30="more"), "new.txt": "new\n"})


def test_a_deleted_work_folder_deletes_no_file(patchq, stopped):
    stopped.unlink()
    stopped.parent.rmdir()
    patchq(*CONTINUE, code=1)
    assert "<<<<<<<" in stopped.read_text()


def test_another_file_can_join_the_resolution(patchq, upstream, stopped):
    patchq("rebase", "lib", "--open", "b.txt", code=1)
    moved = stopped.with_name("b.txt")
    moved.write_bytes(moved.read_bytes() + b"ours\n")
    tree = patchq.json("rebase", "lib", "--take", "upstream")["tree"]
    assert tree == expect(upstream, {"b.txt": numbered(word="row") + "ours\n", "new.txt": "new\n"})


def test_a_patch_edited_meanwhile_is_not_overwritten_by_its_old_resolution(patchq, stopped):
    stopped.write_text(numbered(n10="both"))
    file = patchq.root / "series/lib/v1/fix.patch"
    file.write_bytes(file.read_bytes().replace(b"+ours", b"+ours, improved"))
    assert "kept in" in patchq(*CONTINUE, code=1).stderr
    assert "ours, improved" in stopped.read_text()


@pytest.mark.parametrize("kept", [None, numbered(word="row", n5="ours")], ids=["deleted", "kept"])
def test_modify_delete(patchq, upstream, kept):
    carry(patchq, upstream, {"fix": {"b.txt": numbered(word="row", n5="ours"), "new.txt": "new\n"}})
    deletion = upstream.commit("Remove", {"b.txt": None}, tag="v2")
    report = patchq.json(*ONTO, code=1)
    assert report["patches"][0]["conflicts"][0]["commits"] == [deletion]
    file = Path(report["workdir"]) / "b.txt"
    file.write_bytes(kept.encode()) if kept else file.unlink()
    wanted = {"new.txt": "new\n"} | ({"b.txt": kept} if kept else {})
    assert patchq.json(*CONTINUE)["tree"] == expect(upstream, wanted)


def test_a_binary_conflict_waits_for_a_choice(patchq, upstream):
    carry(patchq, upstream, {"fix": {"logo.bin": b"\0ours"}})
    upstream.commit("Redraw", {"logo.bin": b"\0theirs"}, tag="v2")
    file = Path(patchq.json(*ONTO, code=1)["workdir"]) / "logo.bin"
    assert "needs a decision" in patchq(*CONTINUE, code=1).stderr
    file.write_bytes(b"\0ours")
    assert patchq.json(*CONTINUE)["tree"] == expect(upstream, {"logo.bin": b"\0ours"})


def test_a_file_where_upstream_made_a_folder(patchq, upstream):
    carry(patchq, upstream, {"fix": {"notes": "ours\n"}})
    upstream.commit("Folder", {"notes/one.txt": "theirs\n"}, tag="v2")
    work = Path(patchq.json(*ONTO, code=1)["workdir"])
    (work / "notes").rename(work / "notes.txt")
    assert patchq.json(*CONTINUE)["tree"] == expect(upstream, {"notes.txt": "ours\n"})


@pytest.mark.parametrize(
    ("ours", "theirs", "both"),
    [
        ({"n10": "ours"}, {"n11": "theirs"}, {"n10": "ours", "n11": "theirs"}),
        ({"n10": "line number 10;a"}, {"n10": "line number 10;b"}, {"n10": "line number 10;b;a"}),
        ({"n10": "my line number 10"}, {"n10": "line number ten"}, {"n10": "my line number ten"}),
    ],
)
def test_a_suggestion_is_a_conflict_until_it_is_accepted(patchq, upstream, ours, theirs, both):
    carry(patchq, upstream, {"fix": {"a.txt": numbered(**ours)}})
    upstream.commit("Near", {"a.txt": numbered(**theirs)}, tag="v2")
    (patch,) = dry_run(patchq, "v2").patches
    assert patch.verdict == "conflict"
    assert patch.conflicts[0].suggestion
    assert patchq.json(*ONTO, "--accept-suggestions")["tree"] == expect(upstream, {"a.txt": numbered(**both)})


def test_two_values_for_one_item_get_no_suggestion(patchq, upstream):
    carry(patchq, upstream, {"fix": {"a.txt": numbered(n10="line number 100")}})
    upstream.commit("Other value", {"a.txt": numbered(n10="line number 200")}, tag="v2")
    assert verdicts(patchq.json(*ONTO, "--accept-suggestions", code=1)) == {"fix": "conflict"}


@pytest.mark.parametrize("answer", ["--keep", "--drop"])
def test_a_look_alike_stops_for_a_decision_on_record(patchq, upstream, answer):
    line = "retry the upload when the socket closes"
    carry(patchq, upstream, {"fix": {"a.txt": numbered(n10=f"line number 10\n{line}")}})
    commit = upstream.commit("Retry", {"a.txt": numbered(n30=f"line number 30\n{line}")}, tag="v2")
    assert verdicts(patchq.json(*ONTO, code=1)) == {"fix": "likely-upstreamed"}
    patchq(*CONTINUE, code=1)
    patchq("rebase", "lib", answer, "fix")
    series = (patchq.root / "series/lib/v2/series.yaml").read_text()
    assert (
        f"not_upstream: [{commit}]" if answer == "--keep" else f"upstream_commit: {commit}"
    ) in series.replace('"', "")


@pytest.mark.parametrize(("side", "name"), [("patch", "ours.txt"), ("upstream", "theirs.txt")])
def test_two_renames_keep_both_edits_under_the_chosen_name(patchq, upstream, side, name):
    carry(patchq, upstream, {"fix": {"a.txt": None, "ours.txt": numbered(n5="ours")}})
    upstream.commit("Rename", {"a.txt": None, "theirs.txt": numbered(n25="theirs")}, tag="v2")
    patchq(*ONTO, code=1)
    tree = patchq.json("rebase", "lib", "--take", side)["tree"]
    assert tree == expect(upstream, {"theirs.txt": None} | {name: numbered(n5="ours", n25="theirs")})


def test_a_rename_onto_a_name_that_upstream_took(patchq, upstream):
    carry(patchq, upstream, {"fix": {"a.txt": None, "c.txt": numbered(n5="ours")}})
    upstream.commit("Add", {"c.txt": "theirs\n"}, tag="v2")
    (Path(patchq.json(*ONTO, code=1)["workdir"]) / "c.txt").write_bytes(b"both\n")
    assert patchq.json(*CONTINUE)["tree"] == expect(upstream, {"a.txt": None, "c.txt": "both\n"})


def test_a_deleted_file_points_at_its_namesake(patchq, upstream):
    carry(patchq, upstream, {"fix": {"a.txt": numbered(n5="ours")}})
    upstream.commit("Rewrite", {"a.txt": None, "new/a.txt": "quite different\n"}, tag="v2")
    assert "--open new/a.txt" in patchq(*ONTO, code=1).stdout


def test_taking_a_side_adds_no_final_newline(patchq, upstream):
    carry(patchq, upstream, {"fix": {"a.txt": numbered() + "ours"}})
    upstream.commit("Clash", {"a.txt": numbered() + "theirs"}, tag="v2")
    patchq(*ONTO, code=1)
    assert patchq.json("rebase", "lib", "--take", "patch")["tree"] == expect(
        upstream, {"a.txt": numbered() + "ours"}
    )


def test_an_editor_that_saves_with_crlf_changes_no_other_line(patchq, upstream, stopped):
    stopped.write_bytes(b"\xef\xbb\xbf" + numbered(n10="both").replace("\n", "\r\n").encode())
    assert patchq.json(*CONTINUE)["tree"] == expect(
        upstream, {"a.txt": numbered(n10="both"), "new.txt": "new\n"}
    )


def test_abort_keeps_a_copy_of_the_edits(patchq, stopped):
    stopped.write_bytes(b"half done\n")
    assert "kept in" in patchq("rebase", "lib", "--abort").stderr
    assert list(patchq.files(".patchq/set-aside").values()) == [b"half done\n"]


def test_a_step_replays_once_and_a_wrong_name_not_at_all(patchq, upstream, monkeypatch):
    upstream.commit("More files", {name: numbered() for name in "abc"}, tag="v1.1")
    carry(patchq, upstream, {f"fix-{name}": {name: numbered(n5="ours")} for name in "abc"}, "v1.1")
    upstream.commit("Clash", {name: numbered(n5="theirs") for name in "abc"}, tag="v2")
    patchq("rebase", "lib", "--onto", "v2", code=1)
    replays, replay_on = [], attempt.replay_on
    monkeypatch.setattr(
        attempt, "replay_on", lambda *args, **more: replays.append(args) or replay_on(*args, **more)
    )
    for answer, code, expected in [
        ("--drop nothing", 2, 0),
        ("--drop fix-c --keep fix-b", 2, 1),
        ("--drop fix-a", 1, 1),
        ("--take patch", 1, 1),
        ("--take patch", 0, 2),  # the second uses no cached verdict
    ]:
        replays.clear()
        patchq("rebase", "lib", *answer.split(), code=code)
        assert len(replays) == expected
    assert set(patchq.files("series/lib/v2")) == {"series.yaml", "fix-b.patch", "fix-c.patch"}
