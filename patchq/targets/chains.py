"""A term of a condition: `a == "gfx900" || a == "gfx906"`, or with `!=` and `&&`.

The copy of a test for the sibling joins an `||` chain. The copy of a test against it joins an `&&` chain.
Anything else would need new brackets, and is left to a person.
"""

import re
from typing import NamedTuple

from patchq.code.blocks import blocks_touching
from patchq.code.languages import CMAKE, MESON, PYTHON, SHELL, C
from patchq.targets.text import COVERED, Insertion, Outcome, Span, Text, edited, manual

_OR, _AND = ("||", "or", "OR"), ("&&", "and", "AND")
_OPERATOR = r"\|\||&&|\b(?:or|OR|and|AND)\b"
_SPACE = r"(?:\s|\\\r?\n)*"
# Brackets, and everything that ends a term.
_BOUNDARY = re.compile(
    rf"{_OPERATOR}|[(\[{{}}\]),;?\n]|(?<!:):(?!:)|(?<![=!<>])=(?![=~])|\\\r?\n"
    r"|\b(?:if|elif|else|while|return|assert|then)\b|#\s*define\s+\w+(?:\([\w, ]*\))?"
)
_NEGATION = re.compile(r"!|\bnot\b|\bNOT\b|\s-ne\s")
# These turn a test around: `find(x) != npos` is true for x, and `strcmp(a, x)` is false for it.
_REVERSAL = re.compile(
    r"\bnpos\b|[=!]= *(?:-1|false|False|NULL|nullptr)\b|\bNone\b|\bc?end\(|\bcount\(.*[=!]= *0"
    r"|^[^=]*(?:cmp|compare)\([^=]*$"
)
_ELSE_IF = re.compile(rb"(?i)(?:# )?(?:elif|else ?if)\b")
_ORDER = re.compile(r"""(?:[<>]= *|(?<=[\w)\]]) [<>] )[\w:.]*["']?$""")
_USUAL_WIDTHS = (100, 120)


class _Term(NamedTuple):
    span: Span
    before: str  # the operator before it with the space around that, or nothing at the start of the chain
    after: str

    @property
    def operators(self) -> list[str]:
        return re.findall(_OPERATOR, f"{self.before} {self.after}")


def chain_term(text: Text, mention: Span) -> Outcome | None:
    term = _term_around(text, mention)
    if term is None:
        return None
    start, end = term.span
    code, bare = text.code[start:end], text.bare[start:end]
    chain = _chain(text, term)
    others = [text.code[one.span[0] : one.span[1]] for one in chain if one != term]
    if any(text.arch.is_covered_by(one) and _is_negated(one) == _is_negated(code) for one in others):
        return COVERED
    if text.other_targets(code) or not _is_test(code, bare):
        return None
    # In a script `||` also joins commands, and a longer name may be one that only the sibling has.
    is_doubtful = text.language not in (C, PYTHON, CMAKE, MESON) or text.own_name(mention)
    if is_doubtful and not re.search(text.vendor.any_target, " ".join(others)):
        return None
    joiners = _AND if _is_negated(bare) else _OR
    if any(operator not in joiners for operator in term.operators):
        return manual("a condition that would need new brackets")
    copy = text.for_arch(code)
    last = _last_older_term(text, chain[chain.index(term) :], copy)
    gap = min(filter(None, (term.before, term.after, last.before)), key=lambda gap: "\n" in gap)
    insertion = _wrapped(text, chain, last, copy) if "\n" not in gap else None
    return edited("a term of a condition", insertion or text.beside(last.span, [copy], gap), span=term.span)


def _last_older_term(text: Text, terms: list[_Term], copy: str) -> _Term:
    """Returns the term that the copy follows, to keep the targets in order. The first is the sibling's."""
    last, own_rank = terms[0], text.vendor.rank(copy)
    for term in terms[1:]:
        rank = text.vendor.rank(text.code[term.span[0] : term.span[1]])
        if not rank or not own_rank or rank > own_rank or set(term.operators) != set(last.operators):
            break
        last = term
    return last


def comparison(text: Text, mention: Span) -> Outcome | None:
    """Judges a test such as `isa >= (11, 5, 1)`, which is right if it treats both targets alike."""
    order = _ORDER.search(text.code[text.line_span(mention[0])[0] : mention[0]][-80:])
    if order is None:
        return None
    is_newer = text.arch.version > text.sibling.version
    if is_newer == (order[0].strip().startswith((">=", "< "))):
        return COVERED
    return manual("a comparison that has the new target on its other side")


def has_later_branch(text: Text, mention: Span) -> bool:
    """Says whether a later `else if` is for the new target. A term added here would take that branch away."""
    if not any(offset > mention[0] for offset in text.offsets_of(text.arch)):
        return False
    line = text.line_at(mention[0])
    blocks = blocks_touching(text.source, (line, text.source.line_count))
    headers = {block: b" ".join(block.header) for block in blocks}
    name = text.code[mention[0] : mention[1]].partition(":")[0].encode("latin1")
    own = [block for block in blocks if block.span[0] <= line and name in headers[block]]
    end = own[-1].span[1] if own else -1
    for block in blocks:
        if block.span[0] > line and block.span[0] in (end - 1, end) and _ELSE_IF.match(headers[block]):
            if text.arch.spellings.search(headers[block].decode("latin1")):
                return True
            end = block.span[1]
    return False


def _is_negated(term: str) -> bool:
    return (len(_NEGATION.findall(term)) + bool(_REVERSAL.search(term))) % 2 == 1


def _is_test(code: str, bare: str) -> bool:
    """Says whether a term is one whole test for equality. A string alone is a default value."""
    has_whole_strings = code.count('"') % 2 == 0 and code.count("'") % 2 == 0
    compares_order = re.search(r"\s[<>]=?\s|[<>]=|\b(?:LESS|GREATER)", bare)
    return bool(bare.strip()) and has_whole_strings and not compares_order


def _term_around(text: Text, span: Span) -> _Term | None:
    """Finds the term that holds `span`. It looks outside the brackets of calls, as in `defined(X) ||`."""
    for _ in range(3):
        term = _read_term(text, span)
        if term and term.operators:
            return term
        pair = text.brackets_around(span)
        if pair is None or text.bare[pair[0]] == "{" or "\n" in text.bare[pair[0] : pair[1]]:
            return None
        span = pair
    return None


def _read_term(text: Text, span: Span) -> _Term | None:
    """Widens `span` to a whole term. Returns None if the term goes on in another line."""
    line_start, line_end = text.line_span(span[0])
    left = _boundary(text, list(_BOUNDARY.finditer(text.bare, line_start, span[0]))[::-1], ")]")
    right = _boundary(text, list(_BOUNDARY.finditer(text.bare, span[1], line_end + 2)), "([")
    start, end = left.end() if left else line_start, right.start() if right else line_end
    piece = text.code[start:end]
    start, end = start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())
    above, below = text.code[max(start - 200, 0) : start], text.code[end : end + 200]
    if not left and re.search(rf"(?:[=!]=|[.+!<>]|\b(?:not|NOT|in|MATCHES|STREQUAL)){_SPACE}$", above):
        return None
    if (
        re.match(rf"{_SPACE}(?:[=!]=|[.+<>(\[]|(?:in|MATCHES|STREQUAL)\b)", below)
        and text.language is not SHELL
    ):
        return None
    before = re.search(rf"{_SPACE}(?:{_OPERATOR}){_SPACE}\Z", above)
    after = re.match(rf"{_SPACE}(?:{_OPERATOR}){_SPACE}", below)
    return _Term((start, end), before[0] if before else "", after[0] if after else "")


def _boundary(text: Text, signs: list[re.Match[str]], opening: str) -> re.Match[str] | None:
    """Returns the first of `signs` that is outside the term's own brackets."""
    depth = 0
    for sign in signs:
        if sign[0] in opening:
            depth += 1
        elif depth and sign[0] in "()[]":
            depth -= 1
        elif not depth and not (sign[0] == "=" and text.language is SHELL):
            return sign
    return None


def _chain(text: Text, term: _Term) -> list[_Term]:
    chain = [term]
    while chain[0].before:
        end = chain[0].span[0] - len(chain[0].before)
        if not (earlier := _read_term(text, (end, end))) or earlier.span >= chain[0].span:
            break
        chain.insert(0, earlier)
    while chain[-1].after:
        start = chain[-1].span[1] + len(chain[-1].after)
        if not (later := _read_term(text, (start, start))) or later.span <= chain[-1].span:
            break
        chain.append(later)
    return chain


def _is_too_long(text: Text, line: str) -> bool:
    """Says whether a line passes a width that nearly all of the file's lines keep to."""
    return any(
        len(line) > width and sum(len(other) > width for other in text.lines) * 20 < len(text.lines)
        for width in _USUAL_WIDTHS
    )


def _wrapped(text: Text, chain: list[_Term], term: _Term, copy: str) -> Insertion | None:
    """Starts a new line for the copy, if its line would be too long for a C file."""
    line = text.lines[text.line_at(term.span[0])]
    operator = term.operators[0]
    if text.language is not C or not _is_too_long(text, f"{line} {operator} {copy}"):
        return None
    first = chain[0].span[0]
    first_line = text.line_at(first)
    is_directive = text.lines[first_line].lstrip().startswith("#")
    if is_directive or line.endswith("\\") or text.lines[first_line - 1].endswith("\\"):
        gap = f" {operator} \\\n    "
    else:
        gap = f" {operator}\n" + re.sub(r"\S", " ", text.code[text.line_span(first)[0] : first])
    return Insertion(term.span[1], gap.replace("\n", text.line_end(first)) + copy)
