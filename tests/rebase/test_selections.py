import pytest

from patchq.model.selection import Selection
from patchq.model.series import PatchEntry
from tests.support.cli import verdicts
from tests.support.direct import carry
from tests.support.repo import numbered
from tests.support.sandbox import built_once


@pytest.mark.parametrize(
    ("has", "asked", "selected"),
    [
        ("gfx115x", "GFX1151", True),
        ("gfx1151", "gfx115*", True),
        ("gfx115x", "gfx11*", True),
        ("gfx90a", "gfx90a:xnack-", True),
        ("gfx94X-dcgpu", "gfx942", True),
        ("gfx115x", "gfx1100", False),
        ("gfx110X-dgpu", "gfx1101", True),
        ("gfx110X-dgpu", "gfx1103", False),
    ],
)
def test_arch_names(has, asked, selected):
    families = {"gfx110X-dgpu": ("gfx1100", "gfx1101")}
    assert Selection((asked,), (), families).includes(PatchEntry("p", arch=(has,))) is selected


def exported_text(patchq, upstream, tmp_path, base, arch):
    patchq("export", "lib", "--arch", arch, "--out", tmp_path / arch)
    upstream.git("checkout", "-q", "--detach", base)
    upstream.git("am", "-q", "--whitespace=nowarn", *sorted((tmp_path / arch / "lib").glob("*.patch")))
    return upstream.git("show", "HEAD:a.txt") + "\n"


@pytest.mark.parametrize("second", ["for rdna4", "for rdna3"], ids=["different edits", "the same edit"])
def test_a_rebase_carries_alternatives(patchq, upstream, tmp_path, second):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    carry(patchq, upstream, {"rdna3": {"a.txt": numbered(n10="for rdna3")}}, arch=("gfx1100",))
    carry(patchq, upstream, {"rdna4": {"a.txt": numbered(n10=second)}}, arch=("gfx1201",))
    carry(patchq, upstream, {"shared": {"a.txt": numbered(n30="shared")}})
    upstream.commit("Context", {"a.txt": numbered(n8="context")}, tag="v2")
    report = patchq.json("rebase", "lib", "--onto", "v2")
    assert (set(verdicts(report).values()), report["tree"]) == ({"applies"}, None)
    for arch, line in (("gfx1100", "for rdna3"), ("gfx1201", second)):
        assert exported_text(patchq, upstream, tmp_path, "v2", arch) == numbered(
            n8="context", n10=line, n30="shared"
        )


def test_keys_that_would_join_two_alternatives_are_refused(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    carry(patchq, upstream, {"rdna3": {"a.txt": numbered(n10="for rdna3")}}, arch=("gfx1100",))
    carry(patchq, upstream, {"rdna4": {"a.txt": numbered(n10="for rdna4")}}, arch=("gfx1201",))
    assert "rdna3" in patchq("set", "lib", "rdna4", "--arch", "gfx11*", code=1).stderr


@pytest.fixture
@built_once
def shared_hunk(patchq, upstream):
    """A patch for one arch, and on a branch another that makes the same edit and one more."""
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    carry(patchq, upstream, {"rdna3": {"a.txt": numbered(n5="both", n25="three")}}, arch=("gfx1100",))
    upstream.git("checkout", "-qb", "fix")
    return upstream.commit("rdna4", {"a.txt": numbered(n5="both", n15="four")})


def test_a_hunk_that_two_arches_share_survives_pick_and_move(patchq, upstream, tmp_path, shared_hunk):
    patchq("pick", "lib", shared_hunk, "--arch", "gfx1201")
    patchq("move", "lib", "rdna4", "--to", "1")
    assert exported_text(patchq, upstream, tmp_path, "v1", "gfx1100") == numbered(n5="both", n25="three")
    assert exported_text(patchq, upstream, tmp_path, "v1", "gfx1201") == numbered(n5="both", n15="four")


def test_a_patch_for_all_is_not_cut_down_by_one_arch(patchq, shared_hunk):
    assert "only for some builds" in patchq("pick", "lib", shared_hunk, code=1).stdout
    patchq("pick", "lib", shared_hunk, "--arch", "gfx1201")
    assert "lose a hunk" in patchq("set", "lib", "rdna4", "--arch", "all", code=1).stderr


def test_each_alternative_reports_its_own_conflict(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    carry(patchq, upstream, {"rdna3": {"a.txt": numbered(n10="for rdna3")}}, arch=("gfx1100",))
    carry(patchq, upstream, {"rdna4": {"a.txt": numbered(n10="for rdna4")}}, arch=("gfx1201",))
    upstream.commit("Clash", {"a.txt": numbered(n10="theirs")}, tag="v2")
    assert set(verdicts(patchq.json("rebase", "lib", "--onto", "v2", code=1)).values()) == {"conflict"}
