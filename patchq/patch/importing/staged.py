"""Recognises TheRock's layout of a project's patches by submodule and stage."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from patchq.model.errors import BadInput
from patchq.patch.importing.sources import holds_patches, patch_folders


@dataclass(frozen=True)
class StagedFolder:
    submodule: str  # empty for the project's own repository
    stage: str
    path: Path


def find_staged(folder: Path, project: str, stages: Sequence[str]) -> list[StagedFolder] | None:
    """Recognises `VERSION/{PROJECT or submodule path}/{stage}/*.patch`, at or below `folder`."""
    if not folder.is_dir() or holds_patches(folder):
        return None
    leaves = [leaf.relative_to(folder).parts for leaf in patch_folders(folder)]
    depth = _version_depth(leaves, project, stages)
    if depth is None:
        return None
    found = []
    for parts in leaves:
        path = folder.joinpath(*parts)
        if len(parts) < depth + 2:
            raise BadInput(
                f"{path} holds patches, but is no stage folder",
                f"Move them to a folder such as {project}/{stages[0]}, or import that folder on its own.",
            )
        owner = "/".join(parts[depth:-1])
        found.append(StagedFolder("" if owner == project else owner, parts[-1], path))
    order = {stage: number for number, stage in enumerate(stages)}
    return sorted(
        found, key=lambda staged: (order.get(staged.stage, len(order)), staged.stage, staged.submodule)
    )


def _version_depth(leaves: list[tuple[str, ...]], project: str, stages: Sequence[str]) -> int | None:
    """Says how many levels down the version folder lies. There must be a single chain of folders to it."""
    own = {parts[:-2] for parts in leaves if parts[-2:-1] == (project,)}
    if own:
        version = max(own, key=len)
        return len(version) if all(parts[: len(version)] == version for parts in leaves) else None
    if not any(len(parts) > 1 and parts[-1] in stages for parts in leaves):
        return None
    return _depth_by_names(leaves, project)


def _depth_by_names(leaves: list[tuple[str, ...]], project: str) -> int:
    """Guesses the version folder from folder names. It is needed when only submodules have patches."""
    depth = 0
    while all(len(parts) > depth + 2 and parts[depth] == leaves[0][depth] for parts in leaves):
        name = leaves[0][depth]
        follows_project = depth and leaves[0][depth - 1] == project
        if not (follows_project or name in (project, "patches") or re.match(r"v?\d", name)):
            break
        depth += 1
    return depth
