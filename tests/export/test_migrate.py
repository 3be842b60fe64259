import hashlib
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.export.consumers import clone, git_am, names
from tests.support.repo import Repo, numbered
from tests.upstream.test_archives import FILES, edit, pack


def states(report):
    return {queue["project"]: queue["state"] for queue in report["queues"]}


@pytest.fixture
def patches(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered(), "dos.txt": b"a\r\nb\r\n"}, tag="rocm-6.1.2")
    upstream.git("tag", "v3")
    return patchq.queue(
        upstream, "v3", {"First One": {"a.txt": numbered(n5="five")}, "Dos": {"dos.txt": b"a\r\nB\r\n"}}
    )


@pytest.fixture
def sdk(tmp_path, upstream, patches):
    checkout = Repo(tmp_path / "sdk")
    url = "BINFO_APP_UPSTREAM_REPO_URL"
    checkout.write(
        {
            "binfo/build_version.sh": "export A=6\nexport UPSTREAM_REPO_VERSION_TAG_DEFAULT=rocm-${A}.1.2\n",
            "binfo/core/1.binfo": f"BINFO_APP_NAME=upstream\n{url}={tmp_path}/${{BINFO_APP_NAME}}\n"
            f"#BINFO_APP_UPSTREAM_REPO_VERSION_TAG=old\ntouch {tmp_path}/ran\n",
            "binfo/extra/2.binfo": f'BINFO_APP_NAME="own"\r\n{url}="{upstream.path}"\r\n'
            "BINFO_APP_UPSTREAM_REPO_VERSION_TAG=v3 # newer\r\n",
            "binfo/extra/3.binfo": f"BINFO_APP_NAME=late\n{url}={tmp_path}/late\n",
            "binfo/extra/4.binfo": f"BINFO_APP_NAME=computed\n{url}=$(touch {tmp_path}/ran)\n",
            "patches/rocm-6.2.0/upstream/0001-x.patch": "for another release",
        }
    )
    for name in ("upstream", "own", "late", "computed", "debug"):
        shutil.copytree(patches[0], checkout.path / "patches/rocm-6.1.2" / name)
    return checkout.path


def test_a_dry_run_shows_the_plan_and_writes_nothing(patchq, sdk):
    said = patchq("migrate", sdk, "--dry-run", code=1).stdout
    assert "own@v3: 2 patches on v3" in said and "../sdk/patches/rocm-6.1.2" in said
    assert list(patchq.root.iterdir()) == []


def test_rocm_sdk_builder_needs_no_change(patchq, sdk, upstream, patches, tmp_path):
    before = names(sdk)
    failed = dict.fromkeys(["computed", "debug"], "failed")
    first = patchq.json("migrate", sdk, code=1)
    assert states(first) == {**failed, "late": "failed", "own": "imported", "upstream": "imported"}
    assert [project["name"] for project in patchq.json("list")["projects"]] == ["own", "upstream"]
    shutil.copytree(upstream.path, tmp_path / "late")
    second = patchq.json("migrate", sdk, code=1)
    assert states(second) == {**failed, "late": "imported", "own": "present", "upstream": "present"}
    assert names(sdk) == before and not (tmp_path / "ran").exists()
    originals = patchq.files(sdk)
    assert "warning" not in patchq("export").stderr
    assert patchq.files(sdk) == originals
    for name in ("upstream", "own", "late"):
        built = clone(upstream, "v3")
        built.git("am", "--keep-cr", *sorted((sdk / "patches/rocm-6.1.2" / name).iterdir()))
        assert built.tree() == upstream.tree(patches[1])
    patchq("export", "--check")


def test_an_original_edited_after_the_migration_is_kept(patchq, sdk):
    patchq("migrate", sdk, code=1)
    file = sdk / "patches/rocm-6.1.2/own/0002-Dos.patch"
    file.write_bytes(file.read_bytes() + b"A note\n")
    patchq("export")
    assert file.read_bytes().endswith(b"A note\n")


def test_therock_s_submodules_and_archives(patchq, upstream, patches, tmp_path):
    rock = Repo(patchq.root)
    rock.git("init", "-q")
    rock.git("submodule", "add", "-q", "--name", "hipLib", "../upstream", "libs/hip")
    shutil.copytree(patches[0], rock.path / "patches/amd-mainline/hipLib")
    archive = pack(tmp_path / "v0.8.0/yaml-cpp-0.8.0.tar.gz", FILES)
    for name, digest in {
        "yaml-cpp": hashlib.sha256(archive.read_bytes()).hexdigest(),
        "forged": "0" * 64,
    }.items():
        call = (
            f'therock_subproject_fetch(x\n  # URL old (mirrored)\n  URL "{archive}"\n'
            f"  URL_HASH SHA256={digest}\n"
            f"  PATCH_COMMAND apply.py ${{CMAKE_SOURCE_DIR}}/patches/third-party/{name}\n)\n"
        )
        text = edit(tmp_path, "one", "src/a.c", 5, "line").read_text().replace("number 4", "changed")
        rock.write(
            {f"third-party/deep/{name}/CMakeLists.txt": call, f"patches/third-party/{name}/a.diff": text}
        )
    rock.commit("Start")
    report = patchq.json("migrate", ".", code=1)
    assert states(report) == {"hipLib": "imported", "yaml-cpp": "imported", "forged": "failed"}
    assert "v{version}/yaml-cpp-{version}.tar.gz" in report["queues"][-1]["upstream"]
    patchq("export")
    assert names(rock.path / "patches/third-party/yaml-cpp") == ["a.diff"]
    built = clone(upstream, "v3")
    built.git("am", "--keep-cr", *sorted((rock.path / "patches/amd-mainline/hipLib").iterdir()))
    assert built.tree() == upstream.tree(patches[1])
    patchq("check")


def test_therock_s_pytorch_layout(patchq, upstream, patches, monkeypatch):
    # The stage runs `python`, which the build's virtual environment has and a bare system may lack.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    home = Repo(patchq.root / "external-builds/pytorch")
    script = f'THIS_MAIN_REPO_NAME = "vision"\nadd(default="{upstream.path}/.git")\n'
    home.write({"vision_repo.py": script, "../../.gitmodules": ""})
    stage = shutil.copytree(patches[0], home.path / "patches/vision/v3/vision/hipified")
    (stage / "0001-First-One.patch").rename(stage / "0000-First-One.patch")
    assert "--run-stages" in patchq.json("migrate", ".", code=1)["queues"][0]["reason"]
    patchq("migrate", ".", "--run-stages")
    patchq("export", "--run-stages")
    assert names(stage) == ["0001-First-One.patch", "0002-Dos.patch"]
    assert git_am(clone(upstream, "v3"), stage).tree() == upstream.tree(patches[1])


def test_any_other_folder_is_refused(patchq, tmp_path):
    assert "no checkout of" in " ".join(patchq("migrate", tmp_path, code=2).stderr.split())
    assert list(patchq.root.iterdir()) == []
