"""The hook judges what is being committed."""

import shlex
import subprocess
from importlib.util import find_spec

import pytest
import yaml

from tests.support.cli import COMMAND, PROJECT_ROOT, environment
from tests.support.repo import IDENTITY

(HOOK,) = yaml.safe_load((PROJECT_ROOT / ".pre-commit-hooks.yaml").read_text())
PATCH = "series/lib/v1/a.patch"


def test_the_hook_catches_a_deleted_file(desk, four):
    desk.patchq(*HOOK["args"])
    desk.repo.git("rm", "-q", PATCH)
    assert "a.patch is missing" in desk.patchq(*HOOK["args"], code=1).stdout


def test_only_the_index_counts(desk, four):
    desk.repo.write({"series/lib/v1/draft.patch": "not yet a patch\n"})
    desk.patchq(*HOOK["args"])
    desk.repo.git("rm", "-q", "--cached", PATCH)
    assert "git add" in desk.patchq(*HOOK["args"], code=1).stdout


def test_a_workspace_in_a_subfolder(desk, four):
    (desk.patchq.root / "inner").mkdir()
    desk.repo.git("mv", "series", "upstream-map.yaml", "inner")
    assert desk.patchq.json("-C", "inner", *HOOK["args"])["series"] != []
    desk.repo.git("rm", "-qf", "--cached", f"inner/{PATCH}")
    desk.patchq("-C", "inner", *HOOK["args"], code=1)


@pytest.mark.skipif(not find_spec("pre_commit"), reason="needs pre-commit")
@pytest.mark.parametrize("args", [HOOK["args"], ["check", "--offline"]], ids=" ".join)
def test_under_the_real_pre_commit(desk, four, args):
    def run(*command):
        env = environment(**IDENTITY)
        return subprocess.run(command, cwd=desk.patchq.root, env=env, capture_output=True, text=True)

    # pre-commit would install the hook from the network, so it is given this patchq.
    hook = HOOK | {"language": "system", "entry": shlex.join(COMMAND), "args": args}
    desk.repo.commit(
        "Hook", {".pre-commit-config.yaml": yaml.dump({"repos": [{"repo": "local", "hooks": [hook]}]})}
    )
    assert run(COMMAND[0], "-m", "pre_commit", "install").returncode == 0
    desk.series(four | {"new": desk.patch("New", {"e": "new\n"})})
    refused = run("git", "commit", "-am", "Forget the file")
    assert (refused.returncode, "new.patch is missing" in refused.stderr) == (1, True)
    desk.repo.git("add", "-A")
    assert run("git", "commit", "-m", "With the file").returncode == 0
