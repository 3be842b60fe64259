"""What `patchq demo` prints."""

import shlex

from patchq.model.bumping import BumpResult
from patchq.model.commands import Command
from patchq.report.bump_text import bump_text
from patchq.report.page import Page, count


def demo_text(workspace: str, result: BumpResult) -> Page:
    page = Page()
    patches = count(sum(len(project.patches) for project in result.projects), "patch")
    upstreams = count(len(result.projects), "small upstream")
    page.add(f"Built {upstreams} and a workspace with {patches}, then ran:")
    page.command("patchq bump --dry-run")
    page.gap()
    page.lines += bump_text(result).lines
    page.gap()
    page.add("Try it yourself:")
    page.command(f"cd {shlex.quote(workspace)}")
    page.command("patchq status", "See what has landed, and in which release:")
    page.command("patchq bump", "Bump for real, and get the conflict in a work folder:")
    for project in (one for one in result.projects if one.stopped):
        settle = Command("rebase", project.project, "--accept-suggestions")
        page.command(settle, "Settle it, here by taking the offer. That writes every project:")
    page.command("patchq export --arch gfx1151", "Write the patches for a build:")
    return page
