"""One self-contained HTML page, built so that text can't become markup."""

import base64
import hashlib
import html
from collections.abc import Iterable
from importlib.resources import files

from patchq.report.links import safe_url
from patchq.report.page import printable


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


def link(label: str, url: str | None) -> str:
    target = safe_url(url)
    return tag("a", label, href=target, rel="noopener noreferrer") if target else label


def badge(word: str, text: str = "") -> Html:
    return tag(f"span.badge.{word.replace(' ', '-')}", text or word)


def page(title: str, subtitle: Child, *body: Child) -> str:
    style = (files("patchq") / "templates" / "page.css").read_text(encoding="utf8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    return "\n".join(
        [
            '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            '<meta name="color-scheme" content="light dark">',
            tag("title", title),
            f"<style>{style}</style>\n</head>\n<body>",
            tag("main", tag("header", tag("h1", title), tag("p.muted", subtitle)), *body),
            "</body>\n</html>\n",
        ]
    )
