"""`patchq status`: every series judged against its upstream branch."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

from patchq.context import Context
from patchq.git.transport import Unreachable
from patchq.judge.pull_states import with_pull_states
from patchq.model.commands import Command
from patchq.model.errors import BadInput, PatchqError
from patchq.model.events import Events
from patchq.model.project import BASE_STAGE, Project
from patchq.model.series import Base, Series
from patchq.model.status import SeriesStatus, StatusResult
from patchq.series.projects import exit_code_of, map_in_threads
from patchq.upstream.base_tree import branch_tip, upstream_with
from patchq.upstream.saved import load_saved, save
from patchq.upstream.session import Session
from patchq.workspace.remembered import Remembered

_PROJECTS_AT_ONCE = 6


class _Counting(Events):
    """Forwards all events, and counts the notes and warnings."""

    def __init__(self, events: Events) -> None:
        self._events, self.remarks = events, 0

    def note(self, text: str) -> None:
        self.remarks += 1
        self._events.note(text)

    def warn(self, text: str) -> None:
        self.remarks += 1
        self._events.warn(text)

    @contextlib.contextmanager
    def task(self, title: str) -> Iterator[Callable[[str], None]]:
        with self._events.task(title) as progress:
            yield progress


def status(context: Context, project_name: str | None, version: str | None) -> StatusResult:
    workspace = context.workspace
    projects = [workspace.project(project_name)] if project_name else list(workspace.map.projects.values())
    wanted = {project.name: _versions(context, project, version, len(projects) == 1) for project in projects}
    if version and not any(wanted.values()):
        raise BadInput(f"no project has a version {version}", "Run `$COMMAND` to see them.", Command("list"))

    def judge_project(project: Project) -> list[SeriesStatus]:
        found: list[SeriesStatus] = []
        for name in wanted[project.name]:
            # Asking a dead remote again for each version would only multiply the wait.
            unreachable = next((one for one in found if one.unreachable), None)
            found.append(
                replace(unreachable, version=name) if unreachable else _guarded(context, project, name)
            )
        return found

    judged = map_in_threads(judge_project, projects, _PROJECTS_AT_ONCE)
    return with_pull_states(context, StatusResult(tuple(one for found in judged for one in found)))


def _versions(context: Context, project: Project, version: str | None, alone: bool) -> list[str]:
    if version and alone:
        return [context.workspace.resolve_version(project.name, version, context.events)]
    return [name for name in context.workspace.versions(project.name) if version in (None, name)]


def _guarded(context: Context, project: Project, version: str) -> SeriesStatus:
    """Judges one series. A failure becomes part of the report, so that the other series are still judged."""
    try:
        series = context.workspace.series(project.name, version)
        events = _Counting(context.events)
        own = replace(context, events=events)
        return own.run(lambda session: _series_status(own, events, session, project, series))
    except PatchqError as error:
        text = f"{error.message}. {error.hint}".strip()
        dead = isinstance(error, Unreachable) and not context.offline
        return SeriesStatus(
            project.name, version, error=text, exit_code=exit_code_of(error), unreachable=dead
        )


def _target(context: Context, session: Session, project: Project, series: Series) -> Base:
    """Returns the branch tip to judge against.

    Offline, a moved project may fall back to its old repository.
    """
    try:
        return branch_tip(session, project, series.base)
    except Unreachable:
        if not (context.offline and project.moved_to and project.url) or series.base.moved:
            raise
        with contextlib.suppress(PatchqError):
            old = branch_tip(session, replace(project, moved_to=None), series.base)
            context.events.warn(
                f"{project.moved_to.url} isn't at hand, so {project.name} is judged against its old "
                "repository, which lacks whatever landed after the move"
            )
            return old
        raise


def _series_status(
    context: Context, events: _Counting, session: Session, project: Project, series: Series
) -> SeriesStatus:
    tip = _target(context, session, project, series)
    upstream = upstream_with(session, project, tip)
    if context.offline and (age := upstream.age()) is not None:
        context.events.note(f"offline: {project.name} was last fetched {_ago(age)}")
    staged = any(entry.stage != BASE_STAGE for entry in series.patches)
    inputs = (
        (
            project,
            dict(context.workspace.map.families),
            series.version,
            tip,
            context.offline,
        ),
        context.workspace.fingerprint(project.name, series.version),
        context.workspace.versions(project.name),
        staged and context.may_run_stages(project, needed=False),
        upstream.release_tags(),
        sorted(session.store.shallow),
        Remembered(context.workspace).fingerprint(),
    )
    if known := load_saved(context.settings.cache_dir, SeriesStatus, inputs):
        upstream_with(session, project, series.base).warn_if_tag_moved(series)
        return known
    from patchq.judge.early_walk import start_history_walk

    remarks = events.remarks
    start_history_walk(context.workspace, session, project, series, tip)
    # Imported only now, so that a status that is already in the cache starts quickly.
    from patchq.judge.status import judge_series

    found = judge_series(context, session, project, series, tip)[1]
    found = replace(found, old_repository=bool(project.moved_to and not tip.moved))
    if events.remarks == remarks:  # a cached result couldn't repeat the warnings, so it isn't saved
        save(context.settings.cache_dir, inputs, found)
    return found


def _ago(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit}(s) ago"
    return "less than a minute ago"
