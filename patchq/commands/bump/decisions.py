"""Shares one table of decisions out among a bump's projects."""

from collections.abc import Sequence
from dataclasses import replace

from patchq.job.job import Job
from patchq.model.errors import BadInput
from patchq.model.rebasing import Answers
from patchq.model.triage import DecisionRow
from patchq.workspace.contents import Contents


def answers_by_project(contents: Contents, jobs: Sequence[Job], answers: Answers) -> dict[str, Answers]:
    if answers.table is None:
        return {job.project: answers for job in jobs}
    holders: dict[str, list[str]] = {}
    for job in jobs:
        for entry in contents.series(job.project, job.from_version).patches:
            holders.setdefault(entry.name.casefold(), []).append(job.project)
    versions = {job.project: job.from_version for job in jobs}
    rows: dict[str, list[DecisionRow]] = {job.project: [] for job in jobs}
    for row in (row for row in answers.table if row.decision):
        project = _project_of(contents, row, holders.get(row.name.casefold(), []))
        # The table of a `status` has rows for other projects and versions too.
        if project in rows and row.series.partition("@")[2] in ("", versions[project]):
            rows[project].append(row._replace(series=""))
    return {project: replace(answers, table=tuple(own) or None) for project, own in rows.items()}


def _project_of(contents: Contents, row: DecisionRow, holders: Sequence[str]) -> str:
    if row.series:
        try:
            return contents.project(row.series.partition("@")[0]).name
        except BadInput as error:
            raise BadInput(f"{row.place}: {error.message}", "Correct its `series` cell.") from None
    if len(holders) == 1:
        return holders[0]
    fault = f"{' and '.join(holders)} each have a" if holders else "no project of this bump has a"
    raise BadInput(
        f"{row.place}: {fault} patch '{row.name}'",
        "Nothing was changed. Check the name, or give its project in a `series` column.",
    )
