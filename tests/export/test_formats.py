import hashlib
import shutil

from tests.export.consumers import (
    carry_in_submodule,
    carry_staged,
    clone,
    generate,
    git_am,
    manifest,
    names,
    needs_quilt,
    quilt_push,
)
from tests.support.cli import Patchq
from tests.support.repo import Repo, numbered


def test_bare_export_feeds_git_am_and_records_what_it_wrote(patchq, upstream, carried):
    patchq("export")
    folder = patchq.root / "build/patches/lib"
    assert names(folder) == ["0001-first.patch", "0002-second.patch", "manifest.json"]
    recorded = manifest(folder)
    assert git_am(clone(upstream), folder).tree() == upstream.tree(carried) == recorded["tree"]
    assert (recorded["url"], recorded["base"]["commit"]) == (str(upstream.path), upstream.rev("v1"))
    for patch in recorded["patches"]:
        assert hashlib.sha256((folder / patch["file"]).read_bytes()).hexdigest() == patch["sha256"]


def test_bytes_depend_on_neither_place_nor_git_config(patchq, carried, tmp_path, sealed_environment):
    other = Patchq(shutil.copytree(patchq.root, tmp_path / "elsewhere"))
    patchq("export", "--format", "quilt", "--arch", "gfx90a,gfx942")
    (sealed_environment / ".gitconfig").write_text(
        "[diff]\nnoprefix=true\ncontext=9\n[core]\nautocrlf=true\n"
    )
    other("export", "--format", "quilt", "--arch", "GFX942;gfx90a:xnack-", env={"TZ": "Asia/Tokyo"})
    assert patchq.files("build") == other.files("build") != {}


def test_awkward_content_survives_git_am(patchq, upstream):
    upstream.commit(
        "Start", {"dos.txt": b"a\r\nb\r\n", "old name.txt": numbered(), "x.bin": b"\0\1"}, tag="v1"
    )
    patches = {
        "Edit CRLF\n\nAbove\n---\nbelow": {"dos.txt": b"a\r\nB\r\n"},
        "Binary and Latin-1": {"x.bin": b"\0\2", "café.txt": b"caf\xe9", "empty": b""},
        "Rename": {"old name.txt": None, "new name.txt": numbered(n1="one")},
    }
    last = patchq.carry(upstream, "v1", patches)
    patchq("export", "lib", "--out", "out")
    assert git_am(clone(upstream), patchq.root / "out/lib").tree() == upstream.tree(last)


@needs_quilt
def test_quilt_applies_its_export(patchq, upstream, carried):
    patchq("set", "lib", "first", "--local-only", "ours alone")
    patchq("export", "--format", "quilt", "--out", "out")
    folder = patchq.root / "out/lib"
    assert (folder / "series").read_text() == "first.patch\nsecond.patch\n"
    assert "Upstream-Status: Inappropriate [ours alone]" in (folder / "first.patch").read_text()
    assert quilt_push(clone(upstream), folder).tree() == upstream.tree(carried)


def test_staged_export_applies_around_the_generator_and_imports_back(patchq, upstream, tmp_path):
    generated, last = carry_staged(patchq, upstream)
    assert "--run-stages" in patchq("export", code=2).stderr
    assert "--format staged" in patchq("export", "--format", "am", code=2).stderr
    patchq("export", "--run-stages")
    folder = patchq.root / "build/patches/lib/v1"
    assert names(folder) == ["lib/base/0001-early.patch", "lib/hipified/0001-late.patch", "manifest.json"]
    build = git_am(clone(upstream), folder / "lib/base")
    generate(build)
    build.commit("Generated")
    assert git_am(build, folder / "lib/hipified").tree() == upstream.tree(last) == manifest(folder)["tree"]

    again = Patchq(tmp_path / "again")
    shutil.copy(patchq.root / "upstream-map.yaml", again.root)
    again("import", "lib", folder, "--base", "v1", "--run-stages")
    again("export", "--run-stages")
    assert again.files("build") == patchq.files("build")

    patchq("export", "--run-stages", "--os", "linux")
    assert manifest(folder)["tree"] == upstream.tree(generated)
    assert not (folder / "lib/hipified").exists()


def test_submodule_patches_get_their_own_folder_and_import_back(patchq, upstream, carried, tmp_path):
    patched = carry_in_submodule(patchq, upstream)
    assert "deps/sub" in patchq("export", "--format", "quilt", code=2).stderr
    assert "deps/sub" in patchq("export", "--format", "branch", "--out", "fork", code=2).stderr
    patchq("export")
    folder = patchq.root / "build/patches/lib/v2"
    inner = Repo(clone(upstream, "v2").path / "deps/sub")
    assert (
        git_am(inner, folder / "deps/sub/base").tree() == patched == manifest(folder)["submodules"][0]["tree"]
    )

    again = Patchq(tmp_path / "again").start(upstream.path)
    again("import", "lib", patchq.root / "build/patches", "--base", "v2")
    again("export")
    assert again.files("build") == patchq.files("build")
