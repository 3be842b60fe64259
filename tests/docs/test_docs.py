import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.docs.reference import PAGE, reference
from tests.support.cli import PROJECT_ROOT, environment
from tests.support.repo import IDENTITY

PAGES = [PROJECT_ROOT / "README.md", *sorted((PROJECT_ROOT / "docs").glob("*.md"))]


def test_the_command_reference_is_current():
    assert PAGE.read_text("utf8") == reference(), "run `python -m tests.docs.reference`"


@pytest.mark.skipif(sys.platform == "win32" or not shutil.which("bash"), reason="needs a POSIX shell")
def test_the_tutorial_runs(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (PROJECT_ROOT / "docs/tutorial.md").read_text("utf8"), re.DOTALL)
    steps = re.sub(r"(.*)# exits 1", r"if \1; then exit 9; else test $? = 1; fi", "".join(blocks))
    script = f'set -e\npatchq() {{ {shlex.quote(sys.executable)} -m patchq "$@"; }}\n{steps}'
    env = environment(**IDENTITY | {"GIT_CONFIG_GLOBAL": os.devnull})
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "gfx950;gfx1100;gfx1151" in (tmp_path / "build/CMakeLists.txt").read_text()
    assert "filesystem" not in (tmp_path / "build/src/loader.cpp").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", file.read_text("utf8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_ci_runs_the_test_command_of_the_readme():
    (command,) = re.findall(r"^.*pytest.*$", PAGES[0].read_text("utf8"), re.MULTILINE)
    assert command in (PROJECT_ROOT / ".ci/run").read_text()
