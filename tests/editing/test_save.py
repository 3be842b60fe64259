import pytest

from tests.editing.conftest import STAGES, edit, entries, rebase, series_of
from tests.support.cli import Patchq
from tests.support.repo import Repo, numbered
from tests.support.sandbox import built_once

LINUX = {"os": ["linux"]}


def tree_of_series(patchq, *options):
    fresh = Repo(patchq.root.parent / "fresh")
    patchq("checkout", "lib", fresh.path, *options)
    return fresh.tree()


def test_no_edit_changes_no_byte_and_sources_stay(patchq, upstream, base, work):
    commit = upstream.commit("Fix\n\nTrailing space \n\n\nEnd", {"a.txt": numbered(n1="fix")})
    patchq.start(upstream.path)
    (patchq.root / "series/lib/v1").mkdir(parents=True)
    (patchq.root / "series/lib/v1/series.yaml").write_text(
        f"format: 1\nbase: {{ref: v1, commit: {base}}}\npatches:\n  # why\n"
        f"  - name: fix\n    source: {{url: '{upstream.path}', commit: {commit}}}\n"
    )
    before = patchq.files()
    patchq("checkout", "lib", work.path)
    patchq("save", work.path)
    work.git("commit", "--amend", "--no-edit")
    assert "needs no change" in patchq("save", work.path).stdout
    assert patchq.files() == before
    work.git("commit", "--amend", "-m", "Reworded")
    Patchq(work.path)("save")
    assert entries(patchq) == {"fix": {}}
    assert b"Subject: Reworded" in patchq.files()["lib/v1/fix.patch"]


def test_a_patch_keeps_its_name_when_all_else_changes(patchq, three, work):
    before = patchq.files()
    work.git("checkout", "HEAD~", "b.txt")
    work.write({"c.txt": "elsewhere\n"})
    work.git("add", "-A")
    work.git("commit", "--amend", "--reset-author", "-m", "Something else")
    patchq("save", work.path)
    assert entries(patchq) == {"one": LINUX, "two": LINUX, "three": LINUX}
    assert [name for name, data in patchq.files().items() if before[name] != data] == ["lib/v1/three.patch"]
    work.commit("Add four", {"d.txt": "four\n"})
    patchq("save", work.path)
    assert list(entries(patchq)) == ["one", "two", "three", "add-four"]
    assert tree_of_series(patchq) == work.tree()


def test_reorder_squash_and_drop(patchq, three, work):
    rebase(work, "pick three", "pick one", "squash two", "exec git commit --amend -m Both")
    assert "squashed into one" in patchq("save", work.path).stdout
    assert list(entries(patchq)) == ["three", "one"]
    rebase(work, "pick Both")
    assert "dropped three" in patchq("save", work.path).stdout
    assert [record["name"] for record in series_of(patchq)["dropped"]] == ["two", "three"]
    assert tree_of_series(patchq) == work.tree()


def test_a_split_keeps_the_keys_and_an_insertion_takes_no_name(patchq, upstream, base, work):
    patchq.carry(
        upstream, "v1", {"both": {"c.txt": "c\n", "d.txt": "d\n"}, "last": {"e.txt": "e\n"}}, "--os", "linux"
    )
    patchq("checkout", "lib", work.path)
    rebase(work, "edit both", "pick last")
    work.git("reset", "HEAD~")
    work.git("add", "c.txt")
    work.git("commit", "-m", "both")
    work.commit("half")
    work.commit("unrelated", {"f.txt": "f\n"})
    work.git("rebase", "--continue")
    patchq("save", work.path)
    assert list(entries(patchq).items()) == [
        ("both", LINUX),
        ("half", LINUX),
        ("unrelated", {}),
        ("last", LINUX),
    ]


@pytest.fixture
@built_once
def selected(patchq, upstream, base, work):
    """Checks out common and mine, between which the series has theirs."""
    last = patchq.carry(upstream, "v1", {"common": {"a.txt": numbered(n5="common")}})
    for name, arch, lines in (("theirs", "gfx90a", {}), ("mine", "gfx1151", {"n9": "mine"})):
        folder, last = patchq.queue(
            upstream, last, {name: {"a.txt": numbered(n5="common", n7="theirs", **lines)}}
        )
        patchq("import", "lib", folder, "--arch", arch)
    patchq("checkout", "lib", work.path, "--arch", "gfx1151")


def test_patches_outside_the_selection_stay(patchq, selected, work):
    rebase(work, "edit common", "pick mine")
    edit(work, "a.txt", "common", "changed")
    work.git("commit", "-a", "--amend", "--no-edit")
    work.git("rebase", "--continue")
    work.commit("extra", {"c.txt": "c\n"})
    assert "added extra, arch: gfx1151" in patchq("save", work.path).stdout
    assert list(entries(patchq)) == ["common", "theirs", "mine", "extra"]
    assert tree_of_series(patchq, "--arch", "gfx1151") == work.tree()
    tree_of_series(patchq, "--arch", "gfx90a")
    assert (patchq.root.parent / "fresh/a.txt").read_text() == numbered(n5="changed", n7="theirs")


def test_a_conflict_with_an_outside_patch_refuses(patchq, selected, work):
    before = patchq.files()
    rebase(work, "edit common", "pick mine")
    edit(work, "a.txt", "line number 7", "clash")
    work.git("commit", "-a", "--amend", "--no-edit")
    work.git("rebase", "--continue")
    assert "theirs would conflict with common" in patchq("save", work.path, "--alternatives", code=1).stderr
    work.git("reset", "--hard", "refs/patchq/saved")
    edit(work, "a.txt", "line number 7", "clash")
    work.git("commit", "-a", "--amend", "--no-edit")
    assert "--alternatives" in patchq("save", work.path, code=1).stderr
    assert patchq.files() == before
    patchq("save", work.path, "--alternatives")
    work.git("commit", "--amend", "-m", "Reworded")
    patchq("save", work.path)
    assert tree_of_series(patchq, "--arch", "gfx1151") == work.tree()


def test_refusals_change_nothing(patchq, upstream, three, work):
    before, head = patchq.files(), work.rev("HEAD")

    def refused(words):
        assert words in patchq("save", work.path, code=1).stderr
        assert patchq.files() == before

    work.write({"a.txt": "dirty\n"})
    refused("uncommitted changes: a.txt")
    work.git("reset", "--hard")
    rebase(work, "edit one")
    refused("rebase is in progress")
    work.git("rebase", "--abort")
    work.git("switch", "--detach", "HEAD~")
    refused("older commit")
    side = work.commit("side", {"c.txt": "c\n"})
    work.git("switch", "patchq")
    work.git("merge", "--no-edit", side)
    refused("merge commit")
    work.git("reset", "--hard", head)
    work.git("rebase", upstream.commit("Newer", {"n.txt": "n\n"}))
    refused("no longer start at the base")


def test_a_series_that_changed_meanwhile(patchq, three, work):
    mine = work.commit("mine", {"c.txt": "c\n"})
    patchq("drop", "lib", "three")
    assert "--force" in patchq("save", work.path, code=1).stderr
    patchq("checkout", "lib", work.path, "--force")
    work.git("cherry-pick", f"unsaved-{mine[:8]}")
    patchq("save", work.path)
    assert list(entries(patchq)) == ["one", "two", "mine"]


def test_stages(patchq, upstream, base, work):
    patchq.start(upstream.path, extra=STAGES).carry(
        upstream, "v1", {"early": {"a.txt": numbered(n5="early")}}
    )
    patchq("checkout", "lib", work.path)
    edit(work, "a.hip", "hip number 7", "late")
    work.write({"made.log": "ignored output\nand more\n"})
    work.git("add", "-f", "made.log")
    work.commit("late")
    patchq("save", work.path)
    assert entries(patchq) == {"early": {}, "late": {"stage": "hip"}}
    rebase(work, "edit early", "pick Generated", "pick late")
    edit(work, "a.txt", "early", "earlier")
    work.git("commit", "-a", "--amend", "--no-edit")
    work.git("rebase", "--continue")
    assert "generators now write other files" in patchq("save", work.path).stderr
    patchq("checkout", "lib", work.path)
    assert (work.path / "a.hip").read_text() == numbered(word="hip", n5="earlier", n7="late")
    assert (work.path / "made.log").read_text() == "ignored output\nand more\n"
    before, head = patchq.files(), work.rev("HEAD")
    rebase(work, "pick early", "pick Generated", "fixup late")
    assert "aren't its generator's" in patchq("save", work.path, code=1).stderr
    work.git("reset", "--hard", head)
    rebase(work, "pick early", "fixup Generated", "pick late")
    assert "generator's commit" in patchq("save", work.path, code=1).stderr
    assert patchq.files() == before


def test_submodules(patchq, upstream, dep, work):
    patchq.carry(upstream, "v2", {"one": {"a.txt": "one\n"}})
    patchq("checkout", "lib", work.path)
    inner = Repo(work.path / "dep")
    inner.commit("inner", {"d.txt": "inner\n"})
    work.commit("outer", {"b.txt": "outer\n"})
    assert work.rev("HEAD:dep") == inner.rev("HEAD")
    patchq("save", work.path)
    inner.git("commit", "--amend", "-m", "Reworded")
    work.commit("Only the pointer")
    patchq("save", work.path)
    assert entries(patchq, "v2") == {"one": {}, "outer": {}, "inner": {"submodule": "dep"}}
    assert not any(b"Subproject" in data for data in patchq.files().values())


def test_a_real_pointer_bump_is_a_patch(patchq, upstream, dep, work):
    patchq.start(upstream.url).carry(upstream, "v2", {"one": {"a.txt": "one\n"}})
    patchq("checkout", "lib", work.path)
    newer = dep.commit("Newer", {"d.txt": "newer\n"})
    inner = Repo(work.path / "dep")
    inner.git("fetch", "origin")
    inner.git("switch", "--detach", newer)
    work.commit("bump")
    patchq("save", work.path)
    assert entries(patchq, "v2") == {"one": {}, "bump": {}}
    assert newer.encode() in patchq.files()["lib/v2/bump.patch"]
    patchq("checkout", "lib", work.path)
    assert inner.rev("HEAD") == newer
