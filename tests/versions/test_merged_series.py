"""`restack` resolves git's conflict in series.yaml."""

import pytest

from tests.bump.test_sharing import in_git
from tests.support.repo import numbered

PATH = "series/lib/v1/series.yaml"
STYLES = ["merge", "diff3", "zdiff3"]


@pytest.fixture
def team(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    patchq.carry(upstream, "v1", {name: {name: "new\n"} for name in ("first", "second", "third")})
    return Team(in_git(patchq), upstream)


class Team:
    def __init__(self, clone, upstream):
        self.patchq, self.upstream, self.file = clone, upstream, clone.root / PATH

    def add(self, name, *options, **lines):
        self.patchq.carry(self.upstream, "v1", {name: {"a.txt": numbered(**lines)}}, *options)

    def edit(self, old, new):
        assert old in self.file.read_text()
        self.file.write_text(self.file.read_text().replace(old, new))

    def merge(self, ours, theirs, style="merge", *, is_staged=False):
        repo = self.patchq.repo
        for branch, change in (("theirs", theirs), ("ours", ours)):
            repo.git("switch", "-qc", branch, "main")
            change()
            repo.commit(branch)
        with pytest.raises(AssertionError, match="CONFLICT"):
            repo.git("-c", f"merge.conflictStyle={style}", "merge", "theirs")
        if is_staged:  # git then no longer has the base
            repo.git("add", "-A")

    def patches(self):
        (series,) = self.patchq.json("list")["series"]
        return {patch["name"]: patch["arch"] for patch in series["patches"]}


@pytest.mark.parametrize("style", STYLES)
def test_both_patches_stay_and_fit_together_in_one_step(team, style):
    team.merge(lambda: team.add("mine", n10="mine"), lambda: team.add("yours", n12="yours"), style)
    patchq, before = team.patchq, team.patchq.files()
    for command in (["list"], ["export"], ["rebase", "lib", "--onto", "v1"], ["drop", "lib", "first"]):
        assert "patchq restack lib --version v1" in patchq(*command, code=2).stderr
    assert "patchq restack" in patchq.json("check", code=1)["faults"][0]["hint"]
    assert len(patchq.json("restack", "lib", "--dry-run")["patches"]) == 5 and patchq.files() == before

    assert patchq.json("restack", "lib")["rewritten"] == ["yours"]
    assert list(team.patches()) == ["first", "second", "third", "mine", "yours"]
    patchq("check")
    patchq("undo")
    assert patchq.files() == before


@pytest.mark.parametrize("is_staged", [False, True])
@pytest.mark.parametrize("style", STYLES)
def test_shared_lines_records_and_comments_stay(team, style, is_staged):
    def side(name, line, leaving):
        team.add(name, "--arch", "gfx1151", **{line: name})
        team.patchq("drop", "lib", leaving, "--reason", f"{name} says so")
        team.edit(f"  - file: {name}.patch\n", f"  # above {name}\n  - file: {name}.patch  # beside {name}\n")

    team.merge(
        lambda: side("mine", "n10", "first"),
        lambda: side("yours", "n30", "third"),
        style,
        is_staged=is_staged,
    )
    assert team.patchq.json("restack", "lib")["written"]
    assert team.patches() == {"second": [], "mine": ["gfx1151"], "yours": ["gfx1151"]}
    text = team.file.read_text()
    for name in ("mine", "yours"):
        assert [text.count(part) for part in (f"# above {name}", f"# beside {name}", f"{name} says so")] == [
            1,
            1,
            1,
        ]
    assert text.index("mine.patch") < text.index("# above yours") < text.index("yours.patch")
    team.patchq("check")


@pytest.mark.parametrize(("style", "is_staged"), [("merge", False), ("diff3", True)])
def test_a_key_beside_the_others_new_patch_stays(team, style, is_staged):
    def set_arch():
        team.patchq("set", "lib", "third", "--arch", "gfx90a")

    team.merge(lambda: team.add("mine", n10="mine"), set_arch, style, is_staged=is_staged)
    team.patchq("restack", "lib")
    assert team.patches() == {"first": [], "second": [], "third": ["gfx90a"], "mine": []}


def test_a_rename_beside_the_others_new_patch_stays(team):
    team.merge(lambda: team.add("mine", n10="mine"), lambda: team.patchq("rename", "lib", "third", "last"))
    team.patchq("restack", "lib")
    assert list(team.patches()) == ["first", "second", "last", "mine"]


def test_crlf_stays(team):
    team.merge(lambda: team.add("mine", n10="mine"), lambda: team.add("yours", n30="yours"))
    team.file.write_bytes(team.file.read_bytes().replace(b"\n", b"\r\n"))
    team.patchq("restack", "lib")
    assert team.file.read_bytes().endswith(b"  - file: mine.patch\r\n  - file: yours.patch\r\n")


def test_patches_that_conflict_stop_as_in_a_rebase(team):
    team.merge(lambda: team.add("mine", n10="mine"), lambda: team.add("yours", n10="yours"))
    assert not team.patchq.json("restack", "lib", code=1)["written"]
    team.patchq("rebase", "lib", "--share", code=1)
    team.patchq.repo.commit("Merge")
    other = team.patchq.clone("other")
    other("rebase", "lib", "--take", "patch")
    assert b"-mine\n+yours" in other.files()["lib/v1/yours.patch"]


def test_a_real_clash_is_named_and_changes_nothing(team):
    def side(arch):
        return lambda: team.patchq("set", "lib", "third", "--arch", arch)

    team.merge(side("gfx90a"), side("gfx1151"))
    before = team.patchq.files()
    error = " ".join(team.patchq("restack", "lib", code=2).stderr.split())
    assert "differ in `arch` of the patch third" in error and team.patchq.files() == before


def test_two_patches_of_one_name_are_not_mixed(team):
    def side(line, other):
        team.add("fix", **{line: "fixed"})
        team.add(other, n20=other)

    team.merge(lambda: side("n10", "mine"), lambda: side("n30", "yours"))
    assert "fix.patch has git's conflict markers too" in team.patchq("restack", "lib", code=2).stderr


@pytest.fixture(params=[(), ("--share",)], ids=["local", "shared"])
def rebasing(team, request):
    """A rebase is pending, with a decision."""
    team.upstream.commit("Go on", {"first": "other\n"}, tag="v2")
    team.patchq(
        "rebase", "lib", "--onto", "v2", "--drop", "second", "--reason", "not now", *request.param, code=1
    )
    if request.param:
        team.patchq.repo.commit("Share")
    return team


def test_a_pending_rebase_goes_on_from_the_mended_series(rebasing):
    team, patchq = rebasing, rebasing.patchq
    team.merge(lambda: team.add("mine", n10="mine"), lambda: team.add("yours", n12="yours"))
    assert "patchq restack" in patchq("rebase", "lib", "--continue", code=2).stderr
    assert patchq.json("restack", "lib")["rewritten"] == ["yours"]
    patchq("rebase", "lib", "--take", "patch")
    assert b"not now" in patchq.files()["lib/v2/series.yaml"] and "lib/v2/yours.patch" in patchq.files()


def test_a_restack_that_stops_names_a_way_past_the_pending_rebase(rebasing):
    team, patchq = rebasing, rebasing.patchq
    team.merge(lambda: team.add("mine", n10="mine"), lambda: team.add("yours", n10="yours"))
    before = patchq.tracked_files()
    assert "patchq rebase lib --abort" in patchq("restack", "lib", code=1).stderr
    assert patchq.tracked_files() == before
    patchq("rebase", "lib", "--abort")
    assert "Stopped at yours" in patchq("restack", "lib", code=1).stdout
    patchq("rebase", "lib", "--take", "patch")
    if "pending/lib/job.yaml" in before:
        patchq.repo.git("checkout", "HEAD", "--", "pending")
        patchq("rebase", "lib", "--take", "patch")
        assert b"not now" in patchq.files()["lib/v2/series.yaml"]
