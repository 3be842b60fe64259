import random

import pytest

from patchq.model.errors import BadInput
from patchq.workspace import names
from patchq.workspace.versions import is_prerelease, version_key

REFUSED = {
    names.check_project_name: ["", "..", "a/b", "a@b", "a b", "-a", ".git", "NUL", "a.", "x" * 101],
    names.version_name: ["", "../x", "a/../b", "/etc", "-f", ".x", "com1.2", "a:b", "a\\b", "a\n", "\udce9"],
    names.check_stage_name: ["base", "Base", "a/b", "aux"],
    names.check_repo_path: ["", ".", "/a", "C:a", "a/../b", "..\\a", "a/.GIT/b", ".git./x", "git~1/x", "a\0"],
    names.check_patch_file: ["series.yaml", "a?.patch", "con.patch", "../a.patch"],
    names.check_url: ["", " ", "--upload-pack=x", "ext::sh", "fd::3", "a\nb", "ssh://-oX/a", "me@-oX:a"],
    names.check_ref: ["", "--all", "ext::sh", "a\0", "+main", "main:refs/heads/x", "refs/*"],
}


@pytest.mark.parametrize(("check", "text"), [(check, text) for check in REFUSED for text in REFUSED[check]])
def test_unsafe_names_are_refused(check, text):
    with pytest.raises(BadInput):
        check(text)


@pytest.mark.parametrize(
    "url",
    [
        "https://example.org:8443/a/b@c.git",
        "ssh://git@example.org:22/a.git",
        "git@example.org:a/b.git",
        "http://[::1]:3000/a",
        "C:\\src\\my clone",
        "../clone",
    ],
)
def test_ordinary_urls_pass(url):
    assert names.check_url(url) == url


def test_a_password_is_refused_without_being_shown():
    with pytest.raises(BadInput, match="password") as caught:
        names.check_url("https://me:s3cr@t@example.org/a.git")
    assert "s3cr" not in caught.value.message


def test_names_are_normalised():
    assert names.version_name("release/2.7") == "release-2.7"
    assert names.check_repo_path(".\\third_party//fbgemm/") == "third_party/fbgemm"
    assert names.check_repo_path(".github/x") == ".github/x"


@pytest.mark.parametrize(
    ("wanted", "taken", "name"),
    [
        ("Enable-HIP_1.2", [], "Enable-HIP_1.2"),
        ("[ROCm] Don't use café: v1.2.", [], "rocm-dont-use-cafe-v1.2"),
        ("Fix", ["fix", "FIX-2"], "Fix-3"),
        ("CON", [], "patch-con"),
        ("../..", [], "patch"),
        ("word " * 30, [], "-".join(["word"] * 12)),
        ("x" * 90, [], "x" * 60),
    ],
)
def test_patch_names(wanted, taken, name):
    assert names.patch_name(wanted, taken) == name


@pytest.mark.parametrize(
    "ascending",
    [
        "9999999 abcdef1 main v2.7.0.dev1 v2.7.0-rc9 v2.7.0-rc10 v2.7.0 v2.7.1 release-2.8 v2.9 v2.10",
        "rocm-5.7.1 rocm-6.1 rocm-6.1.2 rocm-6.10.0",
        "0.9b 0.9.2b 0.10b",
        "3.13.0a7 3.13.0b2 3.13.0rc1 3.13.0 3.13.0.post1",
        "abcdef1 20241231 20250101",
    ],
)
def test_version_order(ascending):
    versions = ascending.split()
    assert sorted(random.Random(1).sample(versions, len(versions)), key=version_key) == versions


def test_prereleases():
    assert all(map(is_prerelease, ["v2.7.0-rc9", "1.0-beta", "3.13.0b2", "2.8.0.dev20250101"]))
    assert not any(map(is_prerelease, ["v2.7.0", "0.10b", "develop", "12345a1", "6.1-devices", "rocm-6.1.2"]))
