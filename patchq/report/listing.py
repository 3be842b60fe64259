"""The reports of `list`, `list --drift` and `cache`."""

from collections.abc import Sequence

from patchq.model.commands import Command
from patchq.model.listing import CacheReport, DriftState, Listing, ProjectDrift
from patchq.model.project import BASE_STAGE
from patchq.model.series import PatchEntry
from patchq.report.document import Document, count

_STYLES = {DriftState.SAME: "green", DriftState.DIFFERS: "yellow", DriftState.MISSING: "red"}


def keys_of(entry: PatchEntry) -> str:
    plan = entry.upstream
    keys = {
        "arch": ",".join(entry.arch),
        "os": ",".join(entry.os),
        "stage": entry.stage if entry.stage != BASE_STAGE else "",
        "submodule": entry.submodule,
        "pr": plan.pr,
        "commit": plan.commit and plan.commit[:12],
        "local-only": plan.local_only,
        "release-only": entry.release_only,
    }
    return " ".join(f"{key}={value}" for key, value in keys.items() if value)


def listing_document(listing: Listing) -> Document:
    document = Document()
    if not listing.projects:
        document.add("No projects yet. Next: ", ("patchq add PROJECT --url URL", "bold"))
    for project in listing.projects:
        document.gap()
        document.add((project.name, "bold"), "  ", (project.url, "dim"))
        if project.pending:
            document.add(
                (f"a rebase is pending: patchq rebase {project.name} --continue", "yellow"), indent=2
            )
        if not project.series:
            document.add(f"no series yet: patchq import {project.name} PATCHES --base REF", indent=2)
        for series in project.series:
            facts = [count(len(series.patches), "patch"), f"on {series.base.commit[:12]}"]
            if series.dropped:
                facts.append(f"{series.dropped} dropped")
            if series.default:
                facts.append("default")
            document.add((series.version, "cyan"), "  ", ", ".join(facts), indent=2)
            for entry in series.patches:
                document.add(entry.name, "  ", (keys_of(entry), "dim"), indent=4)
    return document


def drift_document(listing: Listing) -> Document:
    document = Document()
    for drift in listing.drift:
        document.gap()
        _add_table(document, drift)
        _add_advice(document, drift)
    return document


def _add_table(document: Document, drift: ProjectDrift) -> None:
    first = max(len(name) for name in (drift.project, *(patch.name for patch in drift.patches)))
    widths = [max(len(version), len(DriftState.UPSTREAMED)) for version in drift.versions]

    def add(name: tuple[str, str], cells: Sequence[tuple[str, str]], remark: str = "") -> None:
        padded = ((f"{text:{width}}  ", style) for (text, style), width in zip(cells, widths, strict=True))
        document.add((f"{name[0]:{first}}  ", name[1]), *padded, (remark, "dim"), wraps=False)

    add((drift.project, "bold"), [(version, "cyan") for version in drift.versions])
    for patch in drift.patches:
        remark = "; ".join(f"{version}: {detail}" for version, detail in patch.details.items())
        add(
            (patch.name, ""),
            [(state, _STYLES.get(state, "dim")) for state in patch.versions.values()],
            remark,
        )
    if not drift.patches:
        document.add("no patches", indent=2)


def _add_advice(document: Document, drift: ProjectDrift) -> None:
    if drift.lacking:
        document.gap()
    for lack in drift.lacking:
        command = Command("copy", lack.project, lack.name, "--from", lack.source, "--to", lack.version)
        document.command(command, lack.message)
    if any(DriftState.DIFFERS in patch.versions.values() for patch in drift.patches):
        document.gap()
        command = Command("copy", drift.project, "PATCH", "--from", "V1", "--to", "V2", "--replace")
        document.command(command, "To give V2 the form that a patch has in V1:")


def cache_document(report: CacheReport) -> Document:
    document = Document()
    document.add((report.folder, "bold"), f" holds {_megabytes(sum(item.size for item in report.kept))}.")
    for item in report.kept:
        used = f"{count(item.idle_days, 'day')} ago" if item.idle_days else "today"
        document.add(f"{_megabytes(item.size):>10}  ", f"{item.name}, used {used}", indent=2)
    for item in report.removed:
        document.add(f"Removed {item.name} ({_megabytes(item.size)}).")
    return document


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"
