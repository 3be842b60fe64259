"""`--share` and `--resolve-with`, where the files come from an archive, a submodule or a stage."""

import json
import shutil
import sys

import pytest

from tests.bump.test_sharing import in_git
from tests.rebase.test_submodules_and_stages import GENERATOR, import_into, pin
from tests.support.repo import Repo, numbered

UNION = "for f in $(git diff --name-only --diff-filter=U); do"
UNION += " sed '/^|||||||/,/^=======/d; /^<<<<<<</d; /^>>>>>>>/d' $f > new; cp new $f; git add $f; done"


def conflicting(word):
    """Two patches, which both conflict with `THEIRS`."""
    return {"one": numbered(word=word, n10="ours"), "two": numbered(word=word, n10="ours", n20="mine")}


THEIRS = {"n10": "theirs", "n20": "yours"}


def in_archive(patchq, upstream, tmp_path):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    upstream.commit("Go on", {"a.txt": numbered(**THEIRS)}, tag="v2")
    for version in ("v1", "v2"):
        upstream.git("archive", "--prefix=lib/", f"--output={tmp_path}/lib-{version}.tar", version)
    keys = f"archive: '{tmp_path}/lib-{{version}}.tar'"
    (patchq.root / "upstream-map.yaml").write_text(f"format: 1\nprojects:\n  lib:\n    {keys}\n")
    import_into(patchq, upstream, "v1", {name: {"a.txt": text} for name, text in conflicting("line").items()})


def in_submodule(patchq, upstream, tmp_path):
    child = Repo.create(tmp_path / "child")
    child.commit("Start", {"a.txt": numbered()}, tag="c1")
    pin(upstream, "dep", child, "v1")
    patches = {name: {"a.txt": text} for name, text in conflicting("line").items()}
    import_into(patchq.start(upstream.url), child, "c1", patches, "--submodule", "dep")
    child.commit("Go on", {"a.txt": numbered(**THEIRS)})
    pin(upstream, "dep", child, "v2")


def after_a_stage(patchq, upstream, tmp_path):
    upstream.commit("Start", {"gen.py": GENERATOR, "k.cu": numbered(word="cuda")}, tag="v1")
    patchq.start(upstream.path, extra=f"stages: {{hipified: {json.dumps([sys.executable, 'gen.py'])}}}")
    with upstream.detached("v1"):
        upstream.commit("Generated", {"k.hip": numbered(word="hip")}, tag="generated")
    patches = {name: {"k.hip": text} for name, text in conflicting("hip").items()}
    import_into(patchq, upstream, "generated", patches, "--stage", "hipified")
    upstream.commit("Go on", {"k.cu": numbered(word="cuda", **THEIRS)}, tag="v2")


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
@pytest.mark.parametrize("make", [in_archive, in_submodule, after_a_stage])
def test_a_commands_work_is_accepted_here_and_finished_elsewhere(
    patchq, upstream, tmp_path, monkeypatch, make
):
    monkeypatch.setenv("RUN_LOG", str(tmp_path / "runs"))
    monkeypatch.setenv("PATCHQ_RUN_STAGES", "1")
    make(patchq, upstream, tmp_path)
    first = in_git(patchq)
    first("rebase", "lib", "--onto", "v2", "--resolve-with", UNION, "--share", code=1)
    first("rebase", "lib", "--accept", "one", code=1)
    first.repo.commit("Share")
    other = first.clone("other")
    for clone in (first, other):
        clone("rebase", "lib", "--resolve-with", UNION, "--accept-suggestions")
    assert first.files() == other.files() and b" theirs\n+ours\n" in other.files()["lib/v2/one.patch"]
