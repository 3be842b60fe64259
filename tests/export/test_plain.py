import json
import re
import shutil
import subprocess

import pytest

from tests.export.consumers import clone, names
from tests.patch.samples import AWKWARD_BODIES
from tests.support.repo import numbered

needs_patch = pytest.mark.skipif(not shutil.which("patch"), reason="GNU patch isn't installed")
# What openembedded-core's QA check asks of a patch file.
YOCTO = r"Upstream-Status: (Pending|Submitted|Denied|Inappropriate|Backport|Inactive-Upstream)( .+)?"


def patch_every_file(repo, folder):
    for file in sorted(folder.iterdir()):
        done = subprocess.run(["patch", "-p1", "-F0", "-f", "-i", file], cwd=repo.path, capture_output=True)
        assert done.returncode == 0, done
    repo.commit("Patched")
    return repo


@needs_patch
@pytest.mark.parametrize("index", [[], ["--index"]])
def test_patch_and_git_am_give_the_same_tree(patchq, upstream, index):
    start = {"dos.txt": b"a\r\nb\r\n", "old name": numbered(), "void": "", "gone": "x\n", "open": "a"}
    upstream.commit("Start", start, tag="v1")
    body = "\n\n".join([*AWKWARD_BODIES, "  --- a/gone\n  +++ b/gone\n  @@ -1 +1 @@\n  -x\n  +y"])
    patches = {
        "Edit CRLF": {"dos.txt": b"a\r\nB\r\n", "café.txt": b"caf\xe9", "open": "b"},
        f"Talk\n\n{body}": {"old name": None, "new name": numbered()},
        "Empty files": {"void": None, "empty": "", "gone": None},
    }
    last = patchq.carry(upstream, "v1", patches)
    patchq("export", "--format", "plain", "--out", "out", *index)
    folder = patchq.root / "out/lib"
    assert [name[:5] for name in names(folder)] == ["0001-", "0002-", "0003-"]
    assert b"+B\r\n" in min(folder.iterdir()).read_bytes()
    by_git = clone(upstream)
    by_git.git("am", "--keep-cr", *sorted(folder.iterdir()))
    assert patch_every_file(clone(upstream), folder).tree() == by_git.tree() == upstream.tree(last)
    assert json.loads((patchq.root / "out/lib.manifest.json").read_bytes())["tree"] == by_git.tree()


def test_formats_replace_each_other(patchq, carried):
    for layout in ("plain", "am", "plain", "staged", "plain", "quilt"):
        assert not patchq("export", "--format", layout).stderr
        patchq("export", "--format", layout, "--check")
        patchq("export", "--format", layout, "--out", layout)
        assert patchq.files("build/patches") == patchq.files(layout)


@pytest.mark.parametrize("layout", ["am", "plain"])
def test_no_patches_leave_an_empty_folder_and_are_named(patchq, carried, layout):
    patchq("export", "--format", layout)
    for name in ("first", "second"):
        patchq("set", "lib", name, "--os", "windows")
    assert "skipped: first, second" in patchq("export", "--format", layout, "--os", "linux").stdout
    assert list((patchq.root / "build/patches/lib").iterdir()) == []
    patchq("export", "--format", layout)
    assert "0002-second.patch" in names(patchq.root / "build/patches/lib")


def test_index_lines_let_git_merge(patchq, upstream, carried):
    upstream.commit("Nearby", {"a.txt": numbered(n3="three")}, tag="v2")
    patchq("export", "--index")
    copy = clone(upstream, "v2")
    copy.git("am", "-3", *sorted((patchq.root / "build/patches/lib").glob("*.patch")))
    assert (copy.path / "a.txt").read_text() == numbered(n3="three", n5="five")


def test_the_export_key_says_where_a_bare_export_goes(patchq, upstream, carried):
    patchq.start(upstream.path, extra="export: {out: 'patches/{version}', format: plain}")
    patchq("export")
    patchq("export", "--format", "quilt")
    assert names(patchq.root / "patches/v1/lib") == ["0001-first.patch", "0002-second.patch"]
    assert "series" in names(patchq.root / "build/patches/lib")
    patchq("export", "--check")
    (patchq.root / "patches/v1/lib/0003-by-hand.patch").write_text("x")
    assert "patchq import lib " in " ".join(patchq("export", "--check", code=1).stderr.split())


@pytest.mark.parametrize("layout", ["quilt", "plain", "am"])
def test_every_status_passes_yocto_s_check(patchq, upstream, layout):
    forms = {
        "Upstream-Status: Accepted [in 2.0]": "Backport [in 2.0]",
        "upstream-status:inappropriate[our boards]": "Inappropriate [our boards]",
        "Upstream-Status: Submitted: by mail": "Submitted [by mail]",
        "Upstream-Status: who knows": "Pending [who knows]",
        "Upstream-Status:": "Pending",
        "Upstream-Status: Denied by Ann": "Denied by Ann",
    }
    upstream.commit("Start", {"a": "a\n"}, tag="v1")
    patchq.carry(upstream, "v1", {f"p{n}\n\n{form}": {f"f{n}": "x\n"} for n, form in enumerate(forms)})
    patchq("export", "--format", layout)
    texts = [text.decode() for name, text in patchq.files("build").items() if name.endswith(".patch")]
    lines = [line for text in texts for line in re.findall(r"(?im)^upstream-status.*", text)]
    assert lines == [f"Upstream-Status: {value}" for value in forms.values()]
    assert all(re.fullmatch(YOCTO, line) for line in lines)
