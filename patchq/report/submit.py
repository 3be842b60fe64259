"""`pr` as terminal text and as JSON."""

from patchq.model.submission import Plan, Submission
from patchq.model.verdicts import Verdict
from patchq.report.page import Page, count

_FILES_SHOWN = 20


def plan_text(plan: Plan, *, with_diffs: bool = False) -> Page:
    page = Page()
    action = f"Update {plan.updates}" if plan.updates else f"Send a {'draft ' * plan.draft}pull request"
    page.add((f"{action}: {count(len(plan.commits), 'patch')} of {plan.project}@{plan.version}", "bold"))
    page.add("to     ", f"{plan.repository}, {plan.base or 'default branch'} at {plan.tip[:12]}", indent=2)
    page.add("from   ", f"{plan.fork or 'your fork'}, {plan.branch}", indent=2)
    page.add("title  ", plan.title, indent=2)
    for number, line in enumerate(plan.body.splitlines()):
        page.add("       " if number else "body   ", line, indent=2, wraps=False)
    for commit in plan.commits:
        message, judgement = commit.message, commit.judgement
        page.gap()
        page.add((judgement.name, "bold"), " (a dependency)" * commit.is_dependency, indent=2)
        page.add(message.subject, indent=4)
        page.add(f"by {message.author_name} <{message.author_email}>", indent=4)
        if judgement.verdict is Verdict.PARTIAL or judgement.reverted_by:
            page.add((f"{judgement.verdict}: ", "cyan"), judgement.reason, indent=4)
        if with_diffs:
            page.diff(commit.diff.removesuffix("\n"), indent=4)
            continue
        more = len(commit.paths) - _FILES_SHOWN
        files = ", ".join(commit.paths[:_FILES_SHOWN]) + (f" and {more} more" if more > 0 else "")
        page.add("changes ", files, indent=4)
    page.gap()
    if plan.provisional:
        page.add("This is provisional: only --run-stages shows whether it touches generated files.")
    return page


def submission_text(done: Submission) -> Page:
    if done.url is None:
        page = plan_text(done.plan, with_diffs=True)
        page.add("Dry run: nothing was published.")
        return page
    page = Page()
    outcome = "Opened" if done.created else "Updated" if done.pushed else "Nothing new to push to"
    page.add(f"{outcome} ", (done.url, "bold"), wraps=False)
    return page


def submission_data(done: Submission) -> dict[str, object]:
    plan = done.plan
    return {
        "url": done.url,
        "created": done.created,
        "pushed": done.pushed,
        "head": done.head,
        "project": plan.project,
        "version": plan.version,
        "repository": plan.repository,
        "base": plan.base,
        "tip": plan.tip,
        "fork": plan.fork,
        "branch": plan.branch,
        "title": plan.title,
        "body": plan.body,
        "provisional": plan.provisional,
        "patches": [
            {
                "name": commit.judgement.name,
                "subject": commit.message.subject,
                "verdict": commit.judgement.verdict,
                "dependency": commit.is_dependency,
                "files": commit.paths,
            }
            for commit in plan.commits
        ],
    }
