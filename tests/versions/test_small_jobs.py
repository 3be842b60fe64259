"""`blame`, `rename`, and `copy` of several patches."""

import pytest

from tests.export.consumers import carry_in_submodule
from tests.support.repo import numbered
from tests.versions.test_versions import bumped, drift, edit, follow, kinds, names  # noqa: F401


@pytest.fixture
def lib(bumped):  # noqa: F811
    return bumped


def blamed(patchq, *arguments):
    return [tuple(one.values()) for one in patchq.json("blame", "lib", *arguments)["lines"]]


def test_blame_follows_later_edits_and_a_rename(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered(), "b.txt": "b\n", "c.bin": b"\0"}, tag="v1")
    last = "top\n" + numbered(n2=None, n3=None, n5="first", n9="again")
    patches = {
        "one": {"a.txt": numbered(n5="first", n9="early")},
        "two": {"a.txt": numbered(n2=None, n3=None, n5="first", n9="again")},
        "three": {"a.txt": None, "src/moved.txt": last},
    }
    patchq.carry(upstream, "v1", patches)
    assert blamed(patchq, "src/moved.txt") == [(1, "three", "top"), (4, "one", "first"), (8, "two", "again")]
    assert blamed(patchq, "./src/moved.txt:2") == [(2, None, "line number 1")]
    assert patchq("blame", "lib", "src/moved.txt:4").stdout.split() == ["one", "4", "first"]
    assert blamed(patchq, "b.txt") == []
    for place in ("a.txt", "src", "c.bin", "b.txt:0", "b.txt:2", "../b.txt", ""):
        patchq("blame", "lib", place, code=2)


def test_blame_of_a_selection(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    patchq.carry(upstream, "v1", {"one": {"a.txt": "top\n" + numbered()}}, "--os", "windows")
    patchq.carry(upstream, "v1", {"two": {"a.txt": numbered(n30="two")}})
    assert blamed(patchq, "a.txt", "--os", "linux") == [(30, "two", "two")]


def test_blame_in_a_submodule(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    patchq.start(upstream.path)
    carry_in_submodule(patchq, upstream)
    assert blamed(patchq, "deps/sub/s.txt", "--version", "v2") == [(4, "inner", "four")]
    patchq("drop", "lib", "inner", "--version", "v2", "--reason", "not needed")
    refused = patchq("blame", "lib", "deps/sub/s.txt", "--version", "v2", code=2)
    assert "in the submodule deps/sub" in refused.stderr


def test_a_renamed_patch_is_still_known_in_other_versions(lib):
    edit(lib, "series/lib/v1/series.yaml", "  - file: two.patch", "  # why two\n  - file: two.patch")
    before = lib.files()
    lib("rename", "lib", "two", "second", "--version", "v1")
    lib("rename", "lib", "landed", "gone", "--version", "v1")
    assert lib.files()["lib/v1/second.patch"] == before["lib/v1/two.patch"]
    listed = lib.files()["lib/v1/series.yaml"]
    assert b"dropped" not in listed and b"# why two\n  - file: second.patch" in listed
    edit(lib, "series/lib/v1/second.patch", "+second", "+rewritten")
    edit(lib, "series/lib/v1/second.patch", ": two", ": Reworded")
    assert drift(lib) == {
        "one": ["same", "same"],
        "second": ["same", "differs"],
        "gone": ["same", "upstreamed"],
    }
    assert "lacking" not in kinds(lib)


def test_a_renamed_patch_that_is_dropped_is_not_lacking(lib):
    before = lib.files()
    lib("rename", "lib", "two", "second")
    lib("rename", "lib", "second", "two")
    assert lib.files() == before
    lib("rename", "lib", "two", "second")
    lib("drop", "lib", "second")
    assert "lacking" not in kinds(lib)


def test_rename_refuses_a_name_of_another_patch(lib):
    lib("rename", "lib", "one", "first", "--version", "v1")
    before = lib.files()
    for name in ("ONE", "landed", "first", "../x", "a/b", ""):
        lib("rename", "lib", "two", name, code=2)
    assert lib.files() == before
    lib("rename", "lib", "one", "first")


def test_several_copies_are_one_change_in_the_source_s_order(lib, upstream):
    gained = {"add": {"b.txt": numbered(n30="ours")}, "more": {"b.txt": numbered(n30="ours"), "c.txt": "c\n"}}
    lib.carry(upstream, "v1", gained, "--version", "v1")
    edit(lib, "series/lib/v1/two.patch", "+second", "+fixed")
    before = lib.files()
    lib("copy", "lib", "more", "two", "--from", "v1", "--to", "v2", code=2)
    lib("copy", "lib", "more", "two", "add", "--from", "v1", "--to", "v2", "--replace", code=1)
    assert lib.files() == before
    (lib.root / ".patchq/rebase/lib/work/b.txt").write_text(numbered(n30="new and ours"))
    lib("rebase", "lib", "--continue")
    assert names(lib, "v2") == ["one", "two", "add", "more"]
    assert b"+fixed" in lib.files()["lib/v2/two.patch"]
    lib("undo")
    assert lib.files() == before


def outdated(patchq):
    return [one for one in patchq.json("check")["notes"] if one["kind"] == "outdated"]


def test_later_fixes_are_named_until_one_command_copies_them(lib):
    edit(lib, "series/lib/v2/two.patch", "+second", "+as resolved")
    assert outdated(lib) == []
    edit(lib, "series/lib/v1/two.patch", "+second", "+fixed")
    for name in ("one", "two"):
        edit(lib, f"series/lib/v1/{name}.patch", "first", "better")
    edit(lib, "series/lib/v1/landed.patch", "+in", "+no longer carried")
    notes = outdated(lib)
    assert [one["patch"] for one in notes] == ["one", "two"]
    follow(lib, notes[0]["hint"])
    assert b"+fixed" in lib.files()["lib/v2/two.patch"]
    edit(lib, "series/lib/v2/two.patch", "+fixed", "+fixed for v2")
    assert outdated(lib) == []


@pytest.fixture
def three_versions(lib, upstream):
    """v3 was rebased from v2, with a conflict in `two`."""
    upstream.commit("Clash", {"a.txt": numbered(n7="theirs")}, tag="v3")
    lib("rebase", "lib", "--onto", "v3", code=1)
    lib("rebase", "lib", "--take", "patch")
    assert outdated(lib) == []
    return lib


def fix_one(lib, version="v1", old="first", new="better"):
    for name in ("one", "two"):
        edit(lib, f"series/lib/{version}/{name}.patch", old, new)


def test_one_command_takes_a_fix_to_every_version(three_versions):
    lib = three_versions
    lib("rebase", "lib", "--version", "v3", "--onto", "v2", "--as", "a-backport", "--accept-suggestions")
    fix_one(lib)
    (note,) = outdated(lib)
    before = lib.files()
    lib("copy", "lib", "--fixes", "--dry-run")
    assert lib.files() == before
    assert "Before that, it wrote lib@v2, lib@v3." in follow(lib, note["hint"]).stdout
    for version in ("v2", "v3", "a-backport"):
        assert b"+better" in lib.files()[f"lib/{version}/one.patch"]
    assert outdated(lib) == [] and b"-theirs" in lib.files()["lib/v3/two.patch"]
    after = lib.files()
    assert "lacks a later fix" in lib("copy", "lib", "--fixes").stderr and lib.files() == after


def test_fixes_stop_at_a_conflict_and_name_a_form_that_they_replace(three_versions, upstream):
    lib = three_versions
    upstream.commit("Calm", {"c.txt": "c\n"}, tag="v4")
    lib("rebase", "lib", "--onto", "v4")
    fix_one(lib)
    edit(lib, "series/lib/v1/two.patch", "+second", "+fixed")
    report = lib.json("copy", "lib", "--fixes", code=1)
    assert (report["version"], report["written_with"]) == ("v3", ["lib@v2"])
    assert "two had its own form in lib@v3" in lib("rebase", "lib", "--take", "patch").stderr
    assert "own form" not in lib("copy", "lib", "--fixes").stderr
    assert b"+better" in lib.files()["lib/v4/one.patch"] and b"+fixed" in lib.files()["lib/v4/two.patch"]


def test_a_dry_run_warns_of_an_edit_that_a_fix_would_replace(lib):
    edit(lib, "series/lib/v2/two.patch", "+second", "+mine")
    edit(lib, "series/lib/v1/two.patch", "+second", "+fixed")
    assert "two had its own form in lib@v2" in lib("copy", "lib", "--fixes", "--dry-run").stderr


def test_a_fix_does_not_replace_a_message_in_silence(lib):
    edit(lib, "series/lib/v2/two.patch", "\n---\n", "\nWhy v2 needs it.\n---\n")
    edit(lib, "series/lib/v1/two.patch", "+second", "+fixed")
    old = lib.files()["lib/v2/two.patch"]
    assert "the message of two in lib@v2" in lib("copy", "lib", "--fixes").stderr
    assert old in lib.files(".patchq/set-aside").values()


def test_an_error_midway_names_the_versions_that_were_written(lib, upstream):
    upstream.commit("Land the fix", {"a.txt": numbered(n5="better")}, tag="v3")
    lib("rebase", "lib", "--onto", "v3", code=1)
    lib("rebase", "lib", "--take", "patch")
    fix_one(lib)
    said = lib("copy", "lib", "--fixes", code=1).stderr
    assert "before this error: lib@v2" in said and "lib@v3 wasn't changed" in said


def test_a_fix_that_is_taken_back_is_a_later_fix_too(lib):
    before = lib.files()["lib/v2/one.patch"]
    for old, new in (("first", "better"), ("better", "first")):
        fix_one(lib, "v1", old, new)
        follow(lib, outdated(lib)[0]["hint"])
    assert lib.files()["lib/v2/one.patch"] == before


@pytest.mark.parametrize("words", ["", "one", "--to v2", "one --fixes", "--fixes --to v2"])
def test_copy_needs_patches_and_a_version_or_else_fixes_alone(lib, words):
    assert "patchq copy lib" in lib("copy", "lib", *words.split(), code=2).stderr


def test_a_later_fix_can_be_turned_down(lib):
    edit(lib, "series/lib/v1/two.patch", "+second", "+fixed")
    (note,) = outdated(lib)
    assert "add f7224d23 to" in note["hint"]  # workspaces store it, so it must never change
    edit(lib, "series/lib/v2/series.yaml", "source_forms: ", "source_forms: f7224d23 ")
    assert outdated(lib) == []
