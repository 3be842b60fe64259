"""Judges one series against a target, with the releases and links that prove each landing."""

from dataclasses import replace

from patchq.context import Context
from patchq.forge.locate import commit_url
from patchq.judge import triage
from patchq.judge.commit_links import commit_urls
from patchq.judge.decisions import Decisions
from patchq.judge.judging import judgements, replay_on
from patchq.judge.later_commits import later_commits
from patchq.judge.replay import Replay
from patchq.judge.resurfaced import find_resurfaced
from patchq.model.project import Project
from patchq.model.pulls import PullStatus
from patchq.model.series import Base, PatchEntry, Series
from patchq.model.status import PatchStatus, SeriesStatus
from patchq.model.verdicts import HunkState, Judgement, LaterCommit, Verdict
from patchq.series.loading import Loaded, load_series
from patchq.upstream.session import Session
from patchq.workspace.remembered import Remembered
from patchq.workspace.versions import version_key


def judge_series(
    context: Context,
    session: Session,
    project: Project,
    series: Series,
    target: Base,
    only_patch: str | None = None,
) -> tuple[Loaded, SeriesStatus]:
    """With `only_patch`, the other patches get their verdicts, and no conflicts or suggestions."""
    loaded = load_series(context, session, project, series, writing=False).require_fit()
    left = triage.left_behind(series, Decisions())
    replay = replay_on(
        loaded,
        target,
        decisions=triage.without(Decisions(), left),
        recall=Remembered(context.workspace).recall,
        only_patch=only_patch,
    )
    found = triage.annotated(judgements(loaded, replay), loaded.patches, left, project)
    for name, commits in _later_commits(loaded, replay).items():
        found[name] = replace(found[name], later_commits=commits)
    releases: dict[str, str | None] = {}
    patches = tuple(
        _patch_status(loaded, replay, entry, found[entry.name], releases) for entry in series.patches
    )
    resurfaced = find_resurfaced(context, series, replay.stack, series.version)
    landed_earlier = sum(record.is_upstreamed for record in series.dropped) - len(resurfaced)
    status = SeriesStatus(
        project.name, series.version, target.ref, target.commit, patches, resurfaced, landed_earlier
    )
    if only_patch is None and any(patch.conflicts for patch in patches):
        from patchq.judge.conflicts.causes import find_causes

        status = replace(status, causes=find_causes(replay, context.settings.cache_dir))
    return loaded, replace(status, commit_urls=commit_urls(patches, loaded.stack, replay.stack))


def _later_commits(loaded: Loaded, replay: Replay) -> dict[str, tuple[LaterCommit, ...]]:
    backports = [entry for entry in loaded.series.patches if entry.upstream.commit]
    known = [entry.upstream.commit or "" for entry in backports]
    found: dict[str, tuple[LaterCommit, ...]] = {}
    for repository, tip in replay.stack.pins.items():
        own, base = (
            [one for one in backports if one.submodule == repository],
            loaded.stack.pins.get(repository),
        )
        found |= later_commits(replay.stack.store, own, tip.commit, base.commit if base else None, known)
    return found


def _patch_status(
    loaded: Loaded, replay: Replay, entry: PatchEntry, judgement: Judgement, releases: dict[str, str | None]
) -> PatchStatus:
    pull = PullStatus(entry.upstream.pr) if entry.upstream.pr else None
    status = PatchStatus(**vars(judgement), entry=entry, pr=pull)
    commit = judgement.upstream_commit
    if commit is None:
        return status
    upstream = replay.stack.pins[judgement.submodule].upstream
    former = loaded.stack.pins[entry.submodule].upstream
    if former.url != upstream.url and former.repository.commit_of(commit):
        upstream = former  # it landed before the project moved
    # A patch that landed in several commits is released with the last of them.
    landings = {
        hunk.commit for hunk in judgement.hunks if hunk.commit and hunk.state is not HunkState.REVERTED
    }
    landings = landings if judgement.verdict is Verdict.UPSTREAMED and commit in landings else {commit}
    for landing in landings - releases.keys():
        releases[landing] = upstream.first_release_with(landing)
    found = [release for landing in landings if (release := releases[landing])]
    is_whole = judgement.verdict is not Verdict.PARTIAL and len(found) == len(landings)
    released_in = max(found, key=version_key) if is_whole else None
    return replace(
        status, released_in=released_in, commit_url=commit_url(upstream.settings.forges, upstream.url, commit)
    )
