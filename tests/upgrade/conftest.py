"""Runs an earlier release from this repository's history. Each test module gives its `release_commit`."""

import io
import os
import subprocess
import sys
import zipfile

import pytest

from tests.support.cli import PROJECT_ROOT, environment


@pytest.fixture(scope="module")
def release_source(release_commit, tmp_path_factory):
    command = ["git", "-c", "safe.directory=*", "archive", "--format=zip", release_commit, "patchq"]
    done = subprocess.run(command, cwd=PROJECT_ROOT, capture_output=True)
    if done.returncode:
        pytest.skip(f"this copy lacks the commit {release_commit[:7]}; a full clone has it")
    folder = tmp_path_factory.mktemp("release")
    zipfile.ZipFile(io.BytesIO(done.stdout)).extractall(folder)
    return folder


@pytest.fixture
def release(release_source, patchq):
    """Gives a function that runs the release."""

    def run(*args, code=0):
        check = f"assert main.__file__.startswith({os.fspath(release_source)!r})"
        script = f"import patchq.__main__ as main; {check}; main.run()"
        env = environment(PYTHONPATH=os.fspath(release_source))
        command = [sys.executable, "-c", script, *map(str, args)]
        done = subprocess.run(command, cwd=patchq.root, env=env, capture_output=True, text=True)
        assert done.returncode == code, done.stderr

    return run
