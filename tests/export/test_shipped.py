import pytest

from patchq.model.selection import Selection
from patchq.workspace.workspace import Workspace
from tests.support.cli import PROJECT_ROOT

SHIPPED = {
    "pytorch": ("v2.7.0", 21),
    "hipBLASLt": ("e4dc926", 1),
    "MIOpen": ("rocm-6.1.2", 6),
    "aotriton": ("5db2d4e", 1),
}


@pytest.fixture
def workspace():
    return Workspace(PROJECT_ROOT)


@pytest.mark.parametrize("project", SHIPPED)
def test_a_shipped_series_loads_and_holds_only_references(workspace, project):
    version, size = SHIPPED[project]
    series = workspace.series(project, version)
    assert len({entry.source for entry in series.patches if entry.source and not entry.file}) == size
    assert not workspace.unlisted_files(series)


def test_every_family_that_gets_miopens_gfx115x_patch_gets_what_it_builds_on(workspace):
    series, families = workspace.series("MIOpen", "rocm-6.1.2"), workspace.map.families
    wanted = [series.find(name) for name in ("support-gfx115x", "support-gfx101x", "forward-inference")]
    selections = {family: Selection((family,), (), families) for family in families}
    served = {family for family, selection in selections.items() if selection.includes(wanted[0])}
    assert served == {"gfx115X-igpu", "igpu-all"}
    assert all(selections[family].includes(entry) for family in served for entry in wanted)
