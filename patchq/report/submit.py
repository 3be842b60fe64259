"""The reports of `pr`: the plan before anything is published, and the outcome."""

from patchq.model.submission import Plan, Submission
from patchq.model.wording import first_few
from patchq.report.document import Document, count

_FILES_SHOWN = 20


def plan_document(plan: Plan, *, with_diffs: bool = False) -> Document:
    document = Document()
    if plan.updates:
        action = f"Update {plan.updates}"
    else:
        action = "Send a draft pull request" if plan.draft else "Send a pull request"
    document.add((f"{action}: {count(len(plan.patches), 'patch')} of {plan.project}@{plan.version}", "bold"))
    document.add(
        "to     ", f"{plan.repository}, {plan.base or 'default branch'} at {plan.tip[:12]}", indent=2
    )
    document.add("from   ", f"{plan.fork or 'your fork'}, {plan.branch}", indent=2)
    document.add("title  ", plan.title, indent=2)
    for number, line in enumerate(plan.body.splitlines()):
        document.add("       " if number else "body   ", line, indent=2, wraps=False)
    for commit in plan.patches:
        message = commit.message
        document.gap()
        document.add((commit.name, "bold"), " (a dependency)" if commit.dependency else "", indent=2)
        document.add(message.subject, indent=4)
        document.add(f"by {message.author_name} <{message.author_email}>", indent=4)
        if commit.remark:
            document.add((f"{commit.verdict}: ", "cyan"), commit.remark, indent=4)
        if with_diffs:
            document.diff(commit.diff, commit.name, indent=4)
            continue
        document.add("changes ", first_few(commit.files, _FILES_SHOWN), indent=4)
    document.gap()
    if plan.provisional:
        document.add("This is provisional: only --run-stages shows whether it touches generated files.")
    return document


def submission_document(done: Submission) -> Document:
    if done.url is None:
        document = plan_document(done, with_diffs=True)
        document.add("Dry run: nothing was published.")
        return document
    document = Document()
    if done.created:
        outcome = "Opened"
    elif done.pushed:
        outcome = "Updated"
    else:
        outcome = "Nothing new to push to"
    document.add(f"{outcome} ", (done.url, "bold"), wraps=False)
    return document
