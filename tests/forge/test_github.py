"""Faults, limits, caching and the other things that only a fake can be made to do."""

import json
import socket
import time

import jsonschema
import pytest

from patchq.api.environment import read_forge_settings
from patchq.forge.connect import connect
from patchq.forge.locate import locate
from patchq.forge.values import RateLimited, Refused, Timeouts, Unavailable
from patchq.model.errors import ExternalFailure
from patchq.model.events import Events
from patchq.model.project import ForgeConfig
from patchq.model.settings import Settings
from tests.forge import openapi


@pytest.mark.skipif(
    not openapi.DESCRIPTION,
    reason="the fake runs unvalidated: set OPENAPI_GITHUB_JSON to @octokit/openapi's api.github.com.json",
)
def test_the_description_rejects_what_github_would_not_take_or_send():
    route = "/repos/{owner}/{repo}/pulls"
    with pytest.raises(jsonschema.ValidationError, match="base"):
        openapi.check_request("POST", route, {}, {"head": "fix"})
    with pytest.raises(jsonschema.ValidationError, match="merged"):
        openapi.complete_reply("POST", route, 201, {"state": "merged"})
    with pytest.raises(AssertionError, match="is_draft"):
        openapi.complete_reply("POST", route, 201, {"is_draft": True})


def test_the_api_version_is_pinned(on_github, github):
    assert on_github.forge().whoami() == "me"
    assert github.requests[0].headers["X-GitHub-Api-Version"] == "2022-11-28"


def test_a_slow_fork_is_waited_for(on_github, github):
    github.fork_delay = 3
    github.fail("GET", "/me/proj", 404, times=2)
    assert on_github.open_pull().head_repo == "me/proj"
    assert on_github.pauses == [0.5, 1, 2, 4]


def test_the_wait_for_a_fork_ends(on_github, github):
    github.fork_delay = 1000
    with pytest.raises(ExternalFailure, match="not ready"):
        on_github.forge().ensure_fork()
    assert sum(on_github.pauses) < 310


def test_the_upstream_itself_can_be_the_fork(on_github, github):
    assert on_github.open_pull(fork="up/proj").head_repo == "up/proj"
    assert not github.sent("POST", "/forks")


def test_a_fork_in_the_upstreams_own_organisation(on_github):
    assert on_github.open_pull(fork="up/staging").head_repo == "up/staging"


def test_a_read_is_retried_a_few_times(on_github, github):
    github.fail("GET", "/user", 502, b"<html>Bad gateway</html>", times=3)
    assert on_github.forge().whoami() == "me"
    github.fail("GET", "/user", 502, times=9)
    with pytest.raises(Unavailable, match="502"):
        on_github.forge().whoami()
    assert len(github.requests) == 8


@pytest.mark.parametrize("status", [502, None])
def test_a_create_whose_reply_is_lost_is_found_not_repeated(on_github, github, status):
    github.fail("POST", "/forks", status, after_effect=True)
    github.fail("POST", "/pulls", status, after_effect=True)
    assert on_github.open_pull().number == 1
    assert len(github.sent("POST", "/forks")) == len(github.sent("POST", "/pulls")) == 1


def test_a_create_that_failed_is_not_repeated(on_github, github):
    github.fail("POST", "/pulls", 502)
    with pytest.raises(Unavailable):
        on_github.open_pull()
    assert len(github.sent("POST", "/pulls")) == 1


def test_a_422_that_is_no_duplicate_is_explained(on_github):
    forge = on_github.forge()
    with pytest.raises(Refused, match="base is invalid"):
        forge.create_pull(forge.ensure_fork(), "main", base="nope", title="T", body="")


def test_a_silent_server_times_out(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        config = ForgeConfig(api=f"http://127.0.0.1:{silent.getsockname()[1]}", repo="o/r")
        settings = Settings(chosen_cache=tmp_path, forges=read_forge_settings())
        forge = connect(
            locate(settings.forges, "/clone", config),
            settings,
            Events(),
            Timeouts(reply=0.05, retry_pauses=(0,)),
        )
        with pytest.raises(Unavailable, match="timed out"):
            forge.read_pull(1)


@pytest.mark.parametrize(
    ("status", "headers", "pause"),
    [(403, {"Retry-After": "7"}, 7), (429, {"Retry-After": "0"}, 1), (403, {}, 60)],
)
def test_a_secondary_limit_is_waited_out(on_github, github, status, headers, pause):
    github.fail("POST", "/pulls", status, "You have exceeded a secondary rate limit", headers=headers)
    assert on_github.open_pull().number == 1
    assert on_github.pauses == [pause]


def used_up(seconds):
    return {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + seconds)}


def test_a_primary_limit_is_waited_out_only_if_it_ends_soon(on_github, github):
    github.fail("GET", "/user", 403, headers=used_up(20))
    assert on_github.forge().whoami() == "me"
    github.fail("GET", "/user", 403, headers=used_up(1770))
    with pytest.raises(RateLimited) as error:
        on_github.forge().whoami()
    assert "in 30 min" in error.value.hint
    assert on_github.pauses == [pytest.approx(20, abs=5)]


def test_a_limit_that_never_lifts_ends_the_wait(on_github, github):
    github.fail("GET", "/user", 403, headers={"Retry-After": "1"}, times=99)
    with pytest.raises(RateLimited):
        on_github.forge().whoami()
    assert on_github.pauses == [1, 1, 1]


def test_forbidden_checks_leave_the_rest_of_the_status(on_github, github):
    pull = on_github.open_pull()
    github.fail("GET", "/check-runs", 403, "Resource not accessible by integration")
    status = on_github.forge().pull_status(pull)
    assert (status.state, status.checks, on_github.pauses) == ("open", None, [])


def test_labels_age_commit_statuses_and_dismissed_reviews(on_github, github):
    pull = on_github.open_pull()
    github.pulls["up/proj", 1].update(labels=[{"name": "Merged"}], created_at="2020-01-01T00:00:00Z")
    github.set_check("up/proj", pull.head_sha, "ci", "error", legacy=True)
    github.review("up/proj", 1, "rev", "APPROVED")
    github.review("up/proj", 1, "rev", "DISMISSED")
    pull = on_github.forge().read_pull(1)
    status = on_github.forge().pull_status(pull)
    assert (pull.labels, status.review, status.checks) == (("Merged",), "pending", "failing")
    assert status.age_days == int(time.time() - 1577836800) // 86400


def test_an_unchanged_reply_comes_from_the_disk(on_github, github):
    on_github.open_pull()
    first = on_github.forge().read_pull(1)
    assert on_github.forge().read_pull(1) == first
    assert github.requests[-1].headers["If-None-Match"]
    for path in on_github.cache.rglob("*.json"):
        path.write_text("{broken")
    assert on_github.forge().read_pull(1) == first


def test_a_page_behind_a_cached_full_page_is_seen(on_github, github):
    pull = on_github.open_pull()
    for _ in range(100):
        github.review("up/proj", 1, "rev", "COMMENTED")
    assert on_github.forge().pull_status(pull).review == "pending"
    github.review("up/proj", 1, "rev", "APPROVED")
    assert [on_github.forge().pull_status(pull).review for _ in range(2)] == ["approved", "approved"]


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b"[]", b"null", b'{"head": 1}'])
def test_a_reply_that_is_not_a_forges_is_an_error(on_github, github, body):
    github.fail("GET", "/pulls/1", 200, body)
    with pytest.raises(ExternalFailure) as error:
        on_github.forge().read_pull(1)
    assert "forge.api" in error.value.hint


def test_a_deleted_fork_is_read_and_an_option_for_an_id_is_not(on_github, github):
    on_github.open_pull()
    pull = github.pulls["up/proj", 1]
    for change in ({"repo": None}, {"sha": "--all"}):
        github.fail("GET", "/pulls/1", 200, json.dumps(pull | {"head": pull["head"] | change}).encode())
    assert on_github.forge().read_pull(1).head_repo is None
    with pytest.raises(ExternalFailure, match="unexpected form"):
        on_github.forge().read_pull(1)


@pytest.mark.parametrize("fields", [{}, {"fork": True}])
def test_a_named_fork_is_trusted_when_the_reply_names_no_parent(on_github, github, fields):
    url = github.create_repo("me/proj", on_github.clone)
    reply = json.dumps({"full_name": "me/proj", "clone_url": url, **fields}).encode()
    github.fail("GET", "/repos/me/proj", 200, reply)
    assert on_github.forge(fork="me/proj").ensure_fork().repo == "me/proj"
    assert not github.sent("POST", "/forks")


@pytest.mark.parametrize("status", [404, 502])
def test_unreadable_reviews_leave_the_state(on_github, github, status):
    pull = on_github.open_pull()
    github.set_check("up/proj", pull.head_sha, "build", "success")
    github.fail("GET", "/reviews", status, times=9)
    found = on_github.forge().pull_status(pull)
    assert (found.state, found.review, found.checks) == ("open", None, "passing")
