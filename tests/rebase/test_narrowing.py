"""Drawing git's conflict regions anew loses nothing of either side."""

import random
import re
import subprocess
from collections import Counter

import pytest

from patchq.git.store import MARKER_SIZE
from patchq.merge.markers import Region, parse_marked, side_of
from patchq.merge.narrowing import narrowed
from tests.support.repo import numbered


@pytest.fixture
def merge(tmp_path):
    def by_git(ours, base, theirs):
        for name, text in {"ours": ours, "base": base, "theirs": theirs}.items():
            (tmp_path / name).write_bytes(text)
        command = ["git", "merge-file", "-p", "--diff3", f"--marker-size={MARKER_SIZE}"]
        done = subprocess.run([*command, "ours", "base", "theirs"], cwd=tmp_path, capture_output=True)
        return parse_marked(done.stdout)

    return by_git


def regions(marked):
    return [part for part in marked if isinstance(part, Region)]


def module(indent, spaced):
    """Makes eight functions. Blank lines in only some of them mislead a diff of lines."""
    lines = []
    for function in range(8):
        lines.append(b"def step_%d(job):\n" % function)
        for line in range(30):
            lines.append(indent + b"part_%d_%d = job.read_%d_%d()\n" % (function, line, function, line))
            if function in spaced and line in (2, 28):
                lines.append(b"\n")
    return b"".join(lines)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_the_region_holds_upstreams_form_of_the_patched_line(merge, line_end):
    old, new = (
        text.replace(b"\n", line_end) for text in (module(b"  ", range(4, 8)), module(b"    ", range(4)))
    )
    patched = old.replace(b"job.read_5_15()", b"the_patchs(job)")
    upstream = new.replace(b"job.read_5_15()", b"upstreams(job)")
    drawn = narrowed(merge(upstream, old, patched), patched)
    lines = (
        b"    part_5_15 = upstreams(job)",
        b"  part_5_15 = job.read_5_15()",
        b"  part_5_15 = the_patchs(job)",
    )
    assert regions(drawn) == [Region(*(line + line_end for line in lines), line_end)]
    assert side_of(drawn, "ours") == upstream
    assert side_of(drawn, "theirs") == upstream.replace(lines[0], lines[2])


@pytest.mark.parametrize("side", ["ours", "theirs"])
def test_a_deleted_file_stays_one_region(side):
    old = module(b"  ", ())
    sides = {"ours": old + b"more()\n", "base": old, "theirs": old + b"fix()\n", side: b""}
    marked = (Region(**sides),)
    assert narrowed(marked, sides["theirs"]) == marked


def random_sides(chance):
    """Upstream indents, moves and rewrites code. The patch adds lines of its own, and removes some."""
    common = [b"\n", b"\n", b"}\n", b"return 0;\n"]

    def line(name):
        return chance.choice([*common, *[b"%s_%d();\n" % (name, chance.randrange(999))] * 4])

    base = [line(b"old") for _ in range(150)]
    ours = [line(b"new") if chance.random() < 0.2 else one for one in base]
    start, at = chance.randrange(100), chance.randrange(100)
    ours[start : start + 50] = [b"\t" + one if one.strip() else one for one in ours[start : start + 50]]
    moved = ours[at : at + 30]
    del ours[at : at + 30]
    at = chance.randrange(len(ours))
    ours[at:at] = [b"\t" + one if one.strip() else one for one in moved]
    theirs = list(base)
    for fix in range(8):
        at = chance.randrange(len(theirs))
        theirs[at : at + chance.randrange(3)] = [b"fix_%d();\n" % fix]
    return map(b"".join, (ours, base, theirs))


def net_change(marked):
    change = Counter()
    for region in regions(marked):
        change.update(region.theirs.splitlines())
        change.subtract(region.base.splitlines())
    return {line: count for line, count in change.items() if count}


# With the last two seeds, a hunk that git merged would fall on upstream's side of a new region.
@pytest.mark.parametrize("seed", [*range(40), 499, 1491])
def test_each_side_keeps_all_of_its_work(merge, seed):
    ours, base, theirs = random_sides(random.Random(seed))
    marked = merge(ours, base, theirs)
    drawn = narrowed(marked, theirs)
    assert side_of(drawn, "ours") == side_of(marked, "ours")
    assert net_change(drawn) == net_change(marked)
    fixes = {line for line in theirs.splitlines() if line.startswith(b"fix")}
    assert fixes <= set(side_of(drawn, "theirs").splitlines())


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_resolution_adds_no_last_newline_outside_the_markers(patchq, upstream, line_end):
    old = line_end.join(numbered().splitlines())
    upstream.commit("Start", {"a.txt": old}, tag="v1")
    patchq.carry(upstream, "v1", {"one": {"a.txt": old.replace("line number 10", "mine")}})
    upstream.commit("Indent", {"a.txt": old.replace("line", "    line")}, tag="v2")
    patchq("rebase", "lib", "--onto", "v2", code=1)
    file = patchq.root / ".patchq/rebase/lib/work/a.txt"
    file.write_bytes(re.sub(rb"(?s)<{7}.*>{7}[^\r\n]*", b"    mine", file.read_bytes()))
    patchq("rebase", "lib", "--continue")
    patch = patchq.files()["lib/v2/one.patch"]
    assert b"+    mine" in patch and b"number 40" not in patch
