"""Runs the user's git mergetool on the work folder, through a repository of just its conflicts."""

import tempfile
from pathlib import Path

from patchq.git.conflicted_index import ConflictedIndex, mergetool_settings
from patchq.git.folders import create_work_git_dir, remove_folder
from patchq.job.workfolder import WorkFolder, put
from patchq.model.objects import GITLINK, SYMLINK, Entry
from patchq.model.verdicts import ConflictKind

_NOT_ABOUT_CONTENT = (ConflictKind.PATH_CLASH, ConflictKind.RENAMED_TWICE)


def merge_in_folder(folder: WorkFolder, workspace_root: Path) -> None:
    """Leaves what the tool settled in the work folder, as if it had been edited there."""
    settings, reading = mergetool_settings(workspace_root), folder.read()
    files = {
        path: file
        for path, file in folder.files.items()
        if path not in reading.resolved
        if file.kind not in _NOT_ABOUT_CONTENT and file.mode not in (GITLINK, SYMLINK)
    }
    index = ConflictedIndex(Path(tempfile.mkdtemp(prefix="mergetool-", dir=folder.path.parent)))
    create_work_git_dir(index.path / ".git")
    for path, file in files.items():
        is_edited = path not in reading.untouched
        put(index.path, path, (folder.path / path).read_bytes() if is_edited else file.as_git_leaves_it)
    stages = {
        path: tuple(side and Entry(side.mode, index.write_blob(side.data)) for side in file.stages)
        for path, file in files.items()
    }
    index.set_unmerged({path: (base, ours, theirs) for path, (base, ours, theirs) in stages.items()})
    index.run_mergetool(settings)
    merged, unmerged = index.entries()
    for path in files.keys() - unmerged:
        if path in merged:
            put(folder.path, path, index.read_blob(merged[path].id))
        else:
            (folder.path / path).unlink(missing_ok=True)
    remove_folder(index.path)
