"""Small programs in five languages, and the many ways to switch a statement off or to lay it out anew."""

from typing import NamedTuple


class Dialect(NamedTuple):
    suffix: str
    opening: str  # of a function, with `{name}`
    closing: str
    call: str  # with `{name}` and `{argument}`
    switches: tuple[str, ...]  # `@` stands for the statement, and `~` for the old one
    layouts: tuple[str, ...]  # of `call`

    def function(self, name, statements):
        body = "".join(f"    {line}\n" for statement in statements for line in statement.splitlines())
        return f"{self.opening.format(name=name)}\n{body}{self.closing}\n"


_C_SWITCHES = (
    "/* @ */",
    "// @",
    "/*\n@\n*/",
    "/* too slow:\n * @\n */",
    "// see the issue \\\n@",
    "#if 0\n@\n#endif",
    "#if defined(NEVER) && 0\n@\n#endif",
    "#ifdef WITH_EXTRA_CHECKS\n@\n#endif",
    "#ifdef NEW_WAY\n@\n#else\n~\n#endif",
    "#if 1\n#else\n@\n#endif",
    "#ifndef NEVER\n#else\n@\n#endif",
    "if (0) @",
    "if (0)\n    @",
    "if (false) {\n    @\n}",
    "if (false) {\n@\n}",
    "if (0 && ready) { @ }",
    "if (1 == 2) {\n    @\n}",
    "if (debug_level > 9) {\n    @\n}",
    "if (1) {\n} else {\n    @\n}",
    "while (0) {\n    @\n}",
    "for (; 0;) @",
    "0 && @",
    "goto skip;\n@\nskip:;",
    "return;\n@",
    "return; @",
    "if (1) return;\n@",
    "#if 1\nreturn;\n#endif\n@",
    "#define synchronize_stream(x)\n@",
    "#define UNUSED_CODE @",
    "(void)0;",
    ";",
    "do_nothing();",
    "/* removed for now */",
    "",
)
_C_LAYOUTS = (
    "{name}( {argument} );",
    "{name}(\n    {argument});",
    "{name}({argument}); /* keep */",
    "\t{name} ({argument}) ; // needed",
    "/* first */\n{name}(/* the */ {argument}\n);",
)
_C = Dialect(".c", "void {name}(void) {{", "}\n", "{name}({argument});", _C_SWITCHES, _C_LAYOUTS)

DIALECTS = (
    _C,
    _C._replace(
        suffix=".cpp",
        switches=(
            *_C_SWITCHES,
            "if constexpr (false) {\n    @\n}",
            "auto unused = [&] {\n    @\n};",
            'const char *was = R"(\n@\n)";',
        ),
    ),
    Dialect(
        ".py",
        "def {name}():",
        "\n",
        "{name}({argument})",
        (
            "# @",
            "pass  # @",
            '"""\n@\n"""',
            "'''@'''",
            '"@"',
            "if False:\n    @",
            "if 0: @",
            "if not True:\n    @",
            "if False and ready:\n    @",
            "if NEW_WAY:\n    @\nelse:\n    ~\n    pass",
            "if os.environ.get('EXTRA'):\n    @",
            "while False:\n    @",
            "for _ in ():\n    @",
            "def _unused():\n    @",
            "lambda: @",
            "False and @",
            "@ if False else None",
            "try:\n    pass\nexcept Exception:\n    @",
            "return\n@",
            "raise NotImplementedError\n@",
            "pass",
            "",
        ),
        ("{name}( {argument} )", "{name}(\n    {argument},\n)", "{name}({argument})  # keep"),
    ),
    Dialect(
        ".cmake",
        "function({name})",
        "endfunction()\n",
        "{name}({argument})",
        (
            "# @",
            "#[[ @ ]]",
            "#[==[\n@\n]==]",
            "if(FALSE)\n  @\nendif()",
            "if(0)\n@\nendif()",
            "IF(OFF AND READY)\n  @\nENDIF()",
            "if(NOT TRUE)\n  @\nendif()",
            "if(WITH_EXTRA)\n  @\nendif()",
            "if(NEW_WAY)\n  @\nelse()\n  ~\nendif()",
            "macro(never_called)\n  @\nendmacro()",
            "set(WAS [[\n@\n]])",
            'message(STATUS "skipped")',
            "return()\n@",
            "",
        ),
        ("{name} ( {argument} )", "{name}(\n  {argument}\n)", "{name}({argument}) # keep"),
    ),
    Dialect(
        ".sh",
        "{name}() {{",
        "}\n",
        "{name} {argument}",
        (
            "# @",
            ": @",
            ": '@'",
            "true # @",
            "echo @",
            "true || @",
            "false && @",
            "false &&\n@",
            "if false; then\n    @\nfi",
            "if [ 1 -eq 0 ]; then @; fi",
            'if [ -n "$EXTRA" ]; then\n    @\nfi',
            "while false; do\n@\ndone",
            ": '\n@\n'",
            "never_called() {\n    @\n}",
            "return 0\n@",
            "exit 0\n@",
            "exec true\n@",
            ":",
            "",
        ),
        (
            "{name}   {argument}",
            "{name} \\\n    {argument}",
            "{name} {argument} # keep",
            "{name} {argument};",
        ),
    ),
)
