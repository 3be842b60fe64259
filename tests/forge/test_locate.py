import subprocess
import sys

import pytest

from patchq.api.environment import read_forge_settings
from patchq.forge.locate import (
    ForgeLocation,
    PullAddress,
    commit_url,
    compare_url,
    locate,
    locate_pull,
    parse_pull_url,
)
from patchq.model.errors import BadInput
from patchq.model.project import ForgeConfig

ON_GITHUB = ForgeLocation("github", "https://api.github.com", "https://github.com", "o/r")


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/o/r",
        "https://GitHub.com/o/r.git/",
        "https://me:secret@github.com/o/r.git",
        "git@github.com:o/r.git",
        "ssh://git@ssh.github.com:443/o/r.git",
    ],
)
def test_every_spelling_of_a_github_url(url):
    assert locate(read_forge_settings(), url, ForgeConfig()) == ON_GITHUB
    assert commit_url(read_forge_settings(), url, "abc") == "https://github.com/o/r/commit/abc"
    assert compare_url(read_forge_settings(), url, "a", "b") == "https://github.com/o/r/compare/a...b"


@pytest.mark.parametrize(
    "url",
    ["/src/o/r", "../o/r", "C:/o/r", "file:///o/r", "https://github.com.example/o/r", "https://github.com/o"],
)
def test_nothing_is_derived_from_a_path_or_an_unknown_host(url):
    assert locate(read_forge_settings(), url, ForgeConfig()) is None
    assert commit_url(read_forge_settings(), url, "abc") is None


@pytest.mark.parametrize("url", ["https://ghe.example:8443/o/r.git", "ssh://git@ghe.example:22/o/r"])
def test_gh_host_names_an_enterprise_server(url, monkeypatch):
    monkeypatch.setenv("GH_HOST", "ghe.example:8443")
    web = "https://ghe.example:8443"
    assert locate(read_forge_settings(), url, ForgeConfig()) == ForgeLocation(
        "github", f"{web}/api/v3", web, "o/r"
    )


@pytest.mark.parametrize("url", ["http://tea.example:3000/git/o/r.git", "git@tea.example:o/r.git"])
def test_gitea_may_live_in_a_folder(url, monkeypatch):
    web = "http://tea.example:3000/git"
    monkeypatch.setenv("GITEA_URL", f"{web}/")
    assert locate(read_forge_settings(), url, ForgeConfig()) == ForgeLocation(
        "gitea", f"{web}/api/v1", web, "o/r"
    )


def test_forge_keys_override_the_url():
    web = "https://tea.example"
    expected = ForgeLocation("gitea", f"{web}/api/v1", web, "o/r", "me/r")
    assert locate(read_forge_settings(), f"{web}/o/r", ForgeConfig(kind="forgejo", fork="me/r")) == expected
    assert (
        locate(read_forge_settings(), "/clone", ForgeConfig(api=f"{web}/api/v1/", repo="o/r", fork="me/r"))
        == expected
    )
    assert (
        locate(
            read_forge_settings(), "/clone", ForgeConfig(kind="gitea", api=f"{web}/", repo="o/r", fork="me/r")
        )
        == expected
    )
    assert locate(read_forge_settings(), "/clone", ForgeConfig(repo="o/r")) == ON_GITHUB
    assert locate(read_forge_settings(), "/clone", ForgeConfig(kind="gitea", repo="o/r")) is None


@pytest.mark.parametrize(
    ("key", "value"),
    [("kind", "svn"), ("api", "https://me:secret@x.example"), ("repo", "../user"), ("fork", "me")],
)
def test_a_bad_forge_key_is_named(key, value):
    with pytest.raises(BadInput, match=f"forge.{key}") as error:
        locate(read_forge_settings(), "https://github.com/o/r", ForgeConfig(**{key: value}))
    assert "secret" not in error.value.message


@pytest.mark.parametrize("tail", ["", "/", "/files", "/commits/abc", "#issuecomment-1", "?w=1", ".patch"])
def test_pull_urls(tail):
    address = parse_pull_url(f"https://github.com/o/r/pull/12{tail}")
    assert address == PullAddress("https://github.com", "o/r", 12, "github")
    address = parse_pull_url(f"http://tea.example/git/o/r/pulls/3{tail}")
    assert address == PullAddress("http://tea.example/git", "o/r", 3, "gitea")


@pytest.mark.parametrize("text", ["12", "https://github.com/o/r/issues/1", "https://github.com/o/r/pull/1x"])
def test_other_text_is_no_pull_url(text):
    assert parse_pull_url(text) is None


def test_a_pull_request_elsewhere_ignores_the_projects_settings():
    project = ForgeLocation("github", "https://ghe.example/custom", "https://ghe.example", "o/r")
    assert (
        locate_pull(read_forge_settings(), parse_pull_url("https://github.com/o/r/pull/1"), project)
        == ON_GITHUB
    )
    sibling = locate_pull(read_forge_settings(), parse_pull_url("https://ghe.example/o/sub/pull/1"), project)
    assert (sibling.api, sibling.repo) == (project.api, "o/sub")


def test_locating_loads_no_http_library():
    code = "import sys, patchq.forge.locate; print({'requests', 'github3'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
