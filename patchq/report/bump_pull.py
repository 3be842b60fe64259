"""The title and body of a bump's pull request. They tell no times, which would differ at each run."""

from patchq.model.bumping import BumpResult
from patchq.model.commands import Command
from patchq.report.bump_table import add_projects
from patchq.report.markdown import MarkdownDocument
from patchq.report.page import count, printable

_LONGEST_TITLE = 200  # GitHub allows 256 characters, and Gitea 255 with its prefix for a draft


def pull_title(result: BumpResult) -> str:
    projects, refs = result.projects, {one.base.ref for one in result.projects}
    title = "Bump " + ", ".join(f"{one.project} to {one.base.ref}" for one in projects)
    if len(projects) > 3 or len(title) > _LONGEST_TITLE:
        title = f"Bump {count(len(projects), 'project')}" + (f" to {min(refs)}" if len(refs) == 1 else "")
    return printable(title)[:_LONGEST_TITLE] + " (needs a person)" * bool(result.held_up_by)


def pull_body(result: BumpResult, takeover: Command) -> str:
    document = MarkdownDocument("patchq bump --dry-run --format html")
    if result.held_up_by:
        holds = "only the projects that are ready" if result.written else "none of it yet"
        document.block(f"This bump needs a person, and the branch holds {holds}.")
        document.block("To take it over, run this in a fresh clone, on this pull request's branch:")
        document.block("````sh", printable(str(takeover)), "````")
        document.block("Settle what it lists, commit, and push. patchq never overwrites your commit.")
    else:
        document.block("patchq keeps this pull request current until someone else pushes to its branch.")
    add_projects(document, result)
    return document.text()
