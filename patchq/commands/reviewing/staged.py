"""`patchq check --staged`: judges what is about to be committed, not what is on disk."""

import posixpath
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from patchq.commands.reviewing.check import check
from patchq.context import Context
from patchq.git.revision_files import Revisions, copy_from_index
from patchq.model.errors import BadInput
from patchq.model.review import CheckResult, Finding, Level
from patchq.workspace.layout import MAP_FILE, SERIES_FOLDER
from patchq.workspace.workspace import Workspace


def check_staged(context: Context, strict: bool) -> CheckResult:
    root = context.workspace.root
    inside = Revisions.of(root).folder
    with TemporaryDirectory(prefix="patchq-") as scratch:
        copy_from_index(root, (MAP_FILE, SERIES_FOLDER), Path(scratch))
        copy = Path(scratch, inside)
        if not (copy / MAP_FILE).is_file():
            if not (copy / SERIES_FOLDER).exists():
                return CheckResult((), (), strict, True)  # the workspace isn't part of this commit
            fault = Finding(
                Level.FAULT, "map", f"{MAP_FILE} isn't in the commit.", MAP_FILE, hint="Stage it."
            )
            return CheckResult((), (fault,), strict, True)
        if exported := _export_folders(Workspace(copy)):
            copy_from_index(root, exported, Path(scratch))
        settings = replace(context.settings, offline=True)
        result = check(replace(context, workspace=Workspace(copy), settings=settings), None, strict)
    return replace(result, findings=tuple(_with_advice(root, one) for one in result.findings))


def _export_folders(workspace: Workspace) -> list[str]:
    with suppress(BadInput):  # `check` reports a broken map
        outs = (project.export.out for project in workspace.map.projects.values() if project.export)
        return [posixpath.dirname(out.partition("{")[0]) or "." if "{" in out else out for out in outs]
    return []


def _with_advice(root: Path, finding: Finding) -> Finding:
    absent = finding.message.partition(" is missing")[0]
    if absent != finding.message and (root / absent).is_file():
        return replace(finding, hint="It is on disk, but not in the commit. Stage it with `git add`.")
    return finding
