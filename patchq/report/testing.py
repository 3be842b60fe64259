"""The report of `test`."""

import re

from patchq.model.commands import Command
from patchq.model.testing import Mode, Need, Run, RunOutcome, TestResult
from patchq.report.document import Document, count

_COLOURS = re.compile(r"\x1b\[[0-9;]*[mK]")
_NEED_STYLES = {Need.NEEDED: "green", Need.UNNEEDED: "yellow", Need.UNKNOWN: "dim"}


def _outcome_text(run: Run) -> str:
    if run.outcome is RunOutcome.UNBUILDABLE:
        return "has no tree"
    if run.outcome is RunOutcome.TIMED_OUT:
        return f"timed out after {run.seconds:.0f} s"
    status = run.exit_code or 0
    cause = ""
    if status > 0:
        cause = f" with exit code {status}"
    elif status < 0:
        cause = f" on signal {-status}"
    return f"{run.outcome}{cause} in {run.seconds:.1f} s"


def tests_document(result: TestResult) -> Document:
    document, label = Document(), f"{result.project}@{result.version}"
    failed = [run for run in result.runs if not run.passed]
    if result.mode is Mode.ONCE:
        _add_tails(document, failed)
        document.add((label, "bold"), " ", _outcome(result.runs[0]))
    elif result.mode is Mode.ALL_SELECTIONS:
        _add_tails(document, failed)
        _add_selections(document, result)
        document.add(
            (label, "bold"),
            f": {len(result.runs) - len(failed)} of {count(len(result.runs), 'tree')} passed.",
        )
    elif result.mode is Mode.BISECT:
        _add_bisection(document, result)
    else:
        _add_tails(document, [run for run in failed if run.without is None])
        _add_needs(document, result)
    if result.mode is not Mode.ALL_SELECTIONS and (log := result.runs[0].log):
        document.add((f"log: {log}" if len(result.runs) == 1 else f"logs: {log.parent}", "dim"), wraps=False)
        document.add((f"checkout: {result.runs[0].checkout}", "dim"), wraps=False)
    return document


def _outcome(run: Run) -> tuple[str, str]:
    return _outcome_text(run), "green" if run.passed else "red"


def _add_tails(document: Document, runs: list[Run]) -> None:
    for run in (run for run in runs if run.tail):
        where = " on ".join(filter(None, [run.arch, run.os])) or run.label
        document.add((f"The last output ({where}):" if run.log else f"{where}:", "bold"))
        for line in run.tail.split("\n"):
            document.add(_COLOURS.sub("", line), indent=2, wraps=False)
        document.gap()


def _add_selections(document: Document, result: TestResult) -> None:
    rows = [("arch", "OS", ("result", "bold"), "")]
    for run in result.runs:
        rows.append((run.arch or "any", run.os or "any", _outcome(run), str(run.log or "")))
        same = f"the tree of {' on '.join(filter(None, [run.arch, run.os]))}"
        rows += [
            (arch or "any", os or "any", (run.outcome, _outcome(run)[1]), same) for arch, os in run.also_for
        ]
    arches, systems = (max(len(row[column]) for row in rows) for column in (0, 1))
    outcomes = max(len(row[2][0]) for row in rows)
    for arch, system, (outcome, style), remark in rows:
        start = f"{arch:{arches}}  {system:{systems}}  "
        document.add(start, (f"{outcome:{outcomes}}  ", style), (remark, "dim"), wraps=False)


def _add_bisection(document: Document, result: TestResult) -> None:
    # The range only narrows, so the last failure is the one nearest to the base.
    _add_tails(document, [run for run in result.runs if not run.passed and run.exit_code != 125][-1:])
    width = max(len(run.label) for run in result.runs)
    for run in result.runs:
        document.add(f"{run.label:{width}}  ", _outcome(run), indent=2, wraps=False)
    document.gap()
    if result.culprit:
        document.add("The first patch that fails is ", (result.culprit, "bold"), ".")
    elif result.suspects:
        document.add(
            f"Some trees can't be tested. The first failure may be any of: {', '.join(result.suspects)}."
        )
    elif result.base_fails:
        document.add(
            f"It fails already with {result.runs[-1].label}, so no patch is named. "
            "If patches are needed for it to pass at all, give the last of them as --good PATCH."
        )
    else:
        document.add("It passes with every patch, so there is nothing to search for.")


def _add_needs(document: Document, result: TestResult) -> None:
    width = max(len(patch.name) for patch in result.patches)
    for patch in result.patches:
        document.add((f"{patch.need:8}  ", _NEED_STYLES[patch.need]), f"{patch.name:{width}}  ", patch.reason)
    document.gap()
    if not result.unneeded:
        document.add("No patch was shown to be unneeded.")
        return
    document.add("Each was left out alone, and nothing was dropped. To drop one, and then test again:")
    reason = "the test passes without it"
    document.command(
        Command("drop", result.project, result.unneeded[0], "--version", result.version, "--reason", reason)
    )
