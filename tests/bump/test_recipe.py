"""The build's pins move with the patches."""

import hashlib
import json
import shutil

import pytest

from patchq.commands.bump.proposal import Proposal
from patchq.workspace import codec
from tests.bump.projects import CHANGES, PATCHES
from tests.bump.test_bot import BRANCH, clone_of, hosted
from tests.export.consumers import clone
from tests.support.cli import Patchq
from tests.support.repo import Repo, numbered


def recipe(text, file="lib.mk"):
    return f"recipe: [{json.dumps({'file': file, 'text': text})}]"


def faults(patchq, *options):
    report = patchq.json("check", *options, code=None)
    return [one for one in report["faults"] if one["kind"] == "recipe"]


@pytest.mark.parametrize(
    ("text", "before", "after"),
    [
        (
            "LIB = {version}",
            b"\xff\r\nHOST_LIB = v9\r\nLIB = v1\r\n",
            b"\xff\r\nHOST_LIB = v9\r\nLIB = v2\r\n",
        ),
        ("LIB = {version}", b"LIB = 1 # no v\n", b"LIB = 2 # no v\n"),
        ("\nTAG={version}", b"TAG=v1\n#TAG=v0\n", b"TAG=v2\n#TAG=v0\n"),
        ("{version}/lib-{version}", b"get v1/lib-v1.tar.gz", b"get v2/lib-v2.tar.gz"),
        ("\nTAG={version}", "TAG=v1\r\n".encode("utf-16"), "TAG=v2\r\n".encode("utf-16")),
        ("${version}={major}", b"${version}=1\n", b"${version}=2\n"),
    ],
)
def test_a_bump_rewrites_the_values_alone(patchq, projects, text, before, after):
    projects.add("a", "clean", recipe(text))
    (file := patchq.root / "lib.mk").write_bytes(before)
    patchq("check", "--offline")
    assert patchq.json("bump")["projects"][0]["pins"] == ["lib.mk"]
    assert file.read_bytes() == after
    patchq("check")
    patchq("undo")
    assert file.read_bytes() == before
    file.write_bytes(after)
    assert [one["path"] for one in faults(patchq, "--offline")] == ["lib.mk"]


def test_a_rebase_moves_the_pin_only_with_the_default_version(patchq, projects):
    upstream = projects.add("a", "conflict", recipe("at {commit}"))
    (file := patchq.root / "lib.mk").write_text(f"at {upstream.rev('v1')[:10]}\n")
    patchq("rebase", "a", "--onto", "v2", "--as", "v0", "--drop", "fix")
    patchq("rebase", "a", "--onto", "v2", code=1)
    assert upstream.rev("v1")[:10] in file.read_text()
    patchq("rebase", "a", "--drop", "fix")
    assert file.read_text() == f"at {upstream.rev('v2')[:10]}\n"


@pytest.mark.parametrize(
    ("content", "said"), [("X = v1\nX = v1\n", "2 places"), ("Y = v1\n", "no place"), ("\0\1\2", "no text")]
)
def test_a_text_must_match_once(patchq, projects, content, said):
    projects.add("a", "clean", recipe("X = {version}"))
    (patchq.root / "lib.mk").write_text(content)
    assert said in patchq.json("bump", code=2)["failed"][0]["error"]
    patchq("rebase", "a", "--onto", "v2", code=2)
    assert (projects.defaults(), said in faults(patchq)[0]["message"]) == ({"a": "v1"}, True)


@pytest.mark.parametrize("path", ["../outside.mk", "link.mk", "up/outside.mk", ".git/config", "series/x"])
def test_a_recipe_stays_in_the_repository(patchq, projects, path):
    projects.add("a", "clean")
    projects.map.write_text(projects.map.read_text() + f"    {recipe('X = {version}', path)}\n")
    Repo(patchq.root).git("init", "-q")
    (outside := patchq.root.parent / "outside.mk").write_text("X = v1\n")
    (patchq.root / "link.mk").symlink_to(outside)
    (patchq.root / "up").symlink_to(patchq.root.parent)
    patchq("bump", code=2)
    patchq("check", code=1)
    assert outside.read_text() == "X = v1\n"


def test_a_tag_that_a_shell_would_read_is_not_written(patchq, projects):
    projects.add("a", "clean", recipe("X={version}")).git("tag", "v3$(id)")
    (patchq.root / "lib.mk").write_text("X=v1\n")
    patchq("bump", "--onto", "v3$(id)", code=2)
    assert (patchq.root / "lib.mk").read_text() == "X=v1\n"


def test_a_shared_pin_moves_with_the_last_project(patchq, projects):
    for name in "ab":
        projects.add(name, "clean", recipe("X={version}"))
    (file := patchq.root / "lib.mk").write_text("X=v1\n")
    assert "shares a pin with b" in patchq("rebase", "a", "--onto", "v2").stderr
    assert (file.read_text(), len(faults(patchq))) == ("X=v1\n", 1)
    patchq("rebase", "b", "--onto", "v2")
    assert (file.read_text(), faults(patchq)) == ("X=v2\n", [])


def test_pins_above_the_workspace(upstream, github, tmp_path):
    top = Repo.create(tmp_path / "top")
    inner = Patchq(top.path / "ports")
    inner("init")
    old = upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    new = upstream.commit("Go on", CHANGES["clean"], tag="v2")
    inner.start(upstream.path, extra='recipe: [{gitlink: ../lib}, {file: ../go.sh, text: "V={version}"}]')
    inner("import", "lib", Patchq(tmp_path / "other").queue(upstream, "v1", PATCHES)[0], "--base", "v1")
    top.write({"go.sh": "V=v1\n"})
    (top.path / "go.sh").chmod(0o755)
    top.git("add", ".")
    top.git("update-index", "--add", "--cacheinfo", f"160000,{old},lib")
    top.git("commit", "-qm", "Carry patches")
    (top.path / "lib").mkdir()

    inner("bump")
    assert (top.git("rev-parse", ":lib"), (top.path / "go.sh").read_text()) == (new, "V=v2\n")
    assert (faults(inner), len(faults(inner, "--staged"))) == ([], 1)
    inner("undo")
    assert top.git("status", "--porcelain") == ""

    top.git("remote", "add", "origin", github.create_repo("team/ports", top))
    inner("bump", "--save-proposal", tmp_path / "saved")
    branch = inner.json("bump", "--pr", "--proposal", tmp_path / "saved")["pr"]["branch"]
    pushed = github.repo("team/ports")
    assert (pushed.git("rev-parse", f"{branch}:lib"), pushed.git("show", f"{branch}:go.sh")) == (new, "V=v2")
    assert top.git("status", "--porcelain") == ""
    assert pushed.git("ls-tree", branch, "go.sh").split()[0] == top.git("ls-files", "-s", "go.sh").split()[0]

    for change in ({"files": {"go.sh": b"V=v2\nmore\n"}}, {"gitlinks": {"other": new}}):
        (tmp_path / "saved").write_bytes(codec.dump(Proposal(top.rev("HEAD"), "x", "Bump", **change)))
        inner("bump", "--pr", "--proposal", tmp_path / "saved", code=2)


@pytest.fixture
def sdk(patchq, upstream):
    """A small rocm_sdk_builder: `shared` has the default tag, and `own` has a tag of its own."""
    upstream.commit("Start", {"a.txt": numbered()}, tag="rocm-6.1.2")
    upstream.git("tag", "v3")
    queue = patchq.queue(upstream, "v3", PATCHES)[0]
    upstream.commit("Land", CHANGES["landed"], tag="rocm-6.2.0")
    checkout = Patchq(patchq.root.parent / "sdk")
    url, tag = f"BINFO_APP_UPSTREAM_REPO_URL={upstream.path}", "BINFO_APP_UPSTREAM_REPO_VERSION_TAG"
    Repo(checkout.root).write(
        {
            "binfo/build_version.sh": "export A=6\nexport B=1\nexport C=2\n"
            "export UPSTREAM_REPO_VERSION_TAG_DEFAULT=rocm-${A}.${B}.${C}\n",
            "binfo/1.binfo": f"BINFO_APP_NAME=shared\n{url}\n#{tag}=old\n",
            "binfo/2.binfo": f"BINFO_APP_NAME=own\n{url}\n#{tag}=old\n{tag}=v3\n",
            ".gitignore": "*.patch\n",
        }
    )
    for name in ("shared", "own", "unknown"):
        shutil.copytree(queue, checkout.root / "patches/rocm-6.1.2" / name)
    return checkout


def assert_builds_6_2_0(root, upstream):
    assert (root / "binfo/build_version.sh").read_text().startswith("export A=6\nexport B=2\nexport C=0\n")
    for name, tag in {"shared": "rocm-6.2.0", "own": "v3", "unknown": "v3"}.items():
        built = clone(upstream, tag)
        built.git("am", "--keep-cr", *sorted((root / "patches/rocm-6.2.0" / name).glob("*.patch")))
        assert (built.path / "extra.txt").exists() and "ours" in (built.path / "a.txt").read_text()


def test_the_whole_release_folder_moves_with_the_group(sdk, upstream):
    sdk("migrate", ".", code=1)
    file = sdk.root / "upstream-map.yaml"
    migrated = file.read_text()
    older = [
        line
        for line in migrated.splitlines(True)
        if not line.strip().startswith(("group", "recipe", "- file", "text"))
    ]
    file.write_text("".join(older))
    sdk("migrate", ".", code=1)
    assert sorted(file.read_text().splitlines()) == sorted(migrated.splitlines())

    assert "may not apply: unknown" in " ".join(sdk("bump", "--group", "rocm").stderr.split())
    sdk("undo")
    assert not (sdk.root / "patches/rocm-6.2.0").exists()
    sdk("bump", "--group", "rocm")
    sdk("export")
    sdk("check")
    assert_builds_6_2_0(sdk.root, upstream)
    upstream.git("tag", "v4", "rocm-6.2.0")
    sdk("bump", "own")
    assert (sdk.root / "binfo/2.binfo").read_text().endswith("=old\nBINFO_APP_UPSTREAM_REPO_VERSION_TAG=v4\n")


def test_the_pull_request_is_merged_as_it_is_on_gitea(sdk, upstream, gitea, tmp_path):
    sdk("migrate", ".", code=1)
    repo = Repo(sdk.root)
    repo.git("init", "-q", "-b", "main")
    repo.git("add", "--force", "patches", "series")
    name = gitea.new_name().replace("up/", "me/")
    hosted(sdk, gitea, name)
    sdk("bump", "--save-proposal", tmp_path / "saved")
    assert sdk.json("bump", "--pr", "--proposal", tmp_path / "saved")["pr"]["outcome"] == "opened"
    assert "may not apply" in gitea.call("me", "GET", f"/repos/{name}/pulls/1")["body"]
    gitea.squash_merge(name, 1)
    merged = Patchq(clone_of(repo, tmp_path / "merged", "main").path)
    merged("check")
    merged("export", "--check")
    assert_builds_6_2_0(merged.root, upstream)


def test_a_plain_export_comes_with_its_manifest(patchq, projects, github, tmp_path):
    projects.add("a", "landed", "export: {out: patches, format: plain}")
    projects.add("b", "clean", "export: {out: build}")
    patchq("drop", "a", "extra")
    patchq("export")
    (patchq.root / ".gitignore").write_text("/build/\n")
    repo = hosted(patchq, github, "team/ports")
    patchq("bump", "--pr")
    proposed = Patchq(clone_of(repo, tmp_path / "proposed", BRANCH).path)
    proposed("export", "a", "--check")
    assert not (proposed.root / "build").exists()
    assert "a has no patch left" in github.pulls["team/ports", 1]["body"]


@pytest.mark.parametrize("forge", ["github", "gitea"])
def test_a_bump_by_hand_closes_the_pull_request(patchq, projects, forge, request):
    forge = request.getfixturevalue(forge)
    name = forge.new_name().replace("up/", "me/") if hasattr(forge, "new_name") else "team/ports"
    projects.add("a", "clean")
    projects.add("b")
    repo = hosted(patchq, forge, name)

    def push():
        if hasattr(forge, "push"):
            forge.push(name, repo, "main")
        else:
            repo.git("push", "-q", forge.repo(name).path, "main")

    patchq("bump", "--pr")
    assert patchq.json("bump", "b", "--pr")["pr"] is None
    patchq("bump")
    repo.commit("Bump by hand")
    assert "HEAD has commits" in patchq("bump", "--pr", code=2).stderr
    push()
    assert patchq.json("bump", "--pr")["pr"]["outcome"] == "withdrawn"
    assert patchq.json("bump", "--pr")["pr"] is None
    repo.git("revert", "--no-edit", "HEAD")
    push()
    assert patchq.json("bump", "--pr")["pr"]["outcome"] == "opened"


def test_the_setting_that_forbids_pull_requests_is_named(patchq, projects, github):
    projects.add("a", "clean")
    hosted(patchq, github, "team/ports")
    github.fail("POST", "/pulls", 403, "GitHub Actions is not permitted to create or approve pull requests.")
    assert "Settings, Actions, General" in " ".join(patchq("bump", "--pr", code=3).stderr.split())


def test_therock_s_gitlinks_and_archives(patchq, upstream, tmp_path):
    digests = {}
    for version, files in {"1.0": {"a.txt": numbered()}, "1.1": CHANGES["clean"]}.items():
        upstream.commit(version, files, tag=f"v{version}")
        upstream.git("archive", "--prefix=z/", "-o", archive := tmp_path / f"z-{version}.tar", "HEAD")
        digests[version] = hashlib.sha256(archive.read_bytes()).hexdigest()

    def cmake(version):
        return (
            f"therock_subproject_fetch(z\n  # From {tmp_path}/z-1.0.tar\n  URL {tmp_path}/z-{version}.tar\n"
            f"  URL_HASH SHA256={digests[version]}\n  PATCH_COMMAND go patches/third-party/z\n)\n"
            f"therock_subproject_fetch(y\n  URL y-2.tar\n  URL_HASH SHA256={'0' * 64}\n)\n"
        )

    rock = Repo(patchq.root)
    rock.git("init", "-q")
    rock.git("submodule", "add", "-q", "--name", "hip", "../upstream", "libs/hip")
    rock.git("-C", "libs/hip", "checkout", "-q", "v1.0")
    queue = Patchq(tmp_path / "other").queue(upstream, "v1.0", PATCHES)[0]
    for folder in ("mainline/hip", "third-party/z"):
        shutil.copytree(queue, rock.path / "patches" / folder)
    rock.commit("Start", {"third-party/z/CMakeLists.txt": cmake("1.0")})
    patchq("migrate", ".")
    assert "git submodule update" in " ".join(patchq("bump", "hip", "--onto", "v1.1").stderr.split())
    assert patchq.json("bump")["up_to_date"] == ["hip"]
    assert rock.git("rev-parse", ":libs/hip") == upstream.rev("v1.1")
    assert (rock.path / "third-party/z/CMakeLists.txt").read_text() == cmake("1.1")
    patchq("export")
    patchq("check")
    assert sorted(path.name for path in (rock.path / "patches").iterdir()) == ["mainline", "third-party"]


def test_an_in_place_export_follows_a_resolved_bump_and_its_undo(patchq, projects):
    projects.add("a", "conflict", recipe("\nV={version}") + "\nexport: {out: patches, format: in-place}")
    (file := patchq.root / "lib.mk").write_bytes(b"\xef\xbb\xbfV=v1\r\n")
    patchq("export")
    before = patchq.files("patches")
    patchq("bump", code=1)
    projects.resolve("a")
    patchq("rebase", "a", "--continue")
    assert file.read_bytes() == b"\xef\xbb\xbfV=v2\r\n"
    assert "gets the patches of a@v1" in " ".join(patchq("export", "--version", "v1").stderr.split())
    patchq("export")
    assert patchq.files("patches") != before
    assert "Next: patchq export" in patchq("undo").stdout
    patchq("export")
    assert patchq.files("patches") == before


def test_what_the_new_release_folder_lacks_is_named(sdk):
    sdk("migrate", ".", code=1)
    (sdk.root / "patches/rocm-6.1.2/unknown/0003-link.patch").symlink_to("../own/0002-extra.patch")
    Repo(sdk.root).write({"patches/rocm-6.2.0/own/notes": "left over\n"})
    (script := sdk.root / "patches/rocm-6.1.2/unknown/apply.sh").write_text("#!/bin/sh\n")
    script.chmod(0o755)
    warnings = " ".join(sdk.json("bump", "--group", "rocm")["projects"][0]["build_warnings"])
    assert "`chmod +x` on these: patches/rocm-6.2.0/unknown/apply.sh" in warnings
    assert "unknown/0003-link.patch" in warnings and "already had own," in warnings
