import sys

import pytest
import yaml

from tests.support.repo import Repo, numbered
from tests.support.sandbox import built_once

GENERATOR = """\
from pathlib import Path
for source in [Path("a.txt"), *Path(".").glob("dep/d.txt")]:
    source.with_suffix(".hip").write_bytes(source.read_bytes().replace(b"line", b"hip"))
Path("made.log").write_bytes(b"ignored output\\n")
"""
STAGES = f"stages: {{hip: ['{sys.executable}', gen.py]}}"


def series_of(patchq, version="v1"):
    return yaml.load((patchq.root / "series/lib" / version / "series.yaml").read_bytes(), yaml.BaseLoader)


def entries(patchq, version="v1"):
    """Maps the patches' names to their other keys, in order."""
    listed = series_of(patchq, version)["patches"]
    return {entry.pop("name", None) or entry.pop("file").removesuffix(".patch"): entry for entry in listed}


def rebase(work, *todo):
    """Runs `git rebase -i` with these lines, which name commits by the start of their subjects."""
    commits = dict(line.split("\t") for line in work.git("log", "--format=%s\t%H", "base..").splitlines())
    lines = []
    for line in todo:
        action, _, rest = line.partition(" ")
        found = (commit for subject, commit in commits.items() if subject.startswith(rest))
        lines.append(line if action in ("exec", "break") else f"{action} {next(found)}")
    script = work.path.parent / "todo"
    script.write_bytes("\n".join(lines).encode() + b"\n")
    work.git("-c", f"sequence.editor=cp '{script.as_posix()}'", "-c", "core.editor=true", "rebase", "-i")


def edit(work, name, old, new):
    work.write({name: (work.path / name).read_bytes().replace(f"{old}\n".encode(), f"{new}\n".encode())})


@pytest.fixture(autouse=True)
def consent(sealed_environment, monkeypatch):
    monkeypatch.setenv("PATCHQ_RUN_STAGES", "1")
    monkeypatch.delenv("VISUAL", raising=False)


@pytest.fixture
def work(tmp_path):
    return Repo(tmp_path / "work")


@pytest.fixture
def base(upstream):
    files = {"a.txt": numbered(), "b.txt": numbered(word="row"), "gen.py": GENERATOR, ".gitignore": "*.log\n"}
    return upstream.commit("Start", files, tag="v1")


@pytest.fixture
@built_once
def three(patchq, upstream, base, work):
    """Checks out the patches one, two and three."""
    patches = {
        "one": {"a.txt": numbered(n5="one")},
        "two": {"a.txt": numbered(n5="one", n8="two")},
        "three": {"b.txt": numbered(word="row", n5="three")},
    }
    last = patchq.carry(upstream, "v1", patches, "--os", "linux")
    patchq("checkout", "lib", work.path)
    return last


@pytest.fixture
@built_once
def dep(upstream, base, tmp_path):
    """Tags v2, which has the submodules dep and other."""
    for name in ("other", "dep"):
        repo = Repo.create(tmp_path / name)
        repo.commit(f"Start {name}", {"d.txt": numbered()}, tag="d1")
        upstream.git("submodule", "add", "-q", f"../{name}", name)
    upstream.commit("Add submodules", tag="v2")
    return repo
