"""Whatever a command removes, it names, and it can be brought back."""

# ruff: noqa: F811 (fixtures of other folders)
import pytest

from tests.editing.conftest import base, series_of, work  # noqa: F401
from tests.export.test_migrate import patches, sdk  # noqa: F401
from tests.submit.conftest import lib  # noqa: F401
from tests.support.direct import carry
from tests.support.github_fake import github  # noqa: F401
from tests.support.repo import numbered

ONTO = ("rebase", "lib", "--version", "v1", "--onto", "v2")


def set_aside(patchq):
    return list(patchq.files(".patchq/set-aside").values())


def records(patchq, version):
    return {record["name"]: record for record in series_of(patchq, version).get("dropped", ())}


@pytest.fixture
def two(patchq, upstream, base):
    carry(patchq, upstream, {"one": {"a.txt": numbered(n5="one")}, "two": {"two.txt": "two\n"}})
    upstream.commit("Later", {"later.txt": "later\n"}, tag="v2")


def test_saved_commits_stay_on_a_branch_after_undo(patchq, two, work):
    patchq("checkout", "lib", work.path)
    mine = work.commit("mine", {"mine.txt": "mine\n"})
    patchq("save", work.path)
    patchq("undo")
    assert "--force" in patchq("save", work.path, code=1).stderr
    said = patchq("checkout", "lib", work.path, "--force").stdout
    assert work.git("branch", "--contains", mine) == f"unsaved-{mine[:8]}"
    assert f"unsaved-{mine[:8]}" in said


def test_force_names_a_versions_own_patch_before_and_records_it_after(patchq, upstream, two):
    patchq(*ONTO)
    carry(patchq, upstream, {"own": {"own.txt": "own\n"}, "spent": {"spent.txt": "spent\n"}}, base="v2")
    patchq("drop", "lib", "spent", "two", "--reason", "not on v2")
    file = patchq.root / "series/lib/v2/one.patch"
    file.write_bytes(file.read_bytes().replace(b"+one", b"+edited"))
    before = patchq.files("series/lib/v2")
    assert "lacks: own" in patchq(*ONTO, code=2).stderr
    assert "will lose them: own" in patchq(*ONTO, "--force", "--dry-run").stderr
    said = patchq(*ONTO, "--force").stderr
    assert all(words in said for words in ("removes own", "replaces one", "brings back two"))
    assert records(patchq, "v2").keys() == {"own", "spent"}
    assert "replaced" in records(patchq, "v2")["own"]["reason"]
    assert set(before.values()) <= set(set_aside(patchq))


def test_a_dropped_patch_can_be_imported_from_its_copy(patchq, two):
    before = patchq.files()["lib/v1/two.patch"]
    place = patchq("drop", "lib", "two").stderr.split()[-1]
    patchq("import", "lib", f"{place}/series/lib/v1/two.patch")
    assert patchq.files()["lib/v1/two.patch"] == before


def test_undo_names_and_keeps_what_it_removes(patchq, two):
    before = patchq.files()
    assert "removed series/lib/v1/two.patch" in patchq("undo").stdout
    assert set(before.values()) <= set(set_aside(patchq))


def test_a_rebase_in_place_keeps_what_cancels_and_what_is_dropped_in_bulk(patchq, upstream, base):
    subjects = {"try": {"a.txt": numbered(n5="tried")}, "back": {"a.txt": numbered()}}
    carry(patchq, upstream, subjects | {f"ci-{n}": {f"{n}.yml": "ci\n"} for n in (1, 2)})
    upstream.commit("Later", {"later.txt": "later\n"}, tag="v2")
    before = patchq.files()
    said = patchq(*ONTO, "--in-place", "--drop", "ci-*").stdout
    assert records(patchq, "v1").keys() == {"try", "back", "ci-1", "ci-2"}
    assert all(name in said for name in records(patchq, "v1"))
    assert set(before.values()) <= set(set_aside(patchq))


def test_export_warns_of_a_file_that_is_not_listed(patchq, two):
    (patchq.root / "series/lib/v1/stray.patch").write_bytes(patchq.files()["lib/v1/two.patch"])
    assert "warning: the export lacks stray.patch" in patchq("export").stderr


def test_export_force_keeps_an_edited_file(patchq, two):
    patchq("export")
    (patchq.root / "build/patches/lib/0001-one.patch").write_bytes(b"edited\n")
    assert "0001-one.patch" in patchq("export", "--force").stderr
    assert set_aside(patchq) == [b"edited\n"]


def test_export_force_keeps_a_branchs_commits(patchq, upstream, two):
    upstream.git("branch", "ours", "v2")
    said = patchq("export", "--branch", "ours", "--out", upstream.path, "--force").stderr
    assert upstream.rev(said.splitlines()[0].split()[-1]) == upstream.rev("v2")


def test_the_first_export_keeps_the_originals_that_migrate_took_in(patchq, upstream, sdk):
    patchq.start(upstream.path, "own", "export: {out: ../sdk/patches/rocm-6.1.2, format: plain}")
    folder = sdk / "patches/rocm-6.1.2/own"
    originals = {file.name: file.read_bytes() for file in folder.iterdir()}
    patchq("migrate", sdk, code=1)
    said = patchq("export", "own").stderr
    assert all(name in said for name in originals)
    assert set(originals.values()) == set(set_aside(patchq))


def test_overwriting_a_pull_request_keeps_the_others_change(patchq, lib):
    lib.carry().send("fix")
    reviewer = lib.review_clone()
    theirs = reviewer.commit("Tidy up", {"b.txt": numbered(word="other", n3="tidied")})
    reviewer.git("push", "-q")
    lib.edit("fixed routine", "better routine")
    assert theirs[:12] in lib.send("fix", "--overwrite", theirs).stderr
    patchq("import", "lib", *(patchq.root / ".patchq/set-aside").glob("*/0002-tidy-up.patch"))
    assert b"+tidied" in patchq.files()["lib/v1/tidy-up.patch"]
