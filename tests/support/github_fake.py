"""A GitHub Enterprise on loopback, with real git repositories behind it.

Import the `github` fixture into a conftest.py. It signs in as `me`:

    url = github.create_repo("up/proj", upstream)   # a copy of a Repo
    github.fail("POST", "/pulls", 502, after_effect=True)
    github.squash_merge("up/proj", 1)

With OPENAPI_GITHUB_JSON set, its traffic is validated against GitHub's OpenAPI description.
"""

import base64
import hashlib
import json
import re
import threading
from collections import namedtuple
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode

import pytest

from tests.forge import openapi
from tests.support.git_http import answer_git
from tests.support.repo import Repo

Request = namedtuple("Request", "method path query headers body")
Fault = namedtuple("Fault", "method suffix status body headers after_effect")

_REPO = "/repos/{owner}/{repo}"
_ROUTES = {
    ("GET", "/user"): "_get_user",
    ("GET", _REPO): "_get_repo",
    ("GET", _REPO + "/actions/runs"): "_list_workflow_runs",
    ("GET", _REPO + "/branches"): "_list_branches",
    ("POST", _REPO + "/forks"): "_create_fork",
    ("GET", _REPO + "/pulls"): "_list_pulls",
    ("POST", _REPO + "/pulls"): "_create_pull",
    ("GET", _REPO + "/pulls/{pull_number}"): "_get_pull",
    ("PATCH", _REPO + "/pulls/{pull_number}"): "_update_pull",
    ("GET", _REPO + "/pulls/{pull_number}/reviews"): "_list_reviews",
    ("GET", _REPO + "/commits/{ref}/check-runs"): "_list_check_runs",
    ("GET", _REPO + "/commits/{ref}/status"): "_get_status",
}
_NOT_FOUND = 404, {"message": "Not Found"}
_ports = [0]


@pytest.fixture
def github(sandbox, monkeypatch):
    """Takes the last test's port if that is free, so that a `built_once` fixture finds the same URL."""
    try:
        fake = FakeGitHub(sandbox / "github", _ports[-1])
    except OSError:
        fake = FakeGitHub(sandbox / "github")
    _ports.append(fake.port)
    with fake:
        monkeypatch.setenv("GH_HOST", fake.host)
        monkeypatch.setenv("GH_ENTERPRISE_TOKEN", fake.token)
        yield fake


class FakeGitHub:
    login = "me"
    token = "fake-token-of-me"

    def __init__(self, folder, port=0):
        self.folder = folder
        self.requests = []
        self.pulls = {}  # (repo, number): the PR's JSON, which a test may edit
        self.fork_delay = 0  # how many looks at a new fork's branches find none
        self.page_size = 100
        self.problems = []
        self.scopes = None  # as a classic token's replies list them
        self.moved = {}  # old name: new name
        self.check_runs, self.workflow_runs = [], []  # beside those of `set_check`
        self._parents, self._unready, self._reviews, self._checks, self._faults = {}, {}, {}, {}, []
        self._server = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
        self._server.fake = self
        self.port = self._server.server_port
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.host}"
        self.api = f"{self.url}/api/v3"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        assert not self.problems, self.problems

    @property
    def memory(self):
        """What requests leave behind, beside the repositories."""
        return self.requests, self.pulls, self._parents, self._unready

    @memory.setter
    def memory(self, value):
        self.requests, self.pulls, self._parents, self._unready = value

    def create_repo(self, name, source, parent=None):
        """Publishes a Repo's branches and tags as OWNER/NAME, and returns the clone URL."""
        source.git("clone", "-q", "--bare", "--template=", ".", self.repo(name).path)
        config = self.repo(name).open().config
        config["uploadpack.allowFilter"] = config["uploadpack.allowAnySHA1InWant"] = True
        self._parents[name] = parent
        return f"{self.url}/{name}.git"

    def repo(self, name):
        """The bare repository, to look into or to push to by its path."""
        return Repo(self.folder / f"{name}.git")

    def squash_merge(self, name, number):
        pull, repo = self.pulls[name, number], self.repo(name)
        base = f"refs/heads/{pull['base']['ref']}"
        tree = repo.git("merge-tree", "--write-tree", base, pull["head"]["sha"])
        commit = repo.git("commit-tree", tree, "-p", base, "-m", f"{pull['title']} (#{number})")
        repo.git("update-ref", base, commit)
        pull.update(state="closed", merged=True, merged_at=_now(), merge_commit_sha=commit)
        return commit

    def close(self, name, number):
        self.pulls[name, number]["state"] = "closed"

    def review(self, name, number, reviewer, state):
        self._reviews.setdefault((name, number), []).append({"user": {"login": reviewer}, "state": state})

    def set_check(self, name, commit, context, state, *, legacy=False):
        """`state` is success, failure or pending. A legacy check is a commit status."""
        self._checks.setdefault((name, commit, legacy), {})[context] = state

    def fail(self, method, suffix, status, message="Failed", *, headers=(), times=1, after_effect=False):
        """Answers the next requests whose path ends in `suffix` so. A status of None hangs up."""
        body = message if isinstance(message, bytes) else {"message": message}
        self._faults += [Fault(method, suffix, status, body, dict(headers), after_effect)] * times

    def sent(self, method, suffix=""):
        return [each for each in self.requests if each.method == method and each.path.endswith(suffix)]

    def answer(self, request):
        self.requests.append(request)
        fault = next(
            (f for f in self._faults if f.method == request.method and request.path.endswith(f.suffix)), None
        )
        if fault:
            self._faults.remove(fault)
        if request.path == "/api/graphql":
            return self._answer_graphql(json.loads(request.body))
        if request.path.startswith("/api/v3/"):
            return self._answer_api(request, fault)
        if fault is None or fault.after_effect:
            reply = self._answer_git(request)
        return (fault.status, fault.headers, b"") if fault else reply

    def _answer_graphql(self, fields):
        (pull,) = (one for one in self.pulls.values() if one["node_id"] == fields["variables"]["id"])
        pull["draft"] = "convertPullRequestToDraft" in fields["query"]
        return 200, {"Content-Type": "application/json"}, b'{"data": {}}'

    def _answer_api(self, request, fault):
        for method, route in _ROUTES:
            match = re.fullmatch("/api/v3" + re.sub(r"\{\w+\}", "([^/]+)", route), request.path)
            if match and method == request.method:
                break
        else:
            return 404, {}, b'{"message": "Not Found"}'
        if (name := "/".join(match.groups()[:2])) in self.moved and name not in self._parents:
            return 301, {"Location": request.path.replace(name, self.moved[name], 1)}, b"{}"
        fields = json.loads(request.body) if request.body else None
        if openapi.DESCRIPTION:
            openapi.check_request(method, route, request.query, fields)
        if fault is None or fault.after_effect:
            status, body = self._call(request, _ROUTES[method, route], match.groups(), fields)
        if fault and (fault.status is None or fault.status < 400 or isinstance(fault.body, bytes)):
            return fault.status, fault.headers, fault.body if isinstance(fault.body, bytes) else b""
        if fault:
            status, body, headers = fault.status, fault.body, fault.headers
        else:
            body, headers = self._page(request, body)
        if openapi.DESCRIPTION:
            body = openapi.complete_reply(method, route, status, body)
        data = json.dumps(body).encode()
        if self.scopes is not None:
            headers["X-OAuth-Scopes"] = self.scopes
        if (method, status) == ("GET", 200):
            headers["ETag"] = f'"{hashlib.sha256(data).hexdigest()}"'
            if request.headers["If-None-Match"] == headers["ETag"]:
                return 304, {"ETag": headers["ETag"]}, b""
        return status, {"Content-Type": "application/json", **headers}, data

    def _call(self, request, handler, parts, fields):
        given = request.headers["Authorization"]
        if (given or request.method != "GET" or not parts) and given != f"token {self.token}":
            return 401, {"message": "Bad credentials"}
        name = "/".join(parts[:2])
        if parts and name not in self._parents:
            return _NOT_FOUND
        if "/pulls/" in request.path and (name, int(parts[2])) not in self.pulls:
            return _NOT_FOUND
        return getattr(self, handler)(name, *parts[2:], **(request.query if fields is None else fields))

    def _page(self, request, body):
        key = next((key for key in ("check_runs", "statuses") if key in body), None)
        items = body[key] if key else body
        if not isinstance(items, list):
            return body, {}
        number = int(request.query.get("page", 1))
        size = min(int(request.query.get("per_page", 30)), self.page_size)
        page = items[(number - 1) * size : number * size]
        link = f'<{self.url}{request.path}?{urlencode(request.query | {"page": number + 1})}>; rel="next"'
        return body | {key: page} if key else page, {"Link": link} if len(items) > number * size else {}

    def _answer_git(self, request):
        name = "/".join(request.path.split("/")[1:3]).removesuffix(".git")
        if name not in self._parents or self._unready.get(name):
            return 404, {}, b""
        if "git-receive-pack" in (request.query.get("service"), request.path.rpartition("/")[2]):
            login = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic "))
            if login.decode().partition(":")[2] != self.token:
                return 401, {"WWW-Authenticate": 'Basic realm="GitHub"'}, b""
        target = f"{request.path}?{urlencode(request.query)}".removesuffix("?")
        reply = answer_git(self.folder, target, request.headers, request.body)
        if request.path.endswith("/git-receive-pack"):
            self._follow_branches()
        return reply

    def _follow_branches(self):
        for (name, number), pull in self.pulls.items():
            head, ref = pull["head"], f"refs/pull/{number}/head"
            if pull["state"] == "open" and head["ref"] in self._branches(head["repo"]["full_name"]):
                source = self.repo(head["repo"]["full_name"])
                if head.get("sha") != (tip := source.rev(f"refs/heads/{head['ref']}")):
                    self.repo(name).git("fetch", "-q", source.path, f"+refs/heads/{head['ref']}:{ref}")
                    head["sha"] = tip

    def _branches(self, name):
        return sorted(self.repo(name).open().branches.local)

    def _describe(self, name):
        return {"name": name.split("/")[1], "full_name": name, "clone_url": f"{self.url}/{name}.git"}

    def _get_user(self, _name):
        return 200, {"login": self.login, "plan": {"name": "free"}}

    def _get_repo(self, name):
        parent = self._parents[name]
        default = self.repo(name).open().references["HEAD"].target.removeprefix("refs/heads/")
        lineage = {"fork": True, "parent": self._describe(parent)} if parent else {"fork": False}
        return 200, self._describe(name) | {"default_branch": default} | lineage

    def _list_branches(self, name, **_):
        if self._unready.get(name):
            self._unready[name] -= 1
            return 200, []
        return 200, [{"name": branch} for branch in self._branches(name)]

    def _create_fork(self, parent, /, organization=None, name=None):
        owner = organization or self.login
        forks = (n for n, p in self._parents.items() if p == parent and n.startswith(f"{owner}/"))
        fork = next(forks, None)
        if fork is None:
            fork = f"{owner}/{name or parent.split('/')[1]}"
            fork += "-1" if fork in self._parents else ""
            self.create_repo(fork, self.repo(parent), parent)
            self._unready[fork] = self.fork_delay
        return 202, self._get_repo(fork)[1]

    def _list_pulls(self, name, state="open", head=None, **_):
        return 200, [
            {key: value for key, value in pull.items() if key != "merged"}
            for (repo, _number), pull in reversed(self.pulls.items())
            if repo == name and state in ("all", pull["state"]) and head in (None, pull["head"]["label"])
        ]

    def _create_pull(self, name, title, head, base, body=None, draft=False, head_repo=None):
        owner, _, branch = head.rpartition(":")
        family = (n for n, p in self._parents.items() if name in (n, p) and n.startswith(f"{owner}/"))
        source = head_repo or (next(family, None) if owner else name)
        if source is None or branch not in self._branches(source):
            return _invalid(code="invalid", field="head")
        if base not in self._branches(name):
            return _invalid(code="invalid", field="base")
        label = f"{source.split('/')[0]}:{branch}"
        if self._list_pulls(name, head=label)[1]:
            return _invalid(code="custom", message=f"A pull request already exists for {label}.")
        number = len(self.pulls) + 1
        self.pulls[name, number] = {
            "number": number,
            "node_id": f"PR_{number}",
            "html_url": f"{self.url}/{name}/pull/{number}",
            "title": title,
            "body": body or None,
            "state": "open",
            "draft": draft,
            "merged": False,
            "merged_at": None,
            "merge_commit_sha": "f" * 40,  # the trial merge
            "labels": [],
            "created_at": _now(),
            "head": {"label": label, "ref": branch, "repo": self._describe(source)},
            "base": {"ref": base, "sha": self.repo(name).rev(base), "repo": self._describe(name)},
        }
        self._follow_branches()
        return 201, self.pulls[name, number]

    def _get_pull(self, name, number):
        self._follow_branches()
        return 200, self.pulls[name, int(number)]

    def _update_pull(self, name, number, **fields):
        self.pulls[name, int(number)].update(fields)
        return self._get_pull(name, number)

    def _list_reviews(self, name, number, **_):
        return 200, self._reviews.get((name, int(number)), [])

    def _list_check_runs(self, name, commit, **_):
        runs = [
            {"name": context, "status": "queued", "conclusion": None}
            if state == "pending"
            else {"name": context, "status": "completed", "conclusion": state}
            for context, state in self._checks.get((name, commit, False), {}).items()
        ]
        runs += self.check_runs
        return 200, {"total_count": len(runs), "check_runs": runs}

    def _list_workflow_runs(self, name, **_):
        return 200, {"total_count": len(self.workflow_runs), "workflow_runs": self.workflow_runs}

    def _get_status(self, name, commit, **_):
        checks = self._checks.get((name, commit, True), {})
        statuses = [{"context": context, "state": state} for context, state in checks.items()]
        return 200, {"total_count": len(statuses), "statuses": statuses}


def _invalid(**error):
    return 422, {"message": "Validation Failed", "errors": [{"resource": "PullRequest", **error}]}


def _now():
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        request = Request(self.command, path, dict(parse_qsl(query)), self.headers, self._body())
        try:
            status, headers, body = self.server.fake.answer(request)
        except Exception as error:  # Reported when the server stops, where it fails the test.
            self.server.fake.problems.append(f"{self.command} {path}: {error!r}")
            status, headers, body = 400, {}, b""
        if status is None:
            return
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PATCH = do_GET

    def _body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def log_message(self, *_):
        """Keeps the server's log out of the stderr that tests read."""
