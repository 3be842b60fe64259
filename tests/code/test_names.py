import pytest

from patchq.code.names import find_definition
from patchq.code.source import Source

DEFINITIONS = [
    ("a.h", "#ifndef GUARD\n" + "int x;\n" * 9, "#define it(x) \\\n    (x + 1)\n", "#endif\n"),
    ("a.h", "#if it\n#endif\n", "#if A || B\n#define it\n#endif\n", "int y;\n"),
    (
        "a.c",
        "int it(int);\nint f(void)\n{\n    return it(1);\n}\n",
        "static int\nit(int x)\n{\n    return x;\n}\n",
        "int y;\n",
    ),
    ("a.cpp", "namespace n {\n", "bool Chip::it() const\n{\n    return true;\n}\n", "}\n"),
    ("a.h", "struct it;\n", "struct it {\n    int x;\n};\n", "int y;\n"),
    ("a.h", "", "typedef unsigned it;\n", "int y;\n"),
    ("a.h", "enum kind {\n    other,\n", "    it,\n", "};\n"),
    ("a.c", "", "static const int it[] = {\n    1,\n};\n", "int y;\n"),
    ("a.py", "it()\n", "def it(\n    x,\n):\n    return x\n", "y = 1\n"),
    ("a.py", "", "it = [\n    1,\n]\n", "y = 1\n"),
    ("CMakeLists.txt", "it(x)\n", "function(it name)\n  message(x)\nendfunction()\n", "it(y)\n"),
    ("a.cmake", "", "set(it\n  a b)\n", "set(y 1)\n"),
    ("a.sh", "", "it() {\n  echo\n}\n", "it\n"),
    ("Makefile", "", "it := a \\\n  b\n", "y = 1\n"),
    ("a.go", "package a\n", "func (c *Chip) it() bool {\n\treturn true\n}\n", "var y = 1\n"),
]


@pytest.mark.parametrize(("path", "above", "definition", "below"), DEFINITIONS)
def test_a_definition_is_found_whole(path, above, definition, below):
    source = Source(path, (above + definition + below).encode())
    assert source.text(find_definition(source, b"it")).decode() == definition


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.c", "/*\n#define it 1\n*/\n"),
        ("a.c", "#define item 1\n"),
        (
            "a.c",
            "void f(void)\n{\n    int it = 1;\n    if (x && it(1)) {\n    }\n}\n",
        ),
        ("a.c", "void f(void)\n{\n    g(a,\n      it,\n      b);\n}\n"),
        ("a.py", 'text = """\ndef it():\n"""\ndef f():\n    it = 1\n'),
        ("README.md", "def it():\n"),
    ],
)
def test_uses_comments_and_local_variables_are_no_definitions(path, text):
    assert find_definition(Source(path, text.encode()), b"it") is None


def test_a_keyword_is_no_name():
    assert find_definition(Source("a.c", b"    else if (x) {\n    }\n"), b"if") is None
