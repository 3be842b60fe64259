"""`check` as terminal text, JSON, a job summary and GitHub's annotations."""

from collections.abc import Iterable, Sequence

from patchq.model.project import IGNORABLE_NOTES
from patchq.model.review import CheckResult, Finding, Level
from patchq.report.json_data import Data
from patchq.report.markdown import MarkdownDocument, code, prose
from patchq.report.page import Page, count, printable

_PATCHES_NAMED = 5
_STYLES = {Level.FAULT: "bold red", Level.UNCHECKED: "magenta", Level.NOTE: "yellow"}


def _by_weight(result: CheckResult) -> list[Finding]:
    return [finding for level in Level for finding in result.at(level)]


def _place(finding: Finding) -> str:
    return finding.path + (f":{finding.line}" if finding.line else "")


def _message(finding: Finding) -> str:
    """Names the patch, when the path doesn't."""
    is_implied = not finding.patch or finding.path.rpartition("/")[2].rpartition(".")[0] == finding.patch
    text = finding.message if finding.message.endswith(".") else f"{finding.message}."
    return text if is_implied else f"{finding.patch}: {text}"


def _grouped(findings: Iterable[Finding]) -> tuple[list[list[Finding]], list[Finding]]:
    """Gives the notes that several patches share, and the other findings."""
    groups: dict[object, list[Finding]] = {}
    for place, one in enumerate(findings):
        is_shared = one.level is Level.NOTE and one.patch
        groups.setdefault((one.kind, one.message, one.hint) if is_shared else place, []).append(one)
    return [one for one in groups.values() if one[1:]], [one[0] for one in groups.values() if not one[1:]]


def _members(group: Sequence[Finding]) -> list[str]:
    """Gives a line for each series."""
    names: dict[str, list[str]] = {}
    for one in group:
        names.setdefault(f"{one.project}@{one.version}", []).append(one.patch or "")
    return [
        f"{label}: {', '.join(found[:_PATCHES_NAMED])}"
        + f" and {len(found) - _PATCHES_NAMED} more" * (len(found) > _PATCHES_NAMED)
        for label, found in names.items()
    ]


def _group_hint(note: Finding) -> str:
    switch = f"To turn this note off, put `ignore_notes: [{note.kind}]` in the map."
    return f"{note.hint} {switch * (note.kind in IGNORABLE_NOTES)}".strip()


def _summary(result: CheckResult) -> str:
    counts = [count(len(result.at(Level.FAULT)), "fault"), count(len(result.at(Level.NOTE)), "note")]
    counts += [f"{len(unchecked)} not checked"] if (unchecked := result.at(Level.UNCHECKED)) else []
    outcome = {0: "Passed", 1: "Failed"}.get(result.exit_code, "Incomplete")
    remarks = [" Notes fail it, as --strict asks."] * bool(result.strict and result.at(Level.NOTE))
    remarks += [" Offline, no patch was applied."] * result.offline
    if result.unjudged:
        remarks += [f" Without --run-stages, {count(len(result.unjudged), 'staged patch')} went untried."]
    return f"{outcome}: {count(len(result.series), 'series')}, {', '.join(counts)}.{''.join(remarks)}"


def check_text(result: CheckResult) -> Page:
    page = Page()
    groups, single = _grouped(result.findings)
    for group in groups:
        page.add(("note: ", _STYLES[Level.NOTE]), (count(len(group), "patch"), "bold"))
        page.add("- ", group[0].message, indent=2)
        for line in _members(group):
            page.add(line, indent=4)
        if hint := _group_hint(group[0]):
            page.add(("next: ", "cyan"), hint, indent=4)
    heading = None
    for level in reversed(Level):  # faults come last, next to the prompt
        for one in (one for one in single if one.level is level):
            if heading != (heading := (one.level, _place(one))):
                page.add((f"{one.level}: ", _STYLES[one.level]), (_place(one), "bold"), wraps=False)
            for line in _message(one).split("\n"):
                page.add("- ", line, indent=2)
            if one.hint:
                page.add(("next: ", "cyan"), one.hint, indent=4)
        page.gap()
    page.add((_summary(result), "red" if result.exit_code else "green"))
    return page


def check_data(result: CheckResult) -> Data:
    def listed(level: Level) -> list[Data]:
        return [
            {
                "kind": finding.kind,
                "project": finding.project,
                "version": finding.version,
                "patch": finding.patch,
                "path": finding.path,
                "line": finding.line,
                "message": finding.message,
                "hint": finding.hint or None,
            }
            for finding in result.at(level)
        ]

    return {
        "ok": result.exit_code == 0,
        "series": [{"project": project, "version": version} for project, version in result.series],
        "faults": listed(Level.FAULT),
        "notes": listed(Level.NOTE),
        "unchecked": listed(Level.UNCHECKED),
        "unjudged": result.unjudged,
    }


def check_markdown(result: CheckResult) -> str:
    document = MarkdownDocument("patchq check")
    document.block("## Patch check")
    document.block(prose(_summary(result)))
    groups, single = _grouped(_by_weight(result))
    document.block(
        *(
            f"- **{one.level}** in {code(_place(one))}: {prose(f'{_message(one)} {one.hint}')}"
            for one in single
        ),
        *(
            f"- **note** on {count(len(group), 'patch')}: {prose(group[0].message)} "
            + "; ".join(map(code, _members(group)))
            for group in groups
        ),
    )
    return document.text()


def annotations(result: CheckResult, folder: str) -> str:
    """Gives one workflow command for each finding. `folder` is the workspace's path in the repository."""
    lines = []
    for finding in _by_weight(result):
        settings = {
            "file": f"{folder}/{finding.path}".lstrip("/"),
            "line": str(finding.line or 1),
            "title": f"patchq: {finding.kind}",
        }
        listed = ",".join(
            f"{key}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
            for key, value in settings.items()
        )
        text = _escaped(f"{_message(finding)}\n{finding.hint}".rstrip())
        lines.append(f"::{'error' if result.is_fatal(finding) else 'warning'} {listed}::{text}\n")
    return "".join(lines)


def _escaped(text: str) -> str:
    return "%0A".join(printable(line) for line in text.replace("%", "%25").split("\n"))
