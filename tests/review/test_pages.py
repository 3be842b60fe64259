import pytest

from patchq.report.html import render_html
from patchq.report.review import review_document
from patchq.report.status import status_document
from tests.review import browser, samples


@pytest.mark.skipif(not browser.is_installed(), reason="chromium and chromedriver aren't on PATH")
def test_both_pages_in_a_browser(tmp_path):
    pytest.importorskip("selenium")
    review, status = tmp_path / "review.html", tmp_path / "status.html"
    review.write_text(render_html(review_document(samples.review())), encoding="utf8")
    status.write_text(render_html(status_document(samples.status())), encoding="utf8")
    with browser.chromium(tmp_path / "profile") as driver:

        def find(selector):
            return driver.find_elements("css selector", selector)

        def ask(expression):
            return driver.execute_script(f"return {expression}")

        for page in (review, status):
            backgrounds = set()
            for scheme, width in (("light", 1200), ("dark", 380)):
                browser.show(driver, page, scheme, width)
                backgrounds.add(ask("getComputedStyle(document.body).backgroundColor"))
                assert ask("document.documentElement.scrollWidth") <= width
            assert backgrounds == {"rgb(245, 246, 248)", "rgb(16, 19, 23)"}
            assert "<script>document.title='x'</script>" in find("body")[0].text
            assert not find("script, img, link, iframe, a[href^='javascript']")
            assert ask("performance.getEntriesByType('resource').length") == 0
            assert driver.get_log("browser") == []

        carried, submitted, landed = (bar.rect["width"] for bar in find("svg rect"))
        assert submitted < carried < landed

        browser.show(driver, review, "light", 1200)
        assert [word.text for word in find("del, ins")] == ["old", "new"]
        old, new = find(".old, .new")
        assert (old.rect["y"], old.rect["x"] < new.rect["x"]) == (new.rect["y"], True)
        find("article summary")[0].click()
        assert not ask("document.querySelector('.old').checkVisibility()")
        browser.show(driver, review, "light", 380)
        old, new = find(".old, .new")
        assert (old.rect["x"], old.rect["y"] < new.rect["y"]) == (new.rect["x"], True)
