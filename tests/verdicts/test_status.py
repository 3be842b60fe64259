import pytest

from tests.support.cli import verdicts
from tests.support.direct import carry
from tests.support.repo import Repo, numbered

FIX = "retry the upload when the socket closes"
PATCHES = {"landed": {"src/a.txt": numbered(n10=FIX)}, "kept": {"src/a.txt": numbered(n10=FIX, n30="ours")}}


@pytest.fixture(autouse=True)
def base(upstream):
    upstream.commit("Start", {"src/a.txt": numbered()}, tag="v1")


@pytest.mark.parametrize("remote", [False, True])
def test_the_landing_and_its_first_release(patchq, upstream, remote):
    carry(patchq.start(upstream.url if remote else upstream.path), upstream, PATCHES)
    patchq("status", "--exit-code")
    landing = upstream.commit("Fix", PATCHES["landed"], tag="ciflow/rocm/12")
    before = patchq.files()
    assert patchq.json("status", "--exit-code", code=1)["series"][0]["patches"][0]["released_in"] is None
    for tag in ("v1.9-rc1", "v1.9", "v1.10"):
        upstream.commit("Release", tag=tag)
    first, again = patchq.json("status"), patchq.json("status")
    patch = first["series"][0]["patches"][0]
    assert (patch["verdict"], patch["upstream_commit"], patch["released_in"]) == (
        "upstreamed",
        landing,
        "v1.9",
    )
    assert again == first
    assert patchq.files() == before
    assert f"landed in {landing[:12]}" in patchq("show", "lib", "landed").stdout


def test_a_hand_edit_is_seen_by_the_next_status(patchq, upstream):
    carry(patchq, upstream, {"landed": PATCHES["landed"]})
    upstream.commit("Fix", PATCHES["landed"])
    assert verdicts(patchq.json("status")["series"][0]) == {"landed": "upstreamed"}
    file = patchq.root / "series/lib/v1/landed.patch"
    file.write_bytes(file.read_bytes().replace(FIX.encode(), b"another idea"))
    assert verdicts(patchq.json("status")["series"][0]) == {"landed": "conflict"}


def test_one_unreachable_upstream_hides_no_other(patchq, upstream, tmp_path):
    carry(patchq, upstream, PATCHES)
    lost = Repo(tmp_path / "lost")
    upstream.git("clone", "-q", ".", lost.path)
    patchq("add", "lost", "--url", lost.url, "--branch", "main")
    patchq("import", "lost", patchq.queue(upstream, "v1", PATCHES)[0], "--base", "v1")
    patchq("status")
    lost.path.rename(tmp_path / "elsewhere")
    good, bad = patchq.json("status", code=3)["series"]
    assert (len(good["patches"]), good["error"]) == (2, None)
    assert lost.url in bad["error"]
    assert "last fetched" in patchq("status", "--offline").stderr


@pytest.mark.parametrize("lands", ["before the move", "after the move"])
def test_a_project_is_followed_into_a_monorepo(patchq, upstream, tmp_path, lands):
    mono = Repo.create(tmp_path / "mono")
    carry(
        patchq.start(
            upstream.path, extra=f"moved_to: {{url: '{mono.url}', branch: main, subdir: projects/lib}}"
        ),
        upstream,
        PATCHES,
    )
    if lands == "before the move":
        landing = upstream.commit("Fix", PATCHES["landed"])
    mono.commit(
        "Import",
        {"projects/lib/src/a.txt": (upstream.path / "src/a.txt").read_bytes(), "src/a.txt": "other\n"},
    )
    if lands == "after the move":
        landing = mono.commit("Fix", {"projects/lib/src/a.txt": numbered(n10=FIX)})
    series = patchq.json("status")["series"][0]
    assert verdicts(series) == {"landed": "upstreamed", "kept": "applies"}
    assert series["patches"][0]["upstream_commit"] == landing
    tree = patchq.json("rebase", "lib", "--moved", "--onto", "main", "--as", "v2")["tree"]
    assert b"+++ b/projects/lib/src/a.txt" in patchq.files()["lib/v2/kept.patch"]
    assert "warning" not in patchq("status", "--version", "v2").stderr
    mono.commit("Expected", {"projects/lib/src/a.txt": numbered(n10=FIX, n30="ours")})
    assert tree == mono.tree()
    assert verdicts(patchq.json("status", "--version", "v2")["series"][0]) == {"kept": "upstreamed"}
