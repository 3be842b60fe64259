"""Headless Chromium, for the tests and for the README's picture."""

import os
import shutil
from contextlib import contextmanager

_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-lcd-text",  # grey edges make a smaller picture
)


def is_installed():
    return bool(shutil.which("chromium") and shutil.which("chromedriver"))


@contextmanager
def chromium(profile):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in (*_FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * is_root):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # With the driver's path given, selenium downloads nothing.
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def show(driver, file, scheme, width, height=800):
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    driver.get(file.as_uri())


def photograph(driver, file, scheme, width, down_to="body"):
    """Gives the page as a PNG, down to the end of the first element that the selector `down_to` finds."""
    driver.execute_cdp_cmd("Emulation.setScrollbarsHidden", {"hidden": True})
    show(driver, file, scheme, width, 5_000)
    box = driver.find_element("css selector", down_to).rect
    show(driver, file, scheme, width, round(box["y"] + box["height"]) + 12)
    return driver.get_screenshot_as_png()
