import pytest

from tests.export.consumers import clone, git_am, names, needs_quilt, quilt_push
from tests.support.repo import numbered


@pytest.fixture(autouse=True)
def base(upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")


def stack(patchq, upstream, upper):
    """Imports `lower` for gfx110X, which edits line 5, and `upper` for gfx115X on top of it."""
    patches = {"lower": {"a.txt": numbered(n5="five")}, "upper": {"a.txt": upper}}
    patchq.carry(upstream, "v1", patches, "--arch", "gfx110X;gfx115X")
    patchq("set", "lib", "lower", "--arch", "gfx110X")
    patchq("set", "lib", "upper", "--arch", "gfx115X")


@pytest.mark.parametrize(
    ("layout", "apply"), [("am", git_am), pytest.param("quilt", quilt_push, marks=needs_quilt)]
)
def test_a_patch_applies_without_the_skipped_one_in_its_context(patchq, upstream, layout, apply):
    stack(patchq, upstream, numbered(n5="five", n6="six"))
    report = patchq.json("export", "--arch", "gfx1151", "--format", layout)["exports"][0]
    assert (report["patches"], report["skipped"]) == (["upper"], ["lower"])
    built = apply(clone(upstream), patchq.root / "build/patches/lib")
    assert (built.path / "a.txt").read_text() == numbered(n6="six")
    assert built.tree() == report["tree"]


def test_a_needed_patch_that_is_skipped_is_named(patchq, upstream):
    stack(patchq, upstream, numbered(n5="FIVE"))
    error = patchq.json("export", "--arch", "gfx1151", code=1)["error"]
    assert "upper (gfx115X) needs lower (gfx110X), which is skipped" in error
    assert not (patchq.root / "build").exists()


def test_alternatives_export_one_at_a_time(patchq, upstream):
    for name, arch in (("navi", "gfx1100"), ("strix", "gfx1151")):
        patchq.carry(upstream, "v1", {name: {"a.txt": numbered(n5=name)}}, "--arch", arch)
    assert "strix (gfx1151) excludes its alternative navi (gfx1100)" in patchq("export", code=1).stderr
    for name, arch in (("navi", "gfx110X"), ("strix", "gfx115*")):
        patchq("export", "--arch", arch)
        built = git_am(clone(upstream), patchq.root / "build/patches/lib")
        assert (built.path / "a.txt").read_text() == numbered(n5=name)


def test_a_patch_that_only_undoes_a_skipped_one_is_left_out(patchq, upstream):
    stack(patchq, upstream, numbered())
    assert "Leaving out upper" in patchq("export", "--arch", "gfx1151").stderr
    assert names(patchq.root / "build/patches/lib") == []


def test_an_arch_whose_patches_are_in_another_version_is_warned_of(patchq, upstream):
    patchq.carry(upstream, "v1", {"strix": {"a.txt": numbered(n5="five")}}, "--arch", "gfx115X")
    patchq.carry(
        upstream, "v1", {"win": {"a.txt": numbered(n9="nine")}}, "--version", "v2", "--os", "windows"
    )
    done = patchq("export", "--version", "v2-rc9", "--arch", "gfx1151,gfx942", "--os", "linux")
    assert "lib@v2 has no patches for gfx1151, but there are some in v1" in done.stderr
    assert "gfx942" not in done.stderr
    folder = patchq.root / "build/patches/lib"
    assert names(folder) == []
    assert upstream.tree("v1") in (folder.parent / "lib.manifest.json").read_text()


def test_an_arch_whose_patches_landed_is_no_cause_for_a_warning(patchq, upstream):
    patchq.carry(upstream, "v1", {"strix": {"a.txt": numbered(n5="five")}}, "--arch", "gfx115X")
    upstream.commit("Support Strix", {"a.txt": numbered(n5="five")}, tag="v2")
    patchq("rebase", "lib", "--onto", "v2")
    said = patchq("export", "--arch", "gfx1151").stderr
    assert "landed upstream" in said and "warning" not in said
