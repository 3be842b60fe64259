import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import COMMAND, environment, verdicts
from tests.support.direct import carry
from tests.support.git_http import serve_git
from tests.support.repo import Repo, numbered
from tests.support.sandbox import built_once

FILES = [f"f{number}.txt" for number in range(12)]
PATCHES = {f"p{name[:-4]}": {name: numbered(word=name, n10="ours")} for name in FILES}
DRY_RUN = ("rebase", "lib", "--onto", "v2", "--dry-run")


@pytest.fixture(autouse=True)
@built_once
def history(upstream):
    upstream.commit(
        "Start", {"unrelated.txt": "big\n", **{name: numbered(word=name) for name in FILES}}, tag="v1"
    )
    for name in FILES:
        upstream.commit("Work", {name: numbered(word=name, n12="theirs")})
    upstream.git("tag", "-am", "Release", "v2")


@pytest.fixture
@built_once
def carried(patchq, upstream):
    carry(patchq.start(upstream.url), upstream, PATCHES)


@pytest.fixture
@built_once
def wanted(patchq, carried):
    """The report of a dry run, which also fills the cache."""
    return patchq.json(*DRY_RUN)


def cached_repository():
    (folder,) = (path for path in Path(os.environ["PATCHQ_CACHE_DIR"], "repos").iterdir() if path.is_dir())
    return Repo(folder)


def test_blobs_come_over_http_in_a_few_batches(patchq, upstream):
    with serve_git(upstream.path.parent) as (url, fetches):
        carry(patchq.start(f"{url}/upstream"), upstream, PATCHES)
        done = patchq(*DRY_RUN)
    assert "12 applies" in done.stdout
    assert "Fetching" in done.stderr
    assert len(fetches) <= 5
    objects = cached_repository().git("cat-file", "--batch-all-objects", "--batch-check")
    assert upstream.rev("v1:f1.txt") in objects
    assert upstream.rev("v1:unrelated.txt") not in objects


def test_a_remote_project_may_not_point_at_a_local_path(patchq, upstream, tmp_path):
    upstream.write({".gitmodules": f'[submodule "dep"]\npath = dep\nurl = {upstream.path.as_posix()}\n'})
    (upstream.path / "dep").mkdir()
    upstream.git("update-index", "--add", "--cacheinfo", f"160000,{upstream.rev('v1')},dep")
    upstream.commit("Pin", tag="v3")
    folder, _ = patchq.queue(upstream, "v1", PATCHES)
    with serve_git(tmp_path) as (url, _fetches):
        done = patchq.start(f"{url}/upstream")(
            "import", "lib", folder, "--base", "v3", "--submodule", "dep", code=2
        )
    assert "local path" in done.stderr


def test_a_pin_works_with_the_remote_gone_and_a_moved_tag_is_reported(patchq, upstream, carried, tmp_path):
    upstream.git("tag", "-f", "v1", "main")
    assert "tag v1 has moved" in patchq(*DRY_RUN).stderr
    upstream.path.rename(tmp_path / "gone")
    patchq("drop", "lib", "pf0")
    patchq(*DRY_RUN, "--offline")
    assert "--offline" in patchq("rebase", "lib", "--onto", "v3", code=3).stderr


@pytest.mark.parametrize("ref", ["nowhere", "abcdef12", "1" * 40])
def test_an_unknown_ref_is_bad_input(patchq, carried, ref):
    assert ref in patchq("rebase", "lib", "--onto", ref, code=2).stderr


def test_a_short_id_and_an_ancestor_are_fetched(patchq, upstream, carried):
    for ref in (upstream.rev("main~1")[:10], "main~1"):
        assert patchq.json("rebase", "lib", "--onto", ref, "--dry-run")["base"]["commit"] == upstream.rev(
            "main~1"
        )


@pytest.mark.parametrize(
    "options", [["--bare"], ["--filter=blob:none", "--no-checkout"]], ids=["bare", "partial"]
)
def test_a_local_clone_is_never_written(patchq, upstream, tmp_path, options):
    clone = tmp_path / "a clone $HOME"
    upstream.git("clone", "-q", *options, upstream.url, clone)

    def snapshot():
        return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in clone.rglob("*")}

    before = snapshot()
    patchq.start("https://example.invalid/lib.git")
    (patchq.root / "upstream-map.local.yaml").write_text(
        f"clones: {{'https://example.invalid/lib.git': '{clone}'}}"
    )
    carry(patchq, upstream, PATCHES)
    assert set(verdicts(patchq.json("rebase", "lib", "--onto", "v2")).values()) == {"applies"}
    patchq("status")
    assert snapshot() == before


@pytest.mark.parametrize(
    "pattern", ["objects/pack/*.pack", "objects/pack/*.idx", "HEAD", "config", "refs/*/*/*"]
)
@pytest.mark.parametrize("harm", ["garble", "delete", "empty", "junk"])
def test_a_damaged_cache_is_rebuilt(patchq, wanted, pattern, harm):
    for file in cached_repository().path.glob(pattern):
        data = file.read_bytes()
        file.chmod(0o644)
        kept = len(data) // 3 if harm == "garble" else 0
        file.unlink() if harm == "delete" else file.write_bytes(
            (data[:kept] + b"\xff" * (len(data) - kept)) * (harm != "empty")
        )
    assert patchq.json(*DRY_RUN) == wanted


def test_concurrent_runs_share_one_cache(patchq, carried, tmp_path):
    env = environment(PATCHQ_CACHE_DIR=str(tmp_path / "cold"))
    runs = [
        subprocess.Popen([*COMMAND, *DRY_RUN], cwd=patchq.root, env=env, stdout=subprocess.PIPE)
        for _ in range(3)
    ]
    assert all(b"12 applies" in run.communicate()[0] and run.returncode == 0 for run in runs)


@pytest.fixture
def silent_server(patchq, upstream):
    """Points the series at a server that accepts a connection and says nothing."""
    carry(patchq, upstream, {"one": PATCHES["pf0"]})
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        patchq.start(f"http://127.0.0.1:{server.getsockname()[1]}/lib.git")
        yield server


def test_a_stalled_remote_is_given_up_on(patchq, silent_server):
    assert "sent nothing" in patchq(*DRY_RUN, code=3, env={"PATCHQ_TIMEOUT": "1"}).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("command", [DRY_RUN, ("status",)], ids=["rebase", "status"])
def test_ctrl_c_leaves_no_child(patchq, silent_server, command):
    with subprocess.Popen(
        [*COMMAND, *command], cwd=patchq.root, env=environment(), stderr=subprocess.PIPE
    ) as run:
        connection, _ = silent_server.accept()
        run.send_signal(signal.SIGINT)
        assert b"Traceback" not in run.communicate(timeout=20)[1]
    with connection:
        connection.settimeout(10)
        while connection.recv(4096):  # ends only when git's helper has died and so closed the socket
            pass
    assert run.returncode == 130


@pytest.mark.parametrize("mapped", [True, False], ids=["by URL", "by path"])
def test_a_ref_that_a_local_clone_lacks_comes_through_the_cache(patchq, upstream, tmp_path, mapped):
    clone = Repo(tmp_path / "stale")
    upstream.git("clone", "-q", upstream.url, clone.path)
    patchq.start(upstream.url if mapped else clone.path)
    (patchq.root / "upstream-map.local.yaml").write_text(f"clones: {{'{upstream.url}': '{clone.path}'}}")
    carry(patchq, upstream, PATCHES)
    upstream.commit("Newer", {"f0.txt": numbered(word="f0.txt", n1="newer", n12="theirs")}, tag="v3")
    tree = patchq.json("rebase", "lib", "--onto", "v3")["tree"]
    patchq("export", "--offline")
    patchq("checkout", "lib", tmp_path / "work")
    assert Repo(tmp_path / "work").tree() == tree
    assert "v3" not in clone.git("tag")
    patchq("rebase", "lib", "--onto", "nowhere", code=2)


def test_check_asks_whether_the_tag_has_moved(patchq, upstream, carried):
    upstream.git("tag", "-f", "v1", "main")
    assert "tag v1 has moved" in patchq("check").stdout
