"""`pr` as terminal text and as JSON."""

from patchq.model.submission import Plan, Submission
from patchq.report.page import Page, count

_FILES_SHOWN = 20


def plan_text(plan: Plan, *, with_diffs: bool = False) -> Page:
    page = Page()
    action = f"Update {plan.updates}" if plan.updates else f"Send a {'draft ' * plan.draft}pull request"
    page.add((f"{action}: {count(len(plan.patches), 'patch')} of {plan.project}@{plan.version}", "bold"))
    page.add("to     ", f"{plan.repository}, {plan.base or 'default branch'} at {plan.tip[:12]}", indent=2)
    page.add("from   ", f"{plan.fork or 'your fork'}, {plan.branch}", indent=2)
    page.add("title  ", plan.title, indent=2)
    for number, line in enumerate(plan.body.splitlines()):
        page.add("       " if number else "body   ", line, indent=2, wraps=False)
    for commit in plan.patches:
        message = commit.message
        page.gap()
        page.add((commit.name, "bold"), " (a dependency)" * commit.dependency, indent=2)
        page.add(message.subject, indent=4)
        page.add(f"by {message.author_name} <{message.author_email}>", indent=4)
        if commit.remark:
            page.add((f"{commit.verdict}: ", "cyan"), commit.remark, indent=4)
        if with_diffs:
            page.diff(commit.diff.removesuffix("\n"), indent=4)
            continue
        more = len(commit.files) - _FILES_SHOWN
        files = ", ".join(commit.files[:_FILES_SHOWN]) + (f" and {more} more" if more > 0 else "")
        page.add("changes ", files, indent=4)
    page.gap()
    if plan.provisional:
        page.add("This is provisional: only --run-stages shows whether it touches generated files.")
    return page


def submission_text(done: Submission) -> Page:
    if done.url is None:
        page = plan_text(done, with_diffs=True)
        page.add("Dry run: nothing was published.")
        return page
    page = Page()
    outcome = "Opened" if done.created else "Updated" if done.pushed else "Nothing new to push to"
    page.add(f"{outcome} ", (done.url, "bold"), wraps=False)
    return page


def submission_data(done: Submission) -> dict[str, object]:
    return {
        "url": done.url,
        "created": done.created,
        "pushed": done.pushed,
        "head": done.head,
        "project": done.project,
        "version": done.version,
        "repository": done.repository,
        "base": done.base,
        "tip": done.tip,
        "fork": done.fork,
        "branch": done.branch,
        "title": done.title,
        "body": done.body,
        "provisional": done.provisional,
        "patches": [
            {
                "name": commit.name,
                "subject": commit.message.subject,
                "verdict": commit.verdict,
                "dependency": commit.dependency,
                "files": commit.files,
            }
            for commit in done.patches
        ],
    }
