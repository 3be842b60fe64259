"""A patch landed. What the new base has in its place decides between a drop, a notice and a question."""

import pytest

from tests.support.direct import carry, dry_run, judged
from tests.support.repo import numbered


def code(**changed):
    """Makes a C function of 60 distinct statements. `n5="x"` replaces the fifth."""
    lines = (changed.get(f"n{number}", f"step_{number}(plan);") for number in range(1, 61))
    body = "".join(f"    {line}\n" for text in lines if text is not None for line in text.splitlines())
    return f"void run(plan_t plan) {{\n{body}}}\n"


def added(line, **changed):
    return code(**{"n30": f"step_30(plan);\n{line}"} | changed)


SYNC = "sync_stream(stream);"
CHECK = "if (length > limit) {\n    report_error(plan);\n    return -1;\n}"
TWO_STEPS = "prepare_device(plan);\nvalidate_header(plan);"
WIDE_CONDITION = {"n20": "step_20(plan);\n#ifdef EXTRA", "n40": "step_40(plan);\n#endif"}
OTHER_WORK = {"n58": "unrelated_work(plan);"}


@pytest.fixture
def history(patchq, upstream):
    """Lands a patch, and makes the later commits. Each state is the text of a.c, or several files by path."""

    def files(state):
        return state if isinstance(state, dict) else {"a.c": state}

    def run(patch, *later, base=None):
        upstream.commit("Start", files(base or code()), tag="v1")
        carry(patchq, upstream, {"fix": files(patch)})
        return [upstream.commit("Work", files(state)) for state in (patch, *later)]

    return run


@pytest.mark.parametrize(
    ("later", "words"),
    [
        (added(f"/* {SYNC} */"), "switched it off with a comment"),
        (added(f"if (false) {{\n    {SYNC}\n}}"), "switched it off with `if (false)`"),
        (added(f"#ifdef EXTRA\n{SYNC}\n#endif"), "put it under `#ifdef EXTRA`"),
        (code(n31=None), "deleted it and kept the code around it"),
        (added("wait_nothing();"), "changed it in a way that may undo it"),
    ],
)
def test_a_question_says_what_upstream_did_and_in_which_commit(patchq, history, later, words):
    landing, change, _ = history(added(SYNC), later, later.replace("step_2(", "step_two("))
    found = judged(patchq)
    assert (found.verdict, found.upstream_commit, found.changed_by) == ("likely-upstreamed", landing, ())
    assert f'{change[:12]} "Work" {words}; drop the patch if' in found.reason


def test_a_comment_that_opens_far_above(patchq, history):
    history(added(SYNC), added(SYNC, n5="/*", n55="*/"))
    assert judged(patchq).verdict == "likely-upstreamed"


@pytest.mark.parametrize(("opening", "closing"), [("#if 0\n", "#endif\n"), ("/*\n", "*/\n")])
def test_a_section_of_several_functions_that_is_switched_off(patchq, history, opening, closing):
    above = "".join(code().replace("run", name) for name in ("first", "second"))
    history(above + added(SYNC), opening + above + added(SYNC) + closing, base=above + code())
    assert judged(patchq).verdict == "likely-upstreamed"


@pytest.mark.parametrize(
    ("path", "line", "later"),
    [
        ("a.ini", "safe_mode = yes", ";safe_mode = yes"),
        ("a.S", "call sync", ".if 0\nnop\nnop\ncall sync\nnop\nnop\n.endif"),
        ("a.rs", "sync(stream);", "#[cfg(any())]\nsync(stream);"),
        ("a.sh", "configure --enable-shared", "configure --enable-shared=no"),
        ("a.cmake", "set(ARCHS gfx1151)", "set(ARCHS gfx1151)\nlist(REMOVE_ITEM ARCHS gfx1151)"),
    ],
)
def test_a_switch_in_other_kinds_of_file(patchq, history, path, line, later):
    base, patch, last = ({path: numbered(60, n30=text)} for text in (None, line, later))
    history(patch, last, base=base)
    assert judged(patchq).verdict == "likely-upstreamed"


def test_new_braces_are_only_layout(patchq, history):
    history(added("if (lost)\n    return;"), added("if (lost) {\n    return;\n}"))
    assert (judged(patchq).verdict, judged(patchq).changed_by) == ("upstreamed", ())


def test_the_old_code_under_else(patchq, history):
    history(code(n30=SYNC), code(n30=f"#ifdef NEW_WAY\n{SYNC}\n#else\nstep_30(plan);\n#endif"))
    assert judged(patchq).verdict == "likely-upstreamed"


def test_a_revert_after_a_rename(patchq, upstream, history):
    landing, _ = history(added("if (len > limit) return;"), added("if (length > limit) return;"))
    revert = upstream.commit(f"Go back\n\nThis reverts commit {landing}.", {"a.c": code()})
    assert (judged(patchq).verdict, judged(patchq).reverted_by) == ("applies", revert)


def test_a_reordering_is_no_landing(patchq, upstream):
    def calls(*names):
        return {"a.c": code(n30="\n".join(f"{name}(queue);" for name in names))}

    upstream.commit("Start", calls("flush", "write", "notify"), tag="v1")
    carry(patchq, upstream, {"fix": calls("flush", "write", "flush", "notify")})
    upstream.commit("fix", calls("flush", "notify", "write"))
    assert judged(patchq).verdict != "upstreamed"


def test_an_item_stands_in_a_list_that_moved_under_else(patchq, history):
    def versions(text):
        return {"v.cmake": numbered(60, n30=text)}

    later = "if(WIN32)\n  set(KNOWN 1.8 2.0)\nelse()\n  set(KNOWN 1.10 1.11 1.12)\nendif()"
    history(versions("set(KNOWN 1.9 1.10 1.11)"), versions(later), base=versions("set(KNOWN 1.9 1.10)"))
    assert (judged(patchq).verdict, judged(patchq).reverted_by) == ("upstreamed", None)


def hunks(count, **changed):
    return code(**{f"n{5 * number}": f"fix_{number}(plan);" for number in range(1, count + 1)} | changed)


DEVELOPED = {
    "rewritten": (added(SYNC), added("sync_stream_checked(stream, flags);")),
    "replaced by other code": (added(SYNC), added("await_device_idle(queue);")),
    "removed with its neighbours": (added(SYNC), code(n29=None, n30=None, n31=None)),
    "removed with its file": (added(SYNC), {"a.c": None}),
    "a lesser part taken back during other work": (hunks(3), hunks(2, **OTHER_WORK)),
    "a slight part deleted by a fixup": (hunks(6), hunks(6, n5=None)),
    "enclosed during other work": (added(SYNC), added(SYNC, n2="more();", **WIDE_CONDITION, **OTHER_WORK)),
    "spelled better": (added('log("exitting");'), added('log("exiting");')),
}


@pytest.mark.parametrize("case", DEVELOPED.values(), ids=list(DEVELOPED))
def test_a_patch_that_was_developed_further_is_dropped_with_a_notice(patchq, upstream, history, case):
    landing, change = history(*case)
    report = patchq.json("rebase", "lib", "--onto", "main", "--dry-run")
    (found,) = report["patches"]
    assert (found["verdict"], found["upstream_commit"], found["changed_by"]) == (
        "upstreamed",
        landing,
        [change],
    )
    assert report["tree"] == upstream.tree()


UNCLEAR = {
    "replaced by a stub": (added(SYNC), added("do_nothing(stream);")),
    "replaced by a call of two words": (added(SYNC), added("log_message(stream, 1);")),
    "removed with two neighbours": (added(SYNC), code(n30=None, n31=None)),
    "half taken back during other work": (hunks(2), hunks(1, **OTHER_WORK)),
    "a fifth deleted by a commit that does nothing else": (hunks(5), hunks(5, n5=None)),
    "one line of many commented out": (hunks(9), hunks(9, n5="// fix_1(plan);")),
    "a name that means the opposite": (added("enable_cache(plan);"), added("disable_cache(plan);")),
    "a value turned off": (
        added("set_option(plan, SAFE_COPY, 1);"),
        added("set_option(plan, SAFE_COPY, 0);"),
    ),
    "a comparison turned around": (added(CHECK), added(CHECK.replace(">", "<"), **OTHER_WORK)),
    "a line of a short fix deleted": (added(CHECK), added(CHECK.replace("return -1;", ""), **OTHER_WORK)),
    "a return in the middle of it": (added(TWO_STEPS), added(TWO_STEPS.replace("\n", "\nreturn;\n"))),
    "its macro undefined": (
        added("#define SAFE_COPY 1"),
        added("#define SAFE_COPY 1", n40="#undef SAFE_COPY"),
    ),
    "a wide condition and nothing else": (added(SYNC), added(SYNC, **WIDE_CONDITION)),
    "a removed call is back in other words": (code(n30=None), code(n30="step_30(&plan);")),
    "another word": (added("choose(hopper);"), added("choose(copper);")),
    "its target went with the list": (added("add(gfx1151);"), code(n28=None, n29=None, n30=None, n31=None)),
}


@pytest.mark.parametrize("case", UNCLEAR.values(), ids=list(UNCLEAR))
def test_anything_else_is_a_question(patchq, history, case):
    history(*case)
    assert judged(patchq).verdict == "likely-upstreamed"


@pytest.mark.parametrize("path", ["tests/check.c", "src/latest.c"])
def test_a_part_that_is_switched_off_is_a_question_in_any_file(patchq, history, path):
    patch = {"a.c": hunks(3), path: added(SYNC)}
    history(patch, {path: added(f"// {SYNC}")}, base={"a.c": code(), path: code()})
    assert judged(patchq).verdict == "likely-upstreamed"


def test_a_part_that_moved_is_not_carried_back_in(patchq, upstream, history):
    block = "if (keepalive_is_set(plan))\n    send_keepalive(plan);"
    helper = "void finish(plan_t plan) {\n    close_all(plan);\n%s}\n"
    patch = added(f"{block}\n{SYNC}") + helper % ""
    _, move = history(patch, added(SYNC) + helper % f"    {block}\n", base=code() + helper % "")
    result = dry_run(patchq)
    assert (result.patches[0].verdict, result.tree) == ("upstreamed", upstream.tree())
    assert [commit.id for commit in result.patches[0].changed_by] == [move]


def test_the_notice_lists_the_commits_oldest_first(patchq, history):
    _, *later = history(
        added(SYNC), added("sync_stream(stream, wait);"), added("sync_stream(stream, wait, limit);")
    )
    assert patchq.json("rebase", "lib", "--onto", "main", "--dry-run")["patches"][0]["changed_by"] == later


def test_strict_asks_in_place_of_the_notice(patchq, upstream, history):
    _, change = history(added(SYNC), added("sync_stream(stream, wait);"))
    patchq.start(upstream.path, extra="strict: true")
    (found,) = patchq.json("rebase", "lib", "--onto", "main", code=1)["patches"]
    assert (found["verdict"], found["changed_by"]) == ("likely-upstreamed", [change])
    assert patchq.json("rebase", "lib", "--accept-likely")["tree"] == upstream.tree()


def test_strict_drops_what_stands(patchq, upstream, history):
    history(added(SYNC), added("sync_stream( stream ); // needed"))
    patchq.start(upstream.path, extra="strict: true")
    assert judged(patchq).verdict == "upstreamed"


def test_a_later_patch_of_the_series_may_delete_an_earlier_ones_line(patchq, upstream):
    upstream.commit("Start", {"a.c": code()}, tag="v1")
    steps = {"fix": {"a.c": hunks(2)}, "less": {"a.c": hunks(2, n5=None)}}
    carry(patchq, upstream, steps)
    for subject, files in steps.items():
        upstream.commit(subject, files)
    assert [patch.verdict for patch in dry_run(patchq).patches] == ["upstreamed"] * 2


def test_keeping_a_patch_that_was_switched_off_shows_its_side(patchq, history):
    history(added(SYNC), added(SYNC, n5="#if 0", n55="#endif"))
    patchq("rebase", "lib", "--onto", "main", "--keep", "fix", code=1)
    (text,) = (path.read_text() for path in (patchq.root / ".patchq").rglob("a.c"))
    assert f"=======\n    {SYNC}\n>>>>>>>" in text
