"""Reports open with what needs a person, and the page's links lead to the details."""

import csv
import io
from dataclasses import replace

import pytest

from patchq import open_workspace
from patchq.model.bumping import BumpResult, ProjectFailure
from patchq.model.causes import Cause, Definition
from patchq.model.results import RebaseResult
from patchq.model.series import Base
from patchq.model.targets import Gap
from patchq.model.verdicts import CommitInfo, Conflict, ConflictKind, Judgement, Loss, Settled, Verdict
from patchq.report.bump import bump_document
from patchq.report.csv import render_csv
from patchq.report.html import render_html
from patchq.report.markdown import render_markdown
from patchq.report.rebase import rebase_document
from patchq.report.status import status_document
from patchq.report.text import render_text
from tests.review import browser
from tests.review.samples import HOSTILE
from tests.review.test_renderings import tokens
from tests.support.direct import carry
from tests.support.repo import numbered

REFACTOR = CommitInfo("c" * 40, "Use one macro")
MACRO = Definition("IS_NAVI", "arch.h", 3, "#define IS_NAVI 1\n")
LONG_PATH = "include/tensor_operation/device/device_batched_contraction_multiple_d_wmma_cshuffle.hpp"
needs_browser = pytest.mark.skipif(
    not browser.is_installed(), reason="chromium and chromedriver aren't on PATH"
)


def hard_rebase(patches, project="lib"):
    paths = tuple(f"src/{number}.c" for number in range(20))
    files = tuple(Conflict(path, ConflictKind.CONTENT, ((1, 2),), (REFACTOR,)) for path in paths)
    stops = tuple(
        Judgement(f"patch-{number}", "Subject", Verdict.CONFLICT, "conflicts", conflicts=files)
        for number in range(patches)
    )
    cause = Cause(REFACTOR.id, REFACTOR.subject, ("patch-0",), paths, places=20, definitions=(MACRO,))
    return RebaseResult(project, "v2", "v1", Base("v2", "f" * 40), stops, dry_run=True, causes=(cause,))


def resolved_rebase(text="plain"):
    loss = Loss(text, 1, ("gfx1151",), f"+{text}\n")
    patches = (
        Judgement(f"lossy {text}", text, Verdict.CONFLICT, text, settled=Settled.RESOLVED, lost=(loss,)),
        Judgement("reworked", text, Verdict.UPSTREAMED, text, changed_by=(CommitInfo("a" * 40, text),)),
    )
    gaps, urls = (Gap("gfx1153", text, 4),), {"a" * 40: "javascript:alert(1)"}
    return RebaseResult("done", "v2", "v1", Base("v2", "f" * 40), patches, gaps=gaps, commit_urls=urls)


@pytest.mark.parametrize(("projects", "patches"), [(0, 3), (0, 200), (3, 30), (7, 30), (60, 3)])
def test_the_first_screen_has_the_stops_and_the_largest_cause(projects, patches):
    results = tuple(hard_rebase(patches, f"lib{number}") for number in range(projects))
    document = bump_document(BumpResult(results)) if results else rebase_document(hard_rebase(patches))
    screen = "\n".join(render_text(document, 80).split("\n")[:40])
    for fact in ("Needs a person", "conflict", "Use one macro", "#define IS_NAVI 1"):
        assert fact in screen
    assert "src/0.c" not in screen.partition("#define IS_NAVI 1")[0]


def test_files_with_one_cause_name_it_once():
    text = render_text(rebase_document(replace(hard_rebase(1), causes=())))
    assert text.count("Use one macro") == 1 and "for each of these 20 files:" in text
    assert all(f"src/{number}.c:1-2" in text for number in range(20))


def test_a_clean_rebase_has_no_overview_in_a_terminal():
    clean = replace(hard_rebase(0), patches=(Judgement("a", "A", Verdict.APPLIES, "applies"),), causes=())
    assert "a person" not in render_text(rebase_document(clean))
    assert "Nothing needs a person" in render_markdown(rebase_document(clean))


@pytest.mark.parametrize("render", [render_text, render_markdown, render_html])
def test_losses_gaps_notices_and_failures_are_in_the_overview(render):
    result = BumpResult((resolved_rebase(),), failed=(ProjectFailure("broken", "no such tag", "Fetch.", 2),))
    overview = render(bump_document(result)).partition("Needs a person")[2].partition("reworked")[0]
    for fact in (
        "leaves out 1 line of plain, with gfx1151",
        "missing from 1 new place",
        "1 landed patch",
        "broken",
    ):
        assert fact in overview


def test_the_csv_has_conflicts_causes_and_losses():
    (stop,) = csv.DictReader(io.StringIO(render_csv(rebase_document(hard_rebase(1)))))
    assert (stop["causes"], stop["conflicts"].split("; ")[:2]) == (REFACTOR.id, ["src/0.c", "src/1.c"])
    lossy, _ = csv.DictReader(io.StringIO(render_csv(rebase_document(resolved_rebase()))))
    assert lossy["lost"] == "1 line of plain, with gfx1151"


def hostile_bump():
    cause = Cause(
        "c" * 40, HOSTILE, (HOSTILE,), (HOSTILE,), body=HOSTILE, change=f"-{HOSTILE}\n+{HOSTILE}x\n"
    )
    cause = replace(cause, definitions=(Definition(HOSTILE, HOSTILE, 1, HOSTILE),), url="javascript:alert(1)")
    conflict = Conflict(HOSTILE, ConflictKind.CONTENT, changed_by=(CommitInfo("c" * 40, HOSTILE),))
    stop = Judgement(HOSTILE, HOSTILE, Verdict.CONFLICT, HOSTILE, conflicts=(conflict,), author=HOSTILE)
    stopped = replace(hard_rebase(0), patches=(stop,), causes=(cause,))
    return bump_document(BumpResult((stopped, resolved_rebase(HOSTILE))))


def test_other_peoples_text_stays_text_in_markdown():
    found = list(tokens(render_markdown(hostile_bump())))
    assert not {"html_inline", "image", "em_open", "link_open"} & {token.type for token in found}
    outside_code = "".join(token.content for token in found if token.type == "text")
    assert not any(mark in outside_code for mark in ("@", "#", "<", "www."))


def follow_every_link_in_the_page(driver):
    """Clicks each link, and gives the first line of the place that it led to, by the link's text."""
    reached = {}
    for link in driver.find_elements("css selector", "a[href^='#']"):
        driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", link)
        link.click()
        (target,) = driver.find_elements("css selector", ":target")
        top = driver.execute_script("return arguments[0].getBoundingClientRect().top", target)
        assert target.is_displayed() and 0 <= top < driver.execute_script("return innerHeight")
        reached[link.text] = " ".join(target.text.split())
    return reached


@needs_browser
def test_a_browser_follows_the_links_of_real_reports(patchq, upstream, tmp_path):
    pytest.importorskip("selenium")
    url = "https://github.com/example/lib.git"
    upstream.commit("Start", {name: numbered(word=name[0]) for name in (LONG_PATH, "b.c", "c.c")}, tag="v1")
    patchq.start(url)
    (patchq.root / "upstream-map.local.yaml").write_text(f"clones: {{'{url}': '{upstream.path}'}}")
    ours = {LONG_PATH: numbered(word="i", n10="ours"), "b.c": numbered(word="b", n10="ours")}
    fix = {"c.c": numbered(word="c", n10="fixed")}
    carry(patchq, upstream, {"clash-with-a-long-name": ours, "landed": fix})
    landing = upstream.commit("Take the fix", fix)
    theirs = {LONG_PATH: numbered(word="i", n10="theirs"), "b.c": numbered(word="b", n11="theirs")}
    rework = upstream.commit("Rework", theirs, tag="v2")
    space = open_workspace(patchq.root, offline=True)
    documents = {
        "status": status_document(space.status()),
        "rebase": rebase_document(space.rebase("lib", onto="v2", dry_run=True)),
        "bump": bump_document(space.bump(onto="v2")),
    }
    with browser.chromium(tmp_path / "profile") as driver:

        def find(selector):
            return driver.find_elements("css selector", selector)

        for name, document in documents.items():
            page = tmp_path / f"{name}.html"
            page.write_text(render_html(document), encoding="utf8")
            for scheme, width in (("light", 1200), ("dark", 380)):
                browser.show(driver, page, scheme, width)
                assert find("h2")[0].text == "Needs a person"
                reached = follow_every_link_in_the_page(driver)
                assert reached["clash-with-a-long-name"].startswith("conflict clash-with-a-long-name")
                assert reached["To resolve (1)"] == "To resolve (1)"
                assert driver.execute_script("return document.documentElement.scrollWidth") <= width
            # These lead off the machine, so they are read and not clicked.
            assert {link.get_attribute("href") for link in find("a:not([href^='#'])")} == {
                f"https://github.com/example/lib/commit/{commit}" for commit in (landing, rework)
            }
            assert "Rework" in reached["2 places in 2 files"]
            find("details.place summary")[0].click()
            hunk, code = (side.text for side in find("details.place[open] pre"))
            assert "+ours" in hunk and "theirs" in code
            assert "+ours" in [line.text for line in find("details.code .new")]
            assert all(cell.text for cell in find("td"))  # no column is empty
            assert driver.execute_script("return performance.getEntriesByType('resource').length") == 0
            assert driver.get_log("browser") == []

        page.write_text(render_html(hostile_bump()), encoding="utf8")
        browser.show(driver, page, "light", 380)
        reached = follow_every_link_in_the_page(driver)
        assert reached["gfx1153"].startswith("1 new place without gfx1153")
        assert reached["1 landed patch"].startswith("Dropped, and upstream changed them later")
        assert "<script>document.title='x'</script>" in find("body")[0].text
        assert not find("script, img, a:not([href^='#'])")
        assert driver.execute_script("return document.documentElement.scrollWidth") <= 380
