"""Checks the jobs in `pending/`: another clone must be able to go on from each."""

from collections.abc import Iterator

from patchq.commands.check.series import finding_for
from patchq.job.shared_files import SharedJob, folder_of, job_files, read_job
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
            hint = "It may be left from a merge. Compare it with that patch in the series, and delete it."
            yield CheckFinding(Level.FAULT, "pending", message, f"{folder}/{name}", None, hint, project)
    if job is None:
        return
    if fault := _why_outdated(workspace, job):
        yield CheckFinding(Level.FAULT, "pending", fault, path, None, f"Delete {folder}.", project)
    else:
        message = f"A job is pending: {job.member.task or f'bump {project}'}."
        go_on = Command("bump") if job.is_bump else Command("rebase", project)
        yield CheckFinding(Level.NOTE, "pending", message, path, None, f"`{go_on}` goes on with it.", project)


def _why_outdated(workspace: Workspace, job: SharedJob) -> str | None:
    task = job.member.task
    if task is None:
        return None
    versions = workspace.versions(task.project)
    if task.from_version not in versions:
        return f"The pending job starts from {task.project}@{task.from_version}, which has no series."
    if task.writes_new_version and task.version in versions and not task.overwrites:
        return f"The pending job would write {task.project}@{task.version}, which exists already."
    return None
