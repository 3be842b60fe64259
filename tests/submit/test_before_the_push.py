"""What GitHub would refuse, or take in the wrong place, is found before anything is pushed."""

import pytest

from tests.support.repo import numbered


@pytest.mark.parametrize(("option", "size"), [("--title", 257), ("--body-file", 65_537)])
def test_a_text_past_githubs_limit(lib, carried, tmp_path, option, size):
    def send(length, code):
        (tmp_path / "body").write_text("é" * length, "utf8")
        return lib.send("fix", option, "é" * length if option == "--title" else tmp_path / "body", code=code)

    assert f"GitHub takes {size - 1:,}" in send(size, 2).stderr
    assert lib.writes() == []
    send(size - 1, 0)


def test_a_fine_grained_token_cannot_reach_anothers_repository(lib):
    lib.server.token = "github_pat_" + "x" * 30
    done = lib.carry().send("fix", code=2, env={"GH_ENTERPRISE_TOKEN": lib.server.token})
    assert "classic token" in done.stderr
    assert lib.writes() == []


@pytest.mark.parametrize(
    ("scopes", "path", "lacking"),
    [
        ("gist", "new.txt", "public_repo"),
        ("repo, gist", ".github/workflows/ci.yml", "workflow"),
        ("public_repo, workflow", ".github/workflows/ci.yml", None),
    ],
)
def test_a_tokens_scopes(lib, scopes, path, lacking):
    lib.server.scopes = scopes
    done = lib.carry({"fix": {path: numbered()}}).send("fix", code=2 if lacking else 0)
    assert (f"gh auth refresh -s {lacking}" in done.stderr, bool(lib.writes())) == (
        bool(lacking),
        not lacking,
    )


def test_an_actions_token_is_named_as_the_cause(lib):
    lib.server.fail("GET", "/user", 403, "Resource not accessible by integration")
    assert "Actions or app token" in lib.carry().send("fix", code=3).stderr


def test_upstream_is_not_taken_for_the_fork_under_its_old_name(lib):
    lib.server.moved["me/proj"] = "up/proj"
    lib.carry().send("fix")
    assert lib.pull["head"]["repo"]["full_name"] == "me/proj"
    assert "patchq" not in lib.server.repo("up/proj").git("branch")


def test_a_map_with_the_users_old_name_for_upstream(lib):
    lib.server.moved["me/proj"] = "up/proj"
    lib.carry().patchq.start(
        lib.url, extra=f"forge: {{kind: github, api: '{lib.server.api}', repo: me/proj}}"
    )
    assert "has moved to up/proj" in lib.send("fix", code=2).stderr
    assert lib.writes() == []


@pytest.mark.parametrize(("workflows", "checks"), [((7, 7), "passing"), ((7, 8), "failing"), ((), "passing")])
def test_a_replaced_check_run_does_not_count(lib, sent, workflows, checks):
    lib.server.check_runs = [
        {
            "id": suite,
            "name": "build",
            "status": "completed",
            "conclusion": result,
            "check_suite": {"id": suite},
        }
        for suite, result in ((2, "success"), (1, "cancelled"))
    ]
    lib.server.workflow_runs = [
        {"check_suite_id": suite, "workflow_id": workflow, "event": "pull_request"}
        for suite, workflow in enumerate(workflows, 1)
    ]
    assert lib.status()["pr"]["checks"] == checks
