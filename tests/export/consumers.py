"""Applies exports as builds do."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.repo import Repo, numbered

needs_quilt = pytest.mark.skipif(not shutil.which("quilt"), reason="quilt isn't installed")

GENERATOR = """from pathlib import Path
for source in Path().glob("**/*.cu"):
    source.with_suffix(".hip").write_bytes(source.read_bytes().replace(b"cuda", b"hip"))
"""
STAGE = f"stages: {{hipified: ['{sys.executable}', generate.py]}}"


def manifest(folder):
    return json.loads((folder / "manifest.json").read_bytes())


def names(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def clone(upstream, ref="v1"):
    copy = Repo(Path(tempfile.mkdtemp(dir=upstream.path.parent)))
    copy.git("clone", "-q", "--recurse-submodules", "--branch", ref, upstream.path, ".")
    return copy


def git_am(repo, folder):
    if patches := sorted(folder.glob("*.patch")):
        repo.git("am", "--whitespace=nowarn", *patches)
    return repo


def quilt_push(repo, folder):
    env = {**os.environ, "QUILT_PATCHES": str(folder)}
    command = ["quilt", "--quiltrc=-", "push", "-a", "--fuzz=0"]
    done = subprocess.run(command, cwd=repo.path, env=env, capture_output=True, text=True)
    assert done.returncode == 0 and "offset" not in done.stdout, done
    shutil.rmtree(repo.path / ".pc")
    repo.commit("Pushed")
    return repo


def generate(repo):
    subprocess.run([sys.executable, "generate.py"], cwd=repo.path, check=True)


def carry_staged(patchq, upstream):
    """Starts `lib` with `early`, then a generator, then `late` for Windows, which edits its output."""
    upstream.commit("Start", {"generate.py": GENERATOR, "k.cu": numbered(word="cuda")}, tag="v1")
    patchq.start(upstream.path, extra=STAGE)
    early = patchq.carry(upstream, "v1", {"early": {"k.cu": numbered(word="cuda", n2="cuda two")}})
    upstream.git("checkout", "-q", "--detach", early)
    generated = upstream.commit("Generated", {"k.hip": numbered(word="hip", n2="hip two")})
    upstream.git("checkout", "-q", "main")
    late = {"late": {"k.hip": numbered(word="hip", n2="hip two", n3="three")}}
    folder, last = patchq.queue(upstream, generated, late)
    patchq("import", "lib", folder, "--stage", "hipified", "--os", "windows", "--run-stages")
    return generated, last


def carry_in_submodule(patchq, upstream):
    """Adds the submodule deps/sub, whose tree after the patch `inner` it gives."""
    sub = Repo.create(upstream.path.parent / "sub")
    sub.commit("Start", {"s.txt": numbered()}, tag="s1")
    upstream.git("submodule", "add", "-q", "../sub", "deps/sub")
    upstream.commit("Add a submodule", tag="v2")
    folder, last = patchq.queue(sub, "s1", {"inner": {"s.txt": numbered(n4="four")}})
    patchq("import", "lib", folder, "--base", "v2", "--submodule", "deps/sub")
    return sub.tree(last)
