import os
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.support.cli import Patchq, environment
from tests.support.repo import Repo

SOURCE = "git+https://git.example.org/team/patchq@v1"
needs_bash = pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="the steps need bash")


def workflows(top):
    return sorted((top / ".github/workflows").iterdir(), key=lambda path: ("bump" in path.name, path))


def run_step(path, name, folder, **env):
    workflow = yaml.safe_load(path.read_text())
    steps = (step for job in workflow["jobs"].values() for step in job["steps"])
    script = next(step["run"] for step in steps if step.get("name") == name)
    script = f'patchq() {{ "{sys.executable}" -m patchq "$@"; }}\n{script}'
    env = environment(**workflow["env"] | env)
    return subprocess.run(["bash", "-ec", script], cwd=folder, env=env, capture_output=True, text=True)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint isn't on PATH")
@pytest.mark.parametrize("options", [(), ("--install-from", SOURCE)])
def test_actionlint_accepts_them(tmp_path, options):
    top = Repo.create(tmp_path / "top").path
    Patchq(top / "third party: 'x'")("init", "--github", *options)
    done = subprocess.run(["actionlint", *workflows(top)], cwd=top, capture_output=True, text=True)
    assert (done.returncode, len(workflows(top))) == (0, 3), done.stdout + done.stderr


def test_the_review_is_safe_on_forks(patchq):
    patchq("init", "--github", "--install-from", SOURCE)
    text = workflows(patchq.root)[0].read_text()
    workflow = yaml.load(text, yaml.BaseLoader)
    assert (workflow["on"], workflow["permissions"]) == ("pull_request", {"contents": "read"})
    assert workflow["env"]["PATCHQ_SOURCE"] == SOURCE
    assert not any(word in text for word in ("secrets.", "github.token", "run-stages", "RUN_STAGES"))


def test_an_edited_workflow_is_never_overwritten(patchq):
    assert "PATCHQ_SOURCE" in patchq("init", "--github").stdout
    review, status, _ = workflows(patchq.root)
    edited = review.read_text() + "# ours\n"
    review.write_text(edited)
    assert "has been edited" in patchq("init", "--github", "--install-from", SOURCE).stdout
    patchq("init", "--github")
    assert review.read_text() == edited
    assert SOURCE in status.read_text()


@pytest.mark.parametrize("source", ["${{ secrets.X }}", "a\nb", "git+https://me:token@example.org/x"])
def test_unsafe_sources_are_refused(patchq, source):
    patchq("init", "--github", "--install-from", source, code=2)
    assert not list(patchq.root.iterdir())


@needs_bash
def test_the_steps_run_for_a_workspace_in_a_subfolder(desk, four, tmp_path):
    top = Repo.create(tmp_path / "top")
    inner = Patchq(top.path / "our patches")
    inner("init", "--github")
    top.commit("Adopt patchq")
    shutil.copytree(desk.patchq.root, inner.root, ignore=shutil.ignore_patterns(".git"), dirs_exist_ok=True)
    top.commit("Add a series")
    review, status, _ = workflows(top.path)
    unset = run_step(review, "Install patchq", top.path, PATCHQ_SOURCE="")
    assert (unset.returncode, "--install-from" in unset.stdout) == (1, True)
    env = {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary"), "RUNNER_TEMP": str(tmp_path)}
    for path, name in (
        (review, "Check the series"),
        (review, "Review the change"),
        (status, "Judge every series"),
    ):
        done = run_step(path, name, top.path, **env)
        assert done.returncode == 0, done.stderr
    summary = (tmp_path / "summary").read_text(encoding="utf8")
    assert all(words in summary for words in ("Passed: 1 series", "4 added", "4 carried"))
    assert all(
        "Fix d" in (tmp_path / name).read_text(encoding="utf8") for name in ("review.html", "status.html")
    )
