"""A bump as terminal text and as JSON."""

from dataclasses import asdict

from patchq.model.bumping import BumpResult, PullOutcome
from patchq.model.commands import Command
from patchq.model.results import RebaseResult
from patchq.model.verdicts import Judgement, Verdict
from patchq.report.json_data import Data, rebase_data
from patchq.report.page import Page, count
from patchq.report.testing import tests_data, tests_text
from patchq.report.verdict_text import add_verdict, label, tally

_PULL_NEWS = {
    PullOutcome.OPENED: "Opened {url}",
    PullOutcome.UPDATED: "Updated {url}",
    PullOutcome.UNCHANGED: "{url} is current.",
    PullOutcome.CLOSED: "This bump was proposed in {url}, which is closed. Reopen that if you want it.",
    PullOutcome.LEFT_ALONE: "{branch} has a commit that patchq didn't make, so it was left alone. "
    "Merge or delete that branch to get the next proposal.",
}


def bump_data(result: BumpResult) -> Data:
    return {
        "written": result.written,
        "projects": [rebase_data(project) for project in result.projects],
        "up_to_date": result.up_to_date,
        "failed": [asdict(failure) for failure in result.failed],
        "tests": [tests_data(one) for one in result.tests],
        "pr": result.pr and asdict(result.pr),
    }


def state_of(result: BumpResult, project: RebaseResult) -> str:
    if project.project in result.failing_tests:
        return "failing"
    if any(one.project == project.project for one in result.failed):
        return "untested"
    return "stopped" if project.stopped else "written" if project.written else "ready"


def is_news(patch: Judgement) -> bool:
    return patch.verdict is not Verdict.APPLIES or bool(patch.settled or patch.reverted_by)


def bump_summary(result: BumpResult) -> str:
    states = [state_of(result, project) for project in result.projects]
    states += ["failed"] * (len(result.failed) - states.count("untested")) + ["up to date"] * len(
        result.up_to_date
    )
    counts = (f"{states.count(state)} {state}" for state in dict.fromkeys(states))
    tallied = f"{count(len(states), 'project')}: {', '.join(counts)}. " if states else ""
    return tallied + _outcome(result)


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


def bump_text(result: BumpResult) -> Page:
    page = Page()
    for project in result.projects:
        move = f"{project.project} {project.from_version} -> {project.base.ref}"
        style = "red" if project.project in result.held_up_by else "green"
        page.add(
            (move, "bold"),
            "  ",
            (state_of(result, project), style),
            f": {tally(project.patches) or 'no patches'}",
        )
        shown = list(filter(is_news, project.patches))
        for patch in shown:
            add_verdict(page, patch, max(len(label(one)) for one in shown), brief=True)
        for tested in (one for one in result.tests if one.project == project.project):
            page.lines += tests_text(tested).lines
        page.gap()
    for failure in result.failed:
        page.add((failure.project, "bold"), "  ", ("failed", "red"), f": {failure.error}")
        page.add(failure.hint, indent=2)
        page.gap()
    if result.up_to_date:
        page.add("Up to date: ", ", ".join(result.up_to_date))
    page.add(bump_summary(result))
    if not (result.dry_run or result.is_proposal):
        _add_next_steps(page, result)
    return page


def _add_next_steps(page: Page, result: BumpResult) -> None:
    for project in (one for one in result.projects if one.stopped):
        stop, name = next(patch for patch in project.patches if patch.stops), project.project
        page.gap()
        page.add(f"{name} stopped at ", (stop.name, "bold"), ".")
        if stop.verdict is Verdict.LIKELY_UPSTREAMED:
            page.command(Command("rebase", name, "--drop", stop.name), "If that commit does the patch's job:")
            page.command(Command("rebase", name, "--keep", stop.name), "If the patch is still needed:")
        else:
            page.command(Command("rebase", name, "--continue"), f"Edit the files in {project.workdir}, then:")
            if any(conflict.suggestions for conflict in stop.conflicts):
                page.command(
                    Command("show", name, stop.name, "--onto", project.base.ref), "To see the offer:"
                )
                page.command(Command("rebase", name, "--accept-suggestions"), "To take every offer:")
    if result.held_up_by and not result.written:
        page.gap()
        if result.stopped:
            page.add("The rebase that settles the last stop writes every project.")
            page.command(Command("bump", "--abort"), "To give up:")
        if any(one.project not in result.held_up_by for one in result.projects):
            page.add("To write the projects that are ready, add ", ("--partial", "bold"), ".", indent=2)
