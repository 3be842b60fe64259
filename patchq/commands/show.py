"""`patchq show`: the evidence for one patch's verdict."""

from dataclasses import replace
from typing import TYPE_CHECKING

from patchq.context import Context
from patchq.judge.decisions import patch_id
from patchq.judge.pull_states import with_pull_states
from patchq.judge.status import judge_series
from patchq.model.errors import BadInput
from patchq.model.series import Base, Series
from patchq.model.status import ShowResult, StatusResult
from patchq.series.bases import resolve_base
from patchq.series.stack import Patch
from patchq.upstream.base_tree import branch_tip
from patchq.upstream.session import Session

if TYPE_CHECKING:
    from patchq.job.conflict import CommandSuggestion


def show(
    context: Context, project_name: str, patch: str, version: str | None, onto: str | None
) -> ShowResult:
    project, series = context.series(project_name, version)
    entry = series.find(patch)

    def run(session: Session) -> ShowResult:
        target = (
            resolve_base(session, project, onto, moved=series.base.moved, current=series.base)
            if onto
            else branch_tip(session, project, series.base)
        )
        loaded, judged = judge_series(context, session, project, series, target, entry.name)
        place = series.patches.index(entry)
        message = loaded.patches[place].text.message
        found = judged.patches[place]
        if suggestion := _command_suggestion(context, series, target, loaded.patches[place]):
            found = suggestion.added_to(found)
        alone = StatusResult((replace(judged, patches=(found,)),))
        status = with_pull_states(context, alone).series[0].patches[0]
        return ShowResult(
            **vars(status),
            project=project.name,
            version=series.version,
            against=target.ref,
            body=message.body,
            file=entry.file,
            arch=entry.arch,
            os=entry.os,
            stage=entry.stage,
            upstream=entry.upstream,
            release_only=entry.release_only,
            test=entry.test,
        )

    return context.run(run)


def _command_suggestion(
    context: Context, series: Series, target: Base, patch: Patch
) -> "CommandSuggestion | None":
    """Finds what `--resolve-with` suggested for this patch, if a rebase onto this target is pending."""
    if not context.workspace.is_pending(series.project):
        return None
    from patchq.job.state import load_state

    try:
        state = load_state(context.workspace, series.project)
    except BadInput:  # `rebase` reports that
        return None
    if state is None or (state.task.from_version, state.task.onto.commit) != (series.version, target.commit):
        return None
    suggestion = state.suggested.get(patch.entry.name)
    return suggestion if suggestion and suggestion.resolution.patch_id == patch_id(patch) else None
