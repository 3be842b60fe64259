from pathlib import Path

import pytest

from tests.editing.conftest import entries
from tests.support.cli import verdicts
from tests.support.repo import Repo, numbered
from tests.support.sandbox import built_once


@pytest.fixture
@built_once
def series(patchq, upstream, base):
    patchq.start(upstream.url).carry(upstream, "v1", {"one": {"a.txt": numbered(n5="one")}})


def test_a_commit_less_a_pin(patchq, upstream, series):
    commit = upstream.commit("Fix it", {"a.txt": numbered(n20="fix"), "pins/x.txt": "2\n"})
    before = patchq.files()
    assert verdicts(patchq.json("pick", "lib", commit[:10], "--dry-run"))["fix-it"] == "applies"
    assert patchq.files() == before
    patchq("pick", "lib", commit, "--exclude", "pins", "--arch", "gfx1151")
    assert entries(patchq)["fix-it"] == {
        "arch": ["gfx1151"],
        "upstream": {"commit": commit},
        "origin": commit,
    }
    assert b"pins" not in patchq.files()["lib/v1/fix-it.patch"]
    assert "already has that change" in patchq("pick", "lib", commit, code=2).stderr


def test_what_the_base_has_changes_nothing(patchq, upstream, base):
    commit = upstream.commit("Fix", {"a.txt": numbered(n20="a distinctive fix")})
    upstream.commit("Edit it", {"a.txt": numbered(n20="a distinctive fix, edited")}, tag="v2")
    patchq.carry(upstream, "v2", {"one": {"c.txt": "c\n"}})
    before = patchq.files()
    report = patchq.json("pick", "lib", commit)
    assert (verdicts(report)["Fix"], report["written"]) == ("upstreamed", False)
    assert patchq.files() == before


def test_a_conflict_is_settled_like_a_rebases(patchq, upstream, series):
    commit = upstream.commit("Clash", {"a.txt": numbered(n5="theirs")})
    report = patchq.json("pick", "lib", commit, "--name", "mine", code=1)
    Path(report["workdir"], "a.txt").write_bytes(numbered(n5="both").encode())
    patchq("rebase", "lib", "--continue")
    assert b"-one\n+both\n" in patchq.files()["lib/v1/mine.patch"]


def test_pull_requests(patchq, upstream, series):
    squashed = upstream.commit("Squashed (#1)", {"1.txt": "1\n"})
    upstream.commit("Follow up on #1 (#11)", {"11.txt": "11\n"})
    stacked = upstream.commit(
        "Stacked\n\nPull Request resolved: https://forge.test/o/lib/pull/2", {"2.txt": "2\n"}
    )
    for number in (3, 4):
        upstream.git("switch", "-qc", f"pr{number}", "v1")
        upstream.commit(f"Begin {number}", {f"{number}a.txt": "a\n"})
        upstream.git(
            "update-ref", f"refs/pull/{number}/head", upstream.commit("End", {f"{number}b.txt": "b\n"})
        )
    upstream.git("switch", "-q", "main")
    upstream.git("merge", "--no-ff", "pr3", "-m", "Merge pull request #3 from o/pr3\n\nMerged")
    url = "https://forge.test/o/lib/pull/4"
    for wanted in ("1", "#2", "3", f"{url}/files"):
        patchq("pick", "lib", wanted)
    assert [entry.get("upstream") for entry in entries(patchq).values()][1:] == [
        {"commit": squashed},
        {"commit": stacked},
        {"commit": upstream.rev("main")},
        {"pr": url},
    ]
    for name in ("Merged", "begin-4"):
        assert patchq.files()[f"lib/v1/{name}.patch"].count(b"diff --git") == 2
    assert "refs/pull/5/head" in patchq("pick", "lib", "5", code=2).stderr


def test_a_pull_request_of_the_monorepo(patchq, upstream, base, tmp_path):
    mono = Repo.create(tmp_path / "mono")
    mono.commit("Move in", {"projects/lib/a.txt": numbered()})
    mono.commit("Fix (#7)", {"projects/lib/a.txt": numbered(n20="fix"), "projects/x/x.txt": "x\n"})
    mono.commit("Another project's (#8)", {"projects/x/x.txt": "y\n"})
    old = upstream.commit("Old (#8)", {"old.txt": "old\n"})
    patchq.start(upstream.path, extra=f"moved_to: {{url: '{mono.url}', subdir: projects/lib}}")
    patchq.carry(upstream, "v1", {"one": {"c.txt": "c\n"}})
    patchq("pick", "lib", "7")
    patchq("pick", "lib", "8")
    text = patchq.files()["lib/v1/fix-7.patch"]
    assert b"+++ b/a.txt" in text and b"projects" not in text
    assert entries(patchq)["old-8"] == {"upstream": {"commit": old}, "origin": old}


def test_a_submodules_commit(patchq, upstream, dep):
    patchq.carry(upstream, "v2", {"one": {"c.txt": "c\n"}})
    commit = dep.commit("inner", {"d.txt": numbered(n2="inner")})
    patchq("pick", "lib", commit, "--submodule", "dep")
    assert entries(patchq, "v2")["inner"] == {
        "submodule": "dep",
        "upstream": {"commit": commit},
        "origin": commit,
    }


def test_copy_forwards_and_back(patchq, upstream, base):
    upstream.commit("Shift", {"a.txt": numbered(n1=None, n18="new", n30="moved on")}, tag="v2")
    patchq.carry(upstream, "v1", {"old": {"a.txt": numbered(n20="old")}}, "--arch", "gfx1151")
    patchq.carry(upstream, "v2", {"new": {"a.txt": numbered(n1=None, n18="new", n30="patched")}})
    patchq("copy", "lib", "old", "--to", "v2")
    assert entries(patchq, "v2") == {"new": {}, "old": {"arch": ["gfx1151"]}}
    report = patchq.json("copy", "lib", "new", "--to", "v1", code=1)
    Path(report["workdir"], "a.txt").write_bytes(numbered(n20="old", n30="patched").encode())
    patchq("rebase", "lib", "--continue")
    assert b"-line number 30\n+patched\n" in patchq.files()["lib/v1/new.patch"]
    assert "already has" in patchq("copy", "lib", "old", "--from", "v1", "--to", "v2", code=2).stderr
