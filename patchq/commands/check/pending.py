"""Checks the jobs in `pending/`: another clone must be able to go on from each."""

from collections.abc import Iterator

from patchq.commands.check.series import finding_for
from patchq.job.shared_files import folder_of, job_files, read_job, why_outdated
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.review import CheckFinding, Level
from patchq.workspace.layout import JOB_FILE
from patchq.workspace.workspace import Workspace


def pending_findings(workspace: Workspace, project: str) -> Iterator[CheckFinding]:
    folder = folder_of(project)
    path = f"{folder}/{JOB_FILE}"
    try:
        job = read_job(workspace, project)
    except BadInput as error:
        yield finding_for(error, "pending", getattr(error, "path", path), project)
        return
    used = job_files(workspace, job) if job else {}
    for name in workspace.patch_files(folder):
        if f"{folder}/{name}" not in used:
            message = f"No pending job uses the resolution {name}."
            hint = "A merge or an edit may have left it behind. If it has nothing that you need, delete it."
            yield CheckFinding(Level.FAULT, "pending", message, f"{folder}/{name}", None, hint, project)
    if job is None:
        return
    if fault := why_outdated(workspace, job):
        yield CheckFinding(Level.FAULT, "pending", fault, path, None, f"Delete {folder}.", project)
    else:
        message = f"A job is pending: {job.member.task or f'bump {project}'}."
        go_on = Command("bump") if job.is_bump else Command("rebase", project)
        yield CheckFinding(Level.NOTE, "pending", message, path, None, f"`{go_on}` goes on with it.", project)
