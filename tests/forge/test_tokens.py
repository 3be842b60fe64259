"""A token goes to its own server and nowhere else. Only loopback servers are ever called."""

import json
import os

import pytest

from patchq.api.environment import read_forge_settings
from patchq.forge.tokens import push_credentials, token_for
from patchq.forge.values import Refused
from patchq.model.errors import BadInput, ExternalFailure


@pytest.fixture
def no_gh(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


@pytest.fixture
def netrc(sealed_environment):
    (sealed_environment / ".netrc").write_text("machine 127.0.0.1 login other password from-netrc\n")


def logins(server):
    return {request.headers["Authorization"] for request in server.requests}


@pytest.mark.parametrize(
    ("url", "source"),
    [
        ("https://api.github.com/user", "GH_TOKEN"),
        ("https://GitHub.com:443/o/r.git", "GH_TOKEN"),
        ("https://ghe.example:8443/api/v3", "GH_ENTERPRISE_TOKEN"),
        ("http://tea.example:3000/o/r.git", "GITEA_TOKEN"),
        ("http://github.com/o/r", None),
        ("https://github.com:8443/o/r", None),
        ("https://github.com.example/o/r", None),
        ("https://github.com@other.example/o/r", None),
        ("https://other.example\\@github.com/o/r", None),
        ("git@github.com:o/r.git", None),
        ("https://ghe.example/api/v3", None),
        ("http://ghe.example:8443/api/v3", None),
        ("https://tea.example:3000/", None),
        ("http://tea.example/", None),
    ],
)
def test_each_token_has_its_own_scheme_host_and_port(url, source, monkeypatch):
    for name in ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITEA_TOKEN"):
        monkeypatch.setenv(name, "the-secret")
    monkeypatch.setenv("GH_HOST", "ghe.example:8443")
    monkeypatch.setenv("GITEA_URL", "http://tea.example:3000")
    token, credentials = token_for(read_forge_settings(), url), push_credentials(read_forge_settings(), url)
    assert (token and token.source, bool(credentials)) == (source, bool(source))
    assert "the-secret" not in repr(token)
    assert "Basic" not in repr(credentials)


def test_a_token_without_its_host_goes_nowhere(monkeypatch, no_gh):
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "secret")
    monkeypatch.setenv("GITEA_TOKEN", "secret")
    assert [
        token_for(read_forge_settings(), url) for url in ("https://github.com", "http://127.0.0.1", "")
    ] == [None] * 3


@pytest.mark.skipif(os.name != "posix", reason="the stand-in for gh is a shell script")
def test_gh_is_asked_last_and_for_github_com(monkeypatch, tmp_path, no_gh):
    (tmp_path / "gh").write_text('#!/bin/sh\necho "$1-$2-for-$4"\n')
    (tmp_path / "gh").chmod(0o755)
    assert token_for(read_forge_settings(), "https://github.com").secret == "auth-token-for-github.com"
    monkeypatch.setenv("GITHUB_TOKEN", "from-variable\n")
    assert token_for(read_forge_settings(), "https://github.com").secret == "from-variable"


def test_a_malformed_token_is_not_quoted(monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "secret\nmore")
    with pytest.raises(BadInput, match="GH_TOKEN") as error:
        token_for(read_forge_settings(), "https://github.com")
    assert "secret" not in error.value.message


def test_the_map_cannot_send_the_token_elsewhere(on_github, elsewhere, netrc):
    forge = on_github.forge(api=elsewhere.api)
    with pytest.raises(BadInput, match="no token"):
        forge.ensure_fork()
    assert forge.find_pull("me/proj", "fix") is None
    assert logins(elsewhere) == {None}


def test_a_redirect_or_page_link_gets_no_token_or_cookie(on_github, github, elsewhere, netrc):
    target = f"{elsewhere.api}/repos/up/proj/pulls"
    github.fail("GET", "/pulls", 302, headers={"Location": target, "Set-Cookie": "login=me; Path=/"})
    github.fail("GET", "/pulls", 200, b"[]", headers={"Link": f'<{target}>; rel="next"'})
    forge = on_github.forge()
    assert [forge.find_pull("me/proj", "fix") for _ in range(2)] == [None, None]
    assert [(r.headers["Authorization"], r.headers["Cookie"]) for r in elsewhere.requests] == [
        (None, None)
    ] * 2


def test_a_redirect_on_the_same_server_keeps_the_token_and_method(on_github, github, netrc):
    github.fail("POST", "/old/name/pulls", 307, headers={"Location": "/api/v3/repos/up/proj/pulls"})
    fork = on_github.forge().ensure_fork()
    assert on_github.push(fork.push_url)
    pull, _ = on_github.forge(repo="old/name").create_pull(fork, "fix", base="main", title="T", body="")
    assert pull.number == 1
    assert {r.headers["Authorization"] for r in github.sent("POST", "/pulls")} == {f"token {github.token}"}


def test_a_write_is_not_redirected_elsewhere(on_github, github, elsewhere):
    github.fail("POST", "/forks", 307, headers={"Location": f"{elsewhere.api}/repos/up/proj/forks"})
    with pytest.raises(ExternalFailure, match="another server"):
        on_github.forge().ensure_fork()
    assert not elsewhere.requests


def test_a_clone_url_elsewhere_gets_no_token(on_github, github, elsewhere):
    reply = {"name": "proj", "full_name": "up/proj", "clone_url": f"{elsewhere.url}/up/proj.git"}
    github.fail("GET", "/up/proj", 200, json.dumps(reply).encode())
    assert not on_github.push(on_github.forge(fork="up/proj").ensure_fork().push_url)
    assert logins(elsewhere) == {None}


def test_git_takes_the_token_through_no_redirect_or_rewrite(on_github, github, elsewhere):
    target = f"{elsewhere.url}/up/proj.git/info/refs?service=git-receive-pack"
    github.fail("GET", "/info/refs", 302, headers={"Location": target})
    assert not on_github.push(on_github.url)
    assert not elsewhere.requests
    assert not on_github.push(on_github.url, config=[(f"url.{elsewhere.url}.insteadOf", github.url)])
    assert logins(elsewhere) == {None}


def test_a_header_left_by_a_ci_checkout_is_replaced(on_github, github):
    assert on_github.push(on_github.url, config=[(f"http.{github.url}/.extraHeader", "Authorization: old")])
    assert {len(request.headers.get_all("Authorization")) for request in github.requests} == {1}


def test_no_token_reaches_a_message_or_the_cache(on_github, github):
    github.fail("GET", "/user", 401, f"Bad credentials: {github.token}")
    with pytest.raises(Refused) as error:
        on_github.forge().whoami()
    assert github.token not in error.value.message + error.value.hint

    reply = {"login": "me", "bio": github.token, "temp_clone_token": "short-lived"}
    github.fail("GET", "/user", 200, json.dumps(reply).encode(), headers={"ETag": '"1"'})
    assert on_github.forge().whoami() == "me"
    (saved,) = (path.read_text() for path in on_github.cache.rglob("*.json"))
    assert github.token not in saved
    assert "short-lived" not in saved
