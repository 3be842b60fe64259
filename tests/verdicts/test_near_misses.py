"""Histories that come close to a landing, a back-out or a resolution, in files of short and plain lines."""

import pytest

from tests.support.direct import carry, dry_run


def text(count=20, **changed):
    lines = (changed.get(f"n{number}", f"line {number}") for number in range(1, count + 1))
    return "".join(f"{line}\n" for line in lines if line is not None)


def fifth(line):
    return text(n5=line)


PLAIN, PATCHED = text(), fifth("patched")
BLOCK = fifth("line 5\nif is_windows():\n    use_msvc_flags()\n    disable_rpath()")
TAIL = PLAIN.removeprefix(text(8))


def cases(**named):
    return pytest.mark.parametrize("case", named.values(), ids=list(named))


def landed_then(base, patch, *later):
    return base, [patch], [patch, *later]


@pytest.fixture
def run(patchq, upstream):
    """Takes a base, patches and upstream's commits. Each is the text of one file, or several by path."""

    def files(state):
        return state if isinstance(state, dict) else {"f.py": state}

    def judge(base, patches, history):
        upstream.commit("Start", files(base), tag="v1")
        carry(patchq, upstream, {f"p{number}": files(state) for number, state in enumerate(patches)})
        named = (step if isinstance(step, tuple) else ("Work", step) for step in history)
        commits = [upstream.commit(subject, files(state)) for subject, state in named]
        return dry_run(patchq).patches, commits

    return judge


@cases(
    revert_with_a_tweak=landed_then(PLAIN, BLOCK, ("Revert it", fifth("line 5 tweaked"))),
    silent_with_a_tweak=landed_then(PLAIN, BLOCK, fifth("line 5 tweaked")),
    a_note_in_its_place=landed_then(PLAIN, BLOCK, fifth("line 5\n# TODO: bring this back")),
    removed_with_a_neighbour=landed_then(PLAIN, fifth("line 5\nx = 1"), text(n6=None)),
    commented_out=landed_then(PLAIN, fifth("line 5\nx = 1"), fifth("line 5\n# x = 1")),
    old_value_under_a_new_name=landed_then(
        fifth("fast = False"), fifth("fast = True"), fifth("quick = False")
    ),
    list_item_swapped=landed_then(fifth("OS = [a]"), fifth("OS = [a, windows]"), fifth("OS = [a, mac]")),
    operator_taken_back=landed_then(
        fifth("if (ok)"), fifth("if (!ok)"), fifth("  if (!ok)"), fifth("  if (ok)")
    ),
    moved_then_undone=landed_then(PLAIN, PATCHED, TAIL + text(8, n5="patched"), TAIL + text(8)),
    split_off_then_undone=landed_then(
        PLAIN, PATCHED, {"f.py": TAIL, "g.py": text(8, n5="patched")}, {"g.py": text(8)}
    ),
    same_decorator_on_another_function=(
        "x\n\ndef a():\n",
        ["x\n\n@cache\ndef a():\n"],
        ["x\n\n@cache\ndef b():\n\ndef a():\n"],
    ),
    same_line_in_another_case=(
        "A:\n  a();\nZ:\n",
        ["A:\n  a();\n  break;\nZ:\n"],
        ["A:\n  a();\nB:\n  b();\n  break;\nZ:\n"],
    ),
    same_key_in_another_section=(
        "[a]\nk=1\n[c]\n",
        ["[a]\nk=1\non=1\n[c]\n"],
        ["[a]\nk=1\n[b]\non=1\n[c]\n"],
    ),
    fixup_of_a_reverted_squash=(PLAIN, [PATCHED, fifth("fixed")], [fifth("fixed"), PLAIN, fifth("other")]),
    fixup_of_a_reverted_patch=(
        PLAIN,
        [PATCHED, fifth("fixed")],
        [PATCHED, fifth("fixed"), PLAIN, fifth("other")],
    ),
    platform_import_is_back=landed_then(
        text(n2="import fcntl"), text(n2=None, n15="go()"), text(n2="import fcntl", n15="go()", n20="z")
    ),
    removed_lines_rewritten=(
        PLAIN,
        [text(n5="ok", n15=None)],
        [text(n15="new words"), text(n5="ok", n15="new words")],
    ),
    removed_call_lives_on=(
        text(n15="abort()"),
        [text(n5="ok", n15=None)],
        [text(n5="ok", n15="abort(code, why, x)")],
    ),
)
def test_a_needed_patch_is_not_dropped(run, case):
    assert "upstreamed" not in [patch.verdict for patch in run(*case)[0]]


def test_a_side_branch_that_a_merge_passed_over(patchq, upstream, run):
    run(PLAIN, [PATCHED], [fifth("other")])
    upstream.git("checkout", "-qb", "side", "v1")
    upstream.commit("Fix", {"f.py": PATCHED})
    upstream.git("checkout", "-q", "main")
    upstream.git("merge", "-q", "-X", "ours", "-m", "Merge", "side")
    assert dry_run(patchq).stopped


HELPER = "\ndef helper():\n    return 42"
MANY = {f"n{number}": f"fix number {number}" for number in range(2, 18, 3)}
CHECKED = "\ncheck_the_result()"
CALLS = "a = compute(foo, bar)\nb = check(a%s)"


@cases(
    two_values=("conflict", PLAIN, [fifth("value = 1")], [fifth("value = 2")]),
    both_neighbours_differ=(
        "upstreamed",
        PLAIN,
        [PATCHED],
        [text(n4="a", n6="b"), text(n4="a", n5="patched", n6="b")],
    ),
    appended_after_another=(
        "upstreamed",
        PLAIN,
        [PLAIN + "new\n"],
        [PLAIN + "other\n", PLAIN + "other\nnew\n"],
    ),
    new_file_moved=(
        "upstreamed",
        *landed_then(PLAIN, {"n.py": text(9)}, {"n.py": None, "pkg/n.py": text(9)}),
    ),
    split_off=("upstreamed", *landed_then(PLAIN, PATCHED, {"f.py": TAIL, "g.py": text(8, n5="patched")})),
    short_hunk_edited=("partial", PLAIN, [text(n5="x = 1", n15="y = 1")], [fifth("x = 1"), fifth("x = 2")]),
    one_of_two_like_hunks=(
        "partial",
        PLAIN,
        [text(n5="line 5" + CHECKED, n15="line 15" + CHECKED)],
        [fifth("line 5" + CHECKED)],
    ),
    backport_by_its_subject=("partial", PLAIN, [fifth("line 5\nfix\nlocal")], [("p0", fifth("line 5\nfix"))]),
    one_hunk_would_double=(
        "likely-upstreamed",
        PLAIN,
        [text(n2="line 2" + HELPER, n10=CALLS)],
        [text(n17="line 17" + HELPER)],
    ),
    one_hunk_of_many_worn_away=(
        "upstreamed",
        *landed_then(PLAIN, text(**MANY), text(**MANY | {"n2": "line 2", "n20": "other work"})),
    ),
    one_hunk_of_many_backed_out=(
        "partial",
        *landed_then(PLAIN, text(**MANY), text(**MANY | {"n2": "line 2"})),
    ),
    landed_again_edited=(
        "likely-upstreamed",
        *landed_then(PLAIN, fifth(CALLS % ""), PLAIN, fifth(CALLS % ", 1")),
    ),
)
def test_the_verdict(run, case):
    assert run(*case[1:])[0][0].verdict == case[0]


@cases(
    item_is_there_already=(
        fifth('[\n"a",\n]'),
        [fifth('[\n"a",\n"x",\n"y",\n"z",\n]')],
        [fifth('[\n"x",\n"a",\n"b",\n]')],
    ),
    two_endings=(PLAIN, [fifth("line 5 ours")], [fifth("line 5 theirs")]),
    double_negation=(fifth("if (ok) {"), [fifth("if (!ok) {")], [fifth("if (ok == false) {")]),
    parts_of_a_version=(fifth("v = 1.2.3"), [fifth("v = 1.2.4")], [fifth("v = 1.3.3")]),
    its_block_is_gone=(fifth("if a:\n    b()"), [fifth("if a:\n    b()\n    c()")], [fifth(None)]),
)
def test_no_suggestion_where_joining_would_be_wrong(run, case):
    assert [conflict.suggestion for conflict in run(*case)[0][0].conflicts] == [None]


def test_a_reverted_squash_is_named_for_each_of_its_patches(run):
    patches, commits = run(PLAIN, [PATCHED, fifth("fixed")], [fifth("fixed"), PLAIN])
    assert [patch.reverted_by for patch in patches] == [commits[1]] * 2


def test_a_change_that_was_undone_is_not_blamed(run):
    patches, commits = run(PLAIN, [PATCHED], [text(n6="brief"), PLAIN, fifth("other")])
    assert patches[0].conflicts[0].commits == (commits[2],)


def test_a_revert_of_the_rest_of_a_squash_raises_no_alarm(patchq, upstream, run):
    run(PLAIN, [PATCHED], [text(n5="patched", n15="some unrelated feature line")])
    patchq("rebase", "lib", "--onto", "main")
    upstream.commit("Tidy", {"f.py": PATCHED})
    assert patchq.json("status", "--version", "main")["series"][0]["resurfaced"] == []


def test_a_patch_is_released_with_its_last_part(patchq, upstream, run):
    most = "much the larger part of it"
    _, commits = run(PLAIN, [text(n5=most, n15="rest")], [fifth(most), text(n5=most, n15="rest")])
    for tag, commit in zip(("v2", "v3"), commits, strict=True):
        upstream.git("tag", tag, commit)
    assert patchq.json("status")["series"][0]["patches"][0]["released_in"] == "v3"


@pytest.mark.parametrize(
    ("upstream_has", "verdict"), [(PATCHED, "likely-upstreamed"), (text(n1="x"), "applies")]
)
def test_tries_that_come_to_nothing_inside_a_squash(run, upstream_has, verdict):
    tries = [text(n5="patched", n15="a try"), text(n5="patched", n15="another go")]
    patches, _ = run(PLAIN, [PATCHED, *tries, PATCHED], [upstream_has])
    assert [patch.verdict for patch in patches[1:]] == [verdict] * 3
