"""Results as terminal text."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from patchq.model.commands import Command
from patchq.model.project import BASE_STAGE
from patchq.model.results import Done, RebaseResult
from patchq.model.series import PatchEntry
from patchq.model.verdicts import ConflictKind, HunkState, Judgement, Verdict
from patchq.report.page import Page, count
from patchq.report.pick_text import add_prerequisites
from patchq.report.verdict_text import LONG_SERIES, add_verdict, label, tally

if TYPE_CHECKING:
    from patchq.model.listing import Listing
    from patchq.model.status import ShowResult

_KEEP_OR_DELETE = "To keep a deleted file, remove its markers. To let it go, delete it."
_ADVICE = {
    ConflictKind.DELETED_UPSTREAM: _KEEP_OR_DELETE,
    ConflictKind.DELETED_BY_PATCH: _KEEP_OR_DELETE,
    ConflictKind.BINARY: "For a file that isn't text, replace it, or pass --take upstream or --take patch.",
    ConflictKind.PATH_CLASH: "Give a file that clashes with a folder another path, or delete it.",
    ConflictKind.RENAMED_TWICE: "Choose a renamed file's name with --take upstream or --take patch.",
}
_HUNK_STYLES = {HunkState.NEEDED: "green", HunkState.REVERTED: "yellow", HunkState.CONFLICT: "red"}


def done_text(done: Done) -> Page:
    page = Page()
    page.add(done.summary)
    for detail in done.details:
        page.add(detail, indent=2)
    if done.next_step:
        page.add("Next: ", (done.next_step, "bold"), wraps=False)
    return page


def keys_of(entry: PatchEntry) -> str:
    plan = entry.upstream
    keys = {
        "arch": ",".join(entry.arch),
        "os": ",".join(entry.os),
        "stage": entry.stage if entry.stage != BASE_STAGE else "",
        "submodule": entry.submodule,
        "pr": plan.pr,
        "commit": plan.commit and plan.commit[:12],
        "local-only": plan.local_only,
        "release-only": entry.release_only,
    }
    return " ".join(f"{key}={value}" for key, value in keys.items() if value)


def listing_text(listing: "Listing") -> Page:
    page = Page()
    if not listing.projects:
        page.add("No projects yet. Next: ", ("patchq add PROJECT --url URL", "bold"))
    for project in listing.projects:
        page.gap()
        page.add((project.name, "bold"), "  ", (project.url, "dim"))
        if project.pending:
            page.add((f"a rebase is pending: patchq rebase {project.name} --continue", "yellow"), indent=2)
        if not project.series:
            page.add(f"no series yet: patchq import {project.name} PATCHES --base REF", indent=2)
        for series in project.series:
            facts = [count(len(series.patches), "patch"), f"on {series.base.commit[:12]}"]
            facts += [f"{series.dropped} dropped"] * bool(series.dropped) + ["default"] * series.default
            page.add((series.version, "cyan"), "  ", ", ".join(facts), indent=2)
            for entry in series.patches:
                page.add(entry.name, "  ", (keys_of(entry), "dim"), indent=4)
    return page


def rebase_title(result: RebaseResult) -> str:
    if result.incoming:
        return f"{result.action} into {result.project}@{result.version}"
    onto = result.base
    place = onto.commit[:12] if onto.commit.startswith(onto.ref) else f"{onto.ref} ({onto.commit[:12]})"
    return f"{result.project}@{result.from_version} onto {place}"


def _add_patches(page: Page, patches: Sequence[Judgement], summary: str) -> None:
    """A long series leads with its counts, and with what needs a person."""
    width = max((len(label(patch)) for patch in patches), default=0)
    groups = {"": patches}
    if len(patches) > LONG_SERIES:
        page.add(summary)
        stops = [patch for patch in patches if patch.stops]
        groups = {
            f"Needs a person ({len(stops)}):": stops,
            "Needs nothing:": [p for p in patches if not p.stops],
        }
    for title, group in groups.items():
        if title and group:
            page.gap()
            page.add((title, "bold"))
        for patch in group:
            # Only the look-alike that is up next gets its whole comparison. `show` has the others'.
            is_later = bool(title) and patch is not group[0] and patch.verdict is Verdict.LIKELY_UPSTREAMED
            add_verdict(page, patch, width, brief=is_later)


def rebase_text(result: RebaseResult) -> Page:
    page = Page()
    shown = result.patches
    if result.incoming:
        shown = tuple(p for p in shown if p.name in result.incoming or p.verdict is not Verdict.APPLIES)
    summary = f"{count(len(shown), 'patch')}: {tally(shown)}." if shown else "The series is empty."
    page.add((rebase_title(result), "bold"))
    _add_patches(page, shown, summary)
    add_prerequisites(page, result.prerequisites)
    page.gap()
    if result.written:
        changed = count(len(result.rewritten), "patch file")
        page.add(summary, f" Wrote {result.project}@{result.version}, with {changed} new or changed.")
        if result.written_with:
            page.add(f"That ends the bump, which also wrote {', '.join(result.written_with)}.")
    elif result.waits_for:
        page.add(summary, f" {result.project} is settled. The bump waits for {', '.join(result.waits_for)}.")
        page.command(Command("rebase", result.waits_for[0], "--continue"), "Next:")
    elif result.dry_run:
        page.add(summary, " This was a dry run, and changed nothing.")
    elif not result.stopped:
        page.add(summary, f" {result.project}@{result.version} needs no change.")
    else:
        page.add(summary, " Nothing is written until every stop is settled.")
        _add_next_steps(page, result, next(patch for patch in result.patches if patch.stops))
    return page


def _add_next_steps(page: Page, result: RebaseResult, stop: Judgement) -> None:
    command = partial(Command, "rebase", result.project)
    kinds = {ConflictKind.CONTENT if conflict.moved_to else conflict.kind for conflict in stop.conflicts}
    page.gap()
    page.add("Stopped at ", (stop.name, "bold"), ".")
    if stop.verdict is Verdict.LIKELY_UPSTREAMED:
        page.command(command("--drop", stop.name), "If that commit does the patch's job:")
        page.command(command("--keep", stop.name), "If the patch is still needed:")
        if sum(patch.stops and patch.verdict is stop.verdict for patch in result.patches) > 1:
            page.command(command("--accept-likely"), "To drop every likely-upstreamed patch above:")
    else:
        if kinds - {ConflictKind.SUBMODULE_GONE}:
            page.add("Edit the files in", indent=2)
            page.add(result.workdir or "", indent=4, wraps=False)
            for advice in dict.fromkeys(_ADVICE[kind] for kind in _ADVICE if kind in kinds):
                page.add(advice, indent=2)
            for conflict in stop.conflicts:
                if (
                    conflict.elsewhere
                    and conflict.kind is ConflictKind.DELETED_UPSTREAM
                    and not (conflict.moved_to or conflict.added_by)
                ):
                    page.command(
                        command("--open", conflict.elsewhere),
                        "To make the change in that file instead:",
                    )
            page.command(command("--continue"), "Then:")
            page.command(command("--mergetool"), "To use your merge tool instead:")
            page.command(
                Command("checkout", result.project, "DIR", "--pending"), "To work in the whole tree:"
            )
        if offers := [offer for conflict in stop.conflicts for offer in conflict.suggestions]:
            page.command(command("--accept", offers[0].id), "To take one resolution on offer:")
            page.command(command("--accept-suggestions"), "To take all of them, in every patch:")
        page.command(command("--drop", stop.name), "If the patch is no longer needed:")
    page.command(command("--abort"), "To give up:")


def show_text(result: "ShowResult") -> Page:
    page = Page()
    page.add((result.subject, "bold"))
    page.add(
        (
            " ".join(
                filter(None, [f"{result.project}@{result.version}", result.author, keys_of(result.entry)])
            ),
            "dim",
        )
    )
    page.gap()
    for line in result.body.splitlines():
        page.add(line, indent=2)
    page.gap()
    page.add((f"Against {result.against}", "bold"))
    add_verdict(page, result, 0)
    if result.released_in:
        page.add(f"first released in {result.released_in}", indent=6)
    if result.commit_url:
        page.add(result.commit_url, indent=6)
    for hunk in result.hunks:
        page.gap()
        commit = (
            f" {'by' if hunk.state is HunkState.REVERTED else 'in'} {hunk.commit[:12]}" if hunk.commit else ""
        )
        place = f"{hunk.path}:{hunk.line}" if hunk.line else hunk.path
        page.add((place, "bold"), "  ", (hunk.state + commit, _HUNK_STYLES.get(hunk.state, "blue")))
        if hunk.timeline[1:]:
            page.add(", ".join(f"{one.event} {one.commit[:12]}" for one in hunk.timeline), indent=2)
        for doubt in hunk.doubts:
            page.add(("in doubt: ", "yellow"), doubt, indent=2)
        page.diff(hunk.text, 2)
    return page
