import subprocess
import sys

import pytest

from patchq.model.errors import BadInput
from patchq.model.events import Events
from patchq.workspace.workspace import Workspace
from tests.workspace.samples import HEAD, SERIES, put, snapshot

FOLDER = "series/torch/v2.7.0"


class Notes(Events, list):
    def note(self, text):
        self.append(text)


def add_versions(workspace, project, *versions):
    put(workspace.root, {f"series/{project}/{version}/series.yaml": HEAD for version in versions})


def test_find_walks_up_and_writes_nothing(workspace):
    assert Workspace.find(workspace.root / FOLDER).root == workspace.root
    assert not workspace.state_path.exists()


def test_find_names_init(tmp_path):
    with pytest.raises(BadInput) as caught:
        Workspace.find(tmp_path)
    assert "patchq init" in caught.value.hint


def test_create_sets_git_up_and_can_be_repeated(tmp_path):
    put(tmp_path, {".gitignore": "build\r\ndist"})
    workspace = Workspace.create(tmp_path)
    first = snapshot(tmp_path)
    Workspace.create(tmp_path)
    assert snapshot(tmp_path) == first
    assert first[".gitignore"] == b"build\r\ndist\r\nupstream-map.local.yaml\r\n"
    assert b"*.patch -text\n" in first["series/.gitattributes"]
    assert (workspace.state_path / ".gitignore").read_bytes() == b"*\n"
    assert workspace.map.projects == {}


def test_clones(workspace):
    assert workspace.clones == {}
    put(workspace.root, {"upstream-map.local.yaml": "clones:\n  https://example.org/a.git: C:\\src\\a\n"})
    assert workspace.clones == {"https://example.org/a.git": "C:\\src\\a"}


def test_projects_are_found_without_case(workspace):
    assert workspace.project("miopen").name == "MIOpen"
    assert workspace.series("TORCH", "v2.7.0").project == "torch"
    with pytest.raises(BadInput) as caught:
        workspace.project("jax")
    assert "torch, MIOpen" in caught.value.hint


def test_versions_are_folders_with_a_series(workspace):
    add_versions(workspace, "torch", "v2.10.0", ".backup")
    put(workspace.root, {"series/torch/README.md": "", "series/torch/notes/a.txt": ""})
    assert workspace.versions("torch") == ["v2.7.0", "v2.10.0"]
    assert workspace.default_version("MIOpen") is None


@pytest.mark.parametrize(
    ("others", "asked", "version", "says_so"),
    [
        ([], None, "v2.7.0", False),
        (["v2.10.0", "v3.0-rc1"], None, "v2.10.0", True),
        ([], "v2.7.0-rc9", "v2.7.0", True),
        (["v2.7.0-rc9"], "v2.7.0-rc9", "v2.7.0-rc9", False),
        (["release-2.8"], "release/2.8", "release-2.8", False),
    ],
)
def test_resolve_version(workspace, others, asked, version, says_so):
    add_versions(workspace, "torch", *others)
    notes = Notes()
    assert workspace.resolve_version("torch", asked, notes) == version
    assert [version in note for note in notes] == [True] * says_so


def test_the_maps_default_rules_and_must_exist(workspace):
    with pytest.raises(BadInput, match="no series yet"):
        workspace.resolve_version("MIOpen", None, Events())
    add_versions(workspace, "MIOpen", "3.0")
    with pytest.raises(BadInput, match="its `default`"):
        workspace.resolve_version("MIOpen", None, Events())
    add_versions(workspace, "MIOpen", "2.10")
    assert workspace.resolve_version("MIOpen", None, Events()) == "2.10"


def test_patch_bytes_are_exact_and_bounded(workspace):
    series = workspace.series("torch", "v2.7.0")
    assert workspace.patch_bytes(series, series.patches[0]) == b"one\r\n"
    with (workspace.root / FOLDER / "first.patch").open("wb") as file:
        file.truncate(2**28 + 1)
    with pytest.raises(BadInput, match="256 MiB"):
        workspace.patch_bytes(series, series.patches[0])
    (workspace.root / FOLDER / "first.patch").unlink()
    with pytest.raises(BadInput, match=r"first\.patch is missing"):
        workspace.patch_bytes(series, series.patches[0])


@pytest.mark.skipif(sys.platform == "win32", reason="making links needs a privilege")
def test_links_may_not_leave_the_workspace(workspace, tmp_path):
    put(tmp_path, {"outside/first.patch": "private"})
    (workspace.root / FOLDER / "first.patch").unlink()
    (workspace.root / FOLDER / "first.patch").symlink_to(tmp_path / "outside/first.patch")
    (workspace.root / "series/MIOpen").symlink_to(tmp_path / "outside")
    series = workspace.series("torch", "v2.7.0")
    with pytest.raises(BadInput, match="symbolic link"):
        workspace.patch_bytes(series, series.patches[0])
    with pytest.raises(BadInput, match="symbolic link"), workspace.transaction("write") as transaction:
        transaction.write("series/MIOpen/new", b"x")


def test_unlisted_files(workspace):
    put(workspace.root, {f"{FOLDER}/{name}": "" for name in ("b.diff", "a.patch", "README.md")})
    assert workspace.unlisted_files(workspace.series("torch", "v2.7.0")) == ["a.patch", "b.diff"]


def test_the_fingerprint_follows_the_listed_files_alone(workspace):
    before = workspace.fingerprint("torch", "v2.7.0")
    put(workspace.root, {f"{FOLDER}/series.yaml": SERIES.replace("\n", "\r\n"), f"{FOLDER}/x.patch": ""})
    assert workspace.fingerprint("torch", "v2.7.0") == before
    put(workspace.root, {f"{FOLDER}/first.patch": "one\n"})
    assert workspace.fingerprint("torch", "v2.7.0") != before
    assert workspace.fingerprint("torch", "v9") == ""


def test_reading_does_not_load_the_lock_library():
    code = "import sys, patchq.workspace.workspace; print('filelock' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
