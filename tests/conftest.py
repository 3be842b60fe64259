import gc
import os
import shutil
import sys
import tempfile

import pytest

from tests.support.cli import Patchq
from tests.support.repo import Repo
from tests.support.sandbox import free_sandbox

MEMORY_FOLDER = "/dev/shm"
ROOM_NEEDED = 2 * 2**30


def pytest_configure():
    """Keeps temporary files in memory, unless TMPDIR names a place or a container limits that folder."""
    if "TMPDIR" not in os.environ and sys.platform == "linux" and os.access(MEMORY_FOLDER, os.W_OK):
        disk = os.statvfs(MEMORY_FOLDER)
        if disk.f_bavail * disk.f_frsize >= ROOM_NEEDED and not disk.f_flag & os.ST_NOEXEC:
            os.environ["TMPDIR"] = tempfile.tempdir = MEMORY_FOLDER


def pytest_collection_finish():
    """What has been loaded by now stays to the end, so the garbage collector needn't look at it again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture
def sandbox(request, tmp_path_factory):
    """Holds the test's folders, and stays if the test fails."""
    folder, failures = free_sandbox(tmp_path_factory.getbasetemp()), request.session.testsfailed
    folder.mkdir()
    yield folder
    if request.session.testsfailed == failures:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def tmp_path(sandbox):
    (folder := sandbox / "files").mkdir()
    return folder


@pytest.fixture(autouse=True)
def sealed_environment(sandbox, monkeypatch):
    """Keeps the machine's git config, identity, tokens, proxies and cache out of every test."""
    (home := sandbox / "home").mkdir()
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(
            ("GIT_", "GH_", "GITHUB_", "GITEA_", "PATCHQ_")
        ):
            monkeypatch.delenv(name)
    for name in ("COLUMNS", "FORCE_COLOR", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("PATCHQ_CACHE_DIR", str(home / "cache"))
    return home


@pytest.fixture
def upstream(tmp_path):
    return Repo.create(tmp_path / "upstream")


@pytest.fixture
def patchq(tmp_path):
    return Patchq(tmp_path / "workspace")
