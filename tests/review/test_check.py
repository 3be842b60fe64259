import json
import shutil
from contextlib import suppress

from tests.support.cli import Patchq
from tests.support.repo import Repo, numbered


def faults(report):
    return [(fault["kind"], fault["patch"]) for fault in report["faults"]]


def test_every_fault_in_one_run(desk, four):
    assert desk.patchq.json("check", "--strict")["ok"]
    miscounted = four["b"].replace(b"+fixed b\n", b"+fixed b\n+one more\n")
    folder = desk.series(four | {"a": four["a"].replace(b" a number 19", b" wrong"), "b": miscounted})
    (folder / "c.patch").rename(folder / "stray.patch")
    desk.repo.write({"series/lib/v0/series.yaml": "format: 1\nbsae: x\n", "series/old/v1/x.patch": four["a"]})
    desk.patchq.start(desk.upstream.path, extra="default: v9")
    report = desk.patchq.json("check", code=1)
    expected = [("unlisted", None), ("default", None), ("series", None)]
    expected += [("unreadable", "b"), ("missing", "c"), ("unlisted", "stray")]
    assert faults(report) == [*expected, ("apply", "a")]
    assert report["faults"][2]["line"] == 2
    assert "hunk counts" in report["faults"][3]["message"]
    assert report["faults"][3]["line"] > 1
    assert "expects 'wrong'" in report["faults"][6]["message"]
    desk.upstream.path.rename(desk.upstream.path.with_name("gone"))
    assert faults(desk.patchq.json("check", "--offline", code=1)) == expected


def test_a_broken_map_is_a_fault(patchq):
    (patchq.root / "upstream-map.yaml").write_text("projects: [\n")
    assert "upstream-map.yaml:" in patchq("check", code=1).stdout


def test_an_unreachable_upstream_is_no_pass(desk, four, sealed_environment):
    desk.patchq.start((desk.upstream.path.parent / "gone").as_uri())
    desk.patchq("check", "--offline")
    assert not (sealed_environment / "cache").exists()
    assert desk.patchq.json("check", code=3)["unchecked"]


def test_a_hunk_that_fits_in_two_places(desk):
    block = "".join(f"same {n}\n" for n in range(7))
    desk.upstream.commit(
        "Twins", {"t": numbered(5) + block + numbered(20, "mid") + block + "end\n"}, tag="v2"
    )
    text = (desk.upstream.path / "t").read_text()
    patch = desk.patch("Edit", {"t": text.replace("same 3", "edited", 1)}, on="v2")
    desk.series({"p": patch.replace(b"@@ -6,7 +6,7", b"@@ -20,7 +20,7")}, version="v2")
    assert "fits in 2 places" in desk.patchq("check", code=1).stdout


def test_each_arch_and_os_is_tried(desk):
    first = desk.patch("First", {"a": numbered(word="a", n9="one")})
    second = desk.patch("Second", {"a": numbered(word="a", n9="two")}, on=desk.last)
    other = desk.patch("Other", {"b": "b\n"})
    patches = {"first": first, "second": second, "other": other}
    desk.series(patches, keys={"first": "os: [windows]", "second": "arch: [gfx115x]", "other": "os: [linux]"})
    (fault,) = desk.patchq.json("check", code=1)["faults"]
    assert "for gfx115x on linux: second (gfx115x) needs first (windows)" in fault["message"]
    desk.series(patches, keys={"first": "os: [windows]"})
    (note,) = desk.patchq.json("check")["notes"]
    assert "any other OS: second needs first (windows)" in note["message"]
    desk.patchq("check", "--strict", code=1)


def test_the_note_names_the_patch_that_creates_a_needed_file(desk):
    first = desk.patch("First", {"new": "one\n"})
    second = desk.patch("Second", {"new": "one\ntwo\n"}, on=desk.last)
    desk.series({"first": first, "second": second}, keys={"first": "arch: [gfx1151]"})
    (note,) = desk.patchq.json("check")["notes"]
    assert "any other arch: second needs first (gfx1151)" in note["message"]


def test_unlisted_patches_in_subfolders(desk, four):
    paths = ["series/lib/old/deep/x.patch", "series/lib/v1/windows/deep/x.patch"]
    desk.repo.write(dict.fromkeys([*paths, "series/lib/v1/.backup/x.patch"], four["a"]))
    with suppress(OSError):  # Windows may allow no links
        (desk.patchq.root / "series/lib/v1/loop").symlink_to(".")
    report = desk.patchq.json("check", "--since", "HEAD", "--offline", code=1)
    assert [(fault["kind"], fault["path"]) for fault in report["faults"]] == [("unlisted", p) for p in paths]


def test_alternatives_pass_unless_one_build_gets_both(desk):
    patches = {name: desk.patch(name, {"a": numbered(word="a", n9=name)}) for name in ("one", "two")}
    patches["family"] = desk.patch("Family", {"b": "b\n"})
    keys = {"one": "arch: [gfx1150]", "two": "arch: [gfx1151]", "family": "arch: [gfx115x]"}
    desk.series(patches, keys=keys)
    desk.patchq("check", "--strict")
    desk.series(patches, keys=keys | {"one": "arch: [gfx1150, gfx1151]"})
    assert [patch for _, patch in faults(desk.patchq.json("check", code=1))] == ["two"]


def test_a_staged_patch_without_its_generator_fails_nothing(desk, four):
    desk.patchq.start(desk.upstream.path, extra="stages: {made: [git, --version]}")
    desk.series(four | {"d": four["d"].replace(b" d number 19", b" generated")}, keys={"d": "stage: made"})
    assert desk.patchq.json("check", "--strict")["unjudged"] == ["lib@v1 d"]
    assert faults(desk.patchq.json("check", "--run-stages", code=1)) == [("apply", "d")]


def test_since_checks_what_changed_and_finds_a_lost_patch(desk, four):
    desk.series({"bad": four["a"].replace(b" a number 19", b" wrong")}, version="v0", base="v1")
    desk.commit()
    desk.series({name: four[name] for name in "abc"})
    report = desk.patchq.json("check", "--since", "HEAD")
    assert report["series"] == [{"project": "lib", "version": "v1"}]
    assert [(note["kind"], note["patch"]) for note in report["notes"]] == [("lost", "d")]
    assert (
        "d: It was removed" in desk.patchq("check", "--since", "HEAD", "--strict", "--offline", code=1).stdout
    )


def test_a_pin_that_moved_alone_is_found_with_since(desk, four):
    desk.patchq.start(desk.upstream.path, extra="pin: gitlink:.:lib")

    def pin(commit):
        desk.repo.git("add", "upstream-map.yaml")
        desk.repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},lib")
        desk.repo.git("commit", "-q", "-m", "Pin")

    pin(desk.upstream.rev("v1"))
    desk.patchq("check")
    pin(desk.upstream.commit("Later", {"new": "x\n"}))
    assert faults(desk.patchq.json("check", "--since", "HEAD~1", code=1)) == [("pin", None)]


def test_a_dropped_patch_that_the_base_needs_again(desk):
    landing = desk.upstream.commit("Fix", {"a": numbered(word="a", n20="the fix goes here")})
    desk.upstream.commit("Revert", {"a": numbered(word="a")}, tag="v2")
    desk.series({}, version="v2", extra=f"dropped:\n  - {{name: fix, upstream_commit: {landing}}}\n")
    assert faults(desk.patchq.json("check", code=1)) == [("resurfaced", "fix")]


def test_annotations_and_the_job_summary(desk, four, tmp_path):
    inner = Patchq(Repo.create(tmp_path / "outer").path / "a,b")
    shutil.copytree(desk.patchq.root, inner.root, ignore=shutil.ignore_patterns(".git"), dirs_exist_ok=True)
    (inner.root / "series/lib/v1/100%.patch").write_bytes(four["a"])
    summary = tmp_path / "summary.md"
    summary.write_text("Earlier.\n")
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    (line,) = [line for line in inner("check", code=1, env=env).stdout.splitlines() if line.startswith("::")]
    assert line.startswith("::error file=a%2Cb/series/lib/v1/100%25.patch,line=1,title=patchq%3A unlisted::")
    assert "%0AAdd" in line
    assert summary.read_text(encoding="utf8").startswith("Earlier.\n## Patch check")
    done = inner("check", "--json", code=1, env=env)
    assert not json.loads(done.stdout)["ok"]
    assert line in done.stderr
