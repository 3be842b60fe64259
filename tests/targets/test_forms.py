"""What `enable` writes in one file, and what it leaves."""

# ruff: noqa: E501 (one case to a line is easier to read)

import pytest

from patchq.model.spelling import Target
from patchq.targets.places import find_in_file, with_insertions


def enabled(path, text, arch="gfx1153", like="gfx1151"):
    findings = find_in_file(path, text.encode(), Target.named(arch), Target.named(like))
    insertions = [insertion for finding in findings for insertion in finding.outcome.insertions]
    return with_insertions(text.encode(), insertions).decode(), [one.outcome.action for one in findings]


def check_edit(path, marked, *targets):
    """In `marked`, the text between « and » is what must be added."""
    pieces = marked.replace("»", "«").split("«")
    before, after = "".join(pieces[::2]), "".join(pieces)
    assert enabled(path, before, *targets)[0] == after
    assert enabled(path, before.replace("\n", "\r\n"), *targets)[0] == after.replace("\n", "\r\n")
    again, actions = enabled(path, after, *targets)
    assert (again, set(actions)) == (after, {"skipped"})


@pytest.mark.parametrize(
    ("path", "marked"),
    [
        ("CMakeLists.txt", 'set(T "gfx90a:xnack-;gfx1151«;gfx1153»;gfx1200;${MORE}")\n'),
        ("CMakeLists.txt", "set(T gfx1151 gfx1152« gfx1153» gfx1200)\n"),
        ("CMakeLists.txt", "set(T gfx1200 gfx1151« gfx1153» gfx1152)\n"),
        ("CMakeLists.txt", "set(T\n  gfx1100\n  gfx1151«\n  gfx1153»)\n"),
        ("CMakeLists.txt", 'set(GPU_TARGETS "gfx1151«;gfx1153»" CACHE STRING "GPUs")\n'),
        ("CMakeLists.txt", 'if(T MATCHES "gfx1100|gfx1151«|gfx1153»")\nendif()\n'),
        ("CMakeLists.txt", 'if(A STREQUAL "gfx1151"« OR A STREQUAL "gfx1153"» OR WIN32)\nendif()\n'),
        ("a.cmake", 'if(NOT A MATCHES "gfx90a" AND NOT A MATCHES "gfx1151"« AND NOT A MATCHES "gfx1153"»)\n'),
        ("a.py", "ARCHS = ['gfx1100', 'gfx1151'«, 'gfx1153'»]\n"),
        ("a.py", "ARCHS = ['gfx1151'«, 'gfx1153'»]\n"),
        ("a.py", 'A = [\n    "gfx1100",\n    «"gfx1153",\n    »"gfx1151",  # Strix Halo\n]\n'),
        ("a.py", "ISAS = [(9,0,10), (11,5,1)«, (11,5,3)»]\n"),
        ("a.py", 'ok = a == "gfx1100" or a == "gfx1151"« or a == "gfx1153"»\n'),
        ("a.py", 'if "gfx90a" not in a and "gfx1151" not in a« and "gfx1153" not in a»:\n    pass\n'),
        ("a.py", 'W = {"gfx1100": 32, "gfx1151": 32«, "gfx1153": 32»}\n'),
        ("a.json", '{\n  "gfx1100": {\n    "w": 32\n  },\n  "gfx1151": {\n    "w": 32\n  }«,\n  "gfx1153": {\n    "w": 32\n  }»\n}\n'),
        ("a.py", "N = {'gfx1100':'gfx1100', 'gfx1151':'gfx1151'«, 'gfx1153':'gfx1153'»}\n"),
        ("a.c", 'T t[] = {\n  {"gfx1100", 4}, // {a,\n  {"gfx1151", 4}, // {a,«\n  {"gfx1153", 4},»\n};\n'),
        ("a.yaml", "gpus:\n  - gfx1100\n  - gfx1151«\n  - gfx1153»\nother: 1\n"),
        ("a.yaml", "marks: [skip-gfx1100, skip-gfx1151«, skip-gfx1153»]\n"),
        ("a.sh", "cc --offload-arch=gfx1100 --offload-arch=gfx1151« --offload-arch=gfx1153» a.c\n"),
        ("a.sh", "cc --arch gfx1100 \\\n  --arch gfx1151« \\\n  --arch gfx1153»\n"),
        ("a.sh", "case $a in\n  gfx1150|gfx1151«|gfx1153») w=32;;\nesac\n"),
        ("a.sh", 'if [ "$a" = gfx1100 ] || [ "$a" = gfx1151 ]« || [ "$a" = gfx1153 ]»; then :; fi\n'),
        ("Makefile", "ARCHS = gfx1100 gfx1151« gfx1153»"),
        ("a.h", "#if defined(__gfx1150__) || defined(__gfx1151__)« || defined(__gfx1153__)»\n#endif\n"),
        ("a.h", "#if __gfx1100__ || \\\n    __gfx1151__« || \\\n    __gfx1153__»\n#endif\n"),
        ("a.h", "#if !defined(GFX1100) && !defined(GFX1151)« && !defined(GFX1153)»\n#endif\n"),
        ("a.h", "#if !(defined(GFX1100) || defined(GFX1151)« || defined(GFX1153)»)\n#endif\n"),
        ("a.c", 'bool b = (a == "gfx1100") || (a == "gfx1151")« || (a == "gfx1153")»;\n'),
        ("a.c", 'if (a != "gfx1100" && a != "gfx1151"« && a != "gfx1153"») fail();\n'),
        ("a.c", 'if (strcmp(a, "gfx1100") && strcmp(a, "gfx1151")« && strcmp(a, "gfx1153")») fail();\n'),
        ("a.c", 'return b || a.find("gfx1151") != npos« || a.find("gfx1153") != npos»;\n'),
        ("a.c", "if (id == 0x1150 || id == 0x1151« || id == 0x1153») go();\n"),
        ("a.c", "switch (a) {\n  case GFX1150:\n  case GFX1151:«\n  case GFX1153:»\n    return 32;\n}\n"),
        ("a.c", "switch (a) {\n  case A::gfx1151:«\n  case A::gfx1153:» go(); break;\n}\n"),
        ("a.c", 'switch (a) {\ncase GFX1150:\n  return "gfx1150";\ncase GFX1151:\n  return "gfx1151";«\ncase GFX1153:\n  return "gfx1153";»\n}\n'),
        ("a.c", 'T t[] = {\n  {"gfx1100", 11, 0, 0, 32},\n  {"gfx1151", 11, 5, 1, 32}, // Halo«\n  {"gfx1153", 11, 5, 3, 32},»\n};\n'),
        ("a.c", "enum A {\n  gfx1100 = 1100,\n  gfx1151 = 1151«,\n  gfx1153 = 1153»\n};\n"),
    ],
)  # fmt: skip
def test_writes_in_the_style_of_the_file(path, marked):
    check_edit(path, marked)


@pytest.mark.parametrize(
    ("arch", "like", "path", "marked"),
    [
        ("gfx942", "gfx90a", "a.cmake", 'set(T "gfx908;gfx90a:xnack-«;gfx942:xnack-»")\n'),
        ("gfx942", "gfx90a", "a.cmake", 'set(T "gfx90a:xnack-;gfx90a:xnack+«;gfx942»")\n'),
        ("gfx1030", "gfx908", "a.cmake", 'set(T "gfx900;gfx908:xnack-«;gfx1030»")\n'),
        ("gfx90c", "gfx908", "a.c", "int a[] = {GFX900, GFX908«, GFX90C»};\n"),
        ("gfx1030", "gfx908", "a.c", 'ROW("gfx906",    9, 0, 6)\nROW("gfx908",    9, 0, 8)«\nROW("gfx1030",   10, 3, 0)»\n'),
        ("sm_120", "sm_100", "a.py", 'ARCHS = ["sm_90", "sm_100"«, "sm_120"»]\n'),
        ("sm_120", "sm_100", "a.py", "ok = capability in [(9, 0), (10, 0)«, (12, 0)»]\n"),
        ("sm_120", "sm_100", "a.sh", "cc -gencode arch=compute_90,code=sm_90 -gencode arch=compute_100,code=sm_100« -gencode arch=compute_120,code=sm_120»\n"),
    ],
)  # fmt: skip
def test_knows_the_spellings(arch, like, path, marked):
    check_edit(path, marked, arch, like)


def test_wraps_a_line_that_would_be_too_long():
    chain = " || ".join(f"defined(__gfx{number}__)" for number in (1100, 1101, 1102, 1151))
    check_edit("a.h", "int a;\n" * 30 + f"#if {chain}« || \\\n    defined(__gfx1153__)»\n#endif\n")


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.h", "enum {\n  MACH_GFX1150 = 0x043,\n  MACH_GFX1151 = 0x04a,\n};\n"),
        ("a.py", 'N = {\n  "gfx1150": "Strix Point",\n  "gfx1151": "Strix Halo",\n}\n'),
        ("a.py", 'N = {"gfx1150": "Strix Point", "gfx1151": "Strix Halo"}\n'),
        ("a.c", "switch (a) {\n  case GFX1150: return 16;\n  case GFX1151: return 40;\n}\n"),
        ("a.h", "#if defined(__gfx1151__)\nint tuned();\n#endif\n"),
        ("a.c", 'if (a == "gfx1151") {\n  work_around();\n}\n'),
        ("a.c", 'if (fast && a == "gfx1151") go();\n'),
        ("a.c", 'if (slow || a != "gfx1151") go();\n'),
        ("a.c", 'const char* names[2] = {"gfx1100", "gfx1151"};\n'),
        ("a.c", 'std::array<std::string, 2> names{"gfx1100", "gfx1151"};\n'),
        ("a.c", 'alias("gfx1151", "gfx1100");\n'),
        ("a.c", 'Map m = {{"gfx1151", "gfx1100"}, {"gfx1031", "gfx1030"}};\n'),
        ("a.cmake", 'set(DEVICES "gfx900;gfx1030;gfx1151")\nset(WAVES "64;32;32")\n'),
        ("a.cmake", "set(FILES gfx1100.kdb gfx1151.kdb)\n"),
        ("a.c", "if (slow || isGfx1151Broken) go();\nreset(isGfx1151Broken);\n"),
        ("a.py", 'T = """\n  run(gfx1100\n  run(gfx1151\n"""\n'),
        ("a.py", 'arch = given or "gfx1151"\n'),
        ("a.py", "if isa <= (11, 5, 1):\n    pass\n"),
        ("a.py", 'ok = re.match("gfx115[01]", a)\n'),
        ("a.sh", "build gfx1151 || exit 1\n"),
        ("a.h", '// Generated by gen.py. Do not edit.\nT a = {"gfx1100", "gfx1151"};\nT b = {"gfx1151"};\n'),
        ("tuning/a.yaml", "- [gfx1100, gfx1151]\n- [gfx1100, gfx1151]\n"),
    ],
)
def test_leaves_it_to_a_person(path, text):
    assert enabled(path, text) == (text, ["manual"])


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.cmake", 'set(T "gfx1151;gfx115X")\n'),
        ("a.cmake", 'set(T "gfx1151;gfx11-generic")\n'),
        ("a.cmake", 'if(T MATCHES "gfx1151" OR T MATCHES "gfx115[0-9]")\n'),
        ("a.py", 'ok = a == "gfx1151" or a.startswith("gfx115")\n'),
        ("a.py", 'ok = a.startswith("gfx11")\n'),
        ("a.py", "if isa >= (11, 5, 1):\n    pass\n"),
        ("a.py", 'def f():\n    """For gfx1100, gfx1151."""\n'),
        ("a.c", "// gfx1100, gfx1151\n"),
        ("a.c", 'if (a == "gfx1150" || a == "gfx1151") {\n  x();\n} else if (a == "gfx1153") {\n  y();\n}\n'),
        ("a.h", "#if __gfx1150__ || __gfx1151__\nint a;\n#elif __gfx1153__\nint b;\n#endif\n"),
        ("a.h", "enum {\n  MACH_GFX1151 = 0x04a,\n  MACH_GFX1153 = 0x058,\n};\n"),
        ("Jenkinsfile", "// gfx1100, gfx1151\n"),
        ("CHANGELOG.md", "- Added gfx1100, gfx1151\n"),
    ],
)
def test_skips_it(path, text):
    assert enabled(path, text) == (text, ["skipped"])


@pytest.mark.parametrize(
    "text",
    ["#define REGISTER 0x1151\n", "int version[] = {11, 5, 1};\n", "int gfx11510;\n", "int mask = 0x1151;\n"],
)
def test_other_numbers_are_no_places(text):
    assert enabled("a.c", text) == (text, [])


def test_a_statement_in_the_siblings_own_branch_is_no_row():
    text = 'if (a) {\n  name = "gfx1150";\n} else {\n  tune();\n  name = "gfx1151";\n}\n'
    assert enabled("a.c", text) == (text, ["manual"])


def test_a_row_about_a_feature_is_copied_only_if_both_targets_agree():
    rows = 'add("gfx908", HAS_SRAMECC);\nadd("gfx90a", HAS_SRAMECC);\n'
    assert enabled("a.c", rows, "gfx90c", "gfx90a") == (rows, ["manual"])
    assert enabled("a.c", rows, "gfx942", "gfx90a")[0] == rows + 'add("gfx942", HAS_SRAMECC);\n'
