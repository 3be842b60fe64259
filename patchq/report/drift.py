"""Patches by version, as text and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict

from patchq.model.commands import Command
from patchq.model.drift import DriftState, ProjectDrift
from patchq.model.listing import Listing
from patchq.report.json_data import Data, listing_data
from patchq.report.page import Page

_STYLES = {DriftState.SAME: "green", DriftState.DIFFERS: "yellow", DriftState.MISSING: "red"}


def drift_data(listing: Listing) -> Data:
    return {**listing_data(listing), "drift": [asdict(project) for project in listing.drift]}


def drift_text(listing: Listing) -> Page:
    page = Page()
    for drift in listing.drift:
        page.gap()
        _add_table(page, drift)
        _add_advice(page, drift)
    return page


def _add_table(page: Page, drift: ProjectDrift) -> None:
    first = max(len(name) for name in (drift.project, *(patch.name for patch in drift.patches)))
    widths = [max(len(version), len(DriftState.UPSTREAMED)) for version in drift.versions]

    def add(name: tuple[str, str], cells: Sequence[tuple[str, str]], remark: str = "") -> None:
        padded = ((f"{text:{width}}  ", style) for (text, style), width in zip(cells, widths, strict=True))
        page.add((f"{name[0]:{first}}  ", name[1]), *padded, (remark, "dim"), wraps=False)

    add((drift.project, "bold"), [(version, "cyan") for version in drift.versions])
    for patch in drift.patches:
        remark = "; ".join(f"{version}: {detail}" for version, detail in patch.details.items())
        add(
            (patch.name, ""),
            [(state, _STYLES.get(state, "dim")) for state in patch.versions.values()],
            remark,
        )
    if not drift.patches:
        page.add("no patches", indent=2)


def _add_advice(page: Page, drift: ProjectDrift) -> None:
    if drift.lacking:
        page.gap()
    for lack in drift.lacking:
        command = Command("copy", lack.project, lack.name, "--from", lack.source, "--to", lack.version)
        page.command(command, lack.message)
    if any(DriftState.DIFFERS in patch.versions.values() for patch in drift.patches):
        page.gap()
        command = Command("copy", drift.project, "PATCH", "--from", "V1", "--to", "V2", "--replace")
        page.command(command, "To give V2 the form that a patch has in V1:")
