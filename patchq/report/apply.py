"""The report of `apply`, its JSON, and its annotations for GitHub Actions."""

from patchq.model.applying import ApplyResult
from patchq.model.commands import Command
from patchq.model.verdicts import Judgement
from patchq.report.check import annotation
from patchq.report.document import Document, Only, count
from patchq.report.json_data import Data, judgement_data
from patchq.report.patches import PATCH_COLUMNS, patch_table, summary

_COMMITS_NAMED = 3


def apply_data(result: ApplyResult) -> Data:
    return {
        "project": result.project,
        "version": result.version,
        "path": result.folder,
        "previous_commit": result.previous_commit,
        "commit": result.commit,
        "stopped": result.stopped,
        "applied": result.applied,
        "skipped": result.skipped,
        "patches": [judgement_data(patch) for patch in result.patches],
    }


def apply_document(result: ApplyResult) -> Document:
    series = f"{result.project}@{result.version}"
    outcome = f"{summary(result.patches)} {_outcome(result)}"
    document = Document(sheet=PATCH_COLUMNS)
    document.heading(f"{series} onto {result.previous_commit[:12]}", level=1)
    document.add(outcome, only=Only.PAGES)
    document.blocks.append(patch_table(series, result.patches, is_rebase=False))
    document.gap()
    document.add(outcome, only=Only.TERMINAL)
    if result.stopped:
        document.add(
            "To apply the other patches, run the same command with ", ("--skip-conflicts", "bold"), "."
        )
    if result.stops:
        document.command(_rebase_command(result), "To resolve it in the series:")
    for name in result.skipped:
        document.warn(f"{name} was left out, and may still be needed")
    return document


def _outcome(result: ApplyResult) -> str:
    if result.stopped:
        return "Nothing was applied."
    if not result.applied:
        return f"There was nothing to add to {result.folder}."
    return f"Committed {count(len(result.applied), 'patch')} in {result.folder}."


def _rebase_command(result: ApplyResult) -> Command:
    return Command("rebase", result.project, "--version", result.version, "--onto", result.judged_on)


def apply_annotations(result: ApplyResult) -> str:
    """Marks the lines of the checkout that each stopped patch conflicts with."""
    level = "error" if result.stopped else "warning"
    lines = []
    for patch in result.stops:
        title = f"patchq: {patch.name} ({patch.verdict})"
        text = _explanation(result, patch)
        for conflict in patch.conflicts:
            first, last = conflict.lines[0] if conflict.lines else (1, 1)
            causes = [f'Changed by {one.id[:12]} "{one.subject}".' for one in conflict.changed_by]
            place = {"file": conflict.path, "line": str(first), "endLine": str(max(first, last))}
            lines.append(
                annotation(level, place | {"title": title}, "\n".join([text, *causes[:_COMMITS_NAMED]]))
            )
        if not patch.conflicts:
            lines.append(annotation(level, {"title": title}, text))
    return "".join(lines)


def _explanation(result: ApplyResult, patch: Judgement) -> str:
    return (
        f'The patch {patch.name} ("{patch.subject}") of {result.project}@{result.version}: {patch.reason}.\n'
        f"Its maintainers can resolve that with `{_rebase_command(result)}`."
    )
