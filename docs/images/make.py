"""Remakes bump.png and review.png from the demo.

Run `python -m docs.images.make` at the top of the repository. It needs selenium, with chromium and
chromedriver on PATH.
"""

import tempfile
from pathlib import Path

from tests.review.browser import chromium, photograph
from tests.support.cli import Patchq


def bump_of_the_demo(patchq):
    return patchq("bump", "--dry-run", "--format", "html", code=1).stdout


def review_of_the_demo(patchq):
    patchq("rebase", "tinyblas", "--onto", "v2.0", code=1)
    patchq("rebase", "tinyblas", "--accept-suggestions")
    # The slip that a review is there to catch.
    patchq("drop", "tinyblas", "ask-the-device", "--reason", "upstream took it")
    patchq("set", "tinyblas", "build-for-gfx1151", "--local-only", "until upstream tests on it")
    return patchq("diff", "tinyblas@v1.0", "tinyblas@v2.0", "--format", "html").stdout


def save(driver, page, html, down_to):
    page.write_text(html, encoding="utf8")
    picture = Path(__file__).with_name(f"{page.stem}.png")
    picture.write_bytes(photograph(driver, page, "light", 1100, down_to))


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        Patchq(folder)("demo", "demo")
        patchq = Patchq(folder / "demo")
        with chromium(folder / "profile") as driver:
            save(driver, folder / "bump.html", bump_of_the_demo(patchq), down_to=".routine")
            save(driver, folder / "review.html", review_of_the_demo(patchq), down_to=".routine")


if __name__ == "__main__":
    main()
