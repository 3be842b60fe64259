"""`patchq blame`: says which patch wrote each patched line of a file."""

import posixpath
import re
from collections.abc import Sequence

from patchq.context import Context
from patchq.git.line_diff import Edit
from patchq.git.trees import file_at, obstacle
from patchq.model.encoding import decode
from patchq.model.errors import BadInput
from patchq.model.listing import Blame, BlamedLine
from patchq.model.objects import EMPTY_BLOB, GITLINK
from patchq.model.selection import Selection
from patchq.series.loading import load_series
from patchq.series.selecting import select
from patchq.series.stack import Stack
from patchq.upstream.session import Session


def blame(
    context: Context, project_name: str, place: str, version: str | None, selection: Selection
) -> Blame:
    project, series = context.series(project_name, version)
    numbered = re.fullmatch(r"(.+):([0-9]{1,9})", place)
    path = posixpath.normpath((numbered[1] if numbered else place).replace("\\", "/"))

    def run(session: Session) -> Blame:
        loaded = load_series(context, session, project, series, writing=True).require_fit()
        stack = select(context, loaded, selection)
        repository, inner, blob = _find_file(stack, path, series.label)
        texts, authors = stack.blobs.lines(blob), _authors(stack, repository, inner, blob)
        indexes = [int(numbered[2]) - 1] if numbered else sorted(authors)
        if numbered and not 0 <= indexes[0] < len(texts):
            raise BadInput(f"{path} has no line {numbered[2]}", f"With the patches, it has {len(texts)}.")
        lines = (BlamedLine(at + 1, authors.get(at), decode(texts[at]).rstrip("\r\n")) for at in indexes)
        return Blame(project.name, series.version, path, tuple(lines))

    return context.run(run)


def _find_file(stack: Stack, path: str, label: str) -> tuple[str, str, str]:
    """Gives the file's repository, its path there, and its blob. A monorepo's folder may be left out."""
    for whole in (posixpath.join(stack.base_tree.subdir, path), path):
        repository = max((one for one in stack.trees if not one or whole.startswith(f"{one}/")), key=len)
        inner = whole.removeprefix(repository).lstrip("/")
        tree = stack.trees[repository]
        if entry := file_at(stack.store, tree, inner):
            stack.pins[repository].upstream.need_files(tree, [inner])
            if not stack.blobs.is_text(entry):
                raise BadInput(f"{path} is no text file", "Name a file that has lines.")
            return repository, inner, entry.id
        above = obstacle(stack.store, tree, inner)
        if above and (holder := file_at(stack.store, tree, above)) and holder.mode == GITLINK:
            raise BadInput(
                f"{path} is in the submodule {posixpath.join(repository, above)}, which no patch changes",
                "All of its lines are upstream's, so use `git blame` there.",
            )
    raise BadInput(
        f"{label} has no file {path}", "Give its path from the project's top, as it is after the last patch."
    )


def _authors(stack: Stack, repository: str, path: str, blob: str) -> dict[int, str]:
    """Takes the patches off from the top. A line belongs to the patch with which it goes."""
    authors: dict[int, str] = {}
    # For each line of `blob`, its index in the final file. None is a line that doesn't get there.
    final: list[int | None] = list(range(len(stack.blobs.lines(blob))))
    for applied in reversed(stack.applied_patches):
        file = next((one for one in applied.change if one.path == path), None)
        if file is None or applied.entry.submodule != repository:
            continue
        old, new = (stack.blobs.text_of(entry) or EMPTY_BLOB for entry in (file.old, file.new))
        final = _before(stack.blobs.edits(new, blob), final)  # a generator may have run after the patch
        edits = stack.blobs.edits(old, new)
        for edit in edits:
            authors |= {at: applied.name for at in final[edit.new_start : edit.new_end] if at is not None}
        final, path, blob = _before(edits, final), file.old_path, old
    return authors


def _before(edits: Sequence[Edit], values: Sequence[int | None]) -> list[int | None]:
    """Turns a value for each line of the new text into one for each line of the old."""
    result = list(values)
    for edit in reversed(edits):
        result[edit.new_start : edit.new_end] = [None] * (edit.end - edit.start)
    return result
