"""Arch names as builds spell them."""

import pytest
import yaml

from patchq.model.arches import arches_overlap, is_known
from tests.support.cli import PROJECT_ROOT
from tests.support.repo import numbered

SHIPPED = yaml.safe_load((PROJECT_ROOT / "upstream-map.yaml").read_text())["families"]
MEMBERS = {
    "dgpu-all": "900 906 1010 1011 1012 1030 1031 1032 1034 1100 1101 1102 1200 1201",
    "igpu-all": "90c 1033 1035 1036 1103 1150 1151 1152 1153",
    "dcgpu-all": "908 90a 942 950 1250",
    "gfx90a-dcgpu": "90a",
    "gfx90c-igpu": "90c",
    "gfx950-all": "950",
    "gfx94X-dcgpu": "942",
    "gfx103X-dgpu": "1030 1031 1032 1034",
    "gfx103X-igpu": "1033 1035 1036",
    "gfx110X-all": "1100 1101 1102 1103",
    "gfx115X-igpu": "1150 1151 1152 1153",
    "gfx125X-dcgpu": "1250",
    "gfx9-generic": "900 902 904 906 909 90c",
    "gfx9-4-generic": "942 950",
    "gfx10-3-generic": "1030 1036",
    "gfx11-generic": "1100 1103 1151",
    "gfx12-generic": "1200 1201",
    "gfx12-5-generic": "1250",
}


@pytest.mark.parametrize("families", [{}, SHIPPED], ids=["new workspace", "shipped map"])
@pytest.mark.parametrize("family", MEMBERS)
def test_a_family_and_its_members_select_each_other(family, families):
    assert is_known(family, families)
    for member in (f"gfx{number}" for number in MEMBERS[family].split()):
        assert arches_overlap([family], [member], families), member
        assert arches_overlap([member + ":xnack-"], [family], families), member


@pytest.mark.parametrize(
    ("asked", "key", "selected"),
    [
        ("gfx115X-igpu", "gfx1152", True),
        ("gfx115X-igpu", "gfx1159", True),
        ("gfx110X-dgpu", "gfx1102", True),
        ("gfx110X-dgpu", "gfx1103", False),
        ("dgpu-all", "gfx1300", True),
        ("dgpu-all", "gfx115x", False),
        ("dgpu-all", "gfx110x", True),
        ("gfx9-generic", "gfx90a", False),
        ("gfx12-generic", "gfx1250", False),
        ("gfx90a-dcgpu", "gfx908", False),
        ("ours", "gfx1100", True),
        ("ours", "gfx1101", False),
    ],
)
def test_a_stale_list_hides_no_member(asked, key, selected):
    families = {"gfx115X-igpu": ("gfx1150",), "gfx110X-dgpu": ("gfx1100",), "ours": ("gfx1100",)}
    assert arches_overlap([asked], [key], families) == selected


@pytest.mark.parametrize(
    ("key", "asked", "warning"),
    [
        ("gfx902", "gfx9O2", "'gfx9O2' is unknown, and no patch of lib@v1 names it; did you mean gfx902?"),
        (
            "gfx1151",
            "gfx1511",
            "'gfx1511' is unknown, and no patch of lib@v1 names it; did you mean gfx1151?",
        ),
        ("gfx1511", "gfx1151", "fix of lib@v1 is for the unknown arch 'gfx1511'; did you mean gfx1151?"),
        ("gfx1151", "gfx1100", None),
    ],
)
def test_a_slip_that_leaves_a_patch_out_is_named(patchq, upstream, key, asked, warning):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    patchq.carry(upstream, "v1", {"fix": {"a.txt": numbered(n5="x")}}, "--arch", key)
    done = patchq("export", "--arch", asked)
    assert (warning in done.stderr) if warning else "unknown" not in done.stderr
    assert "fix" in done.stdout
