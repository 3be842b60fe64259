import pytest

from patchq.model.selection import Selection
from patchq.model.series import PatchEntry
from tests.support.cli import verdicts
from tests.support.direct import carry
from tests.support.repo import numbered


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
