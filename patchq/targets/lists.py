"""An item of a list: `gfx900;gfx906`, `{"gfx900", "gfx906"}` or `--arch=gfx900 --arch=gfx906`.

A list is known by its items, in any language: beside the sibling stands the same text for another target.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from patchq.code.languages import CMAKE, SHELL
from patchq.model.spelling import without_features
from patchq.targets.text import COVERED, FIXED_SIZE, Outcome, Span, Text, edited, manual

_REASON = "an item of a list"
_GAP = re.compile(r"(?:\s|\\\r?\n)*(?:[,;|]|\\+;|;;(?=\w)|(?<=\s)- )?(?:\s|\\\r?\n)*")
# The items that may stand among the targets, such as "all" or ${MORE_TARGETS}.
_OTHER_ITEM = re.compile(r"""\$\{\w+\}|"[\w-]*"|'[\w-]*'|[\w-]+""")
# What may be before and after the name in one item, from the least to the most.
_ITEM_EDGES = (
    ("", ""),
    (r"\w*", r"\w*"),
    (r"(?:[\w.-]|::)*", r"[\w.-]*"),
    (r"[\w.:=/+-]*", r"[\w.:=/+-]*"),
    (r"""["'][^"'\n]*""", r"""[^"'\n]*["']"""),
    (r"(?:-[\w-]+ )?[\w.:=/+,-]*", r"[\w.:=/+,-]*"),
)
_LIST_VARIABLE = re.compile(r"""(?i)\(\s*(?:APPEND\s+)?\w*(?:targets|archs|arches|architectures)\s+("?)$""")

_ONE_ITEM_LIST = re.compile(
    r"""(?i)(?:\bin|(?:targets|archs|arches|architectures|gpus|supported\w*)["']?\s*[=:])\s*[\[{]\s*(["']?)$"""
)


class _List(NamedTuple):
    targets: list[Span]  # the items that are targets, in order
    length: int  # the number of all its items


def list_item(text: Text, mention: Span) -> Outcome | None:
    for item in dict.fromkeys(_possible_items(text, mention)):
        found = _list_around(text, item)
        items = [text.code[start:end] for start, end in found.targets]
        others = [one for one in items if not text.sibling.spellings.search(one)]
        if text.other_targets(text.code[item[0] : item[1]]):  # it reaches over several items
            continue
        if any(map(text.arch.is_covered_by, others)):
            return COVERED
        if len(set(items)) > 1 and len(others) < len(items) and not _is_pair(text, found):
            return _add(text, found)
    return _only_item(text, mention)


def _possible_items(text: Text, mention: Span) -> Iterator[Span]:
    line_start, line_end = text.line_span(mention[0])
    before = text.code[max(line_start, mention[0] - 80) : mention[0]]
    for left, right in _ITEM_EDGES:
        head, tail = (
            re.search(f"(?:{left})$", before),
            re.compile(right).match(text.code, mention[1], line_end),
        )
        if head and tail:
            start, end = mention[0] - len(head[0]), tail.end()
            if not re.search(r"\w$", text.code[start - 1 : start]) and not re.match(
                r"\.?\w", text.code[end : end + 2]
            ):
                yield start, end
    # A small row among others on its line, such as {"gfx1151", 32} or "gfx1151": 32.
    pair = text.brackets_around(mention)
    if pair and line_start <= pair[0] and pair[1] <= line_end:
        name = re.search(r"[\w:.]*$", text.code[max(line_start, pair[0] - 80) : pair[0]])
        row = (pair[0] - len(name[0] if name else ""), pair[1])
        if text.other_targets(text.code[line_start : row[0]] + text.code[row[1] : line_end]):
            yield row
    value = re.compile(r"""["'] *: *("[^"\n]*"|'[^'\n]*'|[\w.]+)(?= *[,}])""").match(text.code, mention[1])
    if value and before.endswith(("'", '"')) and text.other_targets(text.code[line_start:line_end]):
        yield mention[0] - 1, value.end()


def _list_around(text: Text, item: Span, reach: int = 300) -> _List:
    """Reads the items on both sides of `item`. It reads further if the list nears the end of its `reach`."""
    code, any_target = text.code, text.vendor.any_target
    parts = re.split(any_target, code[item[0] : item[1]])
    alike = re.compile(rf"(?<!\w){any_target.join(map(re.escape, parts))}(?!\w)")
    spans = [found.span() for found in alike.finditer(code, max(item[0] - reach, 0), item[1] + reach)]
    # A key or a value of a mapping is no item, though it may stand next to one of its kind.
    if _is_in_mapping(text, item) or item not in spans:
        return _List([item], 1)
    first = last = spans.index(item)
    length = 1
    while first > 0 and (steps := _steps_between(text, spans[first - 1], spans[first])):
        first, length = first - 1, length + steps
    while last + 1 < len(spans) and (steps := _steps_between(text, spans[last], spans[last + 1])):
        last, length = last + 1, length + steps
    if max(item[0] - spans[first][0], spans[last][1] - item[1]) > reach // 3:
        return _list_around(text, item, reach * 4)
    return _List(spans[first : last + 1], length)


def _is_in_mapping(text: Text, item: Span) -> bool:
    line_start, line_end = text.line_span(item[0])
    before, after = text.code[max(line_start, item[0] - 10) : item[0]], text.code[item[1] : line_end]
    is_quoted = text.code[item[0]] in "\"'" and text.code[item[1] - 1] in "\"'"
    return is_quoted and bool(re.search(r"""["'] *: *$""", before) or re.match(r" *:(?!:)", after))


def _steps_between(text: Text, left: Span, right: Span) -> int:
    """Says how many items further `right` is than `left`, or 0 if they aren't in one list."""
    between = text.code[left[1] : right[0]]
    if between and _GAP.fullmatch(between):
        is_joined = "\n" not in between or between.strip() not in ("", ";")
        return int(is_joined or _is_word_list(text, left, right))
    gaps = set(_OTHER_ITEM.split(between))
    others = _OTHER_ITEM.findall(between)
    if len(gaps) != 1 or not _GAP.fullmatch(gap := gaps.pop()) or "\n" in gap or len(others) > 3:
        return 0
    is_list = gap.strip() in (";", "|") or all(one[0] in "$\"'" for one in others)
    return len(others) + 1 if gap and is_list else 0


def _is_word_list(text: Text, left: Span, right: Span) -> bool:
    """Says whether two items that only a line break parts are in one list, and not in two statements."""
    if text.language in (CMAKE, SHELL) and text.brackets_around((left[0], right[1])):
        return True
    return all(
        text.lines[text.line_at(start)].strip() == text.code[start:end] for start, end in (left, right)
    )


def _is_pair(text: Text, found: _List) -> bool:
    """Says whether the items are the arguments of a call, or the cells of one row. Their positions matter."""
    pair = text.brackets_around((found.targets[0][0], found.targets[-1][1]))
    first_gap = text.bare[found.targets[0][1] : found.targets[1][0]]
    if pair is None or "," not in first_gap or found.length > 3:
        return False
    before, after = text.bare[: pair[0]][-200:], text.bare[pair[1] :][:200]
    if text.bare[pair[0]] == "(" and re.search(r"\w$", before) and not re.search(r"\bin$", before):
        return True
    return bool(re.search(r"[)}\]],\s*$", before) or re.match(r",\s*[({\[]", after)) and found.length == 2


def _add(text: Text, found: _List) -> Outcome:
    own = [span for span in found.targets if text.sibling.spellings.search(text.code, *span)]
    if text.has_fixed_size(own[-1]):
        return FIXED_SIZE
    if _has_parallel_list(text, found):
        return manual("a list whose items match those of the list beside it", (own[0][0], own[-1][1]))
    copies = _copies(text, [text.code[start:end] for start, end in own])
    position = _position(text, found, copies[0], found.targets.index(own[-1]))
    neighbours = found.targets[max(position - 1, 0) : position + 2]
    gaps = [_first_gap(text, left, right) for left, right in pairwise(neighbours)]
    gap = min(gaps, key=lambda gap: ("\n" in gap, len(gap.split()), len(gap)))
    insertion = text.beside(found.targets[position], copies, gap)
    return edited(_REASON, insertion, span=(own[0][0], own[-1][1]))


def _position(text: Text, found: _List, copy: str, own: int) -> int:
    """Returns the item that the copy is to follow. That is the sibling, unless the list is in order."""
    ranks = [text.vendor.rank(text.code[start:end]) or (False, "") for start, end in found.targets]
    earlier = bisect_right(ranks, text.vendor.rank(copy) or (False, ""))
    return earlier - 1 if earlier and ranks == sorted(ranks) else own


def _has_parallel_list(text: Text, found: _List) -> bool:
    """Says whether the next line has one value for each target, as in `set(WAVE_SIZES "64;32;32")`."""
    line = text.line_at(found.targets[0][0])
    sign = _first_gap(text, *found.targets[:2]).strip()
    if found.length < 3 or sign not in (";", ",") or line != text.line_at(found.targets[-1][0]):
        return False
    own = text.lines[line]
    return any(
        other.count(sign) == own.count(sign)
        and other.partition("(")[0] == own.partition("(")[0]
        and not re.search(text.vendor.any_target, other)
        for other in text.lines[max(line - 1, 0) : line + 2]
    )


def _first_gap(text: Text, left: Span, right: Span) -> str:
    gap = _GAP.match(text.code, left[1], right[0])
    assert gap
    return gap[0]


def _copies(text: Text, items: list[str]) -> list[str]:
    """Returns the new items. The sibling may have several, such as gfx90a:xnack+ and gfx90a:xnack-."""
    plain = without_features(items[0])
    is_built_both_ways = len(items) == 2 and items[0][:-1] == items[1][:-1] and items[0] != plain
    if is_built_both_ways:  # a target that is named without the feature runs with it and without it
        return [text.for_arch(plain)]
    return list(dict.fromkeys(map(text.for_arch, items)))


def _only_item(text: Text, mention: Span) -> Outcome | None:
    """Finds a list that has the sibling alone, where only the brackets or the name show that it is one."""
    start, end = mention
    before = text.code[max(start - 200, 0) : start]
    if text.language is CMAKE:
        variable = _LIST_VARIABLE.search(before)
        if not variable or not re.match(r'"?\s*(\)|CACHE\b)', text.code[end : end + 200]):
            return None
        item, gap = mention, ";" if variable[1] else " "
    else:
        opening = _ONE_ITEM_LIST.search(before)
        if not opening or not re.match(rf"{opening[1]},?\s*[\]}}]", text.code[end : end + 200]):
            return None
        item, gap = (start - len(opening[1]), end + len(opening[1])), ", "
    line_start, line_end = text.line_span(start)
    if (
        len(text.sibling.spellings.findall(text.code[line_start:line_end])) > 1
    ):  # as in "gfx1151": ["gfx1151"]
        return None
    return edited(_REASON, text.beside(item, [text.for_arch(text.code[item[0] : item[1]])], gap), span=item)
