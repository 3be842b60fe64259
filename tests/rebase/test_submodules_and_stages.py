import json
import sys

import pytest

from tests.support.cli import verdicts
from tests.support.repo import Repo, numbered

GENERATOR = """\
import os, pathlib
with open(os.environ["RUN_LOG"], "a") as log:
    log.write("run\\n")
for source in pathlib.Path().rglob("*.cu"):
    source.with_suffix(".hip").write_bytes(source.read_bytes().replace(b"cuda", b"hip"))
"""


def pin(parent, path, child, tag=None, url=None):
    (parent.path / path).mkdir(parents=True, exist_ok=True)
    parent.write(
        {".gitmodules": f'[submodule "dep"]\n\tpath = {path}\n\turl = {url or "../" + child.path.name}\n'}
    )
    parent.git("update-index", "--add", "--cacheinfo", f"160000,{child.rev('HEAD')},{path}")
    parent.commit("Pin", tag=tag)


@pytest.fixture
def child(tmp_path):
    repo = Repo.create(tmp_path / "child")
    repo.commit("Start", {"c.txt": numbered(), "k.cu": numbered(word="cuda")}, tag="c1")
    return repo


def import_into(patchq, repo, base, patches, *options, code=0):
    return patchq("import", "lib", patchq.queue(repo, base, patches)[0], "--base", "v1", *options, code=code)


def test_a_nested_submodule_is_judged_in_its_own_repository(patchq, upstream, child, tmp_path):
    middle = Repo.create(tmp_path / "middle")
    pin(middle, "inner", child)
    pin(upstream, "third_party/dep", middle, "v1")
    patches = {
        "landed": {"c.txt": numbered(n10="a fix")},
        "kept": {"c.txt": numbered(n10="a fix", n30="ours")},
    }
    import_into(patchq.start(upstream.url), child, "c1", patches, "--submodule", "third_party/dep/inner")
    landing = child.commit("Fix", {"c.txt": numbered(n10="a fix")})
    pin(middle, "inner", child)
    pin(upstream, "third_party/dep", middle, "v2")
    report = patchq.json("rebase", "lib", "--onto", "v2")
    assert verdicts(report) == {"landed": "upstreamed", "kept": "applies"}
    assert report["patches"][0]["upstream_commit"] == landing
    assert patchq.json("status", "--version", "v2")["series"][0]["resurfaced"] == []


@pytest.mark.parametrize("vendored", [False, True])
def test_a_submodule_that_is_gone_is_reported(patchq, upstream, child, vendored):
    pin(upstream, "dep", child, "v1")
    import_into(
        patchq.start(upstream.path),
        child,
        "c1",
        {"fix": {"c.txt": numbered(n10="ours")}},
        "--submodule",
        "dep",
    )
    upstream.git("rm", "-q", "--cached", "dep")
    upstream.commit("Gone", {"dep/c.txt": numbered(n1="vendored")} if vendored else {}, tag="v2")
    (patch,) = patchq.json("rebase", "lib", "--onto", "v2", code=1)["patches"]
    assert ("vendored" if vendored else "removed") in patch["reason"]
    tree = patchq.json("rebase", "lib", "--keep" if vendored else "--drop", "fix")["tree"]
    upstream.commit("Expected", {"dep/c.txt": numbered(n1="vendored", n10="ours")} if vendored else {})
    assert tree == upstream.tree()


@pytest.fixture
def staged(patchq, upstream, tmp_path, monkeypatch):
    """A series with a patch before the generator, one to its output and one beside that."""
    log = tmp_path / "runs"
    monkeypatch.setenv("RUN_LOG", str(log))
    upstream.commit(
        "Start", {"gen.py": GENERATOR, "k.cu": numbered(word="cuda"), "a.txt": numbered()}, tag="v1"
    )
    patchq.start(upstream.path, extra=f"stages: {{hipified: {json.dumps([sys.executable, 'gen.py'])}}}")
    import_into(patchq, upstream, "v1", {"early": {"k.cu": numbered(word="cuda", n5="cuda early")}})
    upstream.git("checkout", "-q", "--detach")
    upstream.commit("Generated", {"k.hip": numbered(word="hip", n5="hip early")}, tag="generated")
    upstream.git("checkout", "-q", "main")
    patches = {
        "late": {"k.hip": numbered(word="hip", n5="hip early", n7="late")},
        "plain": {"a.txt": numbered(n5="x")},
    }
    assert (
        "--run-stages"
        in import_into(patchq, upstream, "generated", patches, "--stage", "hipified", code=2).stderr
    )
    assert not log.exists()
    import_into(patchq, upstream, "generated", patches, "--stage", "hipified", "--run-stages")
    upstream.commit("Later", {"k.cu": numbered(word="cuda", n9="cuda later")}, tag="v2")
    return log


def test_a_stage_runs_once_for_each_base_and_stays_out_of_the_patches(patchq, staged):
    report = patchq.json("rebase", "lib", "--onto", "v2", "--run-stages")
    assert set(verdicts(report).values()) == {"applies"}
    patchq("status", env={"PATCHQ_RUN_STAGES": "1"})
    assert staged.read_text().split() == ["run", "run"]
    changed = [line for line in patchq.files()["lib/v2/late.patch"].splitlines() if line[:1] == b"+"]
    assert changed == [b"+++ b/k.hip", b"+late"]


def test_without_consent_reports_are_provisional(patchq, staged):
    report = patchq.json("rebase", "lib", "--onto", "v2", "--dry-run")
    found = [(patch["verdict"], patch["provisional"]) for patch in report["patches"]]
    assert found == [("applies", False), (None, True), ("applies", True)]
    assert "--run-stages" in patchq("rebase", "lib", "--onto", "v2", code=2).stderr
    assert staged.read_text().split() == ["run"]


def test_a_failing_generator_shows_its_output_and_changes_nothing(patchq, upstream, staged):
    upstream.commit("Break", {"gen.py": "raise SystemExit('no such toolkit')\n"}, tag="v3")
    before = patchq.files()
    assert "no such toolkit" in patchq("rebase", "lib", "--onto", "v3", "--run-stages", code=3).stderr
    assert patchq.files() == before


def test_the_generator_sees_a_patched_submodule(patchq, upstream, child, tmp_path, monkeypatch):
    monkeypatch.setenv("RUN_LOG", str(tmp_path / "runs"))
    upstream.commit("Start", {"gen.py": GENERATOR})
    pin(upstream, "dep", child, "v1")
    patchq.start(upstream.path, extra=f"stages: {{hipified: {json.dumps([sys.executable, 'gen.py'])}}}")
    child.commit("Generated", {"k.hip": numbered(word="hip")}, tag="generated")
    options = ("--submodule", "dep", "--stage", "hipified", "--run-stages")
    import_into(patchq, child, "generated", {"late": {"k.hip": numbered(word="hip", n7="late")}}, *options)
    assert b"+late" in patchq.files()["lib/v1/late.patch"]


def test_a_pointer_may_not_move_under_its_submodules_patches(patchq, upstream, child, tmp_path):
    pin(upstream, "dep", child, "v1")
    import_into(
        patchq.start(upstream.path), child, "c1", {"fix": {"c.txt": numbered(n10="x")}}, "--submodule", "dep"
    )
    child.commit("Later", {"new.txt": "new\n"})
    pin(upstream, "dep", child)
    upstream.git("format-patch", "-q", "-1", "-o", tmp_path / "bump")
    assert "must come before" in patchq("import", "lib", tmp_path / "bump", code=2).stderr
