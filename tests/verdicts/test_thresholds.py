"""Each number in `thresholds.py` has a case on each side of it, here or in `test_standing.py`."""

import pytest

from tests.support.direct import carry, dry_run, judged, verdicts_of
from tests.support.repo import numbered


def text(**changed):
    return numbered(60, **changed)


def after_30(*lines, **changed):
    return text(n30="\n".join(["line number 30", *lines]), **changed)


def calls(word, count):
    """Makes lines that share no word with each other."""
    return [f"{word}{letter}({word}{letter}_arg);" for letter in "abcdefghijklmnopqrstuvwxyz"[:count]]


@pytest.fixture
def verdict(patchq, upstream):
    """Each state is the text of a.c, or several files by path. A pair also gives the commit's subject."""

    def files(state):
        return state if isinstance(state, dict) else {"a.c": state}

    def run(patch, *later, base=None):
        upstream.commit("Start", files(base or text()), tag="v1")
        carry(patchq, upstream, {"fix": files(patch)})
        for step in later:
            subject, state = step if isinstance(step, tuple) else ("Work", step)
            upstream.commit(subject, files(state))
        return judged(patchq).verdict

    return run


@pytest.mark.parametrize(
    ("line", "others", "is_landing"),
    [("go();", 2, True), ("go_on_now();", 4, False), ("synchronize_all(queues);", 4, True)],
)
def test_a_short_line_counts_only_near_its_place(verdict, line, others, is_landing):
    landed = after_30(*calls("up", others), line, *calls("down", others))
    assert (verdict(after_30(line), landed) == "upstreamed") is is_landing


@pytest.mark.parametrize(("changed", "expected"), [(2, "upstreamed"), (9, "likely-upstreamed")])
def test_a_block_has_moved_if_most_of_it_arrives(verdict, changed, expected):
    block = calls("fix", 12)
    moved = "\n".join(block[changed:]) + "\n"
    assert verdict(after_30(*block), after_30(*block), {"a.c": text(n31=None), "b.c": moved}) == expected


@pytest.mark.parametrize(("arrived", "is_removed"), [(3, True), (9, False)])
def test_removed_lines_live_on_if_most_of_them_arrive_elsewhere(verdict, arrived, is_removed):
    block = calls("old", 12)
    later = {"a.c": text(), "b.c": "\n".join(block[:arrived]) + "\n"}
    assert (verdict(text(), later, base=after_30(*block)) == "upstreamed") is is_removed


@pytest.mark.parametrize(("distance", "expected"), [(8, "likely-upstreamed"), (25, "upstreamed")])
def test_old_code_that_comes_back_counts_near_the_hunk(verdict, distance, expected):
    fixed = text(n30="new_way();")
    assert (
        verdict(fixed, fixed, text(n30="new_way();", **{f"n{30 + distance}": "line number 30"})) == expected
    )


@pytest.mark.parametrize(("files", "expected"), [(80, "upstreamed"), (130, "likely-upstreamed")])
def test_moved_code_is_sought_in_so_many_files(verdict, files, expected):
    block = calls("fix", 4)
    others = {f"b{number:03}.c": f"file {number}\n" for number in range(files)}
    moved = others | {"a.c": text(n31=None), "z.c": "\n".join(block)}
    assert verdict(after_30(*block), after_30(*block), moved) == expected


def many_hunks(count):
    return "".join(f"keep({number});\nfixed({number});\n" for number in range(count))


@pytest.mark.parametrize(("count", "expected"), [(1500, "upstreamed"), (3200, "likely-upstreamed")])
def test_a_patch_is_followed_for_so_many_steps(verdict, count, expected):
    base, patch = many_hunks(count).replace("fixed", "old"), many_hunks(count)
    assert verdict(patch, ("fix", patch), patch.replace("fixed", "result = fixed"), base=base) == expected


@pytest.mark.parametrize(("count", "hunks"), [(30, 30), (60, 1)])
def test_a_text_with_many_hunks_is_judged_whole(patchq, verdict, count, hunks):
    patch = {"de.po": many_hunks(count)}
    assert verdict(patch, patch, base={"de.po": many_hunks(count).replace("fixed", "old")}) == "upstreamed"
    assert len(judged(patchq).hunks) == hunks


@pytest.mark.parametrize(
    ("subject", "shared", "expected"),
    [
        ("Work", 7, "likely-upstreamed"),
        ("Work", 4, "conflict"),
        ("fix", 4, "likely-upstreamed"),
        ("fix", 2, "conflict"),
    ],
)
def test_how_alike_a_commit_must_be_to_a_patch_that_conflicts(verdict, subject, shared, expected):
    ours = calls("fix", 10)
    assert verdict(after_30(*ours), (subject, after_30(*ours[:shared], "theirs();"))) == expected


@pytest.mark.parametrize(
    ("subject", "shared", "expected"),
    [("Work", 9, "likely-upstreamed"), ("Work", 7, "applies")],
)
def test_how_alike_a_commit_must_be_to_a_patch_that_merges(verdict, subject, shared, expected):
    ours = calls("fix", 10)
    assert verdict(after_30(*ours), (subject, text(n5="\n".join(ours[:shared])))) == expected


@pytest.mark.parametrize(("left", "expected"), [(7, "likely-upstreamed"), (3, "applies")])
def test_a_patch_would_be_doubled_if_the_file_has_most_of_its_lines(verdict, left, expected):
    ours = calls("fix", 10)
    elsewhere = [text(n5="\n".join(lines)) for lines in (ours, ours[:left])]
    assert verdict(after_30(*ours), *elsewhere) == expected


@pytest.mark.parametrize(("others", "expected"), [(2, "likely-upstreamed"), (7, "conflict")])
def test_a_large_commit_has_common_words_by_chance(verdict, others, expected):
    base = text(n1="alpha beta gamma delta")
    theirs = after_30("delta gamma beta alpha", *calls("x", others - 1), n1="alpha beta gamma delta")
    patch = after_30("alpha gamma delta beta z", n1="alpha beta gamma delta")
    assert verdict(patch, theirs, base=base) == expected


@pytest.mark.parametrize(("words", "expected"), [(5, "likely-upstreamed"), (3, "conflict")])
def test_with_no_line_in_common_it_takes_several_words(verdict, words, expected):
    names = ["alpha", "beta", "gamma", "delta", "omega"][:words]
    assert verdict(after_30(" ".join(names)), after_30(" ".join(names[::-1]))) == expected


@pytest.mark.parametrize(
    ("landed", "rest", "expected"),
    [(12, 1, "likely-upstreamed"), (12, 4, "partial"), (4, 1, "partial")],
)
def test_a_small_leftover_may_have_been_cut_in_review(verdict, landed, rest, expected):
    hunks = {
        f"n{3 * number + 1}": f"guard(item);\n{calls('fix', 12)[number] * 3}" for number in range(landed)
    }
    leftover = {f"n{59 - 3 * number}": "guard(item); " * rest for number in range(rest)}
    assert verdict(text(**hunks, **leftover), text(**hunks)) == expected


@pytest.mark.parametrize(("fixups", "is_found"), [(30, True), (45, False)])
def test_a_squash_is_sought_among_so_many_fixups(patchq, upstream, fixups, is_found):
    upstream.commit("Start", {"a.c": text()}, tag="v1")
    tries = {f"try{number}": {"a.c": text(n30=f"attempt_{number}();")} for number in range(fixups + 1)}
    carry(patchq, upstream, tries)
    upstream.commit("Squashed", tries[f"try{fixups}"])
    assert (verdicts_of(dry_run(patchq))[0] == "upstreamed") is is_found


@pytest.mark.parametrize(("later_ends", "is_found"), [(2, True), (3, False)])
def test_a_squash_is_tried_at_the_first_end_and_the_last_few(patchq, upstream, later_ends, is_found):
    """Upstream has had the line of each fixup, so a squash might end at any. It kept only the second."""
    draft, *ends = ({"a.c": text(n30=line)} for line in calls("fix", 3 + later_ends))
    upstream.commit("Start", {"a.c": text()}, tag="v1")
    carry(patchq, upstream, {f"try{at}": files for at, files in enumerate([draft, *ends])})
    for files in (ends[0], *ends[2:]):
        upstream.commit("Try", files)
        upstream.commit("Revert", {"a.c": text()})
    upstream.commit("Squashed", ends[1])
    assert (verdicts_of(dry_run(patchq))[0] == "upstreamed") is is_found


@pytest.mark.parametrize(("kept", "warns"), [(3, False), (1, True)])
def test_a_target_lacks_a_dropped_patch_if_most_of_it_is_missing(patchq, upstream, kept, warns):
    def fixed(count):
        return {"a.c": text(**{f"n{10 * number + 5}": calls("fix", 4)[number] for number in range(count)})}

    upstream.commit("Start", {"a.c": text()}, tag="v1")
    carry(patchq, upstream, {"fix": fixed(4)})
    with upstream.detached("v1"):
        upstream.commit("Some of it", fixed(kept), tag="side")
    upstream.commit("All of it", fixed(4), tag="v2")
    patchq("rebase", "lib", "--onto", "v2")
    assert bool(dry_run(patchq, "side", version="v2").resurfaced) is warns
