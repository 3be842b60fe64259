import pytest

from patchq.model.mail import Message, PatchText
from patchq.model.project import Project
from patchq.model.series import PatchEntry, UpstreamPlan
from patchq.review.texts import patch_notes
from patchq.series.stack import Patch

PLAN = UpstreamPlan(local_only="ours")


def notes(path="a.c", old="x", new="y", body="Why.", watch=(), **keys):
    diff = f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-{old}\n+{new}\n"
    patch = Patch(PatchEntry("p", **{"upstream": PLAN} | keys), PatchText(Message("S", body), diff.encode()))
    return {note.kind: note.text for note in patch_notes(patch, [Project("lib", "url", watch=watch)])}


@pytest.mark.parametrize(
    ("pattern", "path", "is_watched"),
    [
        (".ci/docker/**", ".ci/docker/common/install.sh", True),
        (".ci/docker", ".ci/docker/build.sh", True),
        ("requirements.txt", "tools/requirements.txt", True),
        ("**/setup.py", "setup.py", True),
        ("requirements.txt", "dev-requirements.txt", False),
        (".ci/docker/**", ".ci/dockerfile", False),
    ],
)
def test_watched_paths(pattern, path, is_watched):
    assert (path in notes(path, watch=(pattern,)).get("watch", "")) == is_watched


@pytest.mark.parametrize(
    ("path", "old", "new", "is_noted"),
    [
        ("CMakeLists.txt", "set(T gfx90a;gfx942)", "set(T gfx90a;gfx942;gfx1151)", True),
        ("CMakeLists.txt", "set(T gfx90a;gfx942)", "set(T gfx942)", True),
        ("build.py", "default='all'", "default='gfx1100'", True),
        ("CMakeLists.txt", "set(T gfx90a)", "set(T gfx90a gfx1150 gfx1151)", False),
        ("CMakeLists.txt", "set(T gfx90a)", "set(U gfx90a)", False),
        ("CMakeLists.txt", "if(A)", 'if(A STREQUAL "gfx1151")', False),
        ("device.cpp", "x", 'names.push_back("gfx1151");', False),
    ],
)
def test_one_target_in_a_shared_default(path, old, new, is_noted):
    assert ("arch" in notes(path, old, new)) == is_noted
    assert not notes(path, old, new, arch=("gfx1151",))


def test_a_submodule_pointer_is_named():
    found = notes("third_party/ck", f"Subproject commit {'1' * 40}", f"Subproject commit {'2' * 40}")
    assert "third_party/ck" in found["submodule"]


def test_trailers_are_no_description():
    assert set(notes(body="Signed-off-by: A <a@example.org>", upstream=UpstreamPlan())) == {
        "description",
        "plan",
    }


def test_a_change_cannot_unwatch_itself(desk):
    desk.patchq.start(desk.upstream.path, extra="watch: [a]")
    desk.commit()
    desk.patchq.start(desk.upstream.path)
    desk.series({"sly": desk.patch("Sly", {"a": "replaced\n"})})
    report = desk.patchq.json("diff")
    assert report["series"][0]["patches"][0]["notes"] == ["It touches the watched path a."]
    assert report["map_changes"] == ["lib: watch is now unset (was a)"]


def test_many_notes_are_counted_and_can_all_be_listed(desk):
    patches = {f"p{n}": desk.patch(f"Add {n}", {f"new{n}": "x\n"}, body="") for n in range(12)}
    desk.series(patches)
    short = desk.patchq("check", "--offline").stdout
    assert "12 notes of the kind description" in short and "lib@v1 (12)" in short
    assert "p11" not in short and "--all-notes" in short
    assert ", ".join(patches) in desk.patchq("check", "--offline", "--all-notes").stdout
    assert [note["patch"] for note in desk.patchq.json("check", "--offline")["notes"]] == list(patches)


def test_a_patch_that_may_be_lost_is_named_among_many_notes(desk):
    desk.series({f"p{n}": desk.patch(f"Add {n}", {f"new{n}": "x\n"}) for n in range(12)})
    desk.commit()
    desk.series({})
    report = desk.patchq("check", "--offline", "--since", "HEAD").stdout
    assert all(f"p{n}" in report for n in range(12)) and "--all-notes" not in report
