"""A person's resolutions and decisions: never lost, and never used for another patch."""

import shutil
from pathlib import Path

import pytest

from tests.support.cli import Patchq, verdicts
from tests.support.direct import carry
from tests.support.repo import numbered
from tests.support.sandbox import built_once

ONTO = ("rebase", "lib", "--onto", "v2")
CONTINUE = ("rebase", "lib", "--continue")
ANSWER = {"a.txt": numbered(n10="both", n20="outside the markers"), "new.h": "new\n"}
TASKS = ".vscode/tasks.json"


@pytest.fixture
@built_once
def work(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered(), "b.txt": numbered(word="row"), TASKS: "{}\n"}, tag="v1")
    carry(patchq, upstream, {"one": {"a.txt": numbered(n10="ours")}, "two": {"b.txt": "ours\n"}})
    upstream.commit("Clash", {"a.txt": numbered(n10="theirs"), "b.txt": "theirs\n"}, tag="v2")
    return Path(patchq.json(*ONTO, code=1)["workdir"])


def answer(work):
    for name, text in ANSWER.items():
        (work / name).write_text(text)


def expect(upstream, files):
    upstream.commit("Expected", files)
    return upstream.tree()


@pytest.mark.parametrize("goes_on", [True, False])
def test_a_whole_resolution_outlasts_an_abort_and_a_later_change(patchq, upstream, work, goes_on):
    answer(work)
    if goes_on:
        patchq(*CONTINUE, code=1)
    patchq("rebase", "lib", "--abort")
    assert b"new\n" in patchq.files(".patchq/set-aside").values()
    upstream.commit("Near", {"a.txt": numbered(n10="theirs", n12="near")}, tag="v3")
    tree = patchq.json("rebase", "lib", "--onto", "v3", "--accept", "one", "--drop", "two")["tree"]
    assert tree == expect(upstream, ANSWER | {"a.txt": ANSWER["a.txt"].replace("line number 12", "near")})


def test_a_committed_resolution_serves_another_person_under_another_name(patchq, upstream, work, tmp_path):
    (patchq.root / "resolutions").mkdir()
    answer(work)
    patchq(*CONTINUE, code=1)
    other = Patchq(tmp_path / "other")
    carry(other, upstream, {"renamed": {"a.txt": numbered(n10="ours")}})
    shutil.copytree(patchq.root / "resolutions", other.root / "resolutions")
    assert "+outside the markers" in other(*ONTO, "--dry-run", code=1).stdout
    assert other.json(*ONTO, "--accept-suggestions")["tree"] == expect(upstream, ANSWER)


def test_a_damaged_resolution_is_named_and_not_offered(patchq, work):
    answer(work)
    patchq("rebase", "lib", "--abort")
    (file,) = (patchq.root / ".patchq/resolutions").glob("*.patch")
    file.write_bytes(file.read_bytes().replace(b"-theirs", b"-other"))
    done = patchq(*ONTO, "--accept-suggestions", code=1)
    assert file.name in done.stderr
    assert "Stopped at one" in done.stdout


def test_an_opened_file_joins_the_patch_whatever_its_name(patchq, upstream, work):
    patchq("rebase", "lib", "--open", TASKS, code=1)
    (work / TASKS).write_text("[]\n")
    (work / "a.txt.orig").write_text("litter\n")
    answer(work)
    assert "a.txt.orig" in patchq(*CONTINUE, code=1).stderr
    assert patchq.json("rebase", "lib", "--drop", "two")["tree"] == expect(upstream, ANSWER | {TASKS: "[]\n"})


def test_a_drop_holds_only_for_the_patch_that_was_judged(patchq, work):
    patchq("rebase", "lib", "--drop", "two", code=1)
    file = patchq.root / "series/lib/v1/two.patch"
    file.write_bytes(file.read_bytes().replace(b"+ours", b"+another patch"))
    answer(work)
    report = patchq.json(*CONTINUE, code=1)
    assert verdicts(report) == {"one": "applies", "two": "conflict"}
    assert report["patches"][1]["settled"] is None
