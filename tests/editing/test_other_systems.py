"""What Windows and macOS do differently, as far as Linux can act it out."""

import errno
import io
import os
import shutil
import sys
from pathlib import Path

import pytest

from patchq.git import folders
from tests.support.repo import numbered

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Linux stands in for the other systems")

TEXT_MODE = """\
import os, shutil
def write(name, text, mode="w"):
    with open(name, mode, newline=os.environ["LINE_END"]) as file:
        file.write(text)
text = open("a.txt").read().replace("line", "hip")
for name in ("a.hip", "unpatched.hip", "b.txt"):
    write(name, text)
write("a.txt", "appended\\n", "a")
write("dos.txt", open("dos.txt", newline="").read() + "more\\r\\n")
shutil.copy("run.bat", "copy.bat")
open("data.bin", "wb").write(b"\\0\\r\\n")
"""


def staged(patchq, upstream, generator, files):
    upstream.commit("Start", {"a.txt": numbered(), "gen.py": generator, **files}, tag="v1")
    return patchq.start(upstream.path, extra=f"stages: {{hip: ['{sys.executable}', gen.py]}}")


def patch_for(tmp_path, name, end="\n"):
    hunk = f" hip number 4{end}-hip number 5{end}+fixed{end} hip number 6{end}"
    (file := tmp_path / "fix.patch").write_bytes(
        f"--- a/{name}\n+++ b/{name}\n@@ -4,3 +4,3 @@\n{hunk}".encode()
    )
    return file


@pytest.mark.parametrize("patched", ["a.hip", "b.txt"])
def test_a_generator_that_writes_crlf_gives_the_export_of_linux(patchq, upstream, tmp_path, patched):
    staged(patchq, upstream, TEXT_MODE, {"b.txt": "old\n", "dos.txt": "a\r\n", "run.bat": "echo\r\n"})
    linux, windows = {"LINE_END": "\n"}, {"LINE_END": "\r\n", "PATCHQ_CACHE_DIR": tmp_path / "windows"}
    patchq("import", "lib", patch_for(tmp_path, patched), "--base", "v1", "--stage", "hip", env=linux)
    patchq("export", "--out", "linux", env=linux)
    patchq("export", "--out", "windows", env=windows)
    assert patchq.files("windows") == patchq.files("linux")


def test_crlf_output_stays_for_a_patch_that_has_it(patchq, upstream, tmp_path, work):
    staged(patchq, upstream, TEXT_MODE, {"b.txt": "old\n", "dos.txt": "a\r\n", "run.bat": "echo\r\n"})
    env = {"LINE_END": "\r\n"}
    patchq("import", "lib", patch_for(tmp_path, "a.hip", "\r\n"), "--base", "v1", "--stage", "hip", env=env)
    patchq("checkout", "lib", work.path, env=env)
    assert b"fixed\r\nhip number 6\r\n" in (work.path / "a.hip").read_bytes()


@pytest.fixture
def short_paths(monkeypatch, tmp_path):
    """Refuses long paths in this process. The prefix that lifts the limit is a link to the root."""

    def limited(function):
        def call(path=".", *args, **keywords):
            if (
                isinstance(path, (str, os.PathLike))
                and os.fspath(path)[0] == "/"
                and len(os.fspath(path)) >= 260
            ):
                raise OSError(errno.ENOENT, "The system cannot find the path specified", path)
            return function(path, *args, **keywords)

        return call

    for name in ("stat", "lstat", "scandir", "unlink", "rmdir", "mkdir", "chmod"):
        monkeypatch.setattr(os, name, limited(getattr(os, name)))
    monkeypatch.setattr(io, "open", limited(io.open))
    monkeypatch.setattr(shutil, "_use_fd_functions", False)
    monkeypatch.setattr(shutil, "_rmtree_impl", shutil._rmtree_unsafe, raising=False)
    monkeypatch.setattr(folders, "_LIMITS_PATHS", True)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temporary"))
    (tmp_path / "temporary").mkdir()
    (tmp_path / "workspace/\\\\?\\").symlink_to("/")


def test_paths_that_pass_260_characters(patchq, upstream, tmp_path, work, request):
    deep = "/".join(["folder" * 8] * 5)
    generator = f"for end in ('hip', 'log'): open('{deep}/a.' + end, 'w').write({numbered(word='hip')!r})"
    staged(patchq, upstream, generator, {f"{deep}/a.cu": "source\n", ".gitignore": "*.log\n"})
    request.getfixturevalue("short_paths")
    patchq("import", "lib", patch_for(tmp_path, f"{deep}/a.hip"), "--base", "v1", "--stage", "hip")
    patchq("checkout", "lib", work.path)
    assert work.git("status", "--porcelain", "--ignored") == f"!! {deep}/a.log"
    assert "edited" not in patchq("checkout", "lib", work.path).stderr
    assert not list((tmp_path / "temporary").iterdir())


@pytest.fixture
def folding_disk(monkeypatch):
    def folded(name):
        return folders.unicodedata.normalize("NFD", name).casefold()

    def lexists(path):
        path = Path(path)
        return path.parent.is_dir() and folded(path.name) in (
            folded(one.name) for one in path.parent.iterdir()
        )

    monkeypatch.setattr(os.path, "lexists", lexists)


def test_a_checkout_suits_a_disk_that_folds_names(patchq, upstream, work, folding_disk):
    upstream.commit("Start", {"a.txt": numbered(), "Make.h": "big\n", "make.h": "small\n"}, tag="v1")
    patchq.carry(upstream, "v1", {"one": {"a.txt": numbered(n5="one")}})
    assert "Make.h and make.h" in patchq("checkout", "lib", work.path).stderr
    assert work.git("config", "core.ignorecase") == work.git("config", "core.precomposeunicode") == "true"


def test_a_checkout_on_linux_folds_nothing(three, work):
    assert not {"core.ignorecase", "core.filemode", "core.symlinks"} & {
        *work.git("config", "-l", "--name-only").split()
    }


def test_files_that_fold_into_one_are_not_a_generators_work(patchq, upstream, tmp_path, request):
    generator = "import os, shutil\nif os.environ.get('FOLDS'): shutil.copy('make.h', 'Make.h')"
    staged(
        patchq, upstream, generator, {"Make.h": "big\n", "make.h": "small\n", "b.txt": numbered(word="hip")}
    )
    patchq("import", "lib", patch_for(tmp_path, "b.txt"), "--base", "v1", "--stage", "hip")
    patchq("export", "--out", "linux")
    request.getfixturevalue("folding_disk")
    patchq("export", "--out", "mac", env={"FOLDS": "1", "PATCHQ_CACHE_DIR": tmp_path / "mac"})
    assert patchq.files("mac") == patchq.files("linux")
