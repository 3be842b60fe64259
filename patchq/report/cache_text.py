"""The cache's contents, as text and as JSON."""

from dataclasses import asdict

from patchq.model.listing import CacheReport
from patchq.report.page import Page, count


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def cache_text(report: CacheReport) -> Page:
    page = Page()
    page.add((report.folder, "bold"), f" holds {_megabytes(sum(item.size for item in report.kept))}.")
    for item in report.kept:
        used = f"{count(item.idle_days, 'day')} ago" if item.idle_days else "today"
        page.add(f"{_megabytes(item.size):>10}  ", f"{item.name}, used {used}", indent=2)
    for item in report.removed:
        page.add(f"Removed {item.name} ({_megabytes(item.size)}).")
    return page


def cache_data(report: CacheReport) -> dict[str, object]:
    return asdict(report)
