"""What is suggested for a conflict, and what never is."""

import subprocess
from pathlib import Path

import pytest

from tests.support.direct import carry, judged
from tests.support.repo import numbered

ONTO = ("rebase", "lib", "--onto", "v2")
PROBE = """int probe(struct device *device)
{
    int lanes = count_lanes(device);
    if (lanes < MINIMUM_LANES)
        return report_failure(device, "too few lanes");
    enable_clocks(device, lanes);
    return register_device(device);
}
"""
CLOCKS = "    enable_clocks(device, lanes);\n"
FIXED = PROBE.replace(CLOCKS, "    reset_queues(device);\n" + CLOCKS)
TOP, BOTTOM = (numbered(30, f"// {word}") + "\n" for word in ("top", "bottom"))
GUARDED = '#ifdef __cplusplus\nextern "C" {{\n#endif\n{}#ifdef __cplusplus\n}}\n#endif\n'
LOAD = "def load(path):\n    data = read(path)\n    check(data)\n    return parse(data)\n"


@pytest.fixture
def clash(patchq, upstream):
    """Gives the one conflict of a patch with upstream's next release."""

    def make(base, patch, *commits):
        upstream.commit("Start", base, tag="v1")
        carry(patchq, upstream, {"fix": patch})
        for number, files in enumerate(commits):
            upstream.commit(f"Change {number}", files)
        upstream.git("tag", "v2")
        found = judged(patchq, "v2")
        assert found.verdict == "conflict"
        return found.conflicts[0]

    return make


@pytest.fixture
def accepted(patchq, upstream):
    def check(files, *options):
        tree = patchq.json(*(options or (*ONTO, "--accept-suggestions")))["tree"]
        upstream.commit("Expected", files)
        assert tree == upstream.tree()

    return check


def in_class(function):
    return "class Loader:\n" + "".join(f"    {line}" for line in function.splitlines(keepends=True))


def tenth(line):
    return numbered(n10=line)


@pytest.mark.parametrize(
    ("name", "base", "patch", "theirs", "both", "reason"),
    [
        pytest.param(
            "a.py",
            LOAD,
            added := LOAD.replace("    check", "    if data:\n        log(data)\n    check"),
            in_class(LOAD),
            in_class(added),
            "indentation",
            id="into a class",
        ),
        pytest.param(
            "a.py",
            LOAD,
            added := LOAD + "    unreachable()\n",
            in_class(LOAD),
            in_class(added),
            "indentation",
            id="at the end of the block",
        ),
        pytest.param(
            "a.c",
            PROBE,
            FIXED,
            PROBE.replace("    ", "\t"),
            FIXED.replace("    ", "\t"),
            "indentation",
            id="tabs",
        ),
        pytest.param(
            "a.c",
            PROBE,
            added := PROBE.replace(CLOCKS, "    if (slow)\n        wait(device);\n" + CLOCKS),
            PROBE.replace("    ", "  "),
            added.replace("    ", "  "),
            "indentation",
            id="narrower",
        ),
        pytest.param(
            "a.c",
            PROBE,
            FIXED,
            PROBE.replace("\n", "\r\n"),
            FIXED.replace("\n", "\r\n"),
            "indentation",
            id="CRLF",
        ),
        pytest.param(
            "a.txt",
            tenth("launch(grid,block,0);"),
            tenth("launch(grid,block,stream);"),
            tenth("launch(grid,\n       block, 0);"),
            tenth("launch(grid,\n       block, stream);"),
            "reformatted",
            id="wrapped",
        ),
        pytest.param(
            "a.txt",
            tenth("ctx->size=plan.width;"),
            tenth("ctx->size=plan.height;"),
            tenth("state->size=plan.width;"),
            tenth("state->size=plan.height;"),
            "one line",
            id="words",
        ),
        pytest.param(
            "a.c",
            PROBE + BOTTOM,
            FIXED + BOTTOM + "int last = sizeof(device);\n",
            PROBE.replace("(device", "(gpu").replace(" device *device", " gpu *gpu") + BOTTOM,
            FIXED.replace("(device", "(gpu").replace(" device *device", " gpu *gpu")
            + BOTTOM
            + "int last = sizeof(gpu);\n",
            "renamed device to gpu",
            id="renamed",
        ),
        pytest.param(
            "a.c",
            PROBE + TOP + BOTTOM,
            FIXED + TOP + BOTTOM,
            TOP + BOTTOM + PROBE,
            TOP + BOTTOM + FIXED,
            "within the file",
            id="moved down",
        ),
        pytest.param(
            "requirements.txt",
            tenth("sphinx==7.1"),
            tenth("sphinx==7.10"),
            tenth("sphinx==7.0"),
            tenth("sphinx==7.10"),
            "raises a version",
            id="version on an older base",
        ),
        pytest.param(
            "a.txt",
            tenth("tidy me  "),
            numbered(n10="tidy me", n30="needed"),
            tenth(None),
            numbered(n10=None, n30="needed"),
            "only white space",
            id="tidied and removed",
        ),
        pytest.param(
            "a.txt",
            tenth("jobs(12)"),
            tenth("if (JOBS)\n  jobs(JOBS)\nelse\n  jobs(12)\nend"),
            tenth("jobs(12)\nwarnings(all)"),
            tenth("if (JOBS)\n  jobs(JOBS)\nelse\n  jobs(12)\nend\nwarnings(all)"),
            "adjacent",
            id="upstream's line stays out of the patch's block",
        ),
        pytest.param(
            "build.sh",
            tenth("./config no-asm no-shared no-tests no-ssl3"),
            tenth("./config no-asm no-d1 \\\n  no-shared no-tests \\\n  no-ssl3 no-zlib"),
            tenth("./config no-asm no-shared no-tests no-ssl3 no-d1"),
            tenth("./config no-asm \\\n  no-shared no-tests \\\n  no-ssl3 no-d1 no-zlib"),
            "one line",
            id="both add an item to a list that the patch wraps anew",
        ),
        pytest.param(
            "a.py",
            'OPTIONS = [\n    "no-asm", "no-ssl3",\n    "no-tests",\n]\n',
            'OPTIONS = [\n    "no-asm",\n    "no-d1",\n    "no-ssl3",\n    "no-tests",\n    "zlib",\n]\n',
            'OPTIONS = [\n    "no-asm", "no-ssl3",\n    "no-tests", "no-d1",\n]\n',
            'OPTIONS = [\n    "no-asm",\n    "no-ssl3",\n    "no-tests", "no-d1",\n    "zlib",\n]\n',
            "one line",
            id="the same, with commas",
        ),
        pytest.param(
            "CMakeLists.txt",
            "set(TARGETS gfx900 gfx906\n            gfx908 gfx940)\n",
            "set(TARGETS gfx900 gfx906\n            gfx908 gfx940 gfx1150 gfx1151)\n",
            "set(TARGETS gfx900 gfx906 gfx908)\n",
            "set(TARGETS gfx900 gfx906 gfx908 gfx1150 gfx1151)\n",
            "one line",
            id="upstream removes an item and joins the lines",
        ),
        pytest.param(
            "a.c",
            "int flags = ALPHA | BETA | GAMMA;\nint all[] = {first, second, third};\n",
            "int flags = ALPHA | NEW | BETA | GAMMA;\nint all[] = {first, second};\n",
            "int flags = BETA | GAMMA;\nint all[] = {first, third};\n",
            "int flags = NEW | BETA | GAMMA;\nint all[] = {first};\n",
            "one line",
            id="no separator is left at the edge of a list",
        ),
    ],
)
def test_a_suggestion_within_one_file(clash, accepted, name, base, patch, theirs, both, reason):
    assert reason in clash({name: base}, {name: patch}, {name: theirs}).suggestion
    accepted({name: both})


def test_no_suggestion_gives_a_call_both_sides_new_argument(clash):
    base = {"a.c": "update(peer, prefix, id, attr,\n  kind, route, &path, NULL,\n  0, 0, NULL);\n"}
    call = "update(peer, prefix, id, attr, kind,\n  route, &path, &label, {}, 0, NULL);\n"
    patch = {"a.c": call.format("1"), "b.c": PROBE}
    assert clash(base, patch, {"a.c": call.format("count")}).suggestions == ()


def test_two_lines_in_place_of_a_blank_one_stay_two(clash, accepted):
    clash({"a.txt": tenth("")}, {"a.txt": tenth("check(device);")}, {"a.txt": tenth("int n = 0; // Again.")})
    accepted({"a.txt": tenth("int n = 0; // Again.\ncheck(device);")})


@pytest.mark.parametrize(
    ("name", "base", "patch", "theirs"),
    [
        pytest.param(
            "a.txt", tenth("go();"), tenth("go(); stop();"), tenth("go(); // why"), id="into a comment"
        ),
        pytest.param(
            "a.txt", tenth("A = x"), tenth("A = x \\\n  y"), tenth("A = x \\\n  z"), id="continued line"
        ),
        pytest.param(
            "a.txt", tenth("v 1.2"), tenth("v 1.3"), tenth("v 1.4"), id="upstream's version is newer"
        ),
        pytest.param("a.txt", tenth("v 2.1"), tenth("v 2.2"), tenth("v 1.9"), id="a major version older"),
        pytest.param(
            "a.txt",
            tenth("copy(to, from, 4);"),
            tenth("fill(all, zero, 4);"),
            tenth("copy(to, from, 8);"),
            id="rewritten",
        ),
        pytest.param("a.json", '[\n"a"\n]\n', '[\n"a",\n"b"\n]\n', '[\n"a",\n"c"\n]\n', id="JSON"),
        pytest.param(
            "a.py",
            LOAD,
            LOAD.replace(
                "    return", "    if data:\n        a()\n    else:\n        b()\n    return"
            ).replace("    if data:\n        a()\n", "    if data: a()\n"),
            LOAD.replace("    check(data)\n", "    check(data,\n").replace(
                "return parse(data)", "      parse)"
            ),
            id="Python",
        ),
        pytest.param(
            "a.c",
            "void f() {\n  if (a)\n    b();\n}\n",
            "void f() {\n  if (a)\n    b();\n  else\n    c();\n}\n",
            "void f() {\n  if (a)\n    b();\n}\nint n;\nvoid g() {\n}\n".replace("    b();\n}", "    b(); }"),
            id="C",
        ),
        pytest.param(
            "a.txt",
            tenth("int size = measure();\nfirst();"),
            tenth("int size = measure();\nreserve(size);\nfirst();"),
            tenth("first();"),
            id="its variable is gone",
        ),
        pytest.param(
            "a.h",
            GUARDED.format("void run(void)\n{\n  x();\n  y();\n}\n"),
            GUARDED.format("void run(void)\n{\n  if (b) {\n  x();\n  y();\n  }\n  release_the_lock(b);\n}\n"),
            GUARDED.format("void run(void)\n{\n  if (b) {\n  x();\n  y(); }\n  z();\n}\n"),
            id="one brace too many, in a file that doesn't parse",
        ),
        pytest.param(
            "CMakeLists.txt",
            "if(A)\nfirst()\nendif()\n",
            "if(A)\nfirst()\nelse()\nsecond()\nendif()\n",
            "first()\n",
            id="an else with no if in CMake",
        ),
        pytest.param(
            "CMakeLists.txt",
            "math(EXPR FLAT 1)\n\nfirst()\n",
            "\nif(NOT JIT)\n  math(EXPR FLAT 1)\nendif()\nfirst()\n",
            "math(EXPR FLAT 1)\nmessage(${FLAT})\n\nfirst()\n",
            id="a variable is set below its use",
        ),
        pytest.param(
            "a.md", "It is a dog today.\n", "It is a big dog today.\n", "It is a red dog today.\n", id="prose"
        ),
        pytest.param(
            "a.txt", tenth("free(buffer);"), tenth(None), tenth("free(cache);"), id="upstream's edit"
        ),
        pytest.param(
            "a.txt",
            tenth("find(list, a);"),
            tenth("find(list, a);\nfind(other, b);"),
            tenth("find(list, 0, a);"),
            id="its call is outdated",
        ),
        pytest.param(
            "a.c",
            "void f()\n{\n\tif (ready) {\n\t\tstore(item);\n\t}\n}\n",
            "void f()\n{\n\tif (ready) {\n\t\tlock(table);\n\t\tstore(item);\n\t}\n}\n",
            "void f()\n{\n\tif (ready)\n\t\tstore(item);\n}\n",
            id="a second statement under an if that lost its braces",
        ),
        pytest.param(
            "a.py",
            "start()\nrun(admin_tool, 'list')\nstop()\n",
            "start()\nrun(admin_tool, 'list')\nrun(admin_tool, 'show')\nstop()\n",
            "start()\nrun(find_tool(), 'list')\nstop()\n",
            id="its new line is written with a name that is gone",
        ),
    ],
)
def test_no_suggestion_that_would_be_wrong(clash, name, base, patch, theirs):
    assert clash({name: base}, {name: patch}, {name: theirs}).suggestions == ()


@pytest.mark.parametrize(
    ("patch", "theirs"),
    [
        ("#define WAVE 32", "#define WAVE (1 << lanes())"),
        ("wave = 32", "wave = lanes_of(current_device)"),
        ("set(WAVE 32)", "set(WAVE ${LANES} CACHE STRING)"),
    ],
)
def test_what_upstream_added_in_other_words_is_named_and_not_suggested(clash, upstream, patch, theirs):
    versions = ({"a.txt": tenth(f"anchor{line}")} for line in ("", f"\n{patch}", f"\n{theirs}"))
    conflict = clash(*versions, {"a.txt": tenth(f"anchor, later\n{theirs}")})
    assert conflict.suggestions == ()
    assert conflict.likely_landing == upstream.rev("v2^")


def test_a_definition_that_came_in_a_new_header_is_named(clash, upstream):
    conflict = clash(
        {"a.c": TOP + "#include <mount.h>\n" + BOTTOM},
        {"a.c": TOP + "#include <mount.h>\n#define LAZY 25\n" + BOTTOM},
        {"a.c": TOP + '#include <mount.h>\n#include "compat.h"\n' + BOTTOM, "compat.h": "#define LAZY (1)\n"},
    )
    assert (conflict.suggestions, conflict.likely_landing) == ((), upstream.rev("v2"))


def test_branches_for_two_targets_may_set_one_name(clash, accepted):
    ours, theirs = "#elif GFX1151\n#define WAVE 32\n", "#elif GFX950\n#define WAVE 64\n"
    base, patch, new, both = (
        {"a.h": f"{TOP}#if GFX900\n#define WAVE 16\n{lines}#endif\n"}
        for lines in ("", ours, theirs, theirs + ours)
    )
    clash(base, patch, new)
    accepted(both)


BEFORE, PATCHED = {"a.c": TOP + PROBE + BOTTOM}, {"a.c": TOP + FIXED + BOTTOM}
EDITED = {"a.c": TOP + PROBE.replace("lanes < ", "lanes <= ") + BOTTOM}


@pytest.mark.parametrize("remote", [False, True], ids=["local", "blobless"])
def test_a_hunk_follows_its_code_to_another_file(clash, accepted, patchq, upstream, remote):
    patchq.start(upstream.url if remote else upstream.path)
    twin = {"twin.c": PROBE}  # it was there before, so it isn't what moved
    conflict = clash(
        BEFORE | twin, PATCHED, {"a.c": TOP + BOTTOM, "probe.c": PROBE, "twin.c": PROBE + "//\n"}
    )
    assert conflict.suggestion == "upstream moved this code to probe.c"
    assert "+    reset_queues(device);" in conflict.suggestions[0].diff
    accepted({"probe.c": FIXED})


@pytest.mark.parametrize(
    "commits",
    [
        pytest.param([{"probe.c": PROBE}, {"a.c": TOP + BOTTOM}], id="copied first"),
        pytest.param(
            [{"a.c": TOP + BOTTOM, "b.c": PROBE}, {"b.c": "\n", "probe.c": PROBE}], id="moved twice"
        ),
    ],
)
def test_a_hunk_follows_a_move_that_took_two_commits(clash, accepted, commits):
    clash(BEFORE, PATCHED, *commits)
    accepted({"probe.c": FIXED})


def test_a_new_name_reaches_a_file_that_the_patch_adds(clash, accepted):
    calls = "int n = count_lanes(a);\n" + TOP + "int m = count_lanes(b);\n"
    patch = {"a.c": calls.replace("(a)", "(c)"), "new.c": "int k = count_lanes(d);\n"}
    clash({"a.c": calls}, patch, {"a.c": calls.replace("count_lanes", "wave_size")})
    accepted({path: text.replace("count_lanes", "wave_size") for path, text in patch.items()})


def test_a_moved_hunk_takes_the_new_indentation(clash, accepted):
    notes = numbered(30, "# note")
    added = LOAD.replace("    check", "    log(data)\n    check")
    clash({"a.py": notes + LOAD}, {"a.py": notes + added}, {"a.py": notes, "b.py": in_class(LOAD)})
    accepted({"b.py": in_class(added)})


def test_a_removal_follows_the_code_of_a_file_that_was_split(clash, accepted):
    without = PROBE.replace(CLOCKS, "")
    split = {"a.c": None, "top.c": TOP[:400], "bottom.c": BOTTOM[:400], "probe.c": PROBE}
    clash(BEFORE, {"a.c": TOP + without + BOTTOM}, split)
    accepted({"probe.c": without})


LOOP = """    for (int lane = 0; lane < count_lanes(device); lane++) {
        reset_the_lane(device, lane);
        enable_the_clock(device, lane);
        wait_until_ready(device, lane);
    }
"""


@pytest.mark.parametrize(
    "parameters", ["struct device *device", "struct device *device, struct options *opts"]
)
def test_a_hunk_follows_its_code_only_where_its_names_are_in_scope(clash, parameters):
    def probe(body):
        head = "int probe(struct device *device, struct options *opts)"
        return f"{TOP}{head}\n{{\n{body}    return opts->n;\n}}\n"

    patched = LOOP.replace(
        "        enable", "        if (opts->verbose)\n            trace(lane);\n        enable"
    )
    helper = f"static void start({parameters})\n{{\n{LOOP}}}\n"
    conflict = clash(
        {"a.c": probe(LOOP)}, {"a.c": probe(patched)}, {"a.c": helper + probe("    start(device);\n")}
    )
    assert conflict.moved_to
    assert bool(conflict.suggestions) == ("opts" in parameters)


@pytest.fixture
def backport(patchq, upstream):
    """Gives a patch's one conflict on a base that is older than the one it was written for."""

    def make(older, base, *patches):
        upstream.commit("Older", older, tag="v2")
        upstream.commit("Later work", base, tag="v1")
        carry(patchq, upstream, {f"fix-{number}": patch for number, patch in enumerate(patches)})
        upstream.git("reset", "-q", "--hard", "v2")
        return patchq.json(*ONTO, "--dry-run", code=1)["patches"][-1]["conflicts"][0]

    return make


def test_a_backport_replaces_the_earlier_form_of_its_lines(backport, accepted):
    lines = ("bzero(buffer, size);", "memset(buffer, 0, size);", "wipe(buffer);")
    reason = backport(*({"a.txt": tenth(line)} for line in lines))["suggestion"]
    assert "earlier form" in reason
    assert "never saw" not in reason
    accepted({"a.txt": tenth("wipe(buffer);")})


def test_a_backport_does_not_replace_an_extra_line_beside_its_own(backport):
    lines = ("#include <tls.h>\n#  define WAIT_MS 5000", "#define WAIT_MS 5000", "#define SECONDS 5")
    assert backport(*({"a.txt": tenth(line)} for line in lines))["suggestions"] == []


def test_a_backport_warns_of_extra_lines_among_those_that_it_replaces(backport, accepted):
    lines = ("open(file);\nlog(progress);\nclose(file);", "open(file);\nclose(file);", "touch(path);")
    assert "never saw" in backport(*({"a.txt": tenth(line)} for line in lines))["suggestion"]
    accepted({"a.txt": tenth("touch(path);")})


def test_a_backport_brings_no_word_of_the_commits_that_the_base_lacks(backport):
    lines = ("run(job);", "run(job, folder=scratch);", "run(job, folder=temporary);")
    assert backport(*({"a.txt": tenth(line)} for line in lines))["suggestions"] == []


def test_a_backport_leaves_out_its_change_to_code_that_the_base_lacks(backport, accepted):
    patch = EDITED | {"b.c": "needed\n"}
    assert "is left out" in backport({"a.c": TOP + BOTTOM}, BEFORE, patch)["suggestion"]
    accepted({"b.c": "needed\n"})


def test_no_suggestion_leaves_out_a_whole_patch(backport):
    assert backport({"a.c": TOP + BOTTOM}, BEFORE, EDITED)["suggestions"] == []


def test_a_backport_does_not_leave_out_new_lines(backport):
    assert backport({"a.c": TOP + BOTTOM}, BEFORE, PATCHED | {"b.c": "needed\n"})["suggestions"] == []


def after_lines(**added):
    """Makes a file with more lines. `n5="x"` goes after the fifth."""
    return {"a.c": numbered(**{key: f"line number {key[1:]}\n{text}" for key, text in added.items()})}


@pytest.mark.parametrize(
    ("older", "patch"),
    [
        ({}, {"n5": "lock(mutex);", "n20": "feature(plan);\nunlock(mutex);"}),
        ({}, {"n20": "feature(plan);", "n30": "free(p);"}),
        ({"n10": "free(p);"}, {"n20": "feature(plan);\nsafe_free(p);"}),
    ],
    ids=["new code in place of a line", "the patch moves the line", "the base has the line elsewhere"],
)
def test_a_backport_does_not_leave_out_a_hunk_that_matters_elsewhere(backport, older, patch):
    base = after_lines(n20="feature(plan);\nfree(p);")
    conflict = backport(after_lines(**older), base, after_lines(**patch) | {"b.c": "needed\n"})
    assert conflict["suggestions"] == []


def test_a_hunk_for_code_that_upstream_removed_is_not_left_out(clash):
    assert clash(BEFORE, EDITED | {"b.c": "needed\n"}, {"a.c": TOP + BOTTOM}).suggestions == ()


def test_a_conflict_past_the_bound_is_reported_without_a_search(clash, patchq):
    def files(word):
        rows = "".join(f"row {number} of the table is {word}\n" for number in range(20_000))
        return {
            "large.txt": rows,
            "small.txt": f"TARGETS = gfx900 gfx906 gfx_{word}\n".replace(" gfx_old", ""),
        }

    clash(files("old"), files("patched"), files("new"))
    large, small = patchq.json(*ONTO, "--dry-run", code=1)["patches"][0]["conflicts"]
    assert (large["suggestions_sought"], large["suggestions"]) == (False, [])
    assert small["suggestions_sought"]
    assert small["suggestion"]
    report = patchq(*ONTO, "--accept-suggestions", code=1).stdout
    assert "no suggestion was sought" in report


def test_two_places_that_fit_are_both_named(clash, patchq):
    conflict = clash(BEFORE, PATCHED, {"a.c": TOP + BOTTOM, "one.c": PROBE, "two.c": PROBE})
    assert (conflict.suggestions, conflict.moved_to) == ((), ())
    assert sorted(place.path for place in conflict.candidates) == ["one.c", "two.c"]
    report = patchq(*ONTO, "--accept-suggestions", code=1).stdout
    assert "one.c:6" in report
    assert "two.c:6" in report


def test_markers_go_where_the_code_is_now(clash, accepted, patchq):
    ours, theirs, both = (PROBE.replace("clocks(device, lanes", f"clocks(device, {n}") for n in (32, 64, 96))
    rewritten = numbered(200, "// new")
    conflict = clash(BEFORE, {"a.c": TOP + ours + BOTTOM}, {"a.c": None, "gpu/a.c": rewritten + theirs})
    assert (conflict.suggestion, [str(place) for place in conflict.moved_to]) == (None, ["gpu/a.c:206"])
    work = Path(patchq.json(*ONTO, code=1)["workdir"])
    assert [path.name for path in work.iterdir()] == ["gpu"]
    assert len((work / "gpu/a.c").read_text().splitlines()) == 208 + 6
    (work / "gpu/a.c").write_text(rewritten + both)
    accepted({"gpu/a.c": rewritten + both}, "rebase", "lib", "--continue")


def test_markers_hold_only_the_patched_part_of_a_long_edit(clash, accepted, patchq):
    lines = numbered(200)
    indented = "".join(f"  {line}" for line in numbered(200, n100="upstream's").splitlines(keepends=True))
    clash({"a.txt": lines}, {"a.txt": numbered(200, n100="the patch's")}, {"a.txt": indented})
    file = Path(patchq.json(*ONTO, code=1)["workdir"]) / "a.txt"
    above, rest = file.read_text().split("<<<<<<<")
    between, below = rest.split(">>>>>>>")
    assert indented.startswith(above)
    assert indented.endswith(below.partition("\n")[2])
    assert "upstream's" in between
    assert "the patch's" in between
    assert between.count("\n") == 6
    file.write_text(resolved := indented.replace("upstream's", "both"))
    accepted({"a.txt": resolved}, "rebase", "lib", "--continue")


def test_resolving_the_old_file_by_hand_keeps_the_hunk_that_moved(clash, accepted, patchq):
    ours, theirs, both = (TOP.replace("number 5\n", f"number {n}\n") for n in (500, 600, 700))
    clash(BEFORE, {"a.c": ours + FIXED + BOTTOM}, {"a.c": theirs + BOTTOM, "probe.c": PROBE})
    (Path(patchq.json(*ONTO, code=1)["workdir"]) / "a.c").write_text(both + BOTTOM)
    assert "probe.c" in patchq("rebase", "lib", "--continue", code=1).stderr
    accepted({"a.c": both + BOTTOM, "probe.c": FIXED}, "rebase", "lib", "--accept-suggestions")


@pytest.mark.parametrize("is_submodule", [False, True])
def test_a_pin_is_moved_only_on_a_base_that_is_older(patchq, upstream, is_submodule):
    def pin(digit, tag):
        if is_submodule:
            upstream.git("update-index", "--add", "--cacheinfo", f"160000,{digit * 40},dep")
        else:
            upstream.write({"dep": f"tool@{digit * 40} --build\n"})
            upstream.git("add", "dep")
        upstream.git("commit", "-qm", tag)
        upstream.git("tag", tag)

    pin("a", "older")
    pin("b", "v1")
    pin("c", "patch")
    patchq.start(upstream.path)("import", "lib", "--range", "v1..patch")
    upstream.git("reset", "-q", "v1")
    pin("d", "newer")
    assert judged(patchq, "newer").conflicts[0].suggestions == ()
    assert "earlier pin" in judged(patchq, "older").conflicts[0].suggestion
    assert patchq.json("rebase", "lib", "--onto", "older", "--accept-suggestions")["tree"] == upstream.tree(
        "patch"
    )


def test_suggestions_are_accepted_one_at_a_time(clash, accepted, patchq):
    ours, theirs = (
        {"n5": "five", "n15": "fifteen", "n30": "ours"},
        {"n6": "six", "n16": "sixteen", "n30": "new"},
    )
    conflict = clash({"a.txt": numbered()}, {"a.txt": numbered(**ours)}, {"a.txt": numbered(**theirs)})
    first, second = conflict.suggestions
    assert conflict.suggestion is None
    assert "+five" in patchq("show", "lib", "fix", "--onto", "v2", code=None).stdout
    file = Path(patchq.json(*ONTO, code=1)["workdir"]) / "a.txt"
    assert second.id in patchq("rebase", "lib", "--accept", "0000000", code=2).stderr
    for suggestion, left in ((first, 2), (second, 1)):
        patchq("rebase", "lib", "--accept", suggestion.id, code=1)
        assert file.read_text().count("<<<<<<<") == left
    accepted({"a.txt": numbered(**theirs | ours)}, "rebase", "lib", "--take", "patch")


def test_a_merge_driver_is_taken_from_the_users_config_alone(clash, accepted, patchq, sealed_environment):
    driver = '[patchq]\nmergeDriver = both\n[merge "both"]\ndriver = git merge-file --union %A %O %B\n'
    subprocess.run(["git", "init", "-q", patchq.root], check=True)
    (patchq.root / ".git/config").write_text(driver)
    assert not clash({"a.txt": numbered()}, {"a.txt": tenth("ours")}, {"a.txt": tenth("theirs")}).suggestion
    config = sealed_environment / ".gitconfig"
    config.write_text(driver.replace("--union", "--ours"))  # it loses the patch's line
    assert not judged(patchq, "v2").conflicts[0].suggestion
    config.write_text(driver.replace("git merge-file", "no-such-program"))
    assert "no-such-program" in patchq(*ONTO, "--dry-run", code=2).stderr
    config.write_text(driver)
    assert judged(patchq, "v2").conflicts[0].suggestion == "merged by the driver both"
    accepted({"a.txt": tenth("theirs\nours")})


def test_a_rebase_with_no_conflict_loads_no_resolver(patchq, upstream):
    upstream.commit("Start", {"a.c": numbered()}, tag="v1")
    carry(patchq, upstream, {"fix": {"a.c": tenth("ours")}})
    upstream.commit("Far", {"a.c": numbered(n30="theirs")}, tag="v2")
    imported = patchq(*ONTO, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "patchq.judge.conflicts.resolving" in imported
    assert "resolvers" not in imported
    assert "tree_sitter" not in imported
