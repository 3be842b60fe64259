"""Which release a bump goes to, alone and in a group."""

import pytest

from tests.bump.projects import PATCHES
from tests.bump.served import served
from tests.support.repo import numbered


def tag_all(upstream, tags):
    for tag in tags.split():
        upstream.commit(tag, {"version": tag}, tag=tag)


def side_tag(upstream, tag, *parents, date="2001-01-01T00:00:00Z"):
    """Tags a commit that is on no branch."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", date)
        options = [word for parent in parents for word in ("-p", parent)]
        upstream.git("tag", tag, upstream.git("commit-tree", "-m", tag, *options, "HEAD^{tree}"))


@pytest.mark.parametrize(
    ("base", "tags", "wanted"),
    [
        ("0.12b", "0.12.50tp 0.12.1b 0.13b 0.13.50tp", "0.13b"),
        ("lib-2.11.0", "lib-2.14-branch lib-2.14.0rc1 lib-2.14.0 lib-2.15-branch", "lib-2.14.0"),
        ("fs-2.3.0", "fs-2.3.99 fs-2.4.0 fs-2.4.4 fs-2.4.99", "fs-2.4.4"),
        ("1.88", "1.89 1.90", "1.90"),
        ("38", "39", "39"),
        ("20250530", "20250930 20260130", "20260130"),
        ("sdk_612_lib_20241022", "sdk_612_lib_20241223 sdk_700_lib_20250101", "sdk_612_lib_20241223"),
        ("2024-01-31", "2024-02-01", "2024-02-01"),
        ("net3_5_0", "net3_9_0 net3_12_0 net3_13_0rc1", "net3_12_0"),
        ("tool/v1", "tool/v2 other/v3.1.0", "tool/v2"),
        ("pcre2-10.42", "pcre2-10.43 pcre3-1.0", "pcre2-10.43"),
        ("3.3", "3.4 3.4a", "3.4a"),
        ("3.3", "3.4b 3.4", "3.4"),
        ("v1.0", "v1.1 v1.1.post1 v1.2-broken v20300101", "v1.1.post1"),
        ("v2.0-rc1", "v2.0-rc2 v2.0", "v2.0"),
        ("v1.0-stable", "v1.1-stable v1.2-alpha", "v1.1-stable"),
    ],
)
def test_the_base_shows_how_releases_are_named(patchq, projects, base, tags, wanted):
    tag_all(projects.add("a", base=base), tags)
    report = patchq.json("bump")
    assert report["projects"][0]["base"]["ref"] == wanted
    assert f"named like {base}" in report["reasons"]["a"]
    assert patchq.json("bump")["up_to_date"] == ["a"]


@pytest.mark.parametrize("remote", [False, True])
def test_a_commit_follows_its_nearest_release(patchq, projects, remote):
    upstream = projects.add("a", base="v14.3.0", remote=remote)
    tag_all(upstream, "rocm-6.1.2")
    work = upstream.commit("Work", {"b.txt": "b\n"})
    tag_all(upstream, "rocm-6.2.2")
    for ref in (upstream.rev("rocm-6.1.2"), work):
        patchq("rebase", "a", "--onto", ref, "--in-place")
        assert patchq.json("bump", "--dry-run")["projects"][0]["base"]["ref"] == "rocm-6.2.2"


@pytest.mark.parametrize("remote", [False, True])
def test_a_higher_number_from_the_past_is_passed_over(patchq, projects, remote):
    upstream = projects.add("a", base="v9.0", remote=remote)
    side_tag(upstream, "v7.0", "HEAD")
    side_tag(upstream, "v8.0")
    tag_all(upstream, "v2.41 v2.42")
    patchq("rebase", "a", "--onto", "v2.41", "--in-place")
    report = patchq.json("bump", "--dry-run")
    assert report["projects"][0]["base"]["ref"] == "v2.42"
    assert all(f"not {tag}," in report["reasons"]["a"] for tag in ("v7.0", "v8.0", "v9.0"))


def test_renamed_tags_are_a_question_that_holds_up_no_other_project(patchq, projects):
    tag_all(projects.add("a", base="v2.209"), "v2.210 v.2.217")
    projects.add("b", "clean")
    assert "v2.210 or v.2.217" in patchq("bump", "a", code=1).stdout
    assert [one["project"] for one in patchq.json("bump", code=1)["skipped"]] == ["a"]
    assert projects.defaults() == {"a": "v2.209", "b": "v2"}


def test_newer_tags_of_another_product_are_named(patchq, projects):
    tag_all(projects.add("a", base="v1.0"), "v1.1 tool-9.0")
    assert "tool-9.0" in patchq("bump").stderr
    assert projects.defaults() == {"a": "v1.1"}


@pytest.mark.parametrize(
    ("track", "wanted"),
    [
        ("'v4.*'", "v4.3.0"),
        ("['v4.*', '!v4.3.*']", "v4.2.0"),
        ("'!v5*'", "v4.3.0"),
        ("[v4.2*, v.5*]", "v.5.1"),
    ],
)
def test_track(patchq, projects, track, wanted):
    upstream = projects.add("a", keys=f"track: {track}", base="v4.1.0")
    upstream.git("tag", "latest")
    tag_all(upstream, "v4.2.0 v4.3.0 v5.0.0" + (" v.5.1" if wanted == "v.5.1" else ""))
    patchq("bump")
    assert projects.defaults() == {"a": wanted}


def test_archives_go_to_the_newest_release_that_has_one(patchq, upstream, tmp_path):
    for tag, version in {"R_1_0": "1.0", "R_1_1": "1.1", "R_1_2": None, "gui-7.0": "7.0"}.items():
        upstream.commit(tag, {"a.txt": numbered(), "version": tag}, tag=tag)
        if version:
            upstream.git("archive", "--prefix=lib/", "-o", tmp_path / f"lib-{version}.tar", "HEAD")
    with served(tmp_path) as url:
        patchq.start(upstream.path, extra=f"archive: '{url}/lib-{{version}}.tar'")
        patchq("add", "bare", "--archive", f"{url}/lib-{{version}}.tar")
        queue = patchq.queue(upstream, "R_1_0", PATCHES)[0]
        for name in ("lib", "bare"):
            patchq("import", name, queue, "--base", "1.0")
        assert "without history" not in patchq("bump", "--dry-run").stderr
        report = patchq.json("bump")
    assert [one["version"] for one in report["projects"]] == ["1.1"]
    assert "not 1.2" in report["reasons"]["lib"]
    assert "no `url`" in report["skipped"][0]["error"]


def test_a_group_goes_to_the_newest_release_that_all_have(patchq, projects):
    tag_all(projects.add("a", keys="group: g"), "v2 v3 v4")
    unchanged = projects.add("b", keys="group: g", remote=True)
    for tag in ("v2", "v3"):
        unchanged.git("tag", tag)
    tag_all(projects.add("c"), "v2 v5")
    patchq("bump", "--group", "g", "--onto", "v2")
    assert projects.defaults() == {"a": "v2", "b": "v2", "c": "v1"}
    assert "also bumps b" in patchq("bump", "a").stderr
    patchq("bump")
    assert projects.defaults() == {"a": "v3", "b": "v3", "c": "v5"}
    assert "The groups are: g" in patchq("bump", "--group", "h", code=2).stderr


def test_partial_never_splits_a_group(patchq, projects):
    projects.add("a", "conflict", "group: g")
    projects.add("b", "clean", "group: g")
    projects.add("c", "clean")
    patchq("bump", "--partial", code=1)
    assert projects.defaults() == {"a": "v1", "b": "v1", "c": "v2"}
    patchq("rebase", "a", "--drop", "fix")
    assert set(projects.defaults().values()) == {"v2"}


@pytest.mark.parametrize(("track", "wanted"), [("!gui-*", "2.0"), ("!v2.*", "1.1"), ("!*.0", "1.1")])
def test_track_excludes_archives_too(patchq, upstream, tmp_path, track, wanted):
    for version in ("0.9", "1.1", "2.0"):
        upstream.commit(version, {"a.txt": numbered(), "version": version}, tag=f"v{version}")
        upstream.git("archive", "--prefix=lib/", "-o", tmp_path / f"lib-{version}.tar", "HEAD")
    patchq.start(upstream.path, extra=f"archive: '{tmp_path}/lib-{{version}}.tar'\ntrack: '{track}'")
    patchq("import", "lib", patchq.queue(upstream, "v0.9", PATCHES)[0], "--base", "0.9")
    assert patchq.json("bump")["projects"][0]["version"] == wanted


def test_a_group_with_no_release_in_common_says_so(patchq, projects):
    projects.add("a", keys="group: g", base="v3")
    projects.add("b", "clean", "group: g")
    assert "is on v1, v3" in patchq("bump").stderr
    assert projects.defaults() == {"a": "v3", "b": "v1"}
