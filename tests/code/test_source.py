import pytest

from patchq.code.blocks import blocks_around
from patchq.code.source import Source


@pytest.mark.parametrize(
    ("path", "text", "tokens"),
    [
        ("a.c", 'a(/* b */ "c // d"); // e \\\n f\n', 'a ( " c / / d " ) ;'),
        ("a.c", "a = 1'000; /* b\nc */ d = '\"'; // \"\n", "a = 1 ' 000 ; d = ' \" ' ;"),
        ("a.cpp", 'R"x(" /* a)x" b\n', 'R " x ( " / * a ) x " b'),
        ("config.h.in", "#define A \\\r\n  1 // b\r\n", "# define A 1"),
        ("a.py", 'a = "#b"  # c\n"""\n# d\n"""\n', 'a = " # b " " " " # d " " "'),
        ("CMakeLists.txt", 'a("#b") #[=[ c\n]] d ]=] e()\n', 'a ( " # b " ) e ( )'),
        ("run", "#!/bin/sh\necho $# ${a#b} it\\'s # c\n", "echo $ # $ { a # b } it \\ ' s"),
        ("configure.ac", "A([b]) dnl c\n", "A ( [ b ] )"),
        ("a.lua", "a() --[[ b\nc ]] d() -- e\n", "a ( ) d ( )"),
        ("a.js", "a('//b') // c\n", "a ( ' / / b ' )"),
        ("a.xml", "<a><!-- b\n--></a>\n", "< a > < / a >"),
        ("notes.txt", "a // b # c\n", "a / / b # c"),
    ],
)
def test_comments_are_no_tokens(path, text, tokens):
    assert Source(path, text.encode()).token_texts((0, 9)) == tokens.encode().split()


def test_a_here_document_is_quoted():
    source = Source("a.sh", b"cat <<'END'\nb\nEND\nc\n")
    assert [token.text for token in source.tokens((0, 4)) if not token.is_quoted] == [b"cat", b"c"]


@pytest.mark.parametrize(
    ("path", "text", "headers"),
    [
        ("a.c", "#if A\nint f()\n{\nif (b) { c(); }\nif (0) {\nHERE\n}\n}\n#endif\n", "#ifA intf() if(0)"),
        ("a.c", '#ifdef A\nputs("{");\n#else\nHERE\n#endif\n', "#else"),
        ("a.c", "void f() {\n  a();\n  if (b)\n    HERE;\n}\n", "voidf() if(b)"),
        ("a.c", "void f() {\n  if (b)\n    a();\n  HERE;\n}\n", "voidf()"),
        ("a.py", "def f(\n  a,\n):\n  if a:\n    b()\n  else:\n# c\n    HERE\n", "deff(a,): else:"),
        ("a.cmake", "IF(A)\nforeach(b c)\nendforeach()\nelseif(D)\nHERE\nendif()\n", "elseif(D)"),
        ("a.sh", "f() {\nif a; then b; fi\nwhile false; do\nHERE\ndone\n}\n", "f() whilefalse;do"),
        ("Makefile", "ifeq (a,b)\nHERE\nendif\n", "ifeq(a,b)"),
    ],
)
def test_the_blocks_around_a_line(path, text, headers):
    blocks = blocks_around(Source(path, text.encode()), text[: text.index("HERE")].count("\n"))
    assert [b"".join(block.header).decode() for block in blocks] == headers.split()
