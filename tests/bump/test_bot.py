import json
import re
import shlex
import sys

import pytest
import yaml

from patchq.commands.bump.proposal import Proposal
from patchq.model.bumping import BumpResult
from patchq.model.commands import Command
from patchq.model.results import RebaseResult
from patchq.model.series import Base
from patchq.model.verdicts import Judgement, Verdict
from patchq.report.bump import pull_body, pull_title
from patchq.workspace import codec
from tests.bump.projects import CHANGES, PATCHES
from tests.review.test_workflows import needs_bash, run_step
from tests.support.cli import Patchq
from tests.support.repo import Repo, numbered

BRANCH = "patchq/bump"


def hosted(patchq, forge, name):
    """Commits the workspace, and publishes it."""
    repo = Repo(patchq.root)
    repo.git("init", "-q", "-b", "main")
    repo.commit("Carry patches")
    repo.git("remote", "add", "origin", forge.create_repo(name, repo))
    return repo


def clone_of(repo, folder, branch, *options):
    repo.git("clone", "-q", "-b", branch, *options, repo.git("remote", "get-url", "origin"), folder)
    return Repo(folder)


def test_the_life_of_a_pull_request_on_gitea(patchq, projects, gitea, tmp_path):
    a = projects.add("a", "landed", "export: {out: patches}\ndefault: v1")
    projects.add("b")
    patchq("export", "a")
    name = gitea.new_name().replace("up/", "me/")
    repo = hosted(patchq, gitea, name)
    bot = Patchq(clone_of(repo, tmp_path / "runner", "main", "--depth=1").path)

    def pull():
        return gitea.call("me", "GET", f"/repos/{name}/pulls/1")

    def tip():
        return repo.git("ls-remote", "origin", f"refs/heads/{BRANCH}")

    assert bot.json("bump", "--pr")["pr"]["outcome"] == "opened"
    assert (pull()["title"], a.rev("v2")[:12] in pull()["body"]) == ("Bump a to v2", True)
    assert Repo(bot.root).git("status", "--porcelain") == ""
    first = tip()
    assert (bot.json("bump", "--pr")["pr"]["outcome"], tip()) == ("unchanged", first)

    a.commit("More", {"b.txt": "b\n"}, tag="v3")
    assert bot.json("bump", "--pr")["pr"]["outcome"] == "updated"
    proposed = Patchq(clone_of(repo, tmp_path / "proposed", BRANCH).path)
    assert {path.split("/")[1] for path in proposed.files() if path.startswith("a/")} == {"v1", "v3"}
    proposed("export", "a", "--check")

    projects["b"].commit("Clash", CHANGES["conflict"], tag="v2")
    assert bot.json("bump", "--pr", code=1)["pr"]["draft"]
    assert pull()["draft"] and "a.txt" in pull()["body"]
    person = clone_of(repo, tmp_path / "person", BRANCH)
    theirs = Patchq(person.path)
    theirs(*shlex.split(re.search(r"(?m)^patchq (.*)", pull()["body"])[1]), code=1)
    theirs("rebase", "b", "--drop", "fix")
    person.commit("Settle the bump")
    gitea.push(name, person, BRANCH)

    a.commit("Yet more", {"c.txt": "c\n"}, tag="v4")
    before = tip(), pull()["body"]
    assert bot.json("bump", "--pr", code=1)["pr"]["outcome"] == "left-alone"
    assert (tip(), pull()["body"]) == before

    gitea.call("me", "PATCH", f"/repos/{name}/pulls/1", title="Bump")
    gitea.squash_merge(name, 1)
    Repo(bot.root).git("pull", "-q")
    assert bot.json("bump", "--pr")["pr"]["url"].endswith("/pulls/2")


def test_an_actions_token_serves_and_a_draft_comes_and_goes(patchq, projects, github):
    a = projects.add("a")
    hosted(patchq, github, "team/ports")
    github.fail("GET", "/user", 403, "Resource not accessible by integration", times=9)
    assert (patchq.json("bump", "--pr")["pr"], github.sent("POST")) == (None, [])
    drafts = []
    for number, line in enumerate(["theirs", "line number 10", "theirs again"], 2):
        a.commit("Go on", {"a.txt": numbered(n10=line)}, tag=f"v{number}")
        patchq("bump", "--pr", code=None)
        drafts.append(github.pulls["team/ports", 1]["draft"])
    assert (drafts, len(github.pulls), github.sent("GET", "/user")) == ([True, False, True], 1, [])


@pytest.mark.parametrize("flags", [(), ("--partial",)])
def test_checking_out_the_draft_is_enough_to_go_on(patchq, projects, github, tmp_path, flags):
    projects.add("a", "conflict", "default: v1")
    ready = projects.add("b", "clean", "default: v1")
    repo = hosted(patchq, github, "team/ports")
    patchq("bump", "--save-proposal", tmp_path / "saved", *flags, code=1)
    assert patchq.json("bump", "--pr", "--proposal", tmp_path / "saved")["pr"]["draft"]
    assert patchq.json("bump", "--pr", *flags, code=1)["pr"]["outcome"] == "unchanged"
    assert repo.git("status", "--porcelain") == ""

    ready.commit("More", {"b.txt": "b\n"}, tag="v3")
    repo.git("clone", "-q", "-b", BRANCH, github.repo("team/ports").path, tmp_path / "person")
    person = Patchq(tmp_path / "person")
    assert person.json("rebase", "a", "--take", "patch")["written"]
    assert {path.rpartition("/")[0] for path in person.files()} == {"a/v1", "a/v2", "b/v1", "b/v2"}
    assert not (person.root / "pending").exists()


def test_a_bump_that_was_turned_down_is_not_proposed_again(patchq, projects, github):
    a = projects.add("a", "clean")
    hosted(patchq, github, "team/ports")
    patchq("bump", "--pr")
    github.close("team/ports", 1)
    assert patchq.json("bump", "--pr")["pr"]["outcome"] == "closed"
    a.commit("More", {"b.txt": "b\n"}, tag="v3")
    assert patchq.json("bump", "--pr")["pr"]["outcome"] == "opened"


def test_an_amended_commit_is_a_persons(patchq, projects, github, tmp_path):
    projects.add("a", "clean")
    repo = hosted(patchq, github, "team/ports")
    patchq("bump", "--pr")
    person = clone_of(repo, tmp_path / "person", BRANCH)
    person.write({"notes": "mine\n"})
    person.git("add", "notes")
    person.git("commit", "-q", "--amend", "--no-edit")
    person.git("push", "-qf", github.repo("team/ports").path, BRANCH)
    assert "left alone" in patchq("bump", "--pr", code=1).stdout
    assert github.repo("team/ports").rev(BRANCH) == person.rev("HEAD")


def test_work_that_is_not_pushed_stays_out_of_it(patchq, projects, github):
    projects.add("a", "clean")
    repo = hosted(patchq, github, "team/ports")
    patchq("drop", "a", "extra")
    assert "aren't committed" in patchq("bump", "--pr", code=2).stderr
    repo.commit("Private")
    assert "HEAD has commits" in patchq("bump", "--pr", code=2).stderr
    assert not github.pulls


def test_an_export_with_a_stray_patch_is_not_proposed(patchq, projects, github):
    projects.add("a", "clean", "export: {out: patches}")
    patchq("export")
    (patchq.root / "patches/a/0009-stray.patch").write_text("stray\n")
    hosted(patchq, github, "team/ports")
    assert "patches/a holds 0009-stray.patch" in patchq("bump", "--pr", code=1).stderr
    assert not github.pulls


@pytest.mark.parametrize(
    "path", [".github/workflows/x.yml", "series/../build.sh", "build.sh", "upstream-map.yaml"]
)
def test_a_saved_proposal_may_change_only_what_a_bump_does(patchq, projects, github, tmp_path, path):
    projects.add("a", "clean")
    head = hosted(patchq, github, "team/ports").rev("HEAD")
    files = {path: projects.map.read_bytes() + b"    stages: {made: [make]}\n"}
    (tmp_path / "saved").write_bytes(codec.dump(Proposal(head, "x", "Bump", "", False, files)))
    patchq("bump", "--pr", "--proposal", tmp_path / "saved", code=2)
    assert not github.requests


@needs_bash
@pytest.mark.parametrize("change", ["clean", "conflict"])
def test_the_workflow_hands_over_from_a_job_that_cannot_write(patchq, projects, github, tmp_path, change):
    projects.add("a", change, f"default: v1\ntest: {json.dumps([sys.executable, '-c', 'pass'])}")
    patchq("init", "--github")
    hosted(patchq, github, "team/ports")
    file = patchq.root / ".github/workflows/patchq-bump.yml"
    workflow = yaml.safe_load(file.read_text())
    first, second = workflow["jobs"].values()
    assert (workflow["permissions"], "permissions" in first) == ({"contents": "read"}, False)
    assert "token" not in json.dumps(first) and not re.search("--test|stages|cache", json.dumps(second))

    handed = tmp_path / "patchq-proposal"
    env = {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary"), "RUNNER_TEMP": str(handed)}
    done = run_step(file, "Bump and test", patchq.root, **env, GH_ENTERPRISE_TOKEN="")
    assert (done.returncode, github.requests) == (0, []), done.stderr
    done = run_step(file, "Open or update the pull request", patchq.root, RUNNER_TEMP=str(tmp_path))
    assert done.returncode == 0, done.stderr
    pull = github.pulls["team/ports", 1]
    assert (pull["draft"], "passed" in pull["body"]) == (change == "conflict", change == "clean")


def test_a_workspace_in_a_subfolder_with_relative_paths(upstream, github, tmp_path, sealed_environment):
    top = Repo.create(tmp_path / "top")
    inner = Patchq(top.path / "our ports")
    inner("init")
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    inner.start("../../upstream", extra="export: {out: '../patches/{version}'}\ndefault: v1")
    inner("import", "lib", Patchq(tmp_path / "other").queue(upstream, "v1", PATCHES)[0], "--base", "v1")
    top.commit("Carry patches")
    top.git("remote", "add", "origin", github.create_repo("team/ports", top))
    upstream.commit("Go on", CHANGES["clean"], tag="v2")
    (sealed_environment / ".gitconfig").write_text("[core]\nautocrlf = true\n")
    inner("bump", "--save-proposal", tmp_path / "saved")
    branch = inner.json("bump", "--pr", "--proposal", tmp_path / "saved")["pr"]["branch"]
    changed = github.repo("team/ports").git("diff", "--numstat", "main", branch)
    assert "1\t1\tour ports/upstream-map.yaml" in changed
    assert "patches/v2/lib/0001-fix.patch" in changed


def test_the_body_of_a_large_bump_fits_and_keeps_the_command():
    stop = Judgement("name", "ü @someone " * 30, Verdict.CONFLICT, "conflicts in a.txt")
    many = (RebaseResult(f"p{n}", "v2", "v1", Base("v2", "f" * 40), (stop,) * 50) for n in range(60))
    result = BumpResult(tuple(many))
    body = pull_body(result, Command("bump"))
    assert 60_000 < len(body.encode()) < 65_400
    assert ("\npatchq bump\n" in body, pull_title(result)) == (
        True,
        "Bump 60 projects to v2 (needs a person)",
    )
