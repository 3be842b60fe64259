import pytest

from tests.support.direct import carry, dry_run, judged, verdicts_of
from tests.support.repo import numbered

FIX = "retry the upload when the socket closes"
OTHER_FIX = "check the length before copying"


@pytest.fixture(autouse=True)
def base(upstream):
    upstream.commit("Start", {"a.txt": numbered(), "b.txt": numbered(word="row")}, tag="v1")


def test_landed_as_it_is(patchq, upstream):
    carry(patchq, upstream, {"fix": {"a.txt": numbered(n10=FIX)}})
    landing = upstream.commit("Under another subject", {"a.txt": numbered(n10=FIX)})
    upstream.commit("Later", {"a.txt": numbered(n10=FIX, n30="later")})
    result = dry_run(patchq)
    assert (result.patches[0].verdict, result.patches[0].upstream_commit) == ("upstreamed", landing)
    assert result.tree == upstream.tree()


def test_squashed_with_changes_to_both_neighbours(patchq, upstream):
    carry(patchq, upstream, {"fix": {"a.txt": numbered(n10=FIX)}})
    landing = upstream.commit("Big", {"a.txt": numbered(n9="above", n10=FIX, n11="below"), "c.txt": "new\n"})
    assert (judged(patchq).verdict, judged(patchq).upstream_commit) == ("upstreamed", landing)


def test_landed_and_edited_later(patchq, upstream):
    carry(patchq, upstream, {"fix": {"a.txt": numbered(n10=FIX)}})
    landing = upstream.commit("Fix", {"a.txt": numbered(n10=FIX)})
    upstream.commit("Reword", {"a.txt": numbered(n10="something else entirely")})
    found = judged(patchq)
    assert (found.verdict, found.upstream_commit) == ("upstreamed", landing)
    assert [hunk.state for hunk in found.hunks] == ["landed-then-edited"]


def test_landed_on_a_side_branch_names_the_commit_and_not_the_merge(patchq, upstream):
    carry(patchq, upstream, {"fix": {"a.txt": numbered(n10=FIX)}})
    upstream.git("checkout", "-qb", "side")
    landing = upstream.commit("Fix", {"a.txt": numbered(n10=FIX)})
    upstream.git("checkout", "-q", "main")
    upstream.commit("Other", {"a.txt": numbered(n30="other")})
    upstream.git("merge", "-q", "--no-edit", "side")
    assert judged(patchq).upstream_commit == landing


def test_landed_before_the_file_was_renamed(patchq, upstream):
    carry(patchq, upstream, {"fix": {"a.txt": numbered(n10=FIX)}})
    landing = upstream.commit("Fix", {"a.txt": numbered(n10=FIX)})
    upstream.commit("Move", {"a.txt": None, "src/moved.txt": numbered(n10=FIX, n1="top")})
    assert (judged(patchq).verdict, judged(patchq).upstream_commit) == ("upstreamed", landing)


def test_a_change_and_its_fixup_landed_as_one(patchq, upstream):
    draft, final = numbered(n10="retry teh upload"), numbered(n10=FIX)
    carry(patchq, upstream, {"fix": {"a.txt": draft}, "own": {"b.txt": "ours\n"}, "typo": {"a.txt": final}})
    landing = upstream.commit("Squashed", {"a.txt": final})
    result = dry_run(patchq)
    assert verdicts_of(result) == ["upstreamed", "applies", "upstreamed"]
    assert [patch.upstream_commit for patch in result.patches] == [landing, None, landing]


def test_a_fixup_for_one_arch_does_not_prove_the_shared_patch(patchq, upstream):
    draft, final = numbered(n10="retry teh upload"), numbered(n10=FIX)
    upstream.git("tag", "draft", carry(patchq, upstream, {"fix": {"a.txt": draft}}))
    folder, _ = patchq.queue(upstream, "draft", {"typo": {"a.txt": final}})
    patchq("import", "lib", folder, "--arch", "gfx1151")
    upstream.commit("Squashed", {"a.txt": final})
    assert dry_run(patchq).patches[0].verdict != "upstreamed"


@pytest.mark.parametrize(
    "landed",
    [
        pytest.param(numbered(n10="    " + FIX), id="indented"),
        pytest.param(numbered(n10=f"#if 0\n{FIX}\n#endif"), id="switched off"),
        pytest.param(numbered(n30=FIX), id="elsewhere"),
    ],
)
def test_the_same_words_in_another_way_are_no_proof(patchq, upstream, landed):
    carry(patchq, upstream, {"fix": {"a.txt": numbered(n10=FIX)}})
    commit = upstream.commit("fix", {"a.txt": landed})
    assert (judged(patchq).verdict, judged(patchq).upstream_commit) == ("likely-upstreamed", commit)


def test_the_same_edit_to_a_twin_block_is_no_proof(patchq, upstream):
    block = "if (ready) {\n  flush(queue);\n  release(lock);\n}\n"
    fixed = block.replace("flush(queue)", "flush(queue, wait_for_device)")
    gap = numbered(6)
    upstream.commit("Twins", {"t.c": f"first()\n{block}{gap}second()\n{block}"}, tag="twins")
    carry(patchq, upstream, {"fix": {"t.c": f"first()\n{fixed}{gap}second()\n{block}"}}, base="twins")
    upstream.commit("The other one", {"t.c": f"first()\n{block}{gap}second()\n{fixed}"})
    assert judged(patchq).verdict in ("applies", "likely-upstreamed")


def test_subject_and_hint_alone_prove_nothing(patchq, upstream):
    carry(patchq, upstream, {"Fix uploads (#12)": {"a.txt": numbered(n10=FIX)}})
    upstream.commit("Fix uploads (#12)", {"a.txt": numbered(n30="unrelated")})
    assert judged(patchq).verdict == "applies"


def test_a_hint_finds_a_heavily_edited_landing(patchq, upstream):
    ours = numbered(n10="open socket_pool with backoff_limit\nlog every failed_attempt loudly")
    theirs = numbered(n10="create socket_pool using backoff_limit and jitter_window plus deadline_clock")
    carry(patchq, upstream, {"Retry (#12)": {"a.txt": ours}})
    commit = upstream.commit(
        "Pool\n\nPull Request resolved: https://example.org/o/r/pull/12", {"a.txt": theirs}
    )
    found = judged(patchq)
    assert (found.verdict, found.upstream_commit) == ("likely-upstreamed", commit)
    assert "#12" in found.reason
    assert "+create socket_pool" in found.difference


def test_deleting_the_same_lines_in_a_rewrite_is_a_conflict(patchq, upstream):
    carry(patchq, upstream, {"fix": {"a.txt": numbered(n10=None, n11=None)}})
    upstream.commit("Rewrite", {"a.txt": numbered(n9="new", n10="world", n11=None, n12=None)})
    assert judged(patchq).verdict == "conflict"


def test_a_removed_line_that_upstream_moved_is_not_dropped(patchq, upstream):
    carry(patchq, upstream, {"fix": {"a.txt": numbered(n10=None)}})
    upstream.commit("Move it down", {"a.txt": numbered(n10=None, n30="line number 30\nline number 10")})
    assert judged(patchq).verdict == "likely-upstreamed"


def test_the_same_boilerplate_for_another_gpu_is_a_conflict(patchq, upstream):
    def entry(target):
        return numbered(
            n10=f"line number 10\nadd_target({target})\nenable_wave32_kernels()\nuse_wmma_tiles()"
        )

    carry(patchq, upstream, {"fix": {"a.txt": entry("gfx1151")}})
    upstream.commit("Another GPU", {"a.txt": entry("gfx1201")})
    assert judged(patchq).verdict == "conflict"


def test_partial_carries_the_rest(patchq, upstream):
    carry(patchq, upstream, {"fix": {"a.txt": numbered(n10=FIX, n30=OTHER_FIX)}})
    landing = upstream.commit("Half", {"a.txt": numbered(n10=FIX)})
    upstream.commit("Edit the half", {"a.txt": numbered(n10=FIX + " early")})
    result = dry_run(patchq)
    found = result.patches[0]
    assert (found.verdict, found.upstream_commit) == ("partial", landing)
    assert [hunk.state for hunk in found.hunks] == ["landed-then-edited", "needed"]
    upstream.commit("Expected", {"a.txt": numbered(n10=FIX + " early", n30=OTHER_FIX)})
    assert result.tree == upstream.tree()


def test_a_backport_keeps_a_line_added_inside_its_hunk(patchq, upstream):
    origin = upstream.commit("Fix", {"a.txt": numbered(n10=FIX)})
    ours = {"a.txt": numbered(n10=f"{FIX}\n{OTHER_FIX}")}
    last = carry(patchq, upstream, {f"fix\n\n(cherry picked from commit {origin})": ours})
    result = dry_run(patchq)
    assert (verdicts_of(result), result.tree) == (["partial"], upstream.tree(last))


def test_a_patch_that_undoes_a_stopped_one_has_not_landed(patchq, upstream):
    both, one = numbered(n10=FIX, n30=OTHER_FIX), numbered(n10=FIX)
    carry(patchq, upstream, {"both": {"a.txt": both}, "less": {"a.txt": one}})
    upstream.commit("Clash", {"a.txt": numbered(n10="theirs")})
    assert verdicts_of(dry_run(patchq)) == ["conflict", "blocked"]


def test_a_shallow_clone_is_used_as_far_as_it_goes(patchq, upstream, tmp_path):
    folder, _ = patchq.queue(upstream, "v1", {"fix": {"a.txt": numbered(n10=FIX)}})
    upstream.commit("Fix", {"a.txt": numbered(n10=FIX)})
    upstream.commit("Later", {"b.txt": "later\n"})
    clone = tmp_path / "shallow"
    upstream.git("clone", "-q", "--depth=1", upstream.url, clone)
    upstream.git("-C", clone, "fetch", "-q", "--depth=1", "origin", "tag", "v1")
    patchq.start(clone)("import", "lib", folder, "--base", "v1")
    done = patchq("rebase", "lib", "--onto", "main", "--dry-run")
    assert "upstreamed" in done.stdout
    assert "shallow" in done.stderr


def test_a_stale_copy_that_later_replaces_the_file_is_no_back_out(patchq, upstream):
    carry(patchq, upstream, {"fix": {"a.txt": numbered(n10=FIX)}})
    landing = upstream.commit("Fix", {"a.txt": numbered(n10=FIX)})
    upstream.commit("Start the next generation", {"next/a.txt": numbered()})
    upstream.commit("Catch up", {"next/a.txt": numbered(n10=FIX + " early")})
    upstream.commit("Remove the old one", {"a.txt": None})
    assert (judged(patchq).verdict, judged(patchq).upstream_commit) == ("upstreamed", landing)
