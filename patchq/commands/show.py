"""`patchq show`: the evidence for one patch's verdict."""

from dataclasses import replace

from patchq.context import Context
from patchq.judge.pull_states import with_pull_states
from patchq.judge.status import judge_series
from patchq.model.status import ShowResult, StatusResult
from patchq.series.bases import resolve_base
from patchq.upstream.base_tree import branch_tip
from patchq.upstream.session import Session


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
        alone = StatusResult((replace(judged, patches=(judged.patches[place],)),))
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
