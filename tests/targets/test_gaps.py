"""The places that a new version adds, in the reports of `rebase`, `bump` and `diff`."""

import pytest

from patchq import open_workspace
from patchq.model.commands import Command
from patchq.report.bump import pull_body
from tests.editing.conftest import entries
from tests.support.repo import Repo, numbered
from tests.targets.conftest import BLOCK, CHAIN, LIST

NEW_LIST = {"arch": "gfx1153", "path": "new.cmake", "line": 2}


def gaps(report):
    return [{key: gap[key] for key in ("arch", "path", "line")} for gap in report["gaps"]]


@pytest.fixture
def enabled(patchq, upstream):
    """A series with the new target, and with a block of code that nobody has done yet."""
    files = {"CMakeLists.txt": LIST + numbered(), "a.h": CHAIN, "b.txt": numbered(), "c.cpp": BLOCK}
    upstream.commit("Start", files, tag="v1")
    patchq.carry(upstream, "v1", {"plain": {"b.txt": numbered(n5="plain")}})
    patchq("enable", "gfx1153", "--like", "gfx1151", code=1)


def test_every_report_has_a_new_list_and_enable_closes_it(patchq, upstream, enabled):
    upstream.commit("Add a list", {"new.cmake": "# Targets\n" + LIST}, tag="v2")
    bump = open_workspace(patchq.root).bump(dry_run=True)
    assert "new.cmake:2" in pull_body(bump, Command("bump"))
    assert gaps(patchq.json("bump", "--dry-run")["projects"][0]) == [NEW_LIST]
    assert (
        "patchq enable gfx1153 lib --version v2"
        in patchq("rebase", "lib", "--onto", "v2", "--dry-run").stdout
    )
    report = patchq.json("rebase", "lib", "--onto", "v2")
    assert (report["written"], gaps(report)) == (True, [NEW_LIST])
    assert gaps(patchq.json("diff", "lib@v1", "lib@v2")["series"][0]) == [NEW_LIST]
    assert "new.cmake:2" in patchq("diff", "lib@v1", "lib@v2", "--format", "markdown").stdout
    patchq("enable", "gfx1153", "lib", "--version", "v2", code=1)
    assert list(entries(patchq, "v2")) == ["plain", "enable-gfx1153"]
    assert gaps(patchq.json("diff", "lib@v1", "lib@v2")["series"][0]) == []


@pytest.mark.parametrize(
    "files",
    [
        {"c.cpp": "int first;\n" + BLOCK},
        {"c.cpp": BLOCK.replace("if (", "if (fast && ")},
        {"c.cpp": None, "src/moved.cpp": BLOCK},
        {"new.cmake": LIST.replace("gfx1151", "gfx1151;gfx1153"), "NEWS": "gfx1100, gfx1151\n"},
    ],
)
def test_an_old_or_covered_place_is_no_gap(patchq, upstream, enabled, files):
    upstream.commit("Go on", files, tag="v2")
    assert gaps(patchq.json("rebase", "lib", "--onto", "v2")) == []


@pytest.mark.parametrize("line", [LIST.replace("gfx1100", "gfx950;gfx1100"), "  " + LIST])
def test_an_edit_that_a_resolution_lost_is_a_gap_and_is_written_again(patchq, upstream, enabled, built, line):
    upstream.commit("Change the line", {"CMakeLists.txt": line + numbered()}, tag="v2")
    assert gaps(patchq.json("rebase", "lib", "--onto", "v2", code=1)) == []
    report = patchq.json("rebase", "lib", "--take", "upstream")
    assert gaps(report) == [{"arch": "gfx1153", "path": "CMakeLists.txt", "line": 1}]
    patchq("enable", "gfx1153", "--version", "v2", code=1)
    assert built("CMakeLists.txt", "--version", "v2").startswith(line.replace("gfx1151", "gfx1151;gfx1153"))


def test_a_place_that_is_ruled_out_stays_quiet(patchq, upstream, enabled):
    upstream.commit("Add lists", {"new.cmake": "# Targets\n" + LIST, "ci/machines.cmake": LIST}, tag="v2")
    map_file = patchq.root / "upstream-map.yaml"
    map_file.write_text(
        map_file.read_text().replace("branch: main", "branch: main\n    ruled_out: [{path: ci}]")
    )
    assert gaps(patchq.json("rebase", "lib", "--onto", "v2")) == [NEW_LIST]


def test_a_map_without_like_has_no_gaps(patchq, upstream, lib):
    upstream.commit("Add a list", {"new.cmake": LIST}, tag="v2")
    assert gaps(patchq.json("rebase", "lib", "--onto", "v2")) == []


def test_a_gap_in_a_submodule(patchq, upstream, enabled, tmp_path):
    dep = Repo.create(tmp_path / "dep")
    upstream.commit(
        "Name it", {".gitmodules": f'[submodule "dep"]\npath = dep\nurl = {dep.path.as_posix()}\n'}
    )
    for tag, path in (("v2", "one.cmake"), ("v3", "two.cmake")):
        upstream.git("update-index", "--add", "--cacheinfo", f"160000,{dep.commit(tag, {path: LIST})},dep")
        upstream.git("commit", "-qm", "Move the submodule")
        upstream.git("tag", tag)
    assert [gap["path"] for gap in gaps(patchq.json("rebase", "lib", "--onto", "v2"))] == ["dep/one.cmake"]
    patchq("enable", "gfx1153", "--version", "v2", code=1)
    report = patchq.json("rebase", "lib", "--version", "v2", "--onto", "v3")
    assert [gap["path"] for gap in gaps(report)] == ["dep/two.cmake"]


def test_diff_shows_the_new_keys_of_the_map(patchq, lib):
    workspace = Repo(patchq.root)
    workspace.git("init", "-q")
    workspace.git("add", "-A")
    workspace.git("commit", "-qm", "Start")
    patchq("enable", "gfx1153", "--like", "gfx1151", "--rule-out", "a.h")
    assert patchq.json("diff")["map_changes"] == [
        "lib: ruled_out is now a.h gfx1153",
        "The sibling of gfx1153 is now gfx1151",
    ]


def test_a_new_place_that_looks_like_an_edited_one_is_closed(patchq, upstream, built):
    block = "int a;\n" + CHAIN + numbered()
    upstream.commit("Start", {"a.h": block, "b.txt": "b\n"}, tag="v1")
    patchq.carry(upstream, "v1", {"plain": {"b.txt": "plain\n"}})
    patchq("enable", "gfx1153", "--like", "gfx1151")
    upstream.commit(
        "Copy it", {"a.h": block + "int a;\n" + CHAIN + numbered(word="row"), "other/a.h": block}, tag="v2"
    )
    assert len(gaps(patchq.json("rebase", "lib", "--onto", "v2"))) == 2
    patchq("enable", "gfx1153", "--version", "v2")
    assert [built(path, "--version", "v2").count("gfx1153") for path in ("a.h", "other/a.h")] == [2, 1]
