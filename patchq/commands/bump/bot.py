"""`patchq bump --pr`. It can run as one step, or as two CI jobs that pass a file between them."""

from dataclasses import replace
from pathlib import Path

from patchq.commands.bump.proposal import WorkspaceRepository, read_proposal
from patchq.commands.bump.proposing import propose
from patchq.commands.bump.publishing import publish, workspace_forge
from patchq.context import Context
from patchq.model.bumping import BumpRequest, BumpResult
from patchq.workspace import codec
from patchq.workspace.atomic import write_atomically


def bump_as_pull(context: Context, request: BumpRequest) -> BumpResult:
    home = WorkspaceRepository.of(context.workspace)
    forge = workspace_forge(context, home)
    result, proposal = propose(context, home, request)
    return replace(result, pr=publish(context, home, forge, proposal))


def save_proposal(context: Context, request: BumpRequest, file: Path) -> BumpResult:
    result, proposal = propose(context, WorkspaceRepository.of(context.workspace), request)
    write_atomically(file, codec.dump(proposal))
    return result


def publish_proposal(context: Context, file: Path) -> BumpResult:
    home = WorkspaceRepository.of(context.workspace)
    proposal = read_proposal(file, context.workspace, home)
    return BumpResult(is_proposal=True, pr=publish(context, home, workspace_forge(context, home), proposal))
