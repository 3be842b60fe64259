"""Reads the header of a block: is it a condition, and is its outcome fixed?"""

from collections.abc import Sequence

from patchq.code.source import is_name
from patchq.model.regex import regex

Header = Sequence[bytes]  # its tokens

# These patterns read a header with one space between its tokens.
_CONDITION = regex(
    rb"(?i)(?:[#%] )?(?:if\w*|el(?:se|s?if)\w*|while|until|unless|for|foreach|case|switch|except|catch)\b"
)
_LATER_BRANCH = regex(rb"(?i)(?:[#%] )?el(?:se|seif|s?if|ifn?def)\b")
_ELSE = regex(rb"(?i)(?:[#%] )?else(?: \(.*\)| :)?")
_NEVER = regex(rb"(?i)(?:[#%] )?\w+ (?:\( )?(?:0|false|off)(?: \)| :)?")
_RUNS_ANYWAY = regex(
    rb"|do|try(?: :)?|finally :|(?:with|namespace|extern|block|class|struct)\b.*"
    rb"|while (?:\( )?(?:1|true|True)\b\W*(?:do)?|for \( ; ; \)"
)
_CONSTANT_OPERAND = regex(
    rb"(?i)(?:^(?:[#%] )?\w+|&&|\|\||\b(?:and|or|constexpr)\b)(?: \(| !| not)*"
    rb" (?:0|1|true|false|on|off|none|null|nullptr)(?: \))*(?:$| :| ;| &&| \|\|| and\b| or\b)"
)


def is_condition(header: Header) -> bool:
    """A loop counts too, since it may run no times."""
    return _CONDITION.match(b" ".join(header)) is not None


def is_later_branch(header: Header) -> bool:
    """Spots `else`, `#elif` and the like, which count only if no branch above them was taken."""
    return _LATER_BRANCH.match(b" ".join(header)) is not None


def is_else(header: Header) -> bool:
    return _ELSE.fullmatch(b" ".join(header)) is not None


def never_holds(header: Header) -> bool:
    return _NEVER.fullmatch(b" ".join(header)) is not None


def runs_anyway(header: Header) -> bool:
    return _RUNS_ANYWAY.fullmatch(b" ".join(header)) is not None


def is_constant(header: Header) -> bool:
    """Says whether a condition has a constant in place of a test, as `if (0 && ready)` has."""
    text = b" ".join(header)
    keyword = _CONDITION.match(text)
    if not keyword or is_else(header) or runs_anyway(header) or keyword[0].lower().startswith(b"for"):
        return False
    has_a_variable = any(is_name(token) or token == b"$" for token in text[keyword.end() :].split())
    return not has_a_variable or _CONSTANT_OPERAND.search(text) is not None
