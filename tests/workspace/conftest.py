import pytest

from tests.workspace.samples import sample_workspace


@pytest.fixture
def workspace(tmp_path):
    return sample_workspace(tmp_path / "workspace")
