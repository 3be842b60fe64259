import re
import shlex

import pytest

from tests.support.direct import carry
from tests.support.repo import Repo, numbered
from tests.support.sandbox import built_once


def follow(patchq, text, code=0):
    """Runs the first command that a message offers."""
    return patchq(*shlex.split(re.search(r"`patchq ([^`]+)`", text)[1]), code=code)


def kinds(patchq, level="notes", *options, code=0):
    return [one["kind"] for one in patchq.json("check", *options, code=code)[level]]


def drift(patchq):
    [project] = patchq.json("list", "lib", "--drift")["drift"]
    return {patch["name"]: [*patch["versions"].values()] for patch in project["patches"]}


def names(patchq, version):
    [series] = (one for one in patchq.json("list")["series"] if one["version"] == version)
    return [patch["name"] for patch in series["patches"]]


def edit(patchq, path, old, new):
    file = patchq.root / path
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture
@built_once
def bumped(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered(), "b.txt": numbered()}, tag="v1")
    patches = {
        "one": {"a.txt": numbered(n5="first")},
        "two": {"a.txt": numbered(n5="first", n7="second")},
        "landed": {"landed.txt": "in\n"},
    }
    carry(patchq, upstream, patches)
    upstream.commit("Go on", {"landed.txt": "in\n", "b.txt": numbered(n30="new")}, tag="v2")
    patchq("rebase", "lib", "--onto", "v2")
    return patchq


def test_a_gained_patch_is_named_until_it_is_copied(bumped, upstream):
    assert "lacking" not in kinds(bumped)
    upstream.commit("More", {"c.txt": "c\n"}, tag="v3")
    bumped("rebase", "lib", "--onto", "v3")
    carry(bumped, upstream, {"late": {"b.txt": numbered(n2="late")}}, version="v1")
    assert "lib@v2 lacks late" in bumped("check", "--offline").stdout
    warning = bumped("export").stderr
    assert "lib@v3 lacks late" in warning
    follow(bumped, warning)
    assert kinds(bumped).count("lacking") == 1
    bumped("set", "lib", "late", "--version", "v1", "--release-only", "v1 only")
    assert "lacking" not in kinds(bumped)


def test_a_gained_patch_that_has_landed_goes_on_record(bumped, upstream):
    carry(bumped, upstream, {"backport": {"b.txt": numbered(n30="new")}}, version="v1")
    follow(bumped, bumped("export").stderr)
    assert "lacking" not in kinds(bumped)
    assert drift(bumped)["backport"] == ["same", "upstreamed"]


def test_a_renamed_patch_is_not_lacking(bumped):
    (bumped.root / "series/lib/v2/one.patch").rename(bumped.root / "series/lib/v2/uno.patch")
    edit(bumped, "series/lib/v2/series.yaml", "one.patch", "uno.patch")
    assert "lacking" not in kinds(bumped)
    assert drift(bumped)["one"] == ["same", "same"]


def test_drift_has_each_state(bumped, upstream):
    carry(bumped, upstream, {"late": {"late.txt": "x\n"}}, version="v1")
    bumped("drop", "lib", "two")
    edit(bumped, "series/lib/v2/one.patch", "+first", "+other")
    assert drift(bumped) == {
        "one": ["same", "differs"],
        "two": ["same", "dropped"],
        "landed": ["same", "upstreamed"],
        "late": ["same", "missing"],
    }
    assert re.search(r"late +same +missing", bumped("list", "--drift").stdout)


@pytest.mark.parametrize(
    ("record", "state"),
    [
        ("{name: two, reason: in other words, landed: true}", "upstreamed"),
        ("{name: two, reason: 'the new base already has its content, and so on'}", "upstreamed"),
        ("{name: two, reason: 'upstream already has a better fix'}", "dropped"),
    ],
)
def test_drift_knows_a_landing_that_has_no_commit(bumped, record, state):
    bumped("drop", "lib", "two")
    file = bumped.root / "series/lib/v2/series.yaml"
    file.write_text(file.read_text().partition("dropped:")[0] + f"dropped: [{record}]\n")
    assert drift(bumped)["two"] == ["same", state]


def improve_one(patchq):
    edit(patchq, "series/lib/v1/one.patch", "+first", "+better")
    edit(patchq, "series/lib/v1/two.patch", " first", " better")


def test_replace_keeps_the_place_and_the_keys_and_the_patches_above_follow(bumped):
    improve_one(bumped)
    bumped("set", "lib", "one", "--local-only", "ours")
    follow(bumped, bumped("copy", "lib", "one", "--from", "v1", "--to", "v2", code=2).stderr)
    assert names(bumped, "v2") == ["one", "two"]
    files = bumped.files("series/lib/v2")
    assert b"+better" in files["one.patch"] and b" better" in files["two.patch"]
    assert b"ours" in files["series.yaml"]
    assert drift(bumped)["one"] == ["same", "same"]
    assert not bumped.json("copy", "lib", "one", "--from", "v1", "--to", "v2", "--replace")["written"]


def test_replace_stops_for_a_patch_above_that_conflicts(bumped):
    edit(bumped, "series/lib/v2/two.patch", " first\n line number 6\n", "-first\n+third\n line number 6\n")
    improve_one(bumped)
    before = bumped.files()
    report = bumped.json("copy", "lib", "one", "--from", "v1", "--to", "v2", "--replace", code=1)
    assert bumped.files() == before
    (bumped.root / report["workdir"] / "a.txt").write_text(numbered(n5="settled", n7="second"))
    bumped("rebase", "lib", "--continue")
    assert b"-better\n+settled" in bumped.files("series/lib/v2")["two.patch"]


def test_replace_never_drops_the_form_that_it_replaces(bumped, upstream):
    carry(bumped, upstream, {"fix": {"b.txt": numbered(n30="new")}}, version="v1")
    carry(bumped, upstream, {"fix": {"needed.txt": "x\n"}}, base="v2")
    before = bumped.files()
    done = bumped("copy", "lib", "fix", "--from", "v1", "--to", "v2", "--replace", code=1)
    assert "changes nothing" in done.stderr and bumped.files() == before


def merge_in(patchq, upstream, patches):
    """Leaves what git does when it merges a branch that added patches to the base."""
    folder, _ = patchq.queue(upstream, "v1", patches)
    for name, file in zip(patches, sorted(folder.iterdir()), strict=True):
        (patchq.root / f"series/lib/v1/{name}.patch").write_bytes(file.read_bytes())
        with (patchq.root / "series/lib/v1/series.yaml").open("a") as series:
            series.write(f"  - file: {name}.patch\n")


def test_patches_of_two_people_are_merged_by_the_offered_command(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    carry(patchq, upstream, {"mine": {"a.txt": numbered(n10="mine")}})
    yours = {"yours": {"a.txt": numbered(n12="yours")}, "more": {"a.txt": numbered(n12="more")}}
    merge_in(patchq, upstream, yours)
    assert "patchq restack" in patchq("export", code=2).stderr
    follow(patchq, patchq.json("check", code=1)["faults"][0]["hint"])
    assert names(patchq, "v1") == ["mine", "yours", "more"]
    upstream.commit("Both", {"a.txt": numbered(n10="mine", n12="more")})
    assert patchq.json("export")["exports"][0]["tree"] == upstream.tree()


def test_restack_stops_at_a_conflict_and_refuses_a_damaged_patch(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    carry(patchq, upstream, {"mine": {"a.txt": numbered(n10="mine")}})
    merge_in(patchq, upstream, {"yours": {"a.txt": numbered(n10="yours")}})
    report = patchq.json("restack", "lib", code=1)
    (patchq.root / report["workdir"] / "a.txt").write_text(numbered(n10="ours"))
    patchq("rebase", "lib", "--continue")
    assert b"-mine\n+ours" in patchq.files()["lib/v1/yours.patch"]
    edit(patchq, "series/lib/v1/yours.patch", "-mine", "-nobody's")
    assert "repair the file" in patchq("restack", "lib", code=2).stderr


def test_exporting_over_another_version_warns(bumped):
    assert "warning" not in bumped("export", "--version", "v1", "--out", "patches/old").stderr
    assert "lib@v2 replace those of v1" in bumped("export", "--out", "patches/old").stderr
    assert "is named for v1" in bumped("export", "--out", "patches/v1").stderr


def add_keys(patchq, text):
    with (patchq.root / "upstream-map.yaml").open("a") as file:
        file.write(text)


@pytest.mark.parametrize("layout", ["am", "plain", "quilt"])
def test_check_verifies_the_exported_folder(bumped, upstream, layout):
    add_keys(bumped, f"    export: {{out: 'patches/{{version}}', format: {layout}}}\n")
    follow(bumped, bumped.json("check", code=1)["faults"][0]["hint"])
    bumped("check")
    bumped("check", "--offline")
    folder, _ = bumped.queue(upstream, "v2", {"stray": {"stray.txt": "x\n"}})
    stray = bumped.root / "patches/v2/lib" / ("0003-stray.patch" if layout == "am" else "0099-stray.patch")
    stray.write_bytes(next(folder.iterdir()).read_bytes())
    assert kinds(bumped, "faults", "--offline", code=1) == ["foreign"]
    follow(bumped, bumped.json("check", code=1)["faults"][0]["hint"])
    assert "export" in kinds(bumped, "faults", "--offline", code=1)
    follow(bumped, bumped.json("check", code=1)["faults"][0]["hint"])
    bumped("check")
    assert len([*stray.parent.glob("*stray*")]) == 1
    edit(bumped, "series/lib/v2/two.patch", "+second", "+edited")
    assert kinds(bumped, "faults", code=1) == ["export"]


def test_notes_are_grouped_and_can_be_turned_off(bumped):
    text = bumped("check").stdout
    assert text.count("no upstream plan") == 1 and "lib@v1: one, two, landed" in text
    assert kinds(bumped).count("plan") == 5
    add_keys(bumped, "    ignore_notes: [plan]\n")
    assert {*kinds(bumped)} == {"description"}
    add_keys(bumped, "ignore_notes: description\n")
    bumped("check", "--strict")
    edit(bumped, "upstream-map.yaml", "[plan]", "[lost]")
    assert "no kind of note" in bumped("check", code=1).stdout


def test_a_change_cannot_turn_off_the_notes_about_itself(bumped, upstream):
    workspace = Repo(bumped.root)
    workspace.git("init", "-q", "-b", "main")
    workspace.commit("Start")
    add_keys(bumped, "ignore_notes: plan\n")
    carry(bumped, upstream, {"late": {"late.txt": "x\n"}}, base="v2")
    assert "plan" in kinds(bumped, "notes", "--since", "HEAD")
    assert "plan" not in kinds(bumped)


def test_replace_names_the_files_that_only_the_old_form_changed(bumped, upstream):
    carry(bumped, upstream, {"fix": {"fix.txt": "new\n"}}, version="v1")
    carry(bumped, upstream, {"fix": {"fix.txt": "old\n", "extra.txt": "x\n"}}, base="v2")
    done = bumped("copy", "lib", "fix", "--from", "v1", "--to", "v2", "--replace")
    assert "fix no longer changes extra.txt." in done.stderr
