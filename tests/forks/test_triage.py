import csv
import io
import shutil

import pytest

from tests.editing.conftest import entries, series_of
from tests.support.cli import Patchq, verdicts
from tests.support.repo import numbered
from tests.support.sandbox import built_once

ONTO = ("rebase", "lib", "--onto", "v2")
ADDED = [f"configure_device(handle, option_{n}, value_{n});" for n in range(8)]
SUBJECTS = ["pin", "clash-one", "clash-two", "alike", "=cmd|' /C calc'!A0", "plain"]


@pytest.fixture(autouse=True)
@built_once
def origins(patchq, upstream):
    files = {name: numbered(word=name) for name in "abc"}
    upstream.commit("Start", files | {"version.txt": "1.0.0\n"}, tag="v1")
    upstream.git("switch", "-qc", "fork")
    changes = [
        {"version.txt": "1.0.1\n"},
        {"a": numbered(word="a", n5="ours")},
        {"b": numbered(word="b", n5="ours")},
        {"c": numbered(word="c", n5="\n".join(ADDED))},
        {"d": "d\n"},
        {"e": "e\n"},
    ]
    commits = [upstream.commit(*pair) for pair in zip(SUBJECTS, changes, strict=True)]
    upstream.git("switch", "-q", "main")
    upstream.commit("Clash", {name: numbered(word=name, n5="theirs") for name in "ab"})
    upstream.commit(
        "alike", {"c": numbered(word="c", n5="\n".join([*ADDED[:-1], "finish(handle);"]))}, tag="v2"
    )
    patchq.start(upstream.path)("import", "lib", "--range", "v1...fork")
    return commits


def records(patchq):
    return {record.pop("name"): record for record in series_of(patchq, "v2")["dropped"]}


@pytest.mark.parametrize("clashes", ["2-3", "Clash-*", "2,clash-two"])
def test_decisions_in_bulk(patchq, upstream, origins, clashes):
    before = patchq.files()
    done = patchq(*ONTO, "--drop", clashes, "--accept-likely", "--reason", "sorted out")
    assert f'dropping alike (likely-upstreamed): {upstream.rev("v2")[:12]} "alike"' in done.stderr
    assert "dropping clash-two (conflict): conflicts in b" in done.stderr
    found = records(patchq)
    assert {name: record["reason"] for name, record in found.items()} == dict.fromkeys(
        SUBJECTS[1:4], "sorted out"
    )
    assert (found["alike"]["upstream_commit"], found["alike"]["origin"]) == (upstream.rev("v2"), origins[3])
    patchq("undo")
    assert patchq.files() == before


def test_a_name_wins_over_a_range(patchq):
    report = patchq.json(*ONTO, "--dry-run", "--keep", "plain", "--drop", "2-6")
    assert [patch["settled"] for patch in report["patches"]] == [None, *["dropped"] * 4, None]
    report = patchq.json(*ONTO, "--dry-run", "--accept-likely", "--keep", "1-6", "--drop", "2", code=1)
    assert [patch["settled"] for patch in report["patches"]] == [None, "dropped", None, "kept", None, None]


@pytest.mark.parametrize("options", ["--drop no*", "--drop 5-9", "--drop 3-2", "--keep 5-6", "--reason why"])
def test_what_matches_nothing_changes_nothing(patchq, options):
    patchq(*ONTO, code=1)
    before = patchq.files(".")
    patchq("rebase", "lib", *options.split(), code=2)
    assert patchq.files(".") == before


def test_undo_takes_back_a_bulk_drop_that_is_still_pending(patchq):
    patchq(*ONTO, "--accept-likely", code=1)
    patchq("rebase", "lib", "--drop", "5-6", code=1)
    patchq("undo")
    assert patchq.json("rebase", "lib", "--drop", "clash*")["written"]
    assert list(records(patchq)) == SUBJECTS[1:4]


def test_a_release_only_patch_is_pointed_out_and_stays_behind_once_marked(patchq, upstream):
    patchq.start(upstream.path, extra="watch: [e]")
    report = patchq.json(*ONTO, "--dry-run", code=1)
    assert {one["name"]: one["verdict"] for one in report["patches"] if one["looks_release_only"]} == {
        "pin": "applies",
        "plain": "applies",
    }
    patchq("set", "lib", "1-4", "--release-only", "for 1.0")
    assert "for this release only" in patchq("status", "--exit-code").stdout
    patchq("set", "lib", "2-4", "--release-only", "")
    patchq(*ONTO, "--drop", "2-4", "--as", "kept", "--keep", "pin")
    assert entries(patchq, "kept")["pin"]["release_only"] == "for 1.0"
    assert verdicts(patchq.json(*ONTO, "--drop", "2-4", "--version", "v1"))["pin"] == "release-only"
    assert records(patchq)["pin"]["reason"] == "release-only: for 1.0"
    assert patchq.json("check")["ok"]
    review = patchq.json("diff", "lib@v1", "lib@v2")["series"][0]["patches"][0]
    assert (review["notes"], "release-only" in review["details"][0]) == ([], True)
    patchq(*ONTO, "--drop", "2-4", "--version", "v1", "--in-place")
    assert "pin" in entries(patchq, "v1")


def table(patchq, *command):
    return list(csv.DictReader(io.StringIO(patchq(*command, "--format", "csv", code=None).stdout)))


def save(path, rows, encoding="utf8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows([list(rows[0]), *(row.values() for row in rows)])
    return path


@pytest.mark.parametrize("command", [(*ONTO, "--dry-run"), ("status",)])
def test_the_table_has_a_row_for_each_commit(patchq, origins, command):
    rows = table(patchq, *command)
    assert [row["origin"] for row in rows] == origins
    assert (rows[1]["author"], rows[1]["verdict"]) == ("Test Author <author@example.org>", "conflict")
    assert rows[4]["subject"] == "'" + SUBJECTS[4]


@pytest.mark.parametrize(
    "form", [{}, {"encoding": "utf-8-sig", "delimiter": ";"}, {"encoding": "utf-16", "delimiter": "\t"}]
)
def test_decisions_come_back_from_a_spreadsheet_into_a_fresh_clone(patchq, tmp_path, form):
    rows = table(patchq, *ONTO, "--dry-run")
    for row, decision in zip(rows, ["Release only", "DROP", " drop", "drop", "keep", ""], strict=True):
        row |= {
            "decision": decision,
            "reason": "naïve; but, fine",
            "name": row["name"].upper(),
            "owner": "me",
        }
    rows = [{key.title(): value for key, value in row.items()} for row in rows[::-1]]
    clone = Patchq(shutil.copytree(patchq.root, tmp_path / "clone", ignore=lambda *_: [".patchq"]))
    clone(*ONTO, "--decisions", save(tmp_path / "triage.csv", rows, **form))
    assert len(entries(clone, "v2")) == 2
    reasons = [record["reason"] for record in records(clone).values()]
    assert reasons == ["release-only: naïve; but, fine", *["naïve; but, fine"] * 3]


@pytest.mark.parametrize(
    "cells", [{"name": "nobody"}, {"decision": "maybe"}, {"name": "pin", "origin": ""}, {"origin": "1" * 40}]
)
def test_a_bad_row_is_named_and_changes_nothing(patchq, tmp_path, cells):
    rows = table(patchq, *ONTO, "--dry-run")
    rows[0]["decision"] = "keep"
    rows[2] |= {"decision": "drop"} | cells
    before = patchq.files(".")
    assert "row 4" in patchq(*ONTO, "--decisions", save(tmp_path / "t.csv", rows), code=2).stderr
    assert patchq.files(".") == before


def test_reports_lead_with_what_needs_a_person(patchq, upstream, monkeypatch):
    monkeypatch.setattr("patchq.report.patches.LONG_SERIES", 3)
    for rendering in ("text", "markdown", "html"):
        text = patchq(*ONTO, "--dry-run", "--format", rendering, code=1).stdout
        places = [text.index(word) for word in ("6 patches:", "Needs a person", "clash-one", "Needs nothing")]
        assert places == sorted(places)
        assert "may be release-only" in text


def test_a_commit_and_its_revert_leave_together_and_review_sees_no_loss(patchq, upstream):
    upstream.git("switch", "-qc", "other", "v1")
    commit = upstream.commit("tried", {"a": numbered(word="a", n5="tried")})
    upstream.git("revert", "--no-edit", commit)
    patchq("import", "lib", "--range", "main...other")
    assert "2 cancelled, to drop" in patchq("status", "--version", "other").stdout
    patchq(*ONTO, "--version", "other")
    assert records(patchq)["tried"]["origin"] == commit
    reviews = patchq.json("diff", "lib@other", "lib@v2")["series"][0]["patches"]
    assert [review["notes"] for review in reviews] == [[], []]
