"""How each language spells its comments, strings and blocks.

The languages that porters patch most have a pattern here, because a rebase reads hundreds of files and
Pygments is about a hundred times slower. Pygments reads every other language.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, cached_property
from posixpath import basename, splitext
from typing import TYPE_CHECKING, NamedTuple

from patchq.model.regex import regex

if TYPE_CHECKING:
    from pygments.lexer import Lexer

# Pygments needs about a quarter of a second for this much. A larger file is read as plain text.
MOST_BYTES_FOR_PYGMENTS = 50_000


class Aside(NamedTuple):
    """A comment or a string, from byte `start` to byte `end`."""

    start: int
    end: int
    is_comment: bool


@dataclass(frozen=True)
class Language:
    name: str
    # It matches one comment or string. Each branch starts with a literal, which lets `re` skip ahead.
    aside_pattern: bytes = b""
    comment_starts: tuple[bytes, ...] = ()
    # It matches the words that open, continue and close a block, in groups of those names.
    block_pattern: bytes = b""
    has_braces: bool = False
    has_indented_blocks: bool = False

    @cached_property
    def block_words(self) -> re.Pattern[bytes] | None:
        return re.compile(self.block_pattern) if self.block_pattern else None

    def asides(self, path: str, data: bytes, start: int, end: int) -> Iterator[Aside]:
        if self is OTHER:
            yield from _asides_by_pygments(path, data)
        elif self.aside_pattern:
            for found in _aside_pattern(self, has_nested_comments(path)).finditer(data, start, end):
                if not data.startswith(b"\\", found.start()):  # an escaped quote opens no string
                    yield Aside(*found.span(), data.startswith(self.comment_starts, found.start()))


def has_nested_comments(path: str) -> bool:
    return path.endswith((".rs", ".kt", ".swift", ".scala"))


@cache
def _aside_pattern(language: Language, comments_nest: bool) -> re.Pattern[bytes]:
    pattern = language.aside_pattern
    if comments_nest:
        for _ in range(_DEEPEST_COMMENT):
            pattern = pattern.replace(_BLOCK_COMMENT, rb"/\*(?:%s|(?!\*/).)*+(?:\*/|\Z)" % _BLOCK_COMMENT)
    return re.compile(pattern, re.DOTALL)


_DOUBLE_QUOTED = rb'"(?:[^"\\\n]++|\\\r?.)*+"'
_SINGLE_QUOTED = rb"'(?:[^'\\\n]++|\\\r?.)*+'"
_LONG_DOUBLE_QUOTED = rb'"(?:[^"\\]++|\\.)*+"'
_BLOCK_COMMENT = rb"/\*.*?(?:\*/|\Z)"
_DEEPEST_COMMENT = 4  # a pattern can't count, so it has a part for each comment inside a comment
_HASH_COMMENT = rb"#[^\n]*"
_HASH_AFTER_SPACE = rb"#(?<![^\s;]#)[^\n]*"
_PYTHON_ASIDES = b"|".join(
    [
        _HASH_COMMENT,
        rb'"""(?:\\.|.)*?(?:"""|\Z)',
        rb"'''(?:\\.|.)*?(?:'''|\Z)",
        _DOUBLE_QUOTED,
        _SINGLE_QUOTED,
    ]
)
_SHELL_BLOCKS = (
    rb"(?:\n|;|&|\||\(|then(?<!\wthen)\b|do(?<!\wdo)\b)[ \t]*+"
    rb"(?:(?P<opens>if|while|until|for|case)|(?P<continues>elif|else)|(?P<closes>fi|done|esac))(?![\w=-])"
)
# Help texts and C programs stand unquoted among Autoconf's shell code. So a word opens a block only if its
# `then`, `do` or `in` follows in the same paragraph.
_AUTOCONF_BLOCKS = _SHELL_BLOCKS.replace(
    b"if|while|until|for|case",
    rb"(?:if|while|until|for)(?=(?:.*+\n(?!\s*\n)){0,20}?(?:.*;)?[ \t]*(?:then|do)\b)|case(?=.*\sin\b)",
)

C = Language(
    "c",
    b"|".join(
        [
            rb"//(?:[^\n\\]++|\\\r?\n|\\)*+",
            _BLOCK_COMMENT,
            rb'"(?<=R")([^\s()\\"]{0,16})\(.*?\)\1"',
            _DOUBLE_QUOTED,
            rb"'(?:[^'\\\n]|\\.\w*)'",  # one character only, since 1'000 and Rust's 'a open nothing
        ]
    ),
    (b"/",),
    rb"\n[ \t]*(?:(?P<opens>#[ \t]*if)|(?P<continues>#[ \t]*el)|(?P<closes>#[ \t]*endif))",
    has_braces=True,
)
PYTHON = Language("python", _PYTHON_ASIDES, (b"#",), has_indented_blocks=True)
MESON = Language(
    "meson",
    _PYTHON_ASIDES,
    (b"#",),
    rb"\n[ \t]*(?:(?P<opens>if|foreach)|(?P<continues>elif|else)|(?P<closes>endif|endforeach))\b",
)
CMAKE = Language(
    "cmake",
    b"|".join([rb"#\[(=*)\[.*?\]\1\]", _HASH_COMMENT, rb"\[(=*)\[.*?\]\2\]", _LONG_DOUBLE_QUOTED, rb"\\."]),
    (b"#",),
    rb"(?i)[\n)][ \t]*(?:(?P<opens>if|foreach|while|macro|function|block)|(?P<continues>elseif|else)"
    rb"|(?P<closes>end(?:if|foreach|while|macro|function|block)))(?=[ \t]*\()",
)
SHELL = Language(
    "shell",
    b"|".join(
        [
            _HASH_AFTER_SPACE,
            rb"""<(?<!<<)<-?[ \t]*['"\\]?([A-Za-z_]\w*).*?\n\t*\1(?=\r?\n|\Z)""",
            rb"'[^']*'",
            _LONG_DOUBLE_QUOTED,
            rb"\\.",
        ]
    ),
    (b"#",),
    _SHELL_BLOCKS,
    has_braces=True,
)
AUTOCONF = Language(
    "autoconf", rb"#(?<![^\s;]#) [^\n]*|dnl(?<!\wdnl)\b[^\n]*", (b"#", b"dnl"), _AUTOCONF_BLOCKS
)
RPM_SPEC = Language(
    "rpm-spec",
    b"|".join([_HASH_AFTER_SPACE, rb"%dnl\b[^\n]*", _DOUBLE_QUOTED]),
    (b"#", b"%"),
    rb"\n[ \t]*(?:(?P<opens>%if)|(?P<continues>%el)|(?P<closes>%endif))",
    has_indented_blocks=True,
)
MAKE = Language(
    "make",
    _HASH_AFTER_SPACE,
    (b"#",),
    rb"\n *(?:(?P<opens>if\w*|define)|(?P<continues>else)|(?P<closes>endif|endef))\b",
)
CONFIG = Language(
    "config",
    b"|".join([_HASH_AFTER_SPACE, rb";(?<![^\n];)[^\n]*", _DOUBLE_QUOTED]),
    (b"#", b";"),
    has_indented_blocks=True,
)
SCRIPT = Language(  # JavaScript, Go and the like
    "script",
    b"|".join(
        [
            rb"//[^\n]*",
            _BLOCK_COMMENT,
            rb"`(?:[^`\\]++|\\.)*+`",
            _DOUBLE_QUOTED,
            _SINGLE_QUOTED,
            rb"\\.",
        ]
    ),
    (b"/",),
    has_braces=True,
)
XML = Language("xml", rb"<!--.*?(?:-->|\Z)", (b"<",))
JSON = Language("json", _DOUBLE_QUOTED)
PROSE = Language("prose")
OTHER = Language("other", has_braces=True, has_indented_blocks=True)

_SUFFIXES = {
    C: ".c .h .cc .cpp .cxx .c++ .hh .hpp .hxx .cu .cuh .hip .cl .inl .inc .ipp .tpp .m .mm .java .cs .rs "
    ".td .proto .metal .glsl .hlsl",
    PYTHON: ".py .pyi .pyx .bzl",
    CMAKE: ".cmake",
    SHELL: ".sh .bash .zsh .ksh .bats",
    AUTOCONF: ".ac .m4",
    MAKE: ".mk .mak .am",
    CONFIG: ".yaml .yml .toml .cfg .conf .ini .dockerfile",
    RPM_SPEC: ".spec",
    SCRIPT: ".js .mjs .ts .tsx .go .kt .swift .scala .groovy .gradle .css",
    XML: ".xml .html .htm .xsl .svg .vcxproj .props .plist .abi",
    JSON: ".json",
    PROSE: ".md .rst .adoc .po .pot .man .1 .2 .3 .4 .5 .6 .7 .8",
}
_NAMES = {
    CMAKE: "cmakelists.txt",
    MESON: "meson.build meson.options meson_options.txt",
    MAKE: "makefile makefile.* gnumakefile",
    CONFIG: "dockerfile* kconfig* *requirements*.txt .git*",
    PROSE: "readme* news* changelog* changes* authors* copying* license* todo* *release?notes*",
}
# Several languages claim these suffixes, and Pygments would pick a rare one, such as Prolog for `.pl`.
_USUAL_LEXERS = {".pl": "perl", ".pm": "perl", ".t": "perl", ".S": "gas"}
_TEXT_SUFFIXES = ("", ".txt", ".old", ".pod", ".texi", ".org", ".markdown", ".asciidoc")
_BY_SUFFIX = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_INTERPRETER = regex(rb"#![^\n]*?\b(?:(python)|\w{0,2}sh\b)")


def language_of(path: str, data: bytes = b"") -> Language:
    language = _language_by_name(basename(path).removesuffix(".in"))
    if language is OTHER and (interpreter := _INTERPRETER.match(data)):
        return PYTHON if interpreter[1] else SHELL
    return language


@cache
def _language_by_name(name: str) -> Language:
    suffix = splitext(name)[1].lower()
    if language := _BY_SUFFIX.get(suffix):
        return language
    for language, patterns in _NAMES.items():
        if any(fnmatchcase(name.lower(), pattern) for pattern in patterns.split()):
            # `README.win32` is a text, but `changeset.rb` is a program.
            is_program = language is PROSE and name.islower() and suffix not in _TEXT_SUFFIXES
            return OTHER if is_program else language
    return OTHER


def _asides_by_pygments(path: str, data: bytes) -> Iterator[Aside]:
    name = basename(path).removesuffix(".in")
    if len(data) > MOST_BYTES_FOR_PYGMENTS or splitext(name)[1] in ("", ".txt"):
        return
    if lexer := _pygments_lexer(name):
        # Latin-1 gives each byte one character, so the offsets are those of the bytes.
        for start, kind, text in lexer.get_tokens_unprocessed(data.decode("latin1")):
            is_comment = kind[:1] == ("Comment",) and not kind[-1].startswith("Preproc")
            if is_comment or kind[:2] == ("Literal", "String"):
                yield Aside(start, start + len(text), is_comment)


@cache
def _pygments_lexer(name: str) -> "Lexer | None":
    from pygments.lexers import find_lexer_class_for_filename, get_all_lexers, get_lexer_by_name

    if usual := _USUAL_LEXERS.get(splitext(name)[1]):
        return get_lexer_by_name(usual)
    # Pygments takes a quarter of a second to find that it has no lexer for a name.
    suffixes = {
        splitext(pattern)[1] for _, _, patterns, _ in get_all_lexers(plugins=False) for pattern in patterns
    }
    lexer = find_lexer_class_for_filename(name) if splitext(name)[1] in suffixes else None
    return lexer() if lexer else None
