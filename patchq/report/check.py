"""The report of `check`, and its annotations for GitHub Actions."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from patchq.model.project import IGNORABLE_NOTES
from patchq.model.review import CheckFinding, CheckResult, Level
from patchq.model.wording import first_few
from patchq.report.document import Document, Only, count, printable

_MOST_NOTES_LISTED = 10  # with more, the report wouldn't fit on a screen
_SERIES_NAMED = 3
_STYLES = {Level.FAULT: "bold red", Level.UNCHECKED: "magenta", Level.NOTE: "yellow"}


def check_document(result: CheckResult, *, all_notes: bool = False) -> Document:
    document = Document(full_report="patchq check --all-notes")
    document.heading("Patch check", level=1, only=Only.PAGES)
    document.add(_summary(result), only=Only.PAGES)
    counted = {} if all_notes else _notes_to_count(result.notes)
    listed = [one for one in result.findings if one.level is not Level.NOTE or one.kind not in counted]
    shared, single = _grouped(listed)
    # Faults go where they are seen first: at the top of a page, and next to the prompt in a terminal.
    for level in Level:
        _add_findings(document, [one for one in single if one.level is level], Only.PAGES)
    _add_counted_notes(document, counted)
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


def _notes_to_count(notes: Sequence[CheckFinding]) -> dict[str, list[CheckFinding]]:
    """Returns, by kind, the notes that a long report only counts: those that a map could turn off."""
    if len(notes) <= _MOST_NOTES_LISTED:
        return {}
    by_kind = {kind: [note for note in notes if note.kind == kind] for kind in IGNORABLE_NOTES}
    return {kind: found for kind, found in by_kind.items() if len(found) > 1}


def _add_counted_notes(document: Document, counted: Mapping[str, Sequence[CheckFinding]]) -> None:
    if not counted:
        return
    for kind, notes in counted.items():
        title = (f"{count(len(notes), 'note')} of the kind {kind}", "bold")
        if len({note.message for note in notes}) == 1:
            document.add(("note: ", _STYLES[Level.NOTE]), title)
        else:
            document.add(("note: ", _STYLES[Level.NOTE]), title, ", such as on ", (_place(notes[0]), "code"))
        document.add("- ", notes[0].message, indent=2)
        sizes = Counter(f"{note.project}@{note.version}" for note in notes)
        largest_first = [f"{series} ({size})" for series, size in sizes.most_common()]
        document.add(f"in {first_few(largest_first, _SERIES_NAMED)}", indent=4)
    document.gap()
    document.add("To list every note, add ", ("--all-notes", "name"), ".")
    document.add(f"To turn these kinds off, put `ignore_notes: [{', '.join(counted)}]` in the map.")
    document.gap()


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
    return [f"{label}: {', '.join(found)}" for label, found in names.items()]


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
