"""A real Gitea on loopback.

Import the `gitea` and `gitea_server` fixtures into a conftest.py. `gitea` signs in as `me`.
Tests share the server, so each takes its own repository name:

    name = gitea.new_name()                 # up/proj-1
    url = gitea.create_repo(name, upstream)  # a copy of a Repo
    gitea.squash_merge(name, 1)
"""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests

_PASSWORD = "only-for-tests-1"
_NOBODY = 65534
_SETTINGS = """\
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[api]
; Small pages, so that a few items exercise pagination.
MAX_RESPONSE_ITEMS = 2
[log]
LEVEL = Warn
"""


@pytest.fixture(scope="session")
def gitea_server():
    program = shutil.which("gitea")
    if program is None:
        pytest.skip("no `gitea` on PATH; conda-forge has one")
    with tempfile.TemporaryDirectory(prefix="gitea-", ignore_cleanup_errors=True) as folder:
        server = Gitea(Path(program), Path(folder))
        with server.running():
            yield server


@pytest.fixture
def gitea(gitea_server, monkeypatch):
    monkeypatch.setenv("GITEA_URL", gitea_server.url)
    monkeypatch.setenv("GITEA_TOKEN", gitea_server.token)
    return gitea_server


class Gitea:
    login = "me"

    def __init__(self, program, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self._program, self._folder = program, folder
        self._tokens, self._numbers = {}, itertools.count(1)
        self._session = requests.Session()
        self._session.trust_env = False
        (folder / "app.ini").write_text(_SETTINGS.format(port=port))
        env = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        self._process_options = {"cwd": folder, "env": env | {"HOME": str(folder), "USER": "gitea"}}
        if os.name == "posix" and os.geteuid() == 0:
            self._leave_root()

    @property
    def token(self):
        return self.create_user(self.login)

    def new_name(self):
        return f"up/proj-{next(self._numbers)}"

    def create_user(self, login):
        """Returns the user's token, and creates the user on first use."""
        if login not in self._tokens:
            options = ["--username", login, "--password", _PASSWORD, "--email", f"{login}@example.org"]
            self._run("admin", "user", "create", *options, "--must-change-password=false")
            url, fields = f"{self.url}/api/v1/users/{login}/tokens", {"name": "tests", "scopes": ["all"]}
            reply = self._session.post(url, json=fields, auth=(login, _PASSWORD), timeout=60)
            self._tokens[login] = reply.json()["sha1"]
        return self._tokens[login]

    def call(self, login, method, path, **fields):
        """Calls the API as a user."""
        reply = self._send(login, method, path, fields)
        assert reply.ok, (method, path, reply.status_code, reply.text)
        return reply.json() if reply.content else None

    def create_repo(self, name, source):
        """Publishes a Repo's branches and tags as OWNER/NAME, and returns the clone URL."""
        owner, short = name.split("/")
        self.call(owner, "POST", "/user/repos", name=short, default_branch="main")
        self.push(name, source, "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*")
        _wait_for(lambda: not self.call(owner, "GET", f"/repos/{name}")["empty"], f"the push to {name}")
        return f"{self.url}/{name}.git"

    def push(self, name, source, *refspecs):
        """Pushes from a Repo as the repository's owner."""
        header = f"http.extraHeader=Authorization: token {self.create_user(name.split('/')[0])}"
        source.git("-c", header, "push", "-q", f"{self.url}/{name}.git", *refspecs)

    def squash_merge(self, name, number):
        owner, path = name.split("/")[0], f"/repos/{name}/pulls/{number}"
        # Gitea refuses until its own check for conflicts has run.
        _wait_for(lambda: self._send(owner, "POST", f"{path}/merge", {"Do": "squash"}).ok, "the merge")
        return self.call(owner, "GET", path)["merge_commit_sha"]

    def close(self, name, number):
        self.call(name.split("/")[0], "PATCH", f"/repos/{name}/pulls/{number}", state="closed")

    def review(self, name, number, reviewer, state):
        """`state` is in GitHub's words: APPROVED, CHANGES_REQUESTED or COMMENTED."""
        event = {"CHANGES_REQUESTED": "REQUEST_CHANGES", "COMMENTED": "COMMENT"}.get(state, state)
        self.call(reviewer, "POST", f"/repos/{name}/pulls/{number}/reviews", event=event, body="Read it.")

    def set_check(self, name, commit, context, state):
        """`state` is success, failure or pending."""
        self.call(
            name.split("/")[0], "POST", f"/repos/{name}/statuses/{commit}", context=context, state=state
        )

    @contextmanager
    def running(self):
        self._run("migrate")
        log = self._folder / "web.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                self._command("web"), stdout=output, stderr=output, **self._process_options
            )
        try:
            _wait_for(lambda: process.poll() is not None or self._answers(), "Gitea to start")
            assert process.poll() is None, log.read_text()
            yield
        finally:
            process.kill()
            process.wait()

    def _leave_root(self):
        """Gitea won't run as root, and another user may be unable to reach root's files."""
        self._process_options |= {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
        self._program = self._program.resolve()
        if not all(path.stat().st_mode & 0o001 for path in (self._program, *self._program.parents)):
            self._program = Path(shutil.copy(self._program, self._folder))
        for path in (self._folder, *self._folder.iterdir()):
            os.chown(path, _NOBODY, _NOBODY)

    def _command(self, *args):
        return [self._program, "--work-path", self._folder, "--config", self._folder / "app.ini", *args]

    def _run(self, *args):
        done = subprocess.run(self._command(*args), capture_output=True, **self._process_options)
        assert done.returncode == 0, (args, done.stdout, done.stderr)

    def _send(self, login, method, path, fields):
        headers = {"Authorization": f"token {self.create_user(login)}"}
        url = f"{self.url}/api/v1{path}"
        return self._session.request(method, url, json=fields or None, headers=headers, timeout=60)

    def _answers(self):
        try:
            return self._session.get(f"{self.url}/api/v1/version", timeout=5).ok
        except requests.RequestException:
            return False


def _wait_for(condition, what):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
