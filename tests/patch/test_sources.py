import pytest

from patchq.model.errors import BadInput
from patchq.patch.diff import touched_paths
from patchq.patch.importing import sources
from patchq.patch.importing.fitting import Options, guessed_diff
from patchq.patch.importing.sources import find_staged
from tests.patch.samples import DIFF, HUNK, mail
from tests.support.repo import Repo

STAGES = ["base", "hipified"]


def collect(paths):
    problems = sources.Problems()
    found = sources.collect(paths, Options(), lambda _: None, problems)
    problems.raise_any()
    return found


def test_a_folder_is_read_in_natural_order(tmp_path):
    names = ["10-ten.patch", "2-two.diff", "2-again.patch", "plain.eml", "README", "._2-two.diff"]
    cover = mail(subject=b"[PATCH 0/2] Intro", diff=b"")
    Repo(tmp_path).write({**dict.fromkeys(names, DIFF), "0-cover.patch": cover, "z.mbox": mail() * 2})
    assert [found.stem for found in collect([tmp_path])] == ["again", "two", "ten", "plain", None, None]


@pytest.mark.parametrize("given", ["", "series"])
def test_a_series_file_rules(tmp_path, given):
    series = "\ufeff# first\r\nz.patch  # why\r\n\r\nsub/a -p0\r\n"
    bare = b"--- a/f\n+++ a/f\n" + HUNK
    Repo(tmp_path).write({"series": series, "z.patch": DIFF, "sub/a": bare, "unlisted.patch": DIFF})
    found = collect([tmp_path / given])
    paths = [(one.stem, touched_paths(guessed_diff(one.parsed, one.options))) for one in found]
    assert paths == [("z", ["f.txt"]), ("a", ["a/f"])]


@pytest.mark.parametrize(
    ("series", "cause"),
    [
        ("../x.patch", "line 1: '../x.patch' leaves"),
        ("/x.patch", "leaves"),
        ("\nmissing.patch", "line 2: 'missing.patch' doesn't exist"),
        ("x.patch -l", "options `-l`"),
        ("# nothing", "lists no patches"),
    ],
)
def test_bad_series_files(tmp_path, series, cause):
    Repo(tmp_path).write({"q/series": series, "q/x.patch": DIFF, "x.patch": DIFF})
    with pytest.raises(BadInput, match=cause):
        collect([tmp_path / "q"])


def test_missing_and_empty_paths(tmp_path):
    with pytest.raises(BadInput, match="doesn't exist"):
        collect([tmp_path / "absent"])
    with pytest.raises(BadInput, match="holds no patches"):
        collect([tmp_path])


def staged(tmp_path, given, folders):
    Repo(tmp_path).write({f"{folder}/0001-x.patch": DIFF for folder in folders})
    found = find_staged(tmp_path / given, "torch", STAGES)
    return found and [(one.submodule, one.stage) for one in found]


@pytest.mark.parametrize("given", ["", "torch", "torch/v2.7"])
def test_the_staged_layout(tmp_path, given):
    leaves = ["torch/odd", "torch/hipified", "torch/base", "deps/gemm/hipified", "deps/ck/base"]
    assert staged(tmp_path, given, [f"torch/v2.7/{leaf}" for leaf in leaves]) == [
        ("", "base"),
        ("deps/ck", "base"),
        ("", "hipified"),
        ("deps/gemm", "hipified"),
        ("", "odd"),
    ]


@pytest.mark.parametrize("given", ["", "torch", "torch/2.10"])
def test_a_staged_layout_with_submodules_alone(tmp_path, given):
    assert staged(tmp_path, given, ["torch/2.10/deps/gloo/base"]) == [("deps/gloo", "base")]


@pytest.mark.parametrize("folders", [["."], ["a", "b/c"], ["v1/torch/base", "v2/torch/base"]])
def test_other_folders_are_not_staged(tmp_path, folders):
    assert staged(tmp_path, "", folders) is None
