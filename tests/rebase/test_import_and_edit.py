import pytest

from tests.support.direct import carry, dry_run
from tests.support.repo import numbered

PATCHES = {
    "first": {"a.txt": numbered(n10="first")},
    "beside": {"a.txt": numbered(n10="first", n11="beside")},
    "on-top": {"a.txt": numbered(n10="first, improved", n11="beside")},
}


@pytest.fixture(autouse=True)
def base(upstream):
    upstream.commit("Start", {"a.txt": numbered(), "dos.txt": numbered().replace("\n", "\r\n")}, tag="v1")


def names(patchq):
    return [patch["name"] for patch in patchq.json("list")["series"][0]["patches"]]


def test_init_add_import_list(patchq, upstream):
    folder, _ = patchq.queue(upstream, "v1", {"[ROCm] Fix it": PATCHES["first"]})
    patchq("init")
    patchq("add", "lib", "--url", "../upstream")
    patchq("import", "lib", folder, "--base", "v1")
    assert "exists already" in patchq("add", "LIB", "--url", upstream.url, code=2).stderr
    listing = patchq.json("list")
    assert listing["matrix"] == {"include": [{"project": "lib", "version": "v1"}]}
    assert dry_run(patchq, "v1").patches[0].subject == "[ROCm] Fix it"


@pytest.mark.parametrize(
    "convert",
    [
        pytest.param(lambda raw: raw.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"), id="CRLF"),
        pytest.param(
            lambda raw: raw.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n").decode().encode("utf-16"),
            id="UTF-16",
        ),
        pytest.param(lambda raw: b"\xef\xbb\xbf" + raw, id="BOM"),
    ],
)
def test_a_patch_saved_on_windows_gives_the_same_tree(patchq, upstream, convert):
    files = {"a.txt": numbered(n10="ours"), "dos.txt": numbered(n10="ours").replace("\n", "\r\n")}
    folder, commit = patchq.queue(upstream, "v1", {"fix": files})
    (file,) = folder.iterdir()
    file.write_bytes(convert(file.read_bytes()))
    patchq.start(upstream.path)("import", "lib", file, "--base", "v1")
    assert dry_run(patchq, "v1").tree == upstream.tree(commit)


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda raw: raw[: raw.index(b"+beside")], id="truncated"),
        pytest.param(lambda raw: b"<!DOCTYPE html><html></html>", id="web page"),
        pytest.param(lambda raw: raw.replace(b" line number 13", b" something else"), id="needs fuzz"),
        pytest.param(lambda raw: raw.replace(b"/a.txt", b"/../a.txt"), id="leaves the tree"),
    ],
)
def test_one_bad_file_imports_nothing(patchq, upstream, spoil):
    folder, _ = patchq.queue(upstream, "v1", PATCHES)
    file = folder / "0002-beside.patch"
    file.write_bytes(spoil(file.read_bytes()))
    assert file.name in patchq.start(upstream.path)("import", "lib", folder, "--base", "v1", code=2).stderr
    assert patchq.files() == {}


def test_appending_needs_the_same_base(patchq, upstream):
    carry(patchq, upstream, {"first": PATCHES["first"]})
    folder, _ = patchq.queue(upstream, "v1", {"first": {"new.txt": "new\n"}})
    upstream.commit("Later", {"b.txt": "b\n"}, tag="v2")
    assert "based on v1" in patchq("import", "lib", folder, "--base", "v2", "--version", "v1", code=2).stderr
    patchq("import", "lib", folder)
    assert names(patchq) == ["first", "first-2"]


def test_drop_rewrites_context_and_refuses_to_strand_a_patch(patchq, upstream):
    carry(patchq, upstream, PATCHES)
    before = patchq.files()
    assert "on-top" in patchq("drop", "lib", "first", code=1).stderr
    assert patchq.files() == before
    patchq("drop", "lib", "beside", "--reason", "not needed")
    upstream.commit("Expected", {"a.txt": numbered(n10="first, improved")})
    assert dry_run(patchq, "v1").tree == upstream.tree()
    assert b"reason: not needed" in patchq.files()["lib/v1/series.yaml"]
    patchq("undo")
    assert patchq.files() == before


def test_a_patch_whose_file_is_gone_can_be_dropped(patchq, upstream):
    carry(patchq, upstream, PATCHES)
    (patchq.root / "series/lib/v1/on-top.patch").unlink()
    patchq("drop", "lib", "on-top")
    assert names(patchq) == ["first", "beside"]


def test_move_keeps_the_tree(patchq, upstream):
    last = carry(patchq, upstream, PATCHES)
    assert "first" in patchq("move", "lib", "on-top", "--to", "1", code=1).stderr
    patchq("move", "lib", "beside", "--before", "first")
    assert names(patchq) == ["beside", "first", "on-top"]
    assert dry_run(patchq, "v1").tree == upstream.tree(last)


def test_set_rewrites_no_patch_file(patchq, upstream):
    carry(patchq, upstream, PATCHES)
    before = patchq.files()
    patchq(
        "set", "lib", "beside", "--arch", "gfx115x;gfx1200", "--os", "windows", "--local-only", "a workaround"
    )
    assert [path for path, data in patchq.files().items() if before[path] != data] == ["lib/v1/series.yaml"]
    assert patchq.json("list")["series"][0]["patches"][1]["arch"] == ["gfx115x", "gfx1200"]
    patchq("set", "lib", "beside", "--arch", "", "--os", "", "--local-only", "")
    assert patchq.files() == before


def test_the_demo_shows_each_outcome_and_its_steps_work(patchq):
    shown = patchq("demo").stdout
    assert all(verdict in shown for verdict in ("applies", "upstreamed", "conflict"))
    steps = [
        line.split()[1:]
        for line in shown.partition("Try it")[2].splitlines()
        if line.strip().startswith("patchq ")
    ]
    assert [patchq("-C", "patchq-demo", *step, code=None).returncode for step in steps] == [0, 1, 0, 0, 0]
    assert b"__gfx1151__" in patchq.files("patchq-demo/series")["tinyfft/v1.1/enable-gfx1151.patch"]
    assert (patchq.root / "patchq-demo/series/tinyfft/v1.1/series.yaml").is_file()
    assert "patchq-demo-2" in patchq("demo").stdout


def test_move_refuses_to_cancel_a_hunk(patchq, upstream):
    carry(patchq, upstream, {"first": PATCHES["first"], "undo": {"a.txt": numbered(n30="more")}})
    assert "lose a hunk" in patchq("move", "lib", "undo", "--to", "1", code=1).stderr
    patchq("drop", "lib", "first")
    assert names(patchq) == ["undo"]


def test_a_patch_that_a_folder_import_passes_over_is_named(patchq, upstream):
    folder, _ = patchq.queue(upstream, "v1", PATCHES)
    (folder / "0003-on-top.patch").rename(folder / "0003-on-top")
    assert (
        "0003-on-top looks like a patch"
        in patchq.start(upstream.path)("import", "lib", folder, "--base", "v1").stderr
    )
