"""The report of `bump`, the text of its pull request, and the demo's tour of a bump."""

import shlex
from collections import Counter

from patchq.model.bumping import BumpResult, PullOutcome
from patchq.model.commands import Command
from patchq.model.results import RebaseResult
from patchq.model.testing import TestResult
from patchq.model.verdicts import Judgement, Verdict
from patchq.report.causes import add_causes
from patchq.report.document import Document, Only, Part, count, printable
from patchq.report.overview import SeriesOverview, Task, add_overview, rebase_tasks, state
from patchq.report.patches import PATCH_COLUMNS, patch_table, resurfaced_warning, tally
from patchq.report.targets import add_gaps
from patchq.report.testing import tests_document

_FULL_REPORT = "patchq bump --dry-run --format html"
_LONGEST_TITLE = 200  # GitHub allows 256 characters, and Gitea 255 with its prefix for a draft
_PULL_NEWS = {
    PullOutcome.OPENED: "Opened {url}",
    PullOutcome.UPDATED: "Updated {url}",
    PullOutcome.UNCHANGED: "{url} is current.",
    PullOutcome.CLOSED: "This bump was proposed in {url}, which is closed. Reopen that if you want it.",
    PullOutcome.WITHDRAWN: "Closed {url}, which is no longer needed.",
    PullOutcome.LEFT_ALONE: "{branch} has a commit that patchq didn't make, so it was left alone. "
    "Merge or delete that branch to get the next bump.",
}


def bump_document(result: BumpResult) -> Document:
    document = Document(sheet=PATCH_COLUMNS, full_report=_FULL_REPORT)
    targets = {project.base.ref for project in result.projects}
    document.heading(f"Bump to {targets.pop()}" if len(targets) == 1 else "Bump", level=1, only=Only.PAGES)
    document.add(_summary(result), only=Only.PAGES)
    if result.up_to_date:
        document.add("Up to date: ", ", ".join(result.up_to_date), only=Only.PAGES)
    _add_projects(document, result, for_pull_request=False)
    document.gap()
    if result.up_to_date:
        document.add("Up to date: ", ", ".join(result.up_to_date), only=Only.TERMINAL)
    document.add(_summary(result), only=Only.TERMINAL)
    if not (result.dry_run or result.is_proposal):
        _add_next_steps(document, result)
    return document


def _add_projects(document: Document, result: BumpResult, *, for_pull_request: bool) -> None:
    # Warnings come first, because the end of a comment may be cut off.
    for project in result.projects:
        for warning in project.build_warnings:  # a terminal got them while the series was written
            document.notice(f"{warning}.", is_grave=True, only=Only.PAGES)
        for patch in project.resurfaced:
            document.warn(f"{project.project}: {resurfaced_warning(patch)}")
    for failure in result.failed:
        document.warnings.append(f"{failure.project} wasn't bumped: {failure.error}")
    for skipped in result.skipped:
        document.add((f"Skipped {skipped.project}: ", "yellow"), f"{skipped.error}. {skipped.hint}")
    add_overview(document, _overviews(result))
    for project in result.projects:
        _add_project(document, result, project, for_pull_request=for_pull_request)
    for failure in result.failed:
        document.heading(failure.project, "  ", state("failed", "red"), anchor=f"{failure.project}:failed")
        document.add(failure.error, indent=2)
        document.add(failure.hint, indent=2)


def _overviews(result: BumpResult) -> list[SeriesOverview]:
    overviews = []
    for project in result.projects:
        tasks = rebase_tasks(project)
        if project.project in result.failing_tests:
            link = Part("its tests", url=f"#{project.project}:tests")
            tasks.insert(0, Task(state("failing", "red"), link, ["on the new base"]))
        title = _project_line(result, project, f"#{project.project}")
        overviews.append(SeriesOverview(title, tasks, project))
    for failure in result.failed:
        link = Part(failure.project, "name", f"#{failure.project}:failed")
        overviews.append(SeriesOverview([link, Part("  "), state("failed", "red")], error=failure.error))
    return overviews


def _add_project(
    document: Document, result: BumpResult, project: RebaseResult, *, for_pull_request: bool
) -> None:
    document.heading(*_project_line(result, project), anchor=project.project)
    if reason := result.reasons.get(project.project):
        document.add((f"{project.base.ref} is {reason}.", "dim"), indent=2)
    if project.pins:
        document.add(f"The pin moved in {', '.join(project.pins)}.", indent=2)
    series = f"{project.project}@{project.from_version}"
    document.blocks.append(
        patch_table(
            series, project.patches, is_brief=True, is_routine=_is_routine, commit_urls=project.commit_urls
        )
    )
    add_gaps(document, project.gaps, project.project, project.version, indent=2)
    add_causes(document, project, level=3, is_brief=True)
    for tested in result.tests:
        if tested.project != project.project:
            continue
        document.heading("Tests", level=3, anchor=f"{project.project}:tests", only=Only.PAGES)
        if for_pull_request:
            _add_test_outcomes(document, tested)
        else:
            document.include(tests_document(tested))


def _project_line(result: BumpResult, project: RebaseResult, url: str | None = None) -> list[Part]:
    colour = "red" if project.project in result.held_up_by else "green"
    return [
        Part(project.project, "name", url),
        Part(" "),
        Part(f"{project.from_version} -> {project.base.ref}", "code"),
        Part("  "),
        state(_state(result, project), colour),
        Part(f": {tally(project.patches) or 'no patches'}", "dim"),
    ]


def _add_test_outcomes(document: Document, tested: TestResult) -> None:
    """Leaves out times and paths. They differ in each run, so the pull request would change each time."""
    for run in tested.runs:
        document.add(f"The test for {run.arch or 'any arch'} on {run.os or 'any OS'}: {run.outcome}.")
        if not run.passed:
            document.diff(run.tail, f"The last output of {' '.join(run.command)}")


def _is_routine(patch: Judgement) -> bool:
    return patch.verdict is Verdict.APPLIES and not patch.settled and not patch.reverted_by


def _state(result: BumpResult, project: RebaseResult) -> str:
    if project.project in result.failing_tests:
        return "failing"
    if any(failure.project == project.project for failure in result.failed):
        return "untested"
    if project.stopped:
        return "stopped"
    return "written" if project.written else "ready"


def _summary(result: BumpResult) -> str:
    states = Counter(_state(result, project) for project in result.projects)
    states["failed"] = len(result.failed) - states["untested"]  # an untested project is in both lists
    states["skipped"] = len(result.skipped)
    states["up to date"] = len(result.up_to_date)
    if not states.total():
        return _outcome(result)
    counts = ", ".join(f"{number} {name}" for name, number in states.items() if number)
    return f"{count(states.total(), 'project')}: {counts}. {_outcome(result)}"


def _outcome(result: BumpResult) -> str:
    if result.dry_run:
        return "This was a dry run, and changed nothing."
    if result.pr:
        return _PULL_NEWS[result.pr.outcome].format_map(vars(result.pr))
    if result.is_proposal:
        return "The workspace is as it was." if result.projects else "There is nothing to propose."
    if result.written:
        return "One `patchq undo` takes it back."
    return "Nothing is written until all are ready." if result.held_up_by else "Nothing moved."


def _add_next_steps(document: Document, result: BumpResult) -> None:
    if result.held_up_by and (result.stopped or not result.written):
        document.heading("Next steps", only=Only.PAGES)
    for project in (one for one in result.projects if one.stopped):
        stop, name = next(patch for patch in project.patches if patch.stops), project.project
        document.gap()
        document.add(f"{name} stopped at ", (stop.name, "name"), ".")
        if stop.verdict is Verdict.LIKELY_UPSTREAMED:
            document.command(
                Command("rebase", name, "--drop", stop.name), "If that commit does the patch's job:"
            )
            document.command(Command("rebase", name, "--keep", stop.name), "If the patch is still needed:")
        else:
            document.command(
                Command("rebase", name, "--continue"), f"Edit the files in {project.workdir}, then:"
            )
            if any(conflict.suggestions for conflict in stop.conflicts):
                document.command(Command("rebase", name), "To see the suggestion:")
                document.command(
                    Command("rebase", name, "--accept-suggestions"), "To accept every suggestion:"
                )
    if result.held_up_by and not result.written:
        document.gap()
        if result.stopped:
            document.add("The rebase that resolves the last stop writes every project.")
            document.command(Command("bump", "--share"), "To let other people help:")
            document.command(Command("bump", "--abort"), "To give up:")
        if any(one.project not in result.held_up_by for one in result.projects):
            document.add("To write the projects that are ready, add ", ("--partial", "bold"), ".", indent=2)


def pull_title(result: BumpResult) -> str:
    projects, refs = result.projects, {one.base.ref for one in result.projects}
    title = "Bump " + ", ".join(f"{one.project} to {one.base.ref}" for one in projects)
    if len(projects) > 3 or len(title) > _LONGEST_TITLE:
        title = f"Bump {count(len(projects), 'project')}"
        if len(refs) == 1:
            title += f" to {refs.pop()}"
    title = printable(title)[:_LONGEST_TITLE]
    return f"{title} (needs a person)" if result.held_up_by else title


def pull_body(result: BumpResult, takeover: Command) -> str:
    """Returns the pull request's Markdown. `takeover` is the command that repeats the bump in a clone."""
    from patchq.report.markdown import render_markdown

    document = Document(full_report=_FULL_REPORT)
    if result.held_up_by:
        holds = "only the projects that are ready" if result.written else "none of it yet"
        document.add(f"This bump needs a person, and the branch holds {holds}.")
        document.command(
            takeover, "To take it over, run this in a fresh clone, on this pull request's branch:"
        )
        document.add("Resolve what it lists, commit, and push. patchq never overwrites your commit.")
    else:
        document.add("patchq keeps this pull request current until someone else pushes to its branch.")
    _add_projects(document, result, for_pull_request=True)
    return render_markdown(document)


def demo_document(workspace: str, result: BumpResult) -> Document:
    document = Document()
    patches = count(sum(len(project.patches) for project in result.projects), "patch")
    upstreams = count(len(result.projects), "small upstream")
    document.add(f"Built {upstreams} and a workspace with {patches}.")
    document.add(
        "One of them is from ", ("patchq enable gfx1151 --like gfx1100 tinyfft", "code"), ". Then it ran:"
    )
    document.command("patchq bump --dry-run")
    document.gap()
    document.include(bump_document(result))
    document.gap()
    document.add("Try it yourself:")
    document.command(f"cd {shlex.quote(workspace)}")
    document.command("patchq status", "See what has landed, and in which release:")
    document.command("patchq bump", "Bump for real, and get the conflict in a work folder:")
    for project in (one for one in result.projects if one.stopped):
        accept = Command("rebase", project.project, "--accept-suggestions")
        document.command(accept, "Resolve it, here by accepting the suggestion. That writes every project:")
    for project in (one for one in result.projects if one.gaps):
        enable = Command("enable", project.gaps[0].arch, project.project)
        document.command(enable, "Add the new GPU to the list that lacks it:")
    document.command("patchq export --arch gfx1151", "Write the patches for a build:")
    return document
