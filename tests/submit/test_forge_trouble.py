"""A failing forge, and the token, through the real command line."""

import base64
import os
import shlex
import shutil

import pytest

from patchq.forge.values import Timeouts
from tests.support.github_fake import FakeGitHub


def test_a_refusal_names_its_cause_and_records_nothing(lib, carried):
    before = lib.record
    assert "GH_ENTERPRISE_TOKEN" in lib.send("fix", code=3, env={"GH_ENTERPRISE_TOKEN": "expired"}).stderr
    lib.server.fail("GET", "/repos/up/proj", 404, "Not Found")
    assert "404" in lib.send("fix", code=3).stderr
    lib.server.fail("GET", "/user", 403, "API rate limit exceeded", headers={"Retry-After": "3600"})
    assert "Try again in 60 min" in lib.send("fix", code=3).stderr
    used_up = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "99999999999"}
    lib.server.fail("GET", "/user", 403, "API rate limit exceeded", headers=used_up)
    assert "used up" in lib.send("fix", code=3).stderr
    assert (lib.writes(), lib.record) == ([], before)


def test_a_slow_fork_a_short_limit_and_502s_still_give_one_pr(lib, carried, monkeypatch):
    pauses = []
    monkeypatch.setattr("patchq.forge.connect.Timeouts", lambda: Timeouts(sleep=pauses.append))
    lib.server.fork_delay = 2
    lib.server.fail("GET", "/user", 403, "secondary rate limit", headers={"Retry-After": "1"})
    lib.server.fail("GET", "/repos/up/proj", 502, b"Bad Gateway")
    lib.server.fail("POST", "/pulls", 502, b"Bad Gateway", after_effect=True)
    assert lib.patchq.json("pr", "lib", "fix", "--yes")["created"]
    assert len(lib.server.sent("POST", "/pulls")) == len(lib.server.pulls) == 1
    assert 1 in pauses  # as the server asked


def test_a_duplicates_422_leads_to_the_pr_that_exists(lib, sent):
    lib.patchq("undo")
    lib.server.fail("GET", "/pulls", 200, b"[]")  # a list that lags behind
    report = lib.patchq.json("pr", "lib", "fix", "--yes")
    assert (report["url"], report["created"]) == (lib.pull["html_url"], False)
    assert len(lib.server.sent("POST", "/pulls")) == 2


@pytest.mark.skipif(os.name != "posix", reason="the hook and the stand-in for git are shell scripts")
def test_the_token_is_in_no_file_argument_or_output(lib, tmp_path, sealed_environment):
    token, log = lib.server.token, tmp_path / "arguments"
    spy = tmp_path / "bin/git"
    spy.parent.mkdir()
    real = shlex.quote(shutil.which("git"))
    spy.write_text(f'#!/bin/sh\necho "$@" >> {shlex.quote(str(log))}\nexec {real} "$@"\n')
    spy.chmod(0o755)
    env = {"PATH": f"{spy.parent}{os.pathsep}{os.environ['PATH']}"}
    runs = [lib.carry().send("fix", env=env), lib.patchq("status", env=env)]

    hook = lib.fork.path / "hooks/pre-receive"
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\necho Branch rules forbid {token}\nexit 1\n")
    hook.chmod(0o755)
    lib.edit("fixed routine", "mended routine")
    runs.append(lib.send("fix", code=3, env=env))
    assert "Branch rules forbid ***" in runs[-1].stderr

    files = [path for root in (tmp_path, sealed_environment) for path in root.rglob("*") if path.is_file()]
    seen = b"".join(path.read_bytes() for path in files) + "".join(r.stdout + r.stderr for r in runs).encode()
    assert "--force-with-lease" in log.read_text()
    assert token.encode() not in seen
    assert base64.b64encode(f"x-access-token:{token}".encode()) not in seen


def test_the_token_reaches_no_second_server(lib, tmp_path):
    with FakeGitHub(tmp_path / "elsewhere") as other:
        other.create_repo("up/proj", lib.upstream)
        lib.carry().patchq.start(lib.url, extra=f"forge: {{api: '{other.api}'}}")
        assert "no token" in lib.send("fix", code=2).stderr

        lib.patchq.start(lib.url)
        lib.server.fail("GET", "/repos/up/proj", 302, headers={"Location": f"{other.api}/repos/up/proj"})
        moved = {"Location": f"{other.url}/up/proj.git/info/refs?service=git-upload-pack"}
        lib.server.fail("GET", "/me/proj.git/info/refs", 302, headers=moved)
        lib.send("fix", code=3)

        lib.patchq("set", "lib", "fix", "--pr", f"{other.url}/up/proj/pull/1")
        assert lib.status()["pr"]["state"] is None
        assert {request.headers["Authorization"] for request in other.requests} == {None}
