import pytest

from tests.support.direct import carry
from tests.support.repo import numbered
from tests.support.sandbox import built_once


@pytest.fixture(autouse=True)
@built_once
def series(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    carry(
        patchq,
        upstream,
        {"top": {"a.txt": numbered(n10="ours")}, "low": {"a.txt": numbered(n10="ours", n30="mine")}},
    )
    upstream.commit("Shift", {"a.txt": numbered(n1="one\nmore", n28="context")}, tag="v2")


def test_only_a_file_that_no_longer_fits_is_rewritten(patchq):
    yaml = patchq.root / "series/lib/v1/series.yaml"
    yaml.write_text(yaml.read_text().replace("- file: top.patch", "- file: top.patch  # for the loader"))
    before = patchq.files("series/lib/v1")
    assert patchq.json("rebase", "lib", "--onto", "v2")["rewritten"] == ["low"]
    after = patchq.files("series/lib/v2")
    assert after["top.patch"] == before["top.patch"]
    assert b" context\n" in after["low.patch"]
    assert b"# for the loader" in after["series.yaml"]
    assert patchq.files("series/lib/v1") == before


def test_the_base_that_it_has_changes_nothing(patchq, upstream):
    before = patchq.files()
    assert not patchq.json("rebase", "lib", "--onto", upstream.rev("v1"))["written"]
    assert patchq.files() == before


def test_another_version_is_overwritten_only_by_force(patchq):
    patchq("rebase", "lib", "--onto", "v2")
    assert "--force" in patchq("rebase", "lib", "--version", "v1", "--onto", "v2", code=2).stderr
    patchq("rebase", "lib", "--version", "v1", "--onto", "v2", "--force")


def test_in_place_and_undo(patchq, upstream):
    before = patchq.files()
    patchq("rebase", "lib", "--onto", "v2", "--in-place")
    assert [(one["version"], one["base"]["commit"]) for one in patchq.json("list")["series"]] == [
        ("v1", upstream.rev("v2"))
    ]
    patchq("undo")
    assert patchq.files() == before


def test_a_slash_in_the_ref_becomes_a_dash(patchq, upstream):
    upstream.git("branch", "release/2.0")
    assert patchq.json("rebase", "lib", "--onto", "release/2.0")["version"] == "release-2.0"


@pytest.mark.parametrize("ref", ["nowhere", "--upload-pack=x", "", "v1..v2", "gitlink:x"])
def test_a_bad_ref_changes_nothing(patchq, ref):
    before = patchq.files()
    assert patchq("rebase", "lib", f"--onto={ref}", code=2).stderr.startswith("error: ")
    assert patchq.files() == before


def test_onto_the_pin_of_a_superproject(patchq, upstream, tmp_path):
    parent = type(upstream).create(tmp_path / "super")
    parent.git("update-index", "--add", "--cacheinfo", f"160000,{upstream.rev('v2')},libs/lib")
    parent.git("commit", "-qm", "Pin")
    report = patchq.json("rebase", "lib", "--onto", f"gitlink:{parent.url}:libs/lib")
    assert (report["written"], report["base"]["commit"]) == (True, upstream.rev("v2"))


def test_a_hunk_that_would_fit_in_two_places_is_rewritten(patchq, upstream):
    twins = numbered(3, "top") + numbered(7) + numbered(3, "middle") + numbered(7) + numbered(3, "end")
    upstream.commit("Twins", {"t.txt": twins}, tag="v3")
    carry(patchq, upstream, {"first-twin": {"t.txt": twins.replace("line number 4", "ours", 1)}}, base="v3")
    upstream.commit("Shift", {"t.txt": "one\ntwo\n" + twins}, tag="v4")
    assert patchq.json("rebase", "lib", "--onto", "v4")["rewritten"] == ["first-twin"]
    patchq("check")
