import os
import subprocess

import pytest

from patchq.api.environment import read_forge_settings
from patchq.forge.connect import connect
from patchq.forge.locate import locate
from patchq.forge.tokens import push_credentials
from patchq.forge.values import Timeouts
from patchq.model.events import Events
from patchq.model.project import ForgeConfig
from patchq.model.settings import Settings
from tests.support.gitea import gitea, gitea_server  # noqa: F401
from tests.support.github_fake import FakeGitHub, github  # noqa: F401


class Contributor:
    """Uses the forge layer the way that a command does, but records pauses in place of taking them."""

    def __init__(self, server, name, clone, cache):
        self.server, self.name, self.clone, self.cache = server, name, clone, cache
        self.pauses = []
        clone.commit("Start", {"a.txt": "a\n"})
        self.url = server.create_repo(name, clone)

    def forge(self, **config):
        location = locate(read_forge_settings(), self.url, ForgeConfig(**config))
        settings = Settings(chosen_cache=self.cache, forges=read_forge_settings())
        return connect(location, settings, Events(), Timeouts(sleep=self.pauses.append))

    def push(self, url, branch="fix", config=()):
        """Pushes a new commit with patchq's credentials alone, and tells whether that worked."""
        self.clone.commit("Fix", {"a.txt": f"{self.clone.clock}\n"})
        credentials = push_credentials(read_forge_settings(), url)
        settings = [*config, *(credentials.git_config() if credentials else [])]
        env = os.environ | {"GIT_CONFIG_COUNT": str(len(settings)), "GIT_TERMINAL_PROMPT": "0"}
        for index, (key, value) in enumerate(settings):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        command = ["git", "push", url, f"HEAD:refs/heads/{branch}"]
        return subprocess.run(command, cwd=self.clone.path, env=env, capture_output=True).returncode == 0

    def open_pull(self, branch="fix", draft=False, **config):
        forge = self.forge(**config)
        fork = forge.ensure_fork()
        assert self.push(fork.push_url, branch)
        pull, created = forge.create_pull(fork, branch, base="main", title="Fix é", body="Why", draft=draft)
        assert created
        return pull


@pytest.fixture
def on_github(request, upstream, tmp_path):
    return Contributor(request.getfixturevalue("github"), "up/proj", upstream, tmp_path / "cache")


@pytest.fixture
def on_gitea(request, upstream, tmp_path):
    server = request.getfixturevalue("gitea")
    return Contributor(server, server.new_name(), upstream, tmp_path / "cache")


@pytest.fixture(params=["on_github", "on_gitea"])
def user(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def elsewhere(tmp_path, upstream, on_github):
    """A second server on the same host, which no token belongs to."""
    with FakeGitHub(tmp_path / "elsewhere") as server:
        server.create_repo("up/proj", upstream)
        yield server
