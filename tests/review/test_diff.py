import shutil

import pytest

from patchq.series.matching import out_of_order
from tests.review.conftest import changed_lines, changes
from tests.support.cli import Patchq
from tests.support.repo import Repo, numbered


def test_a_bump_that_moves_offsets_and_context_modifies_nothing(desk, four):
    files = {
        "a": "header\n" * 9 + numbered(word="a"),
        "b": numbered(word="b", n18="new context"),
        "c": numbered(word="c", n19="so near that git conflicts"),
        "d": None,
        "moved/d": numbered(word="d"),
    }
    desk.upstream.commit("Move things", files, tag="v2")
    refreshed = {}
    for path in ("a", "b", "c", "moved/d"):
        name = path[-1]
        text = files[path].replace(f"{name} number 20", f"fixed {name}")
        refreshed[name] = desk.patch(f"Fix {name}", {path: text}, on="v2")
    desk.series(refreshed, base="v2")
    review = desk.review()
    assert changes(review) == dict.fromkeys("abcd", "unchanged")
    assert not any(patch["notes"] or patch["details"] for patch in review.values())


def test_a_modified_patch_shows_source_without_upstreams_movement(desk, four):
    moved = {"n3": "upstream far away", "n19": "upstream next door", "n20": "a number 20, reworded"}
    desk.upstream.commit("Work", {"a": numbered(word="a", **moved)}, tag="v2")
    better = desk.patch("Fix a", {"a": numbered(word="a", **moved | {"n20": "fixed better"})}, on="v2")
    desk.series(four | {"a": better}, base="v2")
    review = desk.review()
    assert changes(review) == {"a": "modified", "b": "unchanged", "c": "unchanged", "d": "unchanged"}
    assert changed_lines(review["a"]) == ["-fixed a", "+fixed better"]


def test_the_same_lines_in_another_place_are_a_modification(desk):
    desk.series({"guard": desk.patch("Guard", {"a": numbered(word="a", n5="a number 5\nguard()")})})
    desk.commit()
    desk.series({"guard": desk.patch("Guard", {"a": numbered(word="a", n30="a number 30\nguard()")})})
    assert changed_lines(desk.review()["guard"]) == ["-guard()", "+guard()"]


def test_renames_moves_keys_and_messages(desk, four):
    reworded = four["c"].replace(b"Why it is needed.", b"A better reason.")
    desk.series(
        {"d": four["d"], "first": four["a"], "b": four["b"], "c": reworded}, keys={"b": "arch: [gfx1151]"}
    )
    review = desk.review()
    assert changes(review) == {"d": "moved", "first": "unchanged", "b": "modified", "c": "modified"}
    assert review["first"]["old_name"] == "a"
    assert (review["b"]["changed"], review["b"]["details"]) == (["keys"], ["Key arch: gfx1151"])
    assert review["c"]["changed"] == ["message"]
    assert changed_lines(review["c"]) == ["-Why it is needed.", "+A better reason."]


@pytest.mark.parametrize(
    ("places", "moved"), [([], set()), ([0, 1, 2], set()), ([1, 2, 3, 0], {0}), ([0, 4, 1, 2, 3], {4})]
)
def test_only_what_really_moved_counts(places, moved):
    assert out_of_order(places) == moved


def test_only_content_proves_a_landing(desk, four):
    landing = desk.upstream.commit("Take the fix", {"a": numbered(word="a", n20="fixed a")})
    decoy = desk.upstream.commit("Fix b", {"other": "unrelated\n"})
    desk.upstream.commit("Rework c", {"c": numbered(word="c", n20="something else")}, tag="v2")
    url = "https://github.com/example/lib.git"
    desk.patchq.start(url)
    desk.repo.write({"upstream-map.local.yaml": f"clones:\n  {url}: '{desk.upstream.path}'\n"})
    forged = f"rebased_from: v1\ndropped:\n  - {{name: b, upstream_commit: {decoy}}}\n"
    desk.series({"d": four["d"]}, version="v2", extra=forged)
    (series,) = desk.patchq.json("diff")["series"]
    review = {patch["name"]: patch for patch in series["patches"]}
    assert changes(review) == {"a": "upstreamed", "b": "removed", "c": "removed", "d": "unchanged"}
    assert review["a"]["commit_url"] == f"https://github.com/example/lib/commit/{landing}"
    assert "has not landed and still applies" in review["b"]["notes"][0]
    assert "no proof" in review["b"]["notes"][0]
    assert "conflicts in c" in review["c"]["notes"][0]
    assert (series["version"], series["compared_with"]) == ("v2", "v1")
    assert series["compare_url"].endswith(f"/compare/{desk.upstream.rev('v1')}...{desk.upstream.rev('v2')}")
    assert changes(desk.review("lib@v1", "lib@v2")) == changes(review)


def test_a_partly_landed_patch_is_modified(desk):
    desk.series({"two": desk.patch("Two", {"a": numbered(word="a", n5="first fix()", n30="second fix()")})})
    desk.commit()
    desk.upstream.commit("Half", {"a": numbered(word="a", n5="first fix()")}, tag="v2")
    desk.patchq("rebase", "lib", "--onto", "v2")
    patch = desk.review()["two"]
    assert patch["change"] == "modified"
    assert "1 of 2 hunks landed" in patch["details"][0]


@pytest.mark.parametrize(("keys", "is_lost"), [({}, False), ({"a": "arch: [gfx1151]"}, True)])
def test_a_folded_patch_is_lost_only_to_builds_that_miss_it(desk, four, keys, is_lost):
    both = desk.patch("Fix a", {name: numbered(word=name, n20=f"fixed {name}") for name in "ab"})
    desk.series({"a": both, "c": four["c"], "d": four["d"]}, keys=keys)
    patch = desk.review()["b"]
    assert (patch["change"], bool(patch["notes"])) == ("removed", is_lost)


def test_removed_versions_and_projects(desk, four):
    desk.upstream.commit("Take a", {"a": numbered(word="a", n20="fixed a")}, tag="v2")
    desk.series({"b": four["b"], "c": four["c"]}, version="v2")
    assert changes(desk.review())["d"] == "removed"  # compared with v1, though nothing names it
    desk.commit()
    shutil.rmtree(desk.patchq.root / "series/lib/v1")
    review = desk.review()
    assert changes(review) == {"a": "upstreamed", "b": "removed", "c": "removed", "d": "removed"}
    assert [name for name, patch in review.items() if patch["notes"]] == ["d"]
    desk.commit()
    desk.repo.write({"upstream-map.yaml": "format: 1\n"})
    assert all("has not landed" in patch["notes"][0] for patch in desk.review().values())


def test_an_unreachable_upstream_leaves_a_review_from_the_text(desk, four):
    desk.series({"a": four["a"].replace(b"+fixed a", b"+mended a"), "b": four["b"], "c": four["c"]})
    desk.patchq.start((desk.upstream.path.parent / "gone").as_uri())
    done = desk.patchq("diff")
    assert "text alone" in done.stderr
    assert "url is now" in done.stdout
    review = desk.review()
    assert changed_lines(review["a"]) == ["-fixed a", "+mended a"]
    assert review["d"]["notes"]


def test_unchanged_series_open_no_upstream(desk, four):
    desk.upstream.path.rename(desk.upstream.path.with_name("gone"))
    done = desk.patchq("diff")
    assert (done.stdout, done.stderr) == ("No series changed.\n", "")


def test_broken_files_hide_no_other_change(desk, four):
    better = desk.patch("Fix c", {"c": numbered(word="c", n20="better")})
    desk.series(four | {"a": four["a"].replace(b" a number 19", b" wrong"), "b": b"no patch\n", "c": better})
    desk.repo.write({"series/lib/v0/series.yaml": "base: [\n"})
    broken, series = desk.patchq.json("diff")["series"]
    assert "can't be read" in broken["warnings"][0]
    a, b, c, _ = series["patches"]
    assert "doesn't apply" in a["notes"][0]
    assert "can't be read" in b["notes"][0]
    assert changed_lines(c) == ["-fixed c", "+better"]


def test_no_revisions_stage_runs_without_consent(desk, four, tmp_path):
    ran = tmp_path / "ran"
    desk.patchq.start(desk.upstream.path, extra=f"stages: {{made: [git, init, '{ran}']}}")
    desk.series(four, keys={"d": "stage: made"})
    desk.commit()
    desk.patchq.start(desk.upstream.path)
    desk.series(four)
    assert desk.review()["d"]["details"] == ["Key stage: base (was made)"]
    assert not ran.exists()


def test_ranges_in_a_subfolder_of_a_sha256_repository(desk, four, tmp_path):
    outer = Repo(tmp_path / "outer")
    outer.path.mkdir()
    outer.git("init", "-q", "-b", "main", "--object-format=sha256")
    outer.commit("Before the workspace", {"README": "x\n"})
    inner = Patchq(outer.path / "third party")
    shutil.copytree(desk.patchq.root, inner.root, ignore=shutil.ignore_patterns(".git"), dirs_exist_ok=True)
    outer.commit("Add it")
    listing = "third party/series/lib/v1/series.yaml"
    lines = (outer.path / listing).read_text().splitlines(keepends=True)
    outer.git("checkout", "-q", "-b", "topic@home")
    outer.commit("Drop d", {listing: "".join(lines[:-1])})
    outer.git("checkout", "-q", "main")
    outer.commit("Drop a", {listing: "".join(lines[:3] + lines[4:])})

    def news(*args):
        patches = inner.json("diff", *args)["series"][0]["patches"]
        return {patch["name"]: patch["change"] for patch in patches if patch["change"] != "unchanged"}

    assert news("main...topic@home") == {"d": "removed"}
    assert news("main..topic@home") == news("main", "topic@home") == {"a": "added", "d": "removed"}
    assert news("HEAD~2") == dict.fromkeys("bcd", "added")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["nowhere"], "no revision 'nowhere'"),
        (["lib@v1", "HEAD"], "not one of each"),
        (["lib@v1", "lib@v9"], "no version 'v9'"),
        (["other@v1", "lib@v1"], "no project 'other'"),
        (["--json", "--format", "html"], "exclude each other"),
    ],
)
def test_bad_usage(desk, args, words):
    desk.series({})
    desk.commit()
    assert words in desk.patchq("diff", *args, code=2).stderr


def test_lines_that_upstream_deleted_around_a_conflict_do_not_show(desk, four):
    gone = {f"n{number}": None for number in range(15, 26)}
    desk.upstream.commit("Move a table", {"a": numbered(word="a", **gone), "table": "rows\n"}, tag="v2")
    desk.series(four | {"a": desk.patch("Fix a", {"table": "rows\nfixed a\n"}, on="v2")}, base="v2")
    assert changed_lines(desk.review()["a"]) == ["-fixed a", "+fixed a"]


def test_binary_files_and_files_that_upstream_deleted(desk, four):
    def patches(data):
        return {"blob": desk.patch("Blob", {"k.co": b"\0" + data})}

    desk.series(patches(b"one") | {"a": desk.patch("Fix", {"a": "ours\n", "b": "ours\n"})})
    desk.commit()
    desk.upstream.commit("Delete a", {"a": None}, tag="v2")
    desk.series(patches(b"two") | {"a": desk.patch("Fix", {"b": "ours\n"}, on="v2")}, base="v2")
    review = desk.review()
    assert changes(review) == {"blob": "modified", "a": "modified"}
    assert "Binary files" in review["blob"]["diffs"][0]["diff"]
    assert "removed or replaced" in review["a"]["diffs"][0]["title"]
