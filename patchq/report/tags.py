"""Builds HTML elements in a way that keeps text from becoming markup."""

import html
from collections.abc import Iterable

from patchq.report.document import printable


class Html(str):
    """Markup made by `tag`. Any other string is text, and is escaped."""


Child = str | None | Iterable["Child"]


def _markup(child: Child) -> str:
    if isinstance(child, Html):
        return child
    if isinstance(child, str):
        return html.escape(printable(child))
    return "".join(map(_markup, child or ()))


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
