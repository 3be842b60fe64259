"""Finds the web page of each upstream commit that the verdicts cite, for the reports to link to."""

from collections.abc import Iterable

from patchq.model.verdicts import Judgement
from patchq.series.stack import Stack


def commit_urls(patches: Iterable[Judgement], old: Stack, new: Stack) -> dict[str, str]:
    """Maps commit ids to their pages. A repository that isn't on a known forge has none."""
    cited = {(patch.submodule, commit) for patch in patches for commit in _cited_commits(patch)}
    if not cited:
        return {}
    from patchq.forge.locate import commit_url  # only now, since most rebases cite nothing

    urls = {}
    for submodule, commit in sorted(cited):
        if submodule not in new.pins:
            continue
        upstream = new.pins[submodule].upstream
        former = old.pins[submodule].upstream if submodule in old.pins else upstream
        if former.url != upstream.url and former.repository.commit_of(commit):
            upstream = former  # the commit is from before the project moved
        if url := commit_url(upstream.settings.forges, upstream.url, commit):
            urls[commit] = url
    return urls


def _cited_commits(patch: Judgement) -> set[str]:
    ids = {patch.upstream_commit, patch.reverted_by}
    ids.update(commit.id for commit in patch.changed_by)
    ids.update(commit.id for commit in patch.later_commits)
    for conflict in patch.conflicts:
        ids.update(conflict.commits)
        ids.update(commit.id for commit in (conflict.landed_as, conflict.added_by) if commit)
    return {commit for commit in ids if commit}
