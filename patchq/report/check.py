"""The report of `check`, and its annotations for GitHub Actions."""

from collections.abc import Iterable, Sequence

from patchq.model.project import IGNORABLE_NOTES
from patchq.model.review import CheckFinding, CheckResult, Level
from patchq.model.wording import first_few
from patchq.report.document import Document, Only, count, printable

_PATCHES_NAMED = 5


_STYLES = {Level.FAULT: "bold red", Level.UNCHECKED: "magenta", Level.NOTE: "yellow"}


def check_document(result: CheckResult) -> Document:
    document = Document(full_report="patchq check")
    document.heading("Patch check", level=1, only=Only.PAGES)
    document.add(_summary(result), only=Only.PAGES)
    shared, single = _grouped(result.findings)
    # Faults go where they are seen first: at the top of a page, and next to the prompt in a terminal.
    for level in Level:
        _add_findings(document, [one for one in single if one.level is level], Only.PAGES)
    for group in shared:
        document.add(("note: ", _STYLES[Level.NOTE]), (count(len(group), "patch"), "bold"))
        document.add("- ", group[0].message, indent=2)
        for line in _members(group):
            document.add(line, indent=4)
        if hint := _group_hint(group[0]):
            document.add(("next: ", "cyan"), hint, indent=4)
    for level in reversed(Level):
        _add_findings(document, [one for one in single if one.level is level], Only.TERMINAL)
    document.add((_summary(result), "red" if result.exit_code else "green"), only=Only.TERMINAL)
    return document


def _add_findings(document: Document, findings: Sequence[CheckFinding], only: Only) -> None:
    place = None
    for finding in findings:
        if _place(finding) != place:
            place = _place(finding)
            document.add(
                (f"{finding.level}: ", _STYLES[finding.level]), (place, "name"), wraps=False, only=only
            )
        for line in _message(finding).split("\n"):
            document.add("- ", line, indent=2, only=only)
        if finding.hint:
            document.add(("next: ", "cyan"), finding.hint, indent=4, only=only)
    document.gap()


def _place(finding: CheckFinding) -> str:
    return finding.path + (f":{finding.line}" if finding.line else "")


def _message(finding: CheckFinding) -> str:
    """Returns the finding's message, with the patch's name in front unless the path already shows it."""
    is_implied = not finding.patch or finding.path.rpartition("/")[2].rpartition(".")[0] == finding.patch
    text = finding.message if finding.message.endswith(".") else f"{finding.message}."
    return text if is_implied else f"{finding.patch}: {text}"


def _grouped(findings: Iterable[CheckFinding]) -> tuple[list[list[CheckFinding]], list[CheckFinding]]:
    """Returns the notes that several patches share, in groups, and then all other findings."""
    groups: dict[object, list[CheckFinding]] = {}
    for number, one in enumerate(findings):
        may_be_shared = one.level is Level.NOTE and one.patch
        groups.setdefault((one.kind, one.message, one.hint) if may_be_shared else number, []).append(one)
    shared = [group for group in groups.values() if len(group) > 1]
    return shared, [group[0] for group in groups.values() if len(group) == 1]


def _members(group: Sequence[CheckFinding]) -> list[str]:
    """Names the patches that share a note, with one line for each series."""
    names: dict[str, list[str]] = {}
    for one in group:
        names.setdefault(f"{one.project}@{one.version}", []).append(one.patch or "")
    return [f"{label}: {first_few(found, _PATCHES_NAMED)}" for label, found in names.items()]


def _group_hint(note: CheckFinding) -> str:
    if note.kind not in IGNORABLE_NOTES:
        return note.hint
    return f"{note.hint} To turn this note off, put `ignore_notes: [{note.kind}]` in the map.".strip()


def _summary(result: CheckResult) -> str:
    outcome = {0: "Passed", 1: "Failed"}.get(result.exit_code, "Incomplete")
    counts = [
        count(len(result.series), "series"),
        count(len(result.faults), "fault"),
        count(len(result.notes), "note"),
    ]
    if result.unchecked:
        counts.append(f"{len(result.unchecked)} not checked")
    sentences = [f"{outcome}: {', '.join(counts)}."]
    if result.strict and result.notes:
        sentences.append("Notes fail it, as --strict asks.")
    if result.offline:
        sentences.append("Offline, no patch was applied.")
    if result.unjudged:
        sentences.append(f"Without --run-stages, {count(len(result.unjudged), 'staged patch')} went untried.")
    return " ".join(sentences)


def annotations(result: CheckResult, folder: str) -> str:
    """Returns one workflow command for each finding. `folder` is the workspace's path in the repository."""
    lines = []
    for finding in (*result.faults, *result.unchecked, *result.notes):
        settings = {
            "file": f"{folder}/{finding.path}".lstrip("/"),
            "line": str(finding.line or 1),
            "title": f"patchq: {finding.kind}",
        }
        text = f"{_message(finding)}\n{finding.hint}".rstrip()
        lines.append(annotation("error" if result.is_fatal(finding) else "warning", settings, text))
    return "".join(lines)


def annotation(level: str, settings: dict[str, str], text: str) -> str:
    """Returns the line that makes GitHub Actions show `text` at a place in a file."""
    listed = ",".join(
        f"{key}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}" for key, value in settings.items()
    )
    return f"::{level} {listed}::{_escaped(text)}\n"


def _escaped(text: str) -> str:
    return "%0A".join(printable(line) for line in text.replace("%", "%25").split("\n"))
