"""A patch and its own later revert leave together."""

import pytest
import yaml

from tests.support.cli import verdicts
from tests.support.repo import numbered

TRY, OWN = {"n10": "a try that was taken back"}, {"n11": "a line right beside it"}


@pytest.fixture(autouse=True)
def base(upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")


def texts(**named):
    return {name: {"a.txt": numbered(**lines)} for name, lines in named.items()}


@pytest.mark.parametrize(
    "theirs", [TRY, {"n10": "a rewrite"}, {"n1": "elsewhere"}], ids=["taken", "rewritten", "apart"]
)
def test_the_pair_never_stops_and_upstreams_line_stays(patchq, upstream, theirs):
    patchq.carry(upstream, "v1", texts(one=TRY, own=TRY | {"n30": "ours"}, back={"n30": "ours"}))
    upstream.commit("Work", {"a.txt": numbered(**theirs)}, tag="v2")
    report = patchq.json("rebase", "lib", "--onto", "v2")
    assert verdicts(report) == {"one": "cancelled", "own": "applies", "back": "cancelled"}
    upstream.commit("Expected", {"a.txt": numbered(**theirs, n30="ours")})
    assert report["tree"] == upstream.tree()
    records = yaml.safe_load((patchq.root / "series/lib/v2/series.yaml").read_text())["dropped"]
    assert [(one["name"], "cancel" in one["reason"]) for one in records] == [("one", True), ("back", True)]


def test_nested_pairs_a_neighbour_and_a_relanding(patchq, upstream):
    other = {"n10": "a fixup of that"}
    series = texts(one=TRY, fixup=other, unfix=TRY, own=TRY | OWN, back=OWN, again=TRY | OWN)
    patchq.carry(upstream, "v1", series)
    upstream.commit("Work", {"b.txt": "new\n"}, tag="v2")
    report = patchq.json("rebase", "lib", "--onto", "v2")
    assert [name for name, verdict in verdicts(report).items() if verdict != "cancelled"] == ["own", "again"]
    upstream.commit("Expected", series["again"])
    assert report["tree"] == patchq.json("export")["exports"][0]["tree"] == upstream.tree()


def test_a_revert_for_one_arch_cancels_nothing(patchq, upstream):
    upstream.git("tag", "tried", patchq.carry(upstream, "v1", texts(one=TRY)))
    patchq("import", "lib", patchq.queue(upstream, "tried", texts(back={}))[0], "--arch", "gfx1151")
    upstream.commit("Work", {"b.txt": "new\n"}, tag="v2")
    assert verdicts(patchq.json("rebase", "lib", "--onto", "v2")) == {"one": "applies", "back": "applies"}


def test_the_same_edit_undone_in_another_place_is_no_revert(patchq, upstream):
    upstream.commit("Twice", {"a.txt": numbered(n10="flag off", n30="flag on")}, tag="twice")
    on, swapped = {"n10": "flag on", "n30": "flag on"}, {"n10": "flag on", "n30": "flag off"}
    patchq.carry(upstream, "twice", texts(on=on, off=swapped))
    upstream.commit("Work", {"b.txt": "new\n"}, tag="v2")
    assert verdicts(patchq.json("rebase", "lib", "--onto", "v2")) == {"on": "applies", "off": "applies"}


def test_dropping_just_the_revert_keeps_the_patch(patchq, upstream):
    patchq.carry(upstream, "v1", texts(one=TRY, back={}))
    upstream.commit("Work", {"b.txt": "new\n"}, tag="v2")
    assert verdicts(patchq.json("rebase", "lib", "--onto", "v2", "--drop", "back"))["one"] == "applies"
