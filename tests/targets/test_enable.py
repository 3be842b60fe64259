"""`patchq enable`, together with the other things that a series can have."""

import sys
from pathlib import Path

import pytest

from tests.editing.conftest import entries
from tests.support.github_fake import github  # noqa: F401
from tests.support.repo import Repo, numbered
from tests.targets.conftest import BLOCK, CHAIN, LIST, places

ENABLE = ("enable", "gfx1153", "--like", "gfx1151")


def with_list(targets):
    return {"CMakeLists.txt": f'set(TARGETS "{targets}")\n' + numbered()}


def test_writes_one_patch_and_records_the_sibling(patchq, lib, built):
    report = patchq.json(*ENABLE)
    assert report["written"]
    assert places(report) == {("CMakeLists.txt", 1): "edited", ("a.h", 1): "edited"}
    assert list(entries(patchq)) == ["plain", "enable-gfx1153"]
    assert "gfx1151;gfx1153" in built("CMakeLists.txt")
    assert "no arch key" not in patchq("check").stdout
    before = patchq.tracked_files()
    again = patchq.json("enable", "gfx1153")
    assert (again["written"], set(places(again).values())) == (False, {"skipped"})
    assert patchq.tracked_files() == before


def test_a_dry_run_shows_the_diff_and_undo_takes_a_run_back(patchq, lib):
    before = patchq.tracked_files()
    assert '+set(TARGETS "gfx1100;gfx1151;gfx1153")' in patchq(*ENABLE, "--dry-run").stdout
    assert patchq.tracked_files() == before
    patchq(*ENABLE)
    patchq("undo")
    assert patchq.tracked_files() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("banana", "--like", "gfx1151"), "'banana' is no GPU target"),
        (("gfx115X", "--like", "gfx1151"), "is no GPU target"),
        (("gfx1153", "--like", "gfx1012"), "names gfx1012"),
        (("gfx1153", "--like", "gfx1153"), "can't be this target's sibling"),
        (("gfx1153", "--like", "sm_100"), "same vendor"),
        (("gfx1153",), "--like SIBLING"),
        (("gfx1153", "--like", "gfx1151", "nothing"), "nothing"),
        (("gfx1153", "--like", "gfx1151", "--version", "v9"), "v9"),
        (("gfx1153", "--like", "gfx1151", "--rule-out", "a.h:2"), "is no place"),
    ],
)
def test_bad_input_changes_nothing(patchq, lib, arguments, message):
    before = patchq.tracked_files()
    assert message in " ".join(patchq("enable", *arguments, code=2).stderr.split())
    assert patchq.tracked_files() == before


def test_a_bad_like_key_is_named_with_its_line(patchq, lib):
    with (patchq.root / "upstream-map.yaml").open("a") as file:
        file.write("like: {gfx1153: gfx115}\n")
    assert "upstream-map.yaml:6" in patchq("list", code=2).stderr


def test_places_for_a_person_until_they_are_ruled_out(patchq, upstream, lib):
    patchq.carry(
        upstream, "v1", {"more": {"c.cpp": BLOCK + BLOCK.replace("if", "while"), "db/gfx1151.db": "1\n"}}
    )
    report = patchq.json(*ENABLE, code=1)
    assert [key for key, action in places(report).items() if action == "manual"] == [
        ("c.cpp", 1),
        ("c.cpp", 4),
        ("db/gfx1151.db", 1),
    ]
    assert "--rule-out" in patchq("enable", "gfx1153", "--rule-out", "c.cpp:1", code=1).stdout
    patchq("enable", "gfx1153", "lib", "--rule-out", "c.cpp:4", "--rule-out", "db")
    patchq("enable", "gfx1153")
    patchq("enable", "gfx1152", "--like", "gfx1151", code=1)


def test_a_second_run_keeps_what_a_person_added_and_took_out(patchq, upstream, lib, work, built):
    patchq(*ENABLE)
    patchq("checkout", "lib", work.path)
    work.write({"a.h": CHAIN, "own.txt": "mine\n"})
    work.git("add", "-A")
    work.git("commit", "-q", "--amend", "-m", "Enable gfx1153", "-m", "Tested on a real one.")
    patchq("save", work.path)
    patchq.carry(upstream, "v1", {"later": {"new.cmake": LIST}})
    patchq("move", "lib", "later", "--to", "1")
    report = patchq.json("enable", "gfx1153")
    assert places(report) == {
        ("CMakeLists.txt", 1): "skipped",
        ("a.h", 1): "skipped",
        ("new.cmake", 1): "edited",
    }
    assert list(entries(patchq)) == ["later", "plain", "enable-gfx1153"]
    assert (built("a.h"), built("own.txt")) == (CHAIN, "mine\n")
    assert "gfx1153" in built("new.cmake")
    assert b"Tested on a real one." in patchq.files()["lib/v1/enable-gfx1153.patch"]


def test_a_place_in_a_later_patch_gets_a_patch_on_top(patchq, upstream, lib, built):
    patchq(*ENABLE)
    patchq.carry(upstream, "v1", {"later": {"new.cmake": LIST}})
    patchq("enable", "gfx1153")
    assert list(entries(patchq)) == ["plain", "enable-gfx1153", "later", "enable-gfx1153-2"]
    assert "gfx1153" in built("new.cmake")


@pytest.mark.parametrize("key", ["gfx1151", "halo"])
def test_the_siblings_patches_reach_the_new_targets(patchq, upstream, built, key):
    upstream.commit("Start", with_list("gfx90a;gfx1100"), tag="v1")
    patchq.carry(upstream, "v1", {"halo": with_list("gfx90a;gfx1100;gfx1151")}, "--arch", key)
    with (patchq.root / "upstream-map.yaml").open("a") as file:
        file.write("families: {halo: [gfx1151]}\n")
    assert patchq.json(*ENABLE)["projects"][0]["rekeyed"] == ["halo"]
    patchq("enable", "gfx1152", "--like", "gfx1151")
    for selection in ((), ("--arch", "gfx1151"), ("--arch", "gfx1152")):
        assert "gfx1151;gfx1152;gfx1153" in built("CMakeLists.txt", *selection)
    assert "gfx1151;gfx1153" in built("CMakeLists.txt", "--arch", "gfx1153,gfx1100")
    assert "gfx115" not in built("CMakeLists.txt", "--arch", "gfx1100")
    patchq("check")


@pytest.mark.parametrize("key", [("--arch", "gfx1200"), ("--os", "windows")])
def test_a_line_that_only_some_builds_have_is_left(patchq, upstream, lib, built, key):
    patchq.carry(upstream, "v1", {"some": with_list("gfx1100;gfx1151;gfx1200")}, *key)
    report = patchq.json(*ENABLE, code=1)
    assert places(report) == {("CMakeLists.txt", 1): "manual", ("a.h", 1): "edited"}
    assert "some changes this line" in report["projects"][0]["places"][0]["reason"]
    for selection in ((), key, ("--arch", "gfx1153", "--os", "linux")):
        assert "gfx1153" in built("a.h", *selection)


def test_builds_on_the_siblings_alternative(patchq, upstream, built):
    upstream.commit("Start", with_list("gfx90a;gfx1100"), tag="v1")
    patchq.carry(upstream, "v1", {"navi": with_list("gfx90a;gfx1100;gfx1200")}, "--arch", "gfx1200")
    patchq.carry(upstream, "v1", {"halo": with_list("gfx90a;gfx1100;gfx1151")}, "--arch", "gfx1151")
    patchq(*ENABLE)
    assert "gfx1100;gfx1151;gfx1153" in built("CMakeLists.txt", "--arch", "gfx1153")
    assert 'gfx1100;gfx1200"' in built("CMakeLists.txt", "--arch", "gfx1200")


def test_a_patch_that_clashes_with_the_new_targets_own_keeps_its_key(patchq, upstream, lib, built):
    for arch in ("gfx1151", "gfx1153"):
        patchq.carry(upstream, "v1", {f"for-{arch}": {"b.txt": numbered(n20=arch[3:])}}, "--arch", arch)
    assert places(patchq.json(*ENABLE, code=1))["b.txt", 1] == "manual"
    assert "1153" in built("b.txt", "--arch", "gfx1153")


def test_searches_submodules(patchq, upstream, tmp_path):
    dep = Repo.create(tmp_path / "dep")
    commit = dep.commit("Start", {"d.cmake": LIST})
    modules = "".join(
        f'[submodule "{name}"]\npath = third/{name}\nurl = {tmp_path.as_posix()}/{name}\n'
        for name in ("dep", "gone")
    )
    upstream.commit("Start", {".gitmodules": modules, "a.h": CHAIN, "b.txt": "b\n"})
    for name in ("dep", "gone"):
        (upstream.path / "third" / name).mkdir(parents=True)
        upstream.git("update-index", "--add", "--cacheinfo", f"160000,{commit},third/{name}")
    upstream.git("commit", "-qm", "Add submodules")
    upstream.git("tag", "v1")
    patchq.carry(upstream, "v1", {"plain": {"b.txt": "plain\n"}})
    report = patchq.json(*ENABLE, code=1)
    assert places(report) == {
        ("a.h", 1): "edited",
        ("third/dep/d.cmake", 1): "edited",
        ("third/gone", 1): "manual",
    }
    assert entries(patchq)["enable-gfx1153-dep"]["submodule"] == "third/dep"
    assert not patchq.json("enable", "gfx1153", "--rule-out", "third/gone")["projects"][0]["patches"]
    patchq("check")


def test_edits_a_generators_input_and_what_later_stages_patch(patchq, upstream, built):
    generator = "import shutil\nshutil.copy('a.h', 'made.h')\n"
    upstream.commit("Start", {"a.h": CHAIN, "gen.py": generator, "b.txt": "b\n"}, tag="v1")
    patchq.start(upstream.path, extra=f"stages: {{hip: ['{sys.executable}', gen.py]}}")
    patchq.carry(upstream, "v1", {"late": {"late.cmake": LIST}}, "--stage", "hip", "--run-stages")
    assert "--run-stages" in patchq(*ENABLE, code=2).stderr
    assert places(patchq.json(*ENABLE, "--run-stages")) == {("a.h", 1): "edited", ("late.cmake", 1): "edited"}
    assert list(entries(patchq)) == ["enable-gfx1153", "late", "enable-gfx1153-hip"]
    for path in ("made.h", "late.cmake"):
        assert "gfx1153" in built(path, "--run-stages")


def test_an_archive_with_crlf_files(patchq, upstream, tmp_path):
    upstream.commit("Start", {"a.h": CHAIN.replace("\n", "\r\n"), "b.txt": "b\n"}, tag="v1")
    upstream.git("archive", "--prefix=lib-1.0/", "-o", tmp_path / "lib-1.0.tar.gz", "v1")
    patchq("init")
    patchq("add", "lib", "--archive", tmp_path / "lib-{version}.tar.gz")
    patchq("import", "lib", patchq.queue(upstream, "v1", {"plain": {"b.txt": "plain\n"}})[0], "--base", "1.0")
    patchq(*ENABLE)
    assert b" || defined(__gfx1153__)\r\n" in patchq.files()["lib/1.0/enable-gfx1153.patch"]
    patchq("check")


def test_fetches_the_files_of_a_remote_upstream(patchq, upstream, lib):
    upstream.git("config", "uploadpack.allowFilter", "true")
    upstream.git("config", "uploadpack.allowAnySHA1InWant", "true")
    patchq.start(upstream.url)
    assert places(patchq.json(*ENABLE)) == {("CMakeLists.txt", 1): "edited", ("a.h", 1): "edited"}


def test_every_project_and_one_version(patchq, upstream, lib):
    upstream.commit("Next", {"c.txt": "c\n"}, tag="v2")
    patchq("rebase", "lib", "--onto", "v2")
    patchq("add", "other", "--url", upstream.path)
    patchq.carry(upstream, "v1", {"own": {"d.txt": "d\n"}}, project="other")
    report = patchq.json(*ENABLE, "--version", "v2")
    assert [(one["project"], one["version"]) for one in report["projects"]] == [("lib", "v2")]
    assert list(entries(patchq, "v1")) == ["plain"]
    report = patchq.json("enable", "gfx1153", "--version", "v1")
    assert [one["patches"] for one in report["projects"]] == [["enable-gfx1153"]] * 2


def test_a_pending_rebase_takes_the_new_patch_along(patchq, upstream, lib):
    upstream.commit("Clash", {"b.txt": numbered(n5="theirs")}, tag="v2")
    patchq("rebase", "lib", "--onto", "v2", code=1)
    patchq(*ENABLE)
    patchq("rebase", "lib", "--take", "patch")
    assert list(entries(patchq, "v2")) == ["plain", "enable-gfx1153"]


def test_the_patch_can_be_sent_upstream(patchq, upstream, github):  # noqa: F811
    upstream.commit("Start", {"a.h": CHAIN, "b.txt": "b\n"}, tag="v1")
    patchq.start(github.create_repo("up/proj", upstream))
    patchq.carry(upstream, "v1", {"plain": {"b.txt": "plain\n"}})
    (Path.home() / ".gitconfig").write_text("[user]\nname = A Porter\nemail = porter@example.org\n")
    patchq(*ENABLE)
    assert "|| defined(__gfx1153__)" in patchq("pr", "lib", "enable-gfx1153", "--dry-run").stdout
