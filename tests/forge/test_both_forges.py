"""The same expectations of the fake GitHub and of a real Gitea."""

import pytest

from patchq.forge.locate import parse_pull_url
from patchq.forge.values import Refused
from patchq.model.errors import BadInput, ExternalFailure
from patchq.model.pulls import PullState, PullStatus


def test_a_pull_request_from_fork_to_merge(user):
    forge = user.forge()
    pull = user.open_pull("users/me/fix")
    fork = forge.ensure_fork()
    assert fork.repo == user.name.replace("up/", "me/")
    assert (pull.state, pull.merge_commit, pull.title) == (PullState.OPEN, None, "Fix é")
    assert (pull.head_repo, pull.head_branch) == (fork.repo, "users/me/fix")
    assert (pull.head_sha, pull.base_branch) == (user.clone.rev("HEAD"), "main")
    assert user.clone.git("ls-remote", user.url, f"refs/pull/{pull.number}/head").startswith(pull.head_sha)
    assert parse_pull_url(pull.url).number == pull.number

    again, created = forge.create_pull(fork, "users/me/fix", base="main", title="Other", body="")
    assert (again.number, again.title, created) == (pull.number, "Fix é", False)
    updated = forge.update_pull(pull, title="Better", body="Because")
    assert (updated.title, updated.body) == ("Better", "Because")

    commit = user.server.squash_merge(user.name, pull.number)
    merged = forge.read_pull(pull.number)
    assert merged.merge_commit == commit
    assert forge.pull_status(merged) == PullStatus(pull.url, PullState.MERGED, age_days=0)
    assert forge.find_pull(fork.repo, "users/me/fix") is None
    assert forge.find_pull(fork.repo, "users/me/fix", include_closed=True).state is PullState.MERGED


def test_a_draft_stays_a_draft_until_closed(user):
    pull = user.forge().update_pull(user.open_pull(draft=True), title="Better", body="")
    assert (pull.state, pull.title) == (PullState.DRAFT, "Better")
    user.server.close(user.name, pull.number)
    assert user.forge().read_pull(pull.number).state is PullState.CLOSED


def test_the_right_pull_request_is_found_among_several(user):
    first, *_ = [user.open_pull(branch) for branch in ("a", "b", "c")]
    assert user.forge().find_pull(first.head_repo, "a").number == first.number
    assert user.forge().find_pull(user.name, "a") is None


def test_reviews_and_checks_are_summed_up_without_a_token(user, monkeypatch):
    pull, server = user.open_pull(), user.server
    server.page_size = 2
    monkeypatch.delenv("GH_ENTERPRISE_TOKEN", raising=False)
    monkeypatch.delenv("GITEA_TOKEN", raising=False)

    def summary():
        status = user.forge().pull_status(user.forge().read_pull(pull.number))
        return status.review, status.checks

    assert summary() == ("pending", None)
    for reviewer, state in [("up", "APPROVED"), ("up", "COMMENTED"), ("rev", "CHANGES_REQUESTED")]:
        server.review(user.name, pull.number, reviewer, state)
    for context, state in [
        ("a", "success"),
        ("b", "success"),
        ("c", "pending"),
        ("d", "success"),
        ("e", "success"),
    ]:
        server.set_check(user.name, pull.head_sha, context, state)
    assert summary() == ("changes-requested", "pending")
    server.review(user.name, pull.number, "rev", "APPROVED")
    server.set_check(user.name, pull.head_sha, "c", "success")
    assert summary() == ("approved", "passing")
    for context in "ae":
        server.set_check(user.name, pull.head_sha, context, "failure")
        assert summary() == ("approved", "failing")
        server.set_check(user.name, pull.head_sha, context, "success")


def test_a_write_without_a_token_names_the_variable(user, monkeypatch):
    variable = {"github": "GH_ENTERPRISE_TOKEN", "gitea": "GITEA_TOKEN"}[user.forge().location.kind]
    monkeypatch.delenv(variable)
    with pytest.raises(BadInput) as error:
        user.forge().ensure_fork()
    assert variable in error.value.hint
    assert not user.push(user.url)

    monkeypatch.setenv(variable, "an-expired-token")
    with pytest.raises(Refused, match="401") as error:
        user.forge().whoami()
    assert variable in error.value.hint


def test_a_missing_pull_request_or_branch_is_refused(user):
    forge = user.forge()
    with pytest.raises(Refused, match="pulls/99 gave 404"):
        forge.read_pull(99)
    with pytest.raises(Refused):
        forge.create_pull(forge.ensure_fork(), "never-pushed", base="main", title="T", body="")


def test_the_owner_needs_no_fork(user):
    user.name = user.name.replace("up/", "me/") + "-own"
    user.url = user.server.create_repo(user.name, user.clone)
    assert user.open_pull().head_repo == user.name


def test_a_fork_under_another_name_is_found_again(user):
    name = user.name.replace("up/", "me/") + "-mine"
    assert user.forge(fork=name).ensure_fork().repo == name
    assert user.open_pull().head_repo == name


def test_an_unrelated_repository_is_never_taken_for_the_fork(user):
    name = user.name.replace("up/", "me/")
    user.server.create_repo(name, user.clone)
    with pytest.raises(BadInput, match="not a fork"):
        user.forge(fork=name).ensure_fork()
    if user.forge().location.kind == "github":
        assert user.forge().ensure_fork().repo == f"{name}-1"
    else:
        with pytest.raises(ExternalFailure, match="can't fork") as error:
            user.forge().ensure_fork()
        assert "forge.fork" in error.value.hint


def test_an_organisations_fork(user):
    if user.forge().location.kind == "gitea":
        user.server.call("me", "POST", "/orgs", username="team")
    name = user.name.replace("up/", "team/")
    assert user.open_pull(fork=name).head_repo == name
