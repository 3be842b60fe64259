"""Remakes review.png from the demo. Run `python -m docs.images.make` at the top of the repository.

It needs selenium, with chromium and chromedriver on PATH.
"""

import tempfile
from pathlib import Path

from tests.review.browser import chromium, photograph
from tests.support.cli import Patchq


def review_of_the_demo(folder):
    Patchq(folder)("demo", "demo")
    patchq = Patchq(folder / "demo")
    patchq("rebase", "tinyblas", "--onto", "v2.0", code=1)
    patchq("rebase", "tinyblas", "--accept-suggestions")
    # The slip that a review is there to catch.
    patchq("drop", "tinyblas", "ask-the-device", "--reason", "upstream took it")
    patchq("set", "tinyblas", "build-for-gfx1151", "--local-only", "until upstream tests on it")
    return patchq("diff", "tinyblas@v1.0", "tinyblas@v2.0", "--format", "html").stdout


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        page = folder / "review.html"
        page.write_text(review_of_the_demo(folder), encoding="utf8")
        with chromium(folder / "profile") as driver:
            Path(__file__).with_name("review.png").write_bytes(photograph(driver, page, "light", 1100))


if __name__ == "__main__":
    main()
