import pytest
from markdown_it import MarkdownIt

from patchq.report.markdown import render_markdown
from patchq.report.review import review_document
from patchq.report.status import status_document
from patchq.report.text import render_text
from tests.review import samples


def review_markdown(review):
    return render_markdown(review_document(review))


def status_markdown(status):
    return render_markdown(status_document(status))


def tokens(markdown):
    for token in MarkdownIt().enable("table").parse(markdown):
        yield from token.children or [token]


@pytest.mark.parametrize(
    "markdown", [review_markdown(samples.review()), status_markdown(samples.status())], ids=["diff", "status"]
)
def test_hostile_text_stays_text_in_markdown(markdown):
    found = list(tokens(markdown))
    assert not {"html_inline", "image", "em_open"} & {token.type for token in found}
    assert all(
        token.attrs["href"].startswith("https://example.org/a%29b")
        for token in found
        if token.attrs.get("href")
    )
    outside_code = "".join(token.content for token in found if token.type == "text")
    assert not any(mark in outside_code for mark in ("@", "#", "<", "www."))
    assert not any("<script" in token.content for token in found if token.type == "html_block")
    assert any(
        token.content.startswith(samples.HOSTILE[:70]) for token in found if token.type == "code_inline"
    )
    assert "\x1b" not in markdown


def test_terminal_escapes_are_spelled_out():
    text = render_text(review_document(samples.review()))
    assert "\\x1b[31m\\u202e\\xff" in text
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize(("patches", "lines"), [(1, 20_000), (30, 500), (1_000, 1)])
def test_a_long_review_is_cut_cleanly(patches, lines):
    markdown = review_markdown(samples.review(patches, samples.DIFF + "+größer ```` 𝔡\n" * lines))  # noqa: RUF001
    assert 50_000 < len(markdown.encode()) < 65_536
    found = list(tokens(markdown))
    blocks = [token.content for token in found if token.type == "html_block"]
    assert sum(block.startswith("<details>") for block in blocks) == blocks.count("</details>\n")
    assert "It is still needed." in markdown
    assert any(token.type == "text" and "cut to fit" in token.content for token in found)


def test_the_dashboard_counts_carried_submitted_and_landed():
    assert "| `lib` | `v1` | 2 | 1 | 3 | 1 | 🟧🟧🟦🟩🟩🟩 |" in status_markdown(samples.status())
