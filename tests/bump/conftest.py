import pytest

from tests.bump.projects import Projects
from tests.support.gitea import gitea, gitea_server  # noqa: F401
from tests.support.github_fake import github  # noqa: F401


@pytest.fixture
def projects(patchq, tmp_path):
    return Projects(patchq, tmp_path)
