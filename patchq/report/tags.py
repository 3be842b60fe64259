"""Builds HTML elements in a way that keeps text from becoming markup."""

import html
import re
from collections.abc import Iterable, Iterator

from patchq.report.document import printable

_LONGEST_WHOLE_WORD = 36  # in characters; a longer one may not fit on a narrow window's line
_LONG_WORD = re.compile(rf"(\S{{{_LONGEST_WHOLE_WORD + 1},}})")


class Html(str):
    """Markup made by `tag`. Any other string is text, and is escaped."""


Child = str | None | Iterable["Child"]


def _markup(child: Child) -> str:
    if isinstance(child, Html):
        return child
    if isinstance(child, str):
        return html.escape(printable(child))
    return "".join(map(_markup, child or ()))


def with_breaks(text: str) -> Iterator[str]:
    """Lets a long path or list break after a separator, so that it needn't break inside a name."""
    for word in _LONG_WORD.split(text):
        if not _LONG_WORD.fullmatch(word):
            yield word
            continue
        for name in re.split("(?<=[/;,=(])", word):
            if len(name) > _LONGEST_WHOLE_WORD:  # it breaks at an underscore, if it is longer than a line
                name = tag("span.whole", map(_then_break, re.split("(?<=_)(?!_)", name)))
            yield _then_break(name)


def _then_break(text: str) -> Html:
    return Html(f"{_markup(text)}<wbr>")


def tag(name: str, *children: Child, **attributes: str | None) -> Html:
    """`name` may carry classes, as in `span.badge.added`. In an attribute's name, `_` stands for `-`."""
    name, *classes = name.split(".")
    given = {"class": " ".join(classes) or None, **attributes}
    listed = "".join(
        f' {key.replace("_", "-")}="{html.escape(printable(value))}"'
        for key, value in given.items()
        if value is not None
    )
    return Html(f"<{name}{listed}>{_markup(children)}</{name}>")
