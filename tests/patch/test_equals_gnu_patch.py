"""Writes one change in many forms, and compares what import makes of it with GNU patch's result."""

import random
import re
import shutil
import subprocess

import pytest

from patchq import BadInput, open_workspace
from tests.support.repo import Repo

pytestmark = pytest.mark.skipif(
    not (shutil.which("patch") and shutil.which("diff")), reason="needs GNU patch and diff"
)

FORMS = ["diff -Nru", "diff -Nr -U0", "diff -Nr -U1", "diff -Nrc", "diff -Nrp -C1", "git diff --no-index"]


def edited(rng, lines, words):
    lines = list(lines)
    for _ in range(rng.randint(1, 3)):
        at = rng.choice([0, len(lines), *(rng.randint(0, len(lines)) for _ in range(6))])
        lines[at : at + rng.randint(0, 2)] = rng.choices(words, k=rng.randint(0, 3))
    return lines


def make_sides(rng, folder):
    """Gives the files that a diff is made from and to, and those that it meets."""
    old, new, base = {}, {}, {}
    for name in (f"{folder}/a.c", f"{folder}/deep/b.c")[: rng.randint(1, 2)]:
        words = ["}\n", "\n", "\tx;\n"] * rng.choice([1, 30]) + [f"line {number}\n" for number in range(40)]
        lines = rng.choices(words, k=rng.randint(3, 50))
        drifted = edited(rng, lines, words) if rng.random() < 0.7 else lines
        is_open = rng.random() < 0.15
        for files, version in ((old, lines), (new, [*edited(rng, lines, ["new\n", "\n"])]), (base, drifted)):
            text = "".join(version or ["only\n"])
            files[name] = text + "end" if is_open and rng.random() < 0.8 else text
    if rng.random() < 0.3:
        new[f"{folder}/made.c"] = "made\n"
    if rng.random() < 0.3:
        old[f"{folder}/gone.c"] = base[f"{folder}/gone.c"] = "gone\n"
    return old, new, base


def compare(root, seed, count):
    """Gives how many of `count` patches GNU patch applied. Each has its own folder of one upstream."""
    rng = random.Random(seed)
    upstream, cases = Repo.create(root / "upstream"), []
    for number in range(count):
        old, new, base = make_sides(rng, f"case{number}")
        sides, form, above = Repo(root / f"sides{number}"), rng.choice(FORMS), rng.choice(["", "x/", "x/y/"])
        Repo(sides.path / f"{above}old").write(old)
        Repo(sides.path / f"{above}new").write(new)
        made = subprocess.run(
            [*form.split(), f"{above}old", f"{above}new"], cwd=sides.path, capture_output=True
        )
        (root / f"{number}.patch").write_bytes(made.stdout)
        upstream.write(base)
        cases.append(
            (root / f"{number}.patch", above.count("/") + 1 + form.startswith("git"), rng.randint(0, 3))
        )
    upstream.commit("Start", tag="v1")
    space = open_workspace(root / "workspace", create=True)
    space.add("lib", url=upstream.path)
    applied = 0
    for file, level, fuzz in cases:
        command = ["patch", "-fs", f"-p{level}", f"-F{fuzz}", "--no-backup-if-mismatch", "-i", file]
        if (
            not file.stat().st_size
            or subprocess.run(command, cwd=upstream.path, capture_output=True).returncode
        ):
            upstream.git("stash", "-qu")
            continue
        upstream.git("add", "-A")
        expected = upstream.git("write-tree")
        upstream.git("reset", "-q", "--hard")
        if expected == upstream.tree():
            continue
        # New files alone fit at any level, so the tree can't decide for them.
        strip = rng.choice([None, level]) if re.search(rb"/[ab]\.c|gone", file.read_bytes()) else level
        try:
            space.import_("lib", file, base="v1", version=file.stem, fuzz=fuzz, strip=strip)
        except BadInput as error:
            pytest.fail(f"{file} with fuzz {fuzz}: {error.message}")
        assert space.export("lib", version=file.stem).exports[0].tree == expected, (file, fuzz)
        applied += 1
    return applied


def test_import_gives_gnu_patch_s_tree(tmp_path):
    assert compare(tmp_path, seed=1, count=50) > 25
