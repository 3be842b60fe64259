"""A clean merge that defines a function or a key twice."""

from contextlib import closing

import pytest

from patchq.git.store import Store
from patchq.git.trees import graft
from patchq.merge.blobs import BlobCache
from patchq.merge.change import change_between
from patchq.merge.definitions import defined_twice
from patchq.merge.trees import merge_change
from patchq.model.objects import EMPTY_BLOB, EMPTY_TREE
from tests.support.direct import carry

CLAMP = "int clamp(int value, int most)\n{\n    return value > most ? most : value;\n}\n"
C_FILE = "{}" + "".join(f"int number{n};\n" for n in range(9)) + "{}"
PYTHON_FILE = "{}" + "".join(f"number{n} = 0\n" for n in range(9)) + "{}"
JSON_FILE = "{{\n{}" + "".join(f'  "key{n}": 0,\n' for n in range(9)) + '{}  "last": 0\n}}\n'
YAML_FILE = "top:\n{}" + "".join(f"  key{n}: 0\n" for n in range(9)) + "{}"
DEF = "def clamp(value):\n    return value\n"


def names_defined_twice(base, patch, upstream):
    with closing(Store()) as store:
        blobs = BlobCache(store)

        def tree(files):
            return graft(
                store, EMPTY_TREE, {path: blobs.write([text.encode()]) for path, text in files.items()}
            )

        change, onto = change_between(store, tree(base), tree(base | patch)), tree(base | upstream)
        merge = merge_change(blobs, change, onto)
        assert not merge.conflicts
        earlier = {
            path: blobs.write([base[path].encode()]).id if path in base else EMPTY_BLOB for path in upstream
        }
        found = defined_twice(blobs, change, onto, merge.tree, lambda _: earlier)
        return [(one.name, *(place.path for place in one.places)) for one in found]


def in_one_file(path, file, ours, theirs):
    texts = (file.format("", ""), file.format("", theirs), file.format(ours, ""))
    return [found[0] for found in names_defined_twice(*({path: text} for text in texts))]


@pytest.mark.parametrize(
    ("path", "file", "ours", "theirs"),
    [
        ("a.c", C_FILE, CLAMP, CLAMP.replace("most", "limit")),
        ("a.c", C_FILE, "static " + CLAMP.replace("int clamp", "int\nclamp"), CLAMP),
        ("a.cpp", C_FILE, f"namespace a {{\n{CLAMP}}}\n", f"namespace a {{\n{CLAMP}}}\n"),
        ("a.h", C_FILE, "struct clamp {\n int a;\n};\n", "struct clamp {\n int b;\n};\n"),
        ("a.py", PYTHON_FILE, DEF, DEF),
        ("a.py", PYTHON_FILE, "from limits import clamp\n", DEF),
        ("a.py", "TABLE = " + JSON_FILE, '  "clamp": 1,\n', "  'clamp': 2,\n"),
        ("a.json", JSON_FILE, '  "clamp": 1,\n', '  "clamp": 2,\n'),
        ("a.yaml", YAML_FILE, "  clamp: 1\n", "  clamp: 2\n"),
        ("a.toml", PYTHON_FILE, "clamp = 1\n", "clamp = 2\n"),
        ("a.cmake", PYTHON_FILE, "function(clamp)\nendfunction()\n", "macro(clamp)\nendmacro()\n"),
        ("a.sh", PYTHON_FILE, "clamp() {\n  a\n}\n", "clamp() {\n  b\n}\n"),
    ],
)
def test_both_sides_add_one_name_at_two_places(path, file, ours, theirs):
    assert in_one_file(path, file, ours, theirs) == ["clamp"]


@pytest.mark.parametrize(
    ("path", "file", "ours", "theirs"),
    [
        ("a.cpp", C_FILE, CLAMP, CLAMP.replace("int", "float")),
        ("a.cpp", C_FILE, CLAMP.replace("clamp", "A::clamp"), CLAMP.replace("clamp", "B::clamp")),
        ("a.cpp", C_FILE, f"struct A {{\n{CLAMP}}};\n", f"struct B {{\n{CLAMP}}};\n"),
        ("a.c", C_FILE, f"#ifdef WIN32\n{CLAMP}#endif\n", f"#ifndef WIN32\n{CLAMP}#endif\n"),
        ("a.c", C_FILE, "int clamp(int value, int most);\n", CLAMP),
        ("a.c", C_FILE, f"/*\n{CLAMP}*/\n", CLAMP),
        ("a.c", C_FILE, "TEST(one)\n{\n}\n", "TEST(two)\n{\n}\n"),
        ("a.py", PYTHON_FILE, "class A:\n    def clamp(self): ...\n", "class B:\n    def clamp(self): ...\n"),
        ("a.py", PYTHON_FILE, "@overload\n" + DEF, DEF),
        ("a.json", JSON_FILE, '  "inner": {"clamp": 1},\n', '  "clamp": 2,\n'),
        ("a.yaml", YAML_FILE, "  list:\n  - a: 1\n    clamp: 1\n", "  more:\n  - a: 1\n    clamp: 2\n"),
        ("a.toml", PYTHON_FILE, "clamp = 1\n", "[other]\nclamp = 2\n"),
    ],
)
def test_one_name_may_have_two_meanings(path, file, ours, theirs):
    assert in_one_file(path, file, ours, theirs) == []


@pytest.mark.parametrize(
    ("patched", "other", "is_twice"),
    [
        (CLAMP, CLAMP, True),
        ("static " + CLAMP, "static " + CLAMP, False),
        ('#include "util.h"\nstatic ' + CLAMP, "static inline " + CLAMP, True),
        (CLAMP, "int clamp(int a, int b)\n{\n    return windows_min(a, b, FLAGS);\n}\n", False),
    ],
)
def test_upstream_takes_the_function_into_another_file(patched, other, is_twice):
    base = {"a.c": C_FILE.format("", ""), "util.h": "int n;\n"}
    found = names_defined_twice(base, {"a.c": C_FILE.format("", patched)}, {"util.h": "int n;\n" + other})
    assert found == ([("clamp", "a.c", "util.h")] if is_twice else [])


@pytest.mark.parametrize("side", ["upstream", "patch"])
@pytest.mark.parametrize("path", ["a.json", "a.c"])
def test_a_rebase_stops_for_it_and_either_side_can_be_taken(patchq, upstream, path, side):
    if path == "a.json":
        base, patched = JSON_FILE.format("", ""), JSON_FILE.format("", '  "clamp": 2,\n')
        theirs = {path: JSON_FILE.format('  "clamp": [1, "at most"],\n', "")}
        both = {path: JSON_FILE.format('  "clamp": [1, "at most"],\n', '  "clamp": 2,\n')}
    else:
        base, patched = C_FILE.format("", ""), C_FILE.format("", CLAMP)
        theirs, both = {"util.c": CLAMP}, {path: patched}
    needed = {"needed.txt": "".join(f"needed line {n}\n" for n in range(30))}
    upstream.commit("Start", {path: base}, tag="v1")
    carry(patchq, upstream, {"fix": {path: patched} | needed})
    upstream.commit("Other work", theirs, tag="v2")
    (found,) = patchq.json("rebase", "lib", "--onto", "v2", "--accept-suggestions", code=1)["patches"]
    assert found["verdict"] == "conflict"
    assert "`clamp` too, so it would be defined twice" in found["reason"]
    tree = patchq.json("rebase", "lib", "--take", side)["tree"]
    upstream.commit("Expected", needed | (both if side == "patch" else {}))
    assert tree == upstream.tree()
