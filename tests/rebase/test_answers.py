"""Every answer in a command is used or refused, and a resolution is the change from what was shown."""

import sys
from pathlib import Path

import pytest

from patchq.judge.findings import Findings
from tests.support.cli import verdicts
from tests.support.direct import carry
from tests.support.look_alikes import ADDED_LINE, carry_a_distrusted_patch
from tests.support.repo import Repo, numbered
from tests.support.sandbox import built_once

ONTO = ("rebase", "lib", "--onto", "v2")
REBASE = ("rebase", "lib")
CONTINUE = (*REBASE, "--continue")
FIRST = {"c.txt": numbered(word="c", n5="first patch")}
# In a.txt the sides are adjacent, which has a suggestion. In b.txt they clash.
OURS = {"a.txt": numbered(n10="ours"), "b.txt": numbered(word="b", n10="ours")}
THEIRS = {"a.txt": numbered(n11="theirs"), "b.txt": numbered(word="b", n10="theirs")}
SUGGESTED = {"a.txt": numbered(n10="ours", n11="theirs")}
BY_HAND = {"b.txt": numbered(word="b", n10="theirs\nours")}


class Stopped:
    def __init__(self, report):
        self.folder = Path(report["workdir"])
        self.suggestion = report["patches"][1]["conflicts"][0]["suggestions"][0]["id"]

    def write(self, files):
        Repo(self.folder).write(files)

    def replace(self, name, old, new):
        self.write({name: (self.folder / name).read_text().replace(old, new)})


@pytest.fixture
@built_once
def stopped(patchq, upstream):
    files = {"a.txt": numbered(), "b.txt": numbered(word="b"), "c.txt": numbered(word="c"), "d.sh": "run\n"}
    upstream.commit("Start", files, tag="v1")
    carry(patchq, upstream, {"first": FIRST, "second": OURS})
    upstream.commit("Clash", THEIRS, tag="v2")
    return Stopped(patchq.json(*ONTO, code=1))


def expect(upstream, files):
    upstream.commit("Expected", FIRST | files)
    return upstream.tree()


def change_first_patch(patchq):
    file = patchq.root / "series/lib/v1/first.patch"
    file.write_text(file.read_text().replace("+first patch", "+pulled meanwhile"))


def named_copies(patchq, done):
    folders = [one for one in (patchq.root / ".patchq/set-aside").iterdir() if str(one) in done.stderr]
    return [file.read_text() for folder in folders for file in folder.rglob("*") if file.is_file()]


@pytest.mark.parametrize("by", ["id", "patch", "all"])
def test_take_decides_only_what_the_accepted_suggestions_leave(patchq, upstream, stopped, by):
    accept = {"id": ["--accept", stopped.suggestion], "patch": ["--accept", "second"]}
    report = patchq.json(*REBASE, *accept.get(by, ["--accept-suggestions"]), "--take", "upstream")
    assert report["tree"] == expect(upstream, SUGGESTED)
    assert [loss["path"] for loss in report["patches"][1]["lost"]] == ["b.txt"]


def test_accept_and_take_share_one_file(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    carry(patchq, upstream, {"fix": {"a.txt": numbered(n10="ours", n30="mine")}})
    upstream.commit("Clash", {"a.txt": numbered(n11="theirs", n30="yours")}, tag="v2")
    patchq(*ONTO, code=1)
    tree = patchq.json(*REBASE, "--accept", "fix", "--take", "upstream")["tree"]
    upstream.commit("Expected", {"a.txt": numbered(n10="ours", n11="theirs", n30="yours")})
    assert tree == upstream.tree()


@pytest.mark.parametrize("in_checkout", [False, True])
def test_only_limits_take_to_some_files(patchq, upstream, stopped, tmp_path, in_checkout):
    if in_checkout:
        patchq("checkout", "lib", tmp_path / "tree", "--pending")
    report = patchq.json(*REBASE, "--take", "patch", "--only", "b.*", code=1)
    assert [conflict["path"] for conflict in report["patches"][1]["conflicts"]] == ["a.txt"]
    tree = patchq.json(*REBASE, "--take", "upstream")["tree"]
    assert tree == expect(upstream, {"b.txt": OURS["b.txt"]})


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--only a.txt", "--only limits --take"),
        ("--take patch --only c.txt", "matches no file"),
        ("--take patch --drop second", "this command drops that patch"),
        ("--take patch --open c.txt", "--open stays"),
        ("--drop second --keep second", "both name second"),
        ("--drop second --accept second", "that patch is being dropped"),
        ("--drop second --open c.txt", "no patch is stopped"),
        ("--drop first --open missing.txt", "has no file"),
        ("--continue --version v9", "--version names v9"),
        ("--continue --force", "go with --onto"),
    ],
)
def test_an_answer_that_has_no_use_is_refused_and_changes_nothing(patchq, stopped, flags, cause):
    stopped.write(BY_HAND)
    before = patchq.files(".")
    assert cause in patchq(*REBASE, *flags.split(), code=2).stderr
    assert patchq.files(".") == before


def test_a_suggestion_for_a_file_that_was_edited_is_refused(patchq, stopped):
    stopped.write({"a.txt": numbered(n10="by hand")})
    assert "you have edited" in patchq(*REBASE, "--accept", stopped.suggestion, code=2).stderr


def test_accepting_keeps_half_done_work_in_another_file(patchq, stopped):
    stopped.replace("b.txt", "b number 30", "half done")
    patchq(*REBASE, "--accept", stopped.suggestion, code=1)
    assert [file.name for file in stopped.folder.iterdir()] == ["b.txt"]
    assert "half done" in (stopped.folder / "b.txt").read_text()


@pytest.mark.parametrize("is_last_conflict", [False, True])
def test_accept_with_open_opens_the_file_and_waits(patchq, upstream, stopped, is_last_conflict):
    if is_last_conflict:
        patchq(*REBASE, "--take", "patch", "--only", "b.txt", code=1)
    assert "--continue" in patchq(*REBASE, "--accept", stopped.suggestion, "--open", "d.sh", code=1).stdout
    stopped.write({"d.sh": "run it\n"} | ({} if is_last_conflict else {"b.txt": OURS["b.txt"]}))
    assert patchq.json(*CONTINUE)["tree"] == expect(upstream, OURS | SUGGESTED | {"d.sh": "run it\n"})


@pytest.mark.parametrize("between", [(), ("--open", "c.txt"), ("--onto", "v2")])
def test_an_opened_file_does_not_revert_an_earlier_patch_that_changed(patchq, upstream, stopped, between):
    patchq(*REBASE, "--open", "c.txt", code=1)
    stopped.replace("c.txt", "c number 30", "by hand")
    change_first_patch(patchq)
    patchq(*REBASE, *between, code=1)
    stopped.write(SUGGESTED | BY_HAND)
    both = {"c.txt": numbered(word="c", n5="pulled meanwhile", n30="by hand")}
    assert patchq.json(*CONTINUE)["tree"] == expect(upstream, SUGGESTED | BY_HAND | both)


def test_an_opened_file_that_is_out_of_date_stays_out_of_the_checkout(patchq, stopped, tmp_path):
    patchq(*REBASE, "--open", "c.txt", code=1)
    stopped.replace("c.txt", "c number 30", "by hand")
    change_first_patch(patchq)
    done = patchq("checkout", "lib", tmp_path / "tree", "--pending")
    assert "pulled meanwhile" in (tmp_path / "tree/c.txt").read_text()
    assert "by hand" in "".join(named_copies(patchq, done))


def test_a_file_copied_in_before_an_earlier_patch_changed_is_not_used(patchq, stopped):
    stopped.write(SUGGESTED | BY_HAND | {"c.txt": FIRST["c.txt"] + "by hand\n"})
    change_first_patch(patchq)
    assert "--open c.txt" in patchq(*CONTINUE, code=1).stderr
    assert "by hand" in "".join(named_copies(patchq, patchq(*REBASE, "--open", "c.txt", code=1)))
    assert "pulled meanwhile" in (stopped.folder / "c.txt").read_text()


@pytest.mark.parametrize("change", ["rename", "delete", "chmod"])
def test_an_opened_file_can_be_renamed_deleted_or_made_executable(patchq, upstream, stopped, change):
    if change == "chmod" and sys.platform == "win32":
        pytest.skip("Windows has no executable bit")
    patchq(*REBASE, "--open", "d.sh", code=1)
    stopped.write(SUGGESTED | BY_HAND)
    for file in (stopped.folder / "d.sh", upstream.path / "d.sh"):
        if change == "rename":
            file.rename(file.with_name("e.sh"))
        elif change == "delete":
            file.unlink()
        else:
            file.chmod(0o755)
    assert patchq.json(*CONTINUE)["tree"] == expect(upstream, SUGGESTED | BY_HAND)


@pytest.mark.parametrize("ending", ["--continue", "--abort", "--drop second"])
def test_a_file_taken_for_an_editors_own_is_kept(patchq, stopped, ending):
    stopped.write(SUGGESTED | BY_HAND | {"expected.orig": "wanted after all\n"})
    assert "wanted after all\n" in named_copies(patchq, patchq(*REBASE, *ending.split()))


def test_a_resolution_whose_patch_is_dropped_later_is_kept(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered(), "b.txt": numbered()}, tag="v1")
    carry(patchq, upstream, {name: {f"{name}.txt": numbered(n10="ours")} for name in "ab"})
    upstream.commit("Clash", {f"{name}.txt": numbered(n10="theirs") for name in "ab"}, tag="v2")
    (Path(patchq.json(*ONTO, code=1)["workdir"]) / "a.txt").write_text(numbered(n10="by hand"))
    patchq(*CONTINUE, code=1)
    assert named_copies(patchq, patchq(*REBASE, "--drop", "a", "--take", "patch")) == [
        numbered(n10="by hand")
    ]


def test_an_edit_at_a_likely_upstreamed_stop_goes_into_the_patch(patchq, upstream, tmp_path):
    line, tree = "retry the upload when the socket closes", Repo(tmp_path / "tree")
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    carry(patchq, upstream, {"fix": {"a.txt": numbered(n10=f"line number 10\n{line}"), "b.txt": "b\n"}})
    upstream.commit("fix", {"a.txt": numbered(n30=f"line number 30\n{line}"), "b.txt": "b\n"}, tag="v2")
    assert verdicts(patchq.json(*ONTO, code=1)) == {"fix": "likely-upstreamed"}
    assert "--take chooses a side" in patchq(*REBASE, "--take", "patch", code=2).stderr
    patchq("checkout", "lib", tree.path, "--pending")
    edited = {"a.txt": (tree.path / "a.txt").read_text() + "by hand\n", "new.txt": "new\n"}
    tree.write(edited)
    tree.git("add", "-A")
    upstream.commit("Expected", edited)
    assert patchq.json(*CONTINUE)["tree"] == upstream.tree()


@pytest.mark.parametrize("deleter", ["upstream", "patch"])
def test_adding_everything_resolves_no_deleted_text(patchq, upstream, tmp_path, deleter):
    edit, deletion, tree = {"a.txt": numbered(n10="edited")}, {"a.txt": None}, Repo(tmp_path / "tree")
    upstream.commit("Start", {"a.txt": numbered(), "b.txt": "b\n"}, tag="v1")
    carry(patchq, upstream, {"fix": deletion if deleter == "patch" else edit})
    upstream.commit("Clash", edit if deleter == "patch" else deletion, tag="v2")
    patchq(*ONTO, code=1)
    patchq("checkout", "lib", tree.path, "--pending")
    tree.git("add", "-A")
    assert "conflict marker" in patchq(*CONTINUE, code=1).stderr


def test_a_clean_merge_that_is_distrusted_has_markers_and_the_patchs_side(patchq, upstream, tmp_path):
    carry_a_distrusted_patch(patchq, upstream)
    patchq(*ONTO, code=1)
    patchq("checkout", "lib", tmp_path / "tree", "--pending")
    assert ADDED_LINE in (tmp_path / "tree/a.c").read_text()
    Repo(tmp_path / "tree").git("add", "-A")
    assert "conflict marker" in patchq(*CONTINUE, code=1).stderr


def test_a_bare_rebase_shows_the_stop_and_changes_nothing(patchq, stopped):
    stopped.write(SUGGESTED | BY_HAND)
    before = patchq.files(".")
    assert "Stopped at second" in patchq(*REBASE, code=1).stdout
    assert patchq.json(*REBASE, code=1)["workdir"] == str(stopped.folder)
    assert patchq.files(".") == before
    patchq("drop", "lib", "second")
    assert "--continue" in patchq(*REBASE, code=1).stdout
    assert patchq.json(*CONTINUE)["written"]
    assert "--onto REF" in patchq(*REBASE, code=2).stderr


def test_a_bare_rebase_sends_nobody_to_another_patchs_files(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered(), "b.txt": numbered()}, tag="v1")
    carry(patchq, upstream, {name: {f"{name}.txt": numbered(n10="ours")} for name in "ab"})
    upstream.commit("Clash", {f"{name}.txt": numbered(n10="theirs") for name in "ab"}, tag="v2")
    patchq(*ONTO, code=1)
    patchq("move", "lib", "b", "--to", "1")
    assert "aren't in the work folder yet" in patchq(*REBASE, code=1).stdout
    assert (Path(patchq.json(*CONTINUE, code=1)["workdir"]) / "b.txt").is_file()


@pytest.mark.parametrize(
    ("cached", "flags"), [(b"upstreamed", []), (b"likely-upstreamed", ["--accept-likely"])]
)
def test_no_cached_verdict_decides_what_is_written(patchq, stopped, sealed_environment, cached, flags):
    (file,) = (
        one for one in (sealed_environment / "cache/status").iterdir() if b'"verdict"' in one.read_bytes()
    )
    wrong = file.read_bytes().replace(b'"verdict": "applies"', b'"verdict": "%s"' % cached)
    assert wrong != file.read_bytes()
    file.write_bytes(wrong)
    patchq(*REBASE, "--take", "patch", *flags)
    assert "lib/v2/first.patch" in patchq.files()


def test_a_rebase_with_nothing_cached_judges_each_patch_once(patchq, stopped, monkeypatch):
    patchq(*REBASE, "--abort")
    judged, outcome = [], Findings.outcome
    monkeypatch.setattr(Findings, "outcome", lambda *args, **more: judged.append(1) or outcome(*args, **more))
    patchq(*ONTO, "--drop", "second")
    assert len(judged) == 2


def test_status_shows_a_resolution_that_was_remembered_since(patchq, stopped):
    assert "resolved this way before" not in patchq("status", code=None).stdout
    stopped.write(SUGGESTED | BY_HAND)
    patchq(*REBASE, "--abort")
    assert "resolved this way before" in patchq("status", code=None).stdout


@pytest.mark.parametrize("answer", [("--accept", "second"), ("--drop", "first")])
def test_an_unfinished_edit_stays_in_the_checkout_when_another_answer_renews_it(
    patchq, stopped, tmp_path, answer
):
    work = Repo(tmp_path / "work")
    patchq("checkout", "lib", work.path, "--pending")
    work.write(BY_HAND)
    patchq(*REBASE, *answer, code=1)
    assert (work.path / "b.txt").read_text() == BY_HAND["b.txt"]
    work.git("add", "b.txt")
    patchq(*REBASE, "--accept-suggestions")
    assert b" theirs\n+ours\n" in patchq.files()["lib/v2/second.patch"]


def test_each_side_is_taken_in_a_command_of_its_own(patchq, upstream, stopped):
    first, second = ("--take", "patch", "--only", "b.txt"), ("--take", "upstream", "--only", "a.txt")
    assert "--take was given more than once" in patchq(*REBASE, *first, *second, code=2).stderr
    patchq(*REBASE, *first, code=1)
    assert patchq.json(*REBASE, *second)["tree"] == expect(upstream, {"b.txt": OURS["b.txt"]})
