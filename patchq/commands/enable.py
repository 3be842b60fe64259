"""`patchq enable`: adds a GPU target wherever its sibling is named, as one patch for each project."""

import re
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from patchq.context import Context
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.project import Project, RuledOut
from patchq.model.series import Series
from patchq.model.spelling import Target
from patchq.model.targets import EnabledProject, EnableResult
from patchq.series.loading import load_series
from patchq.series.projects import projects_with_series
from patchq.series.restacking import add_in_stage, files_for, with_entries
from patchq.series.writing import Rewrite, write
from patchq.targets.patching import Enabling
from patchq.targets.search import Found, Search
from patchq.upstream.session import Session
from patchq.workspace.layout import MAP_FILE


class _Plan(NamedTuple):
    """What is to be written for one project."""

    project: Project
    report: EnabledProject
    rewrite: Rewrite | None
    names_sibling: bool


def enable(
    context: Context,
    arch: str,
    like: str | None,
    names: Sequence[str] = (),
    version: str | None = None,
    rule_out: Sequence[str] = (),
    *,
    dry_run: bool = False,
) -> EnableResult:
    workspace, arch = context.workspace, arch.lower()
    with nullcontext() if dry_run else workspace.lock():
        sibling = _sibling_of(context, arch, like)
        chosen = _chosen_series(context, names, version)
        if rule_out and len(chosen) > 1:
            raise BadInput("--rule-out is for one project", "Name the project after the target.")
        plans = [context.run(partial(_plan, context, *one, arch, sibling, rule_out)) for one in chosen]
        if not any(plan.names_sibling for plan in plans):
            raise BadInput(
                f"nothing in {', '.join(series.label for _, series in chosen)} names {sibling}",
                "Nothing was changed. Give --like a target that the code supports already.",
            )
        rewrites = [plan.rewrite for plan in plans if plan.rewrite]
        projects = [plan.project for plan in plans if plan.project != workspace.project(plan.project.name)]
        like_key = {arch: sibling} if workspace.map.like.get(arch) != sibling else {}
        is_written = not dry_run and bool(rewrites or projects or like_key)
        if is_written:
            write(context, f"enable {arch}", *rewrites, projects=projects, like=like_key)
    return EnableResult(arch, sibling, tuple(plan.report for plan in plans), is_written, dry_run)


def _sibling_of(context: Context, arch: str, like: str | None) -> str:
    target = Target.named(arch)
    sibling = like.lower() if like else context.workspace.map.like.get(arch)
    if sibling is None:
        raise BadInput(
            f"{MAP_FILE} doesn't say which target {arch} is like",
            "Name one that the code supports already: `$COMMAND`.",
            Command("enable", arch, "--like", "SIBLING"),
        )
    target.check_sibling(sibling)
    return sibling


def _chosen_series(
    context: Context, names: Sequence[str], version: str | None
) -> list[tuple[Project, Series]]:
    workspace = context.workspace
    if not names:
        names = projects_with_series(workspace)
        # If no project has the version, the first one's error lists its versions.
        names = [name for name in names if version in workspace.versions(name)] or names
    chosen = [context.series(name, version) for name in names]
    return list({project.name: (project, series) for project, series in chosen}.values())


def _plan(
    context: Context,
    project: Project,
    series: Series,
    arch: str,
    sibling: str,
    rule_out: Sequence[str],
    session: Session,
) -> _Plan:
    stack = load_series(context, session, project, series, writing=True).require_fit().stack

    def run(ruled_out: Sequence[RuledOut]) -> Enabling:
        search = Search.for_names(arch, sibling, ruled_out, stack.base_tree.subdir)
        enabling = Enabling(stack, search, arch, sibling, context.workspace.taken_names(series))
        enabling.run()
        return enabling

    enabling = run(project.ruled_out)
    if rule_out:
        rules = [_rule(enabling, given) for given in rule_out]
        project = replace(project, ruled_out=tuple(dict.fromkeys([*project.ruled_out, *rules])))
        enabling = run(project.ruled_out)
    report = EnabledProject(
        project.name,
        series.version,
        tuple(sorted(map(Found.as_place, enabling.found), key=lambda place: (place.path, place.line))),
        tuple(enabling.patches),
        tuple(enabling.rekeyed),
        "".join(enabling.diffs),
    )
    rewrite = _rewrite(enabling, project, series) if enabling.patches or enabling.rekeyed else None
    is_named = bool(enabling.rekeyed) or any(not one.finding.is_indirect for one in enabling.found)
    return _Plan(project, report, rewrite, is_named)


def _rule(enabling: Enabling, given: str) -> RuledOut:
    """Reads PATH or PATH:LINE. A line is recorded by its text, since its number changes with each version."""
    search = enabling.search
    path, line = given.replace("\\", "/"), None
    if with_line := re.fullmatch(r"(.+):([0-9]{1,9})", path):
        path, line = with_line[1], int(with_line[2])
    rule = RuledOut(search.in_project(path) or path, arch=enabling.arch)
    for found in enabling.found:
        if rule.matches(search.in_project(found.full_path) or "") and line in (None, found.finding.line):
            return replace(rule, text=found.finding.text or None) if line else rule
    raise BadInput(
        f"'{given}' is no place that names {enabling.sibling}",
        "Nothing was changed. Give a PATH or PATH:LINE that `$COMMAND` lists.",
        Command("enable", enabling.arch, "--like", enabling.sibling, "--dry-run"),
    )


def _rewrite(enabling: Enabling, project: Project, series: Series) -> Rewrite:
    entries, files = files_for(enabling.stack)
    order, old_names = list(series.patches), {entry.name for entry in series.patches}
    for name, entry in entries.items():
        if name not in old_names:
            order = add_in_stage(order, entry, project.stage_order)
    return Rewrite(with_entries(series, order, entries), files)
