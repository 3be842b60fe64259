"""A hunk lands only in its own code, wherever that lives, and only with its own names."""

from textwrap import indent

import pytest

from tests.support.direct import carry, dry_run, judged, verdicts_of
from tests.support.repo import numbered


def function(name, *extra, body="work"):
    lines = [
        f"prepare_{body}(h);",
        f"configure_{body}(h);",
        *extra,
        f"submit_{body}(h);",
        f"finish_{body}(h);",
    ]
    return f"void {name}(handle h) {{\n" + "".join(f"    {line}\n" for line in lines) + "}\n\n"


ABORT, SYNC = "abort_on_unknown(h);", "synchronize_stream(h);"
TOP, BOTTOM = numbered(12, "top"), numbered(30, "bottom")
FIXED = numbered(60, n10="first fixed line here", n20="second fixed line", n30="third fixed line")


@pytest.fixture
def history(patchq, upstream):
    def run(base, patch, *later):
        upstream.commit("Start", base, tag="v1")
        carry(patchq, upstream, {"fix": patch})
        return [upstream.commit("Work", files) for files in later]

    return run


PROBING = {"a.c": numbered(60), "b.c": TOP + function("probe", ABORT) + BOTTOM}
NO_ABORT = {"a.c": FIXED, "b.c": TOP + function("probe") + BOTTOM}
MOVED = {"b.c": TOP + BOTTOM, "probe.c": function("probe", ABORT)}


@pytest.mark.parametrize(
    "later",
    [
        pytest.param([{"a.c": FIXED}, MOVED], id="moved afterwards"),
        pytest.param([MOVED | {"a.c": FIXED}], id="moved in the same commit"),
        pytest.param([{"probe.c": MOVED["probe.c"]}, MOVED | {"a.c": FIXED}], id="copied first"),
        pytest.param([{"a.c": FIXED}, MOVED, {"probe.c": None, "x/p.c": MOVED["probe.c"]}], id="moved twice"),
        pytest.param([NO_ABORT | {"c.c": function("start", ABORT, body="boot")}], id="the line alone moved"),
        pytest.param([{"a.c": FIXED, "b.c": TOP + BOTTOM + function("probe", ABORT)}], id="within the file"),
        pytest.param([{"a.c": FIXED, "b.c": TOP + BOTTOM}, MOVED], id="deleted, and added elsewhere later"),
        pytest.param(
            [NO_ABORT, {"b.c": NO_ABORT["b.c"].replace("{\n", f"{{\n    {ABORT}\n")}],
            id="back at another line",
        ),
    ],
)
def test_a_removal_has_not_landed_while_the_lines_live_on(patchq, history, later):
    history(PROBING, NO_ABORT, *later)
    assert judged(patchq).stops


def test_a_removal_has_landed_although_another_function_gains_the_line(patchq, history):
    history(PROBING, NO_ABORT, NO_ABORT, {"b.c": NO_ABORT["b.c"] + function("start", ABORT, body="boot")})
    assert judged(patchq).verdict == "upstreamed"


def test_a_removed_import_that_returns_at_another_line(patchq, history):
    patch = {"m.py": "import os\nimport sys\n" + FIXED}
    later = {"m.py": "import os\nimport sys\nimport triton\n" + FIXED}
    history({"m.py": "import os\nimport triton\nimport sys\n" + numbered(60)}, patch, patch, later)
    assert judged(patchq).stops


def test_a_look_alike_names_the_removal_that_it_lacks(patchq, history):
    reworded = PROBING["b.c"].replace(ABORT, "abort_on_unknown(h, true);")
    history(PROBING, NO_ABORT, {"a.c": FIXED, "b.c": reworded})
    assert "its removal of lines from b.c has not landed" in judged(patchq).reason


def test_a_removal_lands_where_its_code_has_moved(patchq, history):
    history(PROBING, NO_ABORT, {"a.c": FIXED}, MOVED, {"probe.c": function("probe")})
    assert judged(patchq).verdict == "upstreamed"


def test_a_deleted_file_that_upstream_split_has_not_gone(patchq, history):
    halves = {f"part{n}.c": numbered(60, f"part{n}") + numbered(15, f"old{n}") for n in range(2)}
    whole = numbered(15, "old0") + numbered(15, "old1")
    history({"a.c": numbered(), "old.c": whole}, {"old.c": None}, {"old.c": None} | halves)
    assert judged(patchq).verdict == "likely-upstreamed"
    patchq("rebase", "lib", "--onto", "main", "--keep", "fix", code=1)


CONV, SYNCED, POOL = function("launch_conv"), function("launch_conv", SYNC), function("launch_pool", SYNC)


@pytest.mark.parametrize(
    "later",
    [
        pytest.param(
            [{"a.c": TOP + BOTTOM + CONV}, {"a.c": TOP + POOL + BOTTOM + CONV}], id="in two commits"
        ),
        pytest.param([{"a.c": TOP + POOL + BOTTOM + CONV}], id="in one commit"),
        pytest.param([{"a.c": TOP + POOL + BOTTOM, "conv.c": CONV}], id="to another file"),
        pytest.param(
            [{"a.c": TOP + SYNCED + BOTTOM}, {"a.c": TOP + POOL + BOTTOM + CONV}], id="after landing"
        ),
    ],
)
@pytest.mark.parametrize("rest", [{}, {"b.c": FIXED}], ids=["alone", "with more to carry"])
def test_a_copy_of_the_function_is_no_landing(patchq, history, later, rest):
    history({"a.c": TOP + CONV + BOTTOM, "b.c": numbered(60)}, {"a.c": TOP + SYNCED + BOTTOM} | rest, *later)
    assert judged(patchq).stops
    assert "would put it, in a different function" in patchq("show", "lib", "fix").stdout


def test_the_same_method_of_another_class_is_no_landing(patchq, history):
    def kind(name, *extra):
        return f"struct {name} {{\n{indent(function('run', *extra), '    ')}}};\n"

    later = {"a.c": TOP + kind("Pool", SYNC) + BOTTOM + kind("Conv")}
    history({"a.c": TOP + kind("Conv") + BOTTOM}, {"a.c": TOP + kind("Conv", SYNC) + BOTTOM}, later)
    assert judged(patchq).stops


@pytest.mark.parametrize("around", [("#if 0", "#endif"), ("#ifndef _WIN32", "#endif"), ("/*", "*/")])
def test_lines_that_were_switched_off_after_landing(patchq, history, around):
    later = {"a.c": TOP + function("launch_conv", around[0], SYNC, around[1])}
    history({"a.c": TOP + CONV}, {"a.c": TOP + SYNCED}, {"a.c": TOP + SYNCED}, later)
    assert judged(patchq).stops


@pytest.mark.parametrize(
    ("later", "stops"), [("1.9", True), ("2.0.5", True), ("2.10", False), ("3.0", False)]
)
def test_a_version_that_changes_after_landing(patchq, history, later, stops):
    base, patch, last = ({"r.txt": f"{TOP}numpy>={one}\n{BOTTOM}"} for one in ("1.2", "2.1", later))
    history(base, patch, patch, last)
    assert bool(judged(patchq).stops) is stops


@pytest.mark.parametrize(
    ("ours", "later", "stops"),
    [
        ("if (is_windows(h)) skip(h);", "if (!is_windows(h)) skip(h);", True),
        ("if (wave_size(h) == 32) skip(h);", "if (wave_size(h) != 32) skip(h);", True),
        (
            "if (is_windows(h))\n        skip(h);",
            "if (!is_windows(h))\n        run(h);\n    else\n        skip(h);",
            False,
        ),
        ("if (is_windows(h)) skip(h);", "if ( is_windows(h) ) skip(h);", False),
    ],
)
def test_a_condition_that_was_negated_after_landing(patchq, history, ours, later, stops):
    patched, edited = ({"a.c": TOP + function("launch_conv", line)} for line in (ours, later))
    history({"a.c": TOP + CONV}, patched, patched, edited)
    assert bool(judged(patchq).stops) is stops


def test_a_revert_after_the_function_left_a_copy_behind(patchq, history):
    copy = function("launch_pool", SYNC)
    later = [{"a.c": SYNCED + BOTTOM}, {"a.c": copy + SYNCED + BOTTOM}, {"a.c": copy + BOTTOM, "b.c": SYNCED}]
    history({"a.c": CONV + BOTTOM}, {"a.c": SYNCED + BOTTOM}, *later, {"b.c": CONV})
    assert judged(patchq).verdict != "upstreamed"


def test_lines_that_gave_way_to_others_are_no_exact_removal(patchq, history):
    def text(*lines):
        return {"a.c": TOP + "}\n" + "".join(f"{line}\n" for line in lines) + BOTTOM}

    history(text(ABORT, SYNC), text(), text("report_unknown(h);", "", "flush_queue(h);", "}"))
    assert judged(patchq).stops


def test_a_replacement_that_a_merge_takes_for_the_removal(patchq, history):
    def text(*lines):
        return {"a.c": TOP + "".join(f"{line}\n" for line in lines) + BOTTOM}

    later = text("x = 1;", ABORT, SYNC), text("x = 1;", "y = 2;", "}", "z = 3;", "}")
    history(text("}", ABORT, SYNC), text("}"), *later)
    assert judged(patchq).stops


def test_a_hunk_is_not_carried_into_a_copy_of_its_function(patchq, history):
    later = {"a.c": TOP + function("launch_pool") + BOTTOM + CONV}
    history({"a.c": TOP + CONV + BOTTOM}, {"a.c": TOP + SYNCED + BOTTOM}, later)
    assert judged(patchq).verdict == "conflict"


def test_a_doubted_hunk_in_a_file_that_the_patch_renames(patchq, history):
    later = {"a.c": TOP + function("launch_pool") + BOTTOM + CONV}
    history({"a.c": TOP + CONV + BOTTOM}, {"a.c": None, "b.c": TOP + SYNCED + BOTTOM}, later)
    (conflict,) = judged(patchq).conflicts
    assert conflict.kind == "content"


@pytest.mark.parametrize("home", ["a.c", "conv.c"])
def test_a_landing_in_a_function_that_moved_first(patchq, history, home):
    def moved(text):
        return {"a.c": TOP + BOTTOM + text} if home == "a.c" else {"a.c": TOP + BOTTOM, home: text}

    commits = history(
        {"a.c": TOP + CONV + BOTTOM}, {"a.c": TOP + SYNCED + BOTTOM}, moved(CONV), moved(SYNCED)
    )
    assert (judged(patchq).verdict, judged(patchq).upstream_commit) == ("upstreamed", commits[1])


def test_a_revert_in_the_new_home_is_named(patchq, history):
    synced = {"a.c": TOP + SYNCED + BOTTOM}
    later = [synced, {"a.c": TOP + BOTTOM, "conv.c": SYNCED}, {"conv.c": CONV}]
    commits = history({"a.c": TOP + CONV + BOTTOM}, synced, *later)
    (hunk,) = patchq.json("show", "lib", "fix")["hunks"]
    events = [(one["event"], one["commit"]) for one in hunk["timeline"]]
    assert events == list(zip(("landed", "moved", "reverted"), commits, strict=True))
    assert (judged(patchq).stops, judged(patchq).reverted_by) == (True, commits[2])


@pytest.mark.parametrize(
    ("ours", "theirs", "verdict"),
    [
        ("register_target(sm_120, wave);", "register_target(sm_100, wave);", "likely-upstreamed"),
        ("register_target(gfx1151, wave);", "add(gfx1150);", "likely-upstreamed"),
        ("register_target(riscv64, wave);", "register_target(aarch64, wave);", "likely-upstreamed"),
        ("register_target(hopper, wave);", "register_target(ampere, wave);", "likely-upstreamed"),
        ("set(MAX_ARCH 120)", "set(MAX_ARCH 100)", "likely-upstreamed"),
        ("if (lost)\n  log.warning(why);", "if (lost)\n  log.notice(why);", "upstreamed"),
        ("set(MAX_ARCH 120)", "set(MAX_ARCH 130)", "upstreamed"),
        ("pin(library, a3593f6cd50b)", "pin(library, f1c495fe1b00)", "upstreamed"),
        ('log("out of time, exitting")', 'log("out of time, exiting")', "upstreamed"),
        ("register_target(sm_120, wave);", "register_target(sm_120, wave, fast);", "upstreamed"),
    ],
)
def test_what_upstream_makes_of_a_landed_line(patchq, history, ours, theirs, verdict):
    history(
        *(
            {"a.c": numbered(60, n10=f"line number 10{line}")}
            for line in ("", *[f"\n{ours}"] * 2, f"\n{theirs}")
        )
    )
    assert judged(patchq).verdict == verdict


def test_a_common_line_in_a_new_function_is_no_return_of_the_old_one(patchq, history):
    def files(line, more=""):
        return {"a.c": TOP + function("update", line) + BOTTOM + more}

    later = files("return ok && ready;", function("other", "return 1;", body="else"))
    history(files("return 1;"), files("return ok;"), files("return ok;"), later)
    assert judged(patchq).verdict == "upstreamed"


@pytest.mark.parametrize(("minor", "verdict"), [(10, "upstreamed"), (9, "applies")])
def test_a_higher_version_is_no_revert(patchq, history, minor, verdict):
    def version(minor, patch):
        return {"v.cmake": f"{TOP}set(VERSION_MINOR {minor})\nset(VERSION_PATCH {patch})\n"}

    history(version(9, 0), version(9, 2), version(9, 2), version(minor, 0))
    assert judged(patchq).verdict == verdict


@pytest.mark.parametrize(("rest", "verdict"), [(FIXED, "upstreamed"), (numbered(60), "likely-upstreamed")])
def test_an_item_added_to_a_list_that_had_grown_counts_beside_an_exact_hunk(patchq, history, rest, verdict):
    def files(items, text):
        return {"list.py": f"{TOP}KINDS = [{items}]\n", "a.c": text}

    grown = files("first, other, last", numbered(60))
    history(
        files("first, last", numbered(60)),
        files("first, last, bytecode", rest),
        grown,
        files("first, other, last, bytecode", rest),
    )
    assert judged(patchq).verdict == verdict


def test_a_side_branch_from_before_the_landing_is_no_revert(patchq, upstream, history):
    history({"a.c": numbered(60)}, {"a.c": FIXED}, {"a.c": FIXED})
    upstream.git("checkout", "-qb", "side", "v1")
    upstream.commit("Try", {"a.c": numbered(60, n10="an experiment")})
    upstream.commit('Revert "Try"', {"a.c": numbered(60, n50="other work")})
    upstream.git("checkout", "-q", "main")
    upstream.git("merge", "-q", "--no-edit", "side")
    upstream.commit("Reword", {"a.c": FIXED.replace("first fixed line here", "quite another thing")})
    assert judged(patchq).verdict == "upstreamed"


def test_a_patch_and_its_fixup_each_name_their_own_commit(patchq, upstream):
    upstream.commit("Start", {"a.c": numbered()}, tag="v1")
    steps = [
        {"a.c": numbered(n10="the first change", n20="a wrong turn")},
        {"a.c": numbered(n10="the first change")},
    ]
    carry(patchq, upstream, dict(zip(("fix", "fixup"), steps, strict=True)))
    commits = [upstream.commit("Work", files) for files in steps]
    result = dry_run(patchq)
    assert verdicts_of(result) == ["upstreamed"] * 2
    assert [patch.upstream_commit for patch in result.patches] == commits
    patchq("rebase", "lib", "--onto", "main")
    assert patchq.json("status", "--version", "main")["series"][0]["resurfaced"] == []
