"""Runs a project's generators, and caches what they write."""

import json
import shlex
import tempfile
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from patchq.git.folders import remove_folder
from patchq.git.process import user_environment
from patchq.git.scratch_checkout import changed_files, check_out
from patchq.git.store import Store
from patchq.git.trees import files_in, folder_at, nest
from patchq.model.errors import ExternalFailure
from patchq.model.objects import EMPTY_TREE, Entry
from patchq.upstream.base_tree import BaseTree, Pin, Trees
from patchq.upstream.cache import digest, exclusive
from patchq.upstream.programs import start_program
from patchq.workspace.atomic import replace

_OUTPUT_LINES_SHOWN = 40


class Generated(NamedTuple):
    repository: str
    path: str
    entry: Entry | None
    ignored: bool


def run_stage(base_tree: BaseTree, stage: str, trees: Trees, pins: Mapping[str, Pin]) -> list[Generated]:
    """Lists what a stage's command changes in `trees`."""
    store, command = base_tree.store, base_tree.project.stages[stage]
    if base_tree.subdir:
        # The rest of a monorepo is large, and this project's generator doesn't need it.
        own = folder_at(store, trees[""], base_tree.subdir) or EMPTY_TREE
        trees = {**trees, "": nest(store, own, base_tree.subdir)}
    result = (
        base_tree.session.settings.cache_dir
        / "stages"
        / f"{digest(sorted(trees.items()), command, base_tree.subdir)[:32]}.zip"
    )
    with exclusive(result, base_tree.session.events):
        changes = _load(store, result)
        if changes is None:
            for repository, tree in trees.items():
                blobs = (entry.id for _, entry in files_in(store, tree) if entry.is_blob)
                pins[repository].upstream.need_blobs(blobs)
            changes = _generate(base_tree, stage, trees)
            _save(store, result, changes)
    return changes


def _generate(base_tree: BaseTree, stage: str, trees: Trees) -> list[Generated]:
    folder = Path(tempfile.mkdtemp(prefix="patchq-stage-"))
    title = f"Running stage {stage} of {base_tree.project.name} at {base_tree.base.ref}"
    try:
        with base_tree.session.events.task(title) as progress:
            progress("checking out")
            for repository in sorted(trees):
                check_out(base_tree.store, trees[repository], folder / repository)
            _run(base_tree, stage, folder / base_tree.subdir, progress)
            return [
                Generated(repository, *change)
                for repository, tree in trees.items()
                for change in changed_files(base_tree.store, tree, folder / repository)
            ]
    finally:
        remove_folder(folder)


def _run(base_tree: BaseTree, stage: str, folder: Path, progress: Callable[[str], None]) -> None:
    command = base_tree.project.stages[stage]
    env = user_environment()
    del env["LC_ALL"]
    output: deque[str] = deque(maxlen=_OUTPUT_LINES_SHOWN)
    try:
        with start_program(command, env, folder) as child:
            assert child.stdout
            for line in child.stdout:
                output.append(line.decode("utf8", "replace").rstrip())
                progress(output[-1])
            status = child.wait()
    except OSError as error:
        raise ExternalFailure(
            f"stage {stage} can't start `{command[0]}`: {error.strerror}",
            "Install it, or correct `stages` in upstream-map.yaml.",
        ) from error
    if status:
        summary = f"stage {stage} (`{shlex.join(command)}`) exited with {status} at {base_tree.base.ref}"
        raise ExternalFailure(
            "\n  ".join([summary, *output]),
            "Nothing was changed. Fix the generator or the patches before it.",
        )


def _load(store: Store, result: Path) -> list[Generated] | None:
    try:
        with zipfile.ZipFile(result) as archive:
            changes = []
            for repository, path, entry, ignored in json.loads(archive.read("changes.json")):
                found = Entry(entry[0], store.write("blob", archive.read(entry[1]))) if entry else None
                changes.append(Generated(repository, path, found, ignored))
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
        return None  # absent or damaged, and either way to be made again
    result.touch()
    return changes


def _save(store: Store, result: Path, changes: list[Generated]) -> None:
    unfinished = result.with_suffix(".part")
    with zipfile.ZipFile(unfinished, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("changes.json", json.dumps(changes))
        for blob in {change.entry.id for change in changes if change.entry}:
            archive.writestr(blob, store.read(blob))
    replace(unfinished, result)
