"""A needed patch can't slip out behind another patch, or behind another version."""

import pytest

from tests.review.conftest import changes
from tests.support.repo import numbered


@pytest.mark.parametrize(("subject", "path"), [("Fix a", "a"), ("Fix a", "b"), ("Fix an a", "a")])
def test_a_subject_alone_pairs_nothing(desk, four, subject, path):
    other = desk.patch(subject, {path: numbered(word=path, n5="unrelated")})
    desk.series({"other": other} | {name: four[name] for name in "bcd"})
    review = desk.review()
    assert (review["a"]["change"], review["other"]["change"]) == ("removed", "added")
    assert "still applies" in review["a"]["notes"][0]


def test_a_renamed_rewrite_is_paired_unless_its_name_was_dropped(desk, four):
    patches = {"better": desk.patch("Fix a", {"a": numbered(word="a", n20="better")})}
    patches |= {name: four[name] for name in "bcd"}
    desk.series(patches)
    patch = desk.review()["better"]
    assert (patch["old_name"], patch["notes"]) == ("a", [])
    desk.series(patches, extra="dropped:\n  - {name: a, reason: unwanted}\n")
    assert changes(desk.review())["a"] == "removed"


def test_a_patch_that_keeps_only_its_name_is_lost(desk):
    def guard(line, call):
        text = f"a number {line}\n#ifdef _WIN32\n{call}\n#endif"
        return desk.patch("Guard", {"a": numbered(word="a", **{f"n{line}": text})})

    first = guard(5, "lock();")
    desk.series({"guard": first})
    desk.commit()
    desk.series({"guard": guard(5, "take_the_lock();")})
    assert not desk.review()["guard"]["notes"]
    desk.series({"other": guard(30, "log();")})
    assert changes(desk.review()) == {"guard": "removed", "other": "added"}
    desk.series({"guard": guard(30, "log();")})
    assert "None of its old change survives" in desk.review()["guard"]["notes"][0]
    assert [note["kind"] for note in desk.patchq.json("check", "--since", "HEAD", "--offline")["notes"]] == [
        "lost"
    ]


def test_a_new_default_key_that_loses_a_patch(desk, four):
    desk.upstream.commit("Take a", {"a": numbered(word="a", n20="fixed a")}, tag="v2")
    desk.series({name: four[name] for name in "bc"}, version="v2")
    desk.patchq.start(desk.upstream.path, extra="default: v1")
    desk.commit()
    desk.patchq.start(desk.upstream.path, extra="default: v2")
    (note,) = desk.patchq.json("check", "--since", "HEAD", "--strict", code=1)["notes"]
    assert (note["kind"], note["version"], note["patch"]) == ("lost", "v2", "d")
    assert "default version changes from v1 to v2" in note["message"]


def test_a_new_highest_version_made_from_an_older_one(desk, four):
    desk.series(four | {"e": desk.patch("Add e", {"e": "e\n"})}, version="v2", base="v1")
    desk.commit()
    desk.series(four, version="v3", base="v1", extra="rebased_from: v1\n")
    review = desk.review()
    assert changes(review) == dict.fromkeys("abcd", "unchanged") | {"e": "removed"}
    assert "from v2 to v3" in review["e"]["notes"][0]


@pytest.mark.parametrize("path", ["series/lib/v1/series.yaml", "upstream-map.yaml"])
def test_an_unreadable_past_is_noted(desk, four, path):
    good = (desk.patchq.root / path).read_text()
    desk.repo.commit("Break it", {path: f"{good}bogus: 1\n"})
    desk.repo.write({path: good})
    (note,) = desk.patchq.json("check", "--since", "HEAD")["notes"]
    assert (note["kind"], note["path"]) == ("uncompared", path)


def test_a_past_with_no_workspace_is_not_noted(desk):
    desk.repo.git("commit", "-q", "--allow-empty", "-m", "Before the workspace")
    desk.series({})
    assert desk.patchq.json("check", "--since", "HEAD", "--strict")["ok"]
