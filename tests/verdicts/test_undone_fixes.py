"""Upstream takes a fix, and then undoes it without a revert. Each case has a harmless twin."""

import textwrap
from typing import NamedTuple

import pytest

from tests.support.direct import carry, judged


class Case(NamedTuple):
    """The lines at one place of a file: before the fix, with it, and after two different later commits."""

    path: str
    old: str
    fixed: str
    undone: str
    harmless: str


def file_with(path, lines):
    """Puts some lines among others that suit the language."""
    opening, step, indent, closing = {
        "c": ("void run(plan_t plan) {\n", "step_%d(plan);", "    ", "}\n"),
        "rs": ("fn run(plan: Plan) {\n", "step_%d(plan);", "    ", "}\n"),
        "pl": ("sub run {\n", "step_%d($plan);", "    ", "}\n"),
        "py": ("def run(plan):\n", "step_%d(plan)", "    ", ""),
        "cmake": ("", "step_%d(PLAN)", "", ""),
        "mk": ("all:\n", "\tstep_%d plan", "", ""),
    }.get(path.partition(".")[2], ("", "step_%d plan", "", ""))
    body = [*(step % number for number in range(15)), *lines.splitlines()]
    body += [step % number for number in range(15, 30)]
    return opening + "".join(f"{indent}{line}\n" for line in body) + closing


SYNC = "sync_stream(stream);"
STEPS = "first(plan);\nsecond(plan);\nthird(plan);"
RAISE = "if size > limit:\n    raise TooLarge(size)"
INNER_RAISE = textwrap.indent(RAISE, "    ")
HELP = "AC_ARG_WITH([ssl], [\nif you want encryption])\n\n"


CASES = {
    "a loop that never runs": Case(
        "a.c", "", SYNC, f"for (i = 0; i < 0; i++) {{\n    {SYNC}\n}}", f"do {{\n    {SYNC}\n}} while (0);"
    ),
    "a loop without braces": Case("a.c", "", SYNC, f"for (i = 0; i < 0; i++)\n    {SYNC}", f"{{\n{SYNC}\n}}"),
    "a comment that holds a comment": Case(
        "a.rs",
        f"{STEPS}\n/* why */\n{STEPS}\n{STEPS}",
        f"{STEPS}\n/* why */\n{STEPS}\n{SYNC}\n{STEPS}",
        f"/*\n{STEPS}\n/* why */\n{STEPS}\n{SYNC}\n{STEPS}\n*/",
        f"/* a /* b */ c */\n{STEPS}\n/* why */\n{STEPS}\n{SYNC}\n{STEPS}",
    ),
    "an Autoconf condition": Case(
        "configure.ac",
        "",
        "AC_DEFINE([SAFE_COPY])",
        "if false\nthen\nAC_DEFINE([SAFE_COPY])\nfi",
        f"{HELP}AC_DEFINE([SAFE_COPY])",
    ),
    "an Autoconf macro": Case(
        "configure.ac",
        "",
        "AC_DEFINE([SAFE_COPY])",
        "AS_IF([false], [\ncase $host in arm) ;; esac\nAC_DEFINE([SAFE_COPY])\n])",
        "AS_IF([false], [\nAC_MSG_NOTICE([a smile :(])\n])\nAC_DEFINE([SAFE_COPY])",
    ),
    "an RPM condition": Case(
        "a.spec",
        "",
        "Requires: libsafe",
        "%if %{with extras}\nRequires: libsafe\n%endif",
        "%if 0\nRequires: other\n%endif\nRequires: libsafe",
    ),
    "an RPM comment": Case(
        "a.spec", "", "Requires: libsafe", "%dnl Requires: libsafe", "%dnl needed\nRequires: libsafe"
    ),
    "its test gives way to another": Case(
        "a.c",
        "if (is_ready(queue, device, stream)) launch(queue);",
        "if (is_ready(queue, device, stream) && valid) launch(queue);",
        "if (is_ready(queue, device, stream) && !quiet) launch(queue);",
        "if (is_ready(queue, device, stream) && valid && !quiet) launch(queue);",
    ),
    "the old bound in other words": Case(
        "a.c",
        "for (i = 0; i <= count; i++) use(i);",
        "for (i = 0; i < count; i++) use(i);",
        "for (i = 0; i < count + 1; i++) use(i);",
        "for (i = 0; i < count; i++) use(i, plan);",
    ),
    "the old order": Case(
        "a.c",
        "use(data);\nrelease(lock);",
        "release(lock);\nuse(data);",
        "more(plan);\nuse(data);\nrelease(lock);",
        "more(plan);\nrelease(lock);\nuse(data);",
    ),
    "a later value in C": Case(
        "a.c",
        "limit = 10;",
        "limit = 4096;",
        f"limit = 4096;\n{STEPS}\nlimit = 16;",
        "limit = 4096;\nfill(limit);\nlimit = 16;",
    ),
    "a later value in CMake": Case(
        "a.cmake",
        "",
        "set(SAFE_COPY ON)",
        "set(SAFE_COPY ON)\nother()\nset(SAFE_COPY OFF)",
        "set(SAFE_COPY ON)\nother()\nif(WIN32)\nset(SAFE_COPY OFF)\nendif()",
    ),
    "a later value in Python": Case(
        "a.py", "", "limit = 4096", "limit = 4096\nother()\nlimit = 16", "limit = 4096\nlimit = limit * 2"
    ),
    "a rule that nothing asks for": Case(
        "a.mk",
        "",
        "\tstrip_symbols lib",
        "old-strip:\n\tstrip_symbols lib\nrest:",
        "all: finish\nfinish:\n\tstrip_symbols lib",
    ),
    "its error is swallowed": Case(
        "a.py", "", RAISE, f"with suppress(TooLarge):\n{INNER_RAISE}", f"with lock:\n{INNER_RAISE}"
    ),
    "its error is caught": Case(
        "a.py",
        "",
        RAISE,
        f"try:\n{INNER_RAISE}\nexcept TooLarge:\n    pass",
        f"try:\n    close(plan)\nexcept TooLarge:\n    pass\n{RAISE}",
    ),
    "a condition behind it": Case(
        "a.pl", "", "sync_stream($stream);", "sync_stream($stream) if 0;", "sync_stream($stream, $plan);"
    ),
    "a condition behind a changed word": Case(
        "a.pl", "poll($stream);", "sync($stream);", "sync($stream) unless 1;", "sync( $stream );"
    ),
    "a variable condition behind it": Case(
        "a.pl", "", "sync_stream($stream);", "sync_stream($stream) if $debug;", "sync_stream($stream); # if 0"
    ),
    "a condition on the line below": Case(
        "a.pl", "", "sync_stream($stream);", "sync_stream($stream)\n    if 0;", "sync_stream(\n$stream);"
    ),
    "the old line under the else of its own condition": Case(
        "a.c",
        "poll_events(stream);",
        f"#if HAVE_SYNC\n{SYNC}\n#endif",
        f"#if HAVE_SYNC\n{SYNC}\n#else\npoll_events(stream);\n#endif",
        f"#if HAVE_SYNC\n{SYNC}\n#else\nwait_fence(stream);\n#endif",
    ),
    "the line that it guards under a new else": Case(
        "a.c",
        "poll_events(stream);",
        "#if HAVE_POLL\npoll_events(stream);\n#endif",
        "#if HAVE_POLL\npoll_events(stream);\n#else\npoll_events(stream);\n#endif",
        "#if HAVE_POLL\npoll_events(stream);\n#else\nwait_fence(stream);\n#endif",
    ),
    "its #if becomes an #elif": Case(
        "a.c",
        "",
        f"#if HAVE_SYNC\n{SYNC}\n#endif",
        f"#if 1\n#elif HAVE_SYNC\n{SYNC}\n#endif",
        f"#if 1\n#endif\n#if HAVE_SYNC\n{SYNC}\n#endif",
    ),
    "a branch that is always taken comes first": Case(
        "a.c",
        "if (lost) {\n    report(plan);\n}",
        f"if (lost) {{\n    report(plan);\n    {SYNC}\n}}",
        f"if (true) {{\n    report(plan);\n}} else if (lost) {{\n    report(plan);\n    {SYNC}\n}}",
        f"if (idle) {{\n    rest(plan);\n}} else if (lost) {{\n    report(plan);\n    {SYNC}\n}}",
    ),
    "the condition before its else becomes constant": Case(
        "a.c",
        "#if FAST\nrun_fast(plan);\n#else\nrun_slow(plan);\n#endif",
        f"#if FAST\nrun_fast(plan);\n#else\nrun_slow(plan);\n{SYNC}\n#endif",
        f"#if 1\nrun_fast(plan);\n#else\nrun_slow(plan);\n{SYNC}\n#endif",
        f"#if 0\nrun_fast(plan);\n#else\nrun_slow(plan);\n{SYNC}\n#endif",
    ),
    "its condition ends above the line that it guards": Case(
        "a.cmake",
        "link(ssl)",
        "if(WITH_SSL)\nlink(ssl)\nendif()",
        "if(WITH_SSL)\nendif()\nlink(ssl)",
        "if(WITH_SSL)\nlink(ssl)\nendif()\nlink(zlib)",
    ),
    "a later value of a field": Case(
        "a.c",
        "",
        "opts->safe = 1;",
        "opts->safe = 1;\nopts->size = 2;\nopts->safe = 0;",
        "opts->safe = 1;\ncopy_all(opts);\nopts->safe = 0;",
    ),
    "a variable is unset among its lines": Case(
        "a.cmake",
        "",
        "set(SAFE ON)\nset(SLOW ON)",
        "set(SAFE ON)\nunset(SAFE)\nset(SLOW ON)",
        "set(SAFE ON)\nunset(FAST)\nset(SLOW ON)",
    ),
    "a program with the name of a text": Case(
        "changeset.rb", "", "sync(stream)", "if false\n  sync(stream)\nend", "sync(stream) # needed"
    ),
    "a Perl comment": Case("a.pm", "", "sync($stream);", "# sync($stream);", "sync($stream); # needed"),
    "its variable is unset": Case(
        "a.cmake",
        "",
        "set(SAFE_COPY ON)",
        "set(SAFE_COPY ON)\nunset(SAFE_COPY)",
        "set(SAFE_COPY ON)\nunset(OTHER)",
    ),
    "the variable whose value it changed is unset": Case(
        "a.cmake",
        "set(SAFE_COPY OFF)",
        "set(SAFE_COPY ON)",
        "set(SAFE_COPY ON)\nother()\nUNSET(SAFE_COPY CACHE)",
        "set(SAFE_COPY ON)\nother(${SAFE_COPY})\nunset(SAFE_COPY)",
    ),
    "its variable is unset in a shell": Case(
        "a.sh", "JOBS=1", "JOBS=4", "JOBS=4\nother\nunset -v JOBS", "JOBS=4\nmake -j$JOBS\nunset JOBS"
    ),
}


@pytest.fixture
def after(patchq, upstream):
    """Lands a fix, makes one more commit, and judges the fix."""

    def run(path, old, fixed, later):
        upstream.commit("Start", {path: old}, tag="v1")
        carry(patchq, upstream, {"fix": {path: fixed}})
        upstream.commit("Fix", {path: fixed})
        upstream.commit("Work", {path: later})
        return judged(patchq)

    return run


@pytest.mark.parametrize("case", CASES.values(), ids=list(CASES))
def test_a_fix_that_was_undone_is_not_dropped(after, case):
    found = after(case.path, *(file_with(case.path, one) for one in (case.old, case.fixed, case.undone)))
    assert found.verdict == "likely-upstreamed" or found.reverted_by, found.reason


@pytest.mark.parametrize("case", CASES.values(), ids=list(CASES))
def test_its_twin_is_dropped(after, case):
    found = after(case.path, *(file_with(case.path, one) for one in (case.old, case.fixed, case.harmless)))
    assert found.verdict == "upstreamed", found.reason


def function(name, *calls):
    return f"int {name}(plan_t plan)\n{{\n" + "".join(f"    {call}(plan);\n" for call in calls) + "}\n\n"


NEIGHBOUR = function("summary", "count_rows", "count_cells", "count_bytes", "print_all")
CHECKER = function("check_header", "check_size", "verify_sum")


@pytest.mark.parametrize("rest", ["", NEIGHBOUR + function("tidy", "close_files", "free_buffers")])
def test_its_function_is_deleted_and_the_code_around_the_call_stands(after, rest):
    plain, calling = file_with("a.c", ""), file_with("a.c", "check_header(plan);")
    found = after("a.c", NEIGHBOUR + plain, NEIGHBOUR + CHECKER + calling, rest + plain)
    assert found.verdict == "likely-upstreamed", found.reason


def test_its_function_is_deleted_with_the_caller(after):
    plain, calling = file_with("a.c", ""), file_with("a.c", "check_header(plan);")
    last = function("last", "finish")
    found = after("a.c", NEIGHBOUR + plain + last, NEIGHBOUR + CHECKER + calling + last, NEIGHBOUR + last)
    assert found.verdict == "upstreamed", found.reason


@pytest.mark.parametrize(
    ("path", "opening", "closing", "indent"),
    [
        ("a.rs", "/*\n/* why */\n", "*/\n", ""),
        ("a.c", "#if defined(SLOW) && \\\n    0\n", "#endif\n", ""),
        ("a.py", "if SLOW and False:\n", "", "    "),
    ],
)
def test_a_switch_that_opens_several_functions_above(after, path, opening, closing, indent):
    above = "".join(file_with(path, "").replace("run", name) for name in ("first", "second"))
    old, fixed = (above + file_with(path, lines) for lines in ("", SYNC))
    found = after(path, old, fixed, opening + textwrap.indent(fixed, indent) + closing)
    assert found.verdict == "likely-upstreamed", found.reason
