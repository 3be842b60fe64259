"""The report of `rebase`, and of `pick`, `copy` and `restack`, which have the same kind of result."""

from functools import partial

from patchq.model.commands import Command
from patchq.model.results import Prerequisites, RebaseResult
from patchq.model.verdicts import ConflictKind, Judgement, Verdict
from patchq.report import patches
from patchq.report.causes import add_causes
from patchq.report.document import Document, Only, count
from patchq.report.overview import SeriesOverview, add_overview, rebase_tasks
from patchq.report.patches import PATCH_COLUMNS, patch_table, resurfaced_warning, summary
from patchq.report.targets import add_gaps

_KEEP_OR_DELETE = "To keep a deleted file, remove its markers. To let it go, delete it."


_ADVICE = {
    ConflictKind.DELETED_UPSTREAM: _KEEP_OR_DELETE,
    ConflictKind.DELETED_BY_PATCH: _KEEP_OR_DELETE,
    ConflictKind.BINARY: "For a file that isn't text, replace it, or pass --take upstream or --take patch.",
    ConflictKind.PATH_CLASH: "Give a file that clashes with a folder another path, or delete it.",
    ConflictKind.RENAMED_TWICE: "Choose a renamed file's name with --take upstream or --take patch.",
}


def rebase_document(result: RebaseResult) -> Document:
    def is_routine(patch: Judgement) -> bool:
        """A pick or a copy is about the new patches, so the others matter only if they are affected."""
        return (
            bool(result.incoming) and patch.name not in result.incoming and patch.verdict is Verdict.APPLIES
        )

    shown = [patch for patch in result.patches if not is_routine(patch)]
    outcome = f"{summary(shown)} {_outcome(result)}"
    document = Document(sheet=PATCH_COLUMNS)
    document.heading(_title(result), level=1)
    # A page is read from its top. A terminal is read from its end too.
    document.add(outcome, only=Only.PAGES)
    if len(shown) > patches.LONG_SERIES:
        document.add(summary(shown), only=Only.TERMINAL)
    overview = SeriesOverview((), rebase_tasks(result), result)
    add_overview(document, [overview])
    document.heading("Patches", only=None if overview.needs_person else Only.PAGES)
    for warning in result.build_warnings:  # a terminal got them while the series was written
        document.notice(f"{warning}.", is_grave=True, only=Only.PAGES)
    for patch in result.resurfaced:
        document.warn(resurfaced_warning(patch))
    series = f"{result.project}@{result.from_version}"
    document.blocks.append(
        patch_table(series, result.patches, is_routine=is_routine, commit_urls=result.commit_urls)
    )
    _add_prerequisites(document, result.prerequisites)
    add_gaps(document, result.gaps, result.project, result.version)
    add_causes(document, result)
    document.gap()
    document.add(outcome, only=Only.TERMINAL)
    if result.written_with and result.incoming:
        document.add(f"Before that, it wrote {', '.join(result.written_with)}.")
    if result.written:
        if result.pins:
            document.add(f"The pin moved in {', '.join(result.pins)}.")
        if result.written_with and not result.incoming:
            document.add(f"That ends the bump, which also wrote {', '.join(result.written_with)}.")
    elif result.waits_for:
        document.command(Command("rebase", result.waits_for[0], "--continue"), "Next:")
    elif result.stopped and not result.dry_run:
        _add_next_steps(document, result, next(patch for patch in result.patches if patch.stops))
    elif result.is_pending:
        document.command(Command("rebase", result.project, "--continue"), "To write it:")
    return document


def _outcome(result: RebaseResult) -> str:
    series = f"{result.project}@{result.version}"
    if result.written:
        return f"Wrote {series}, with {count(len(result.rewritten), 'patch file')} new or changed."
    if result.waits_for:
        return f"{result.project} is resolved. The bump waits for {', '.join(result.waits_for)}."
    if result.dry_run:
        return "This was a dry run, and changed nothing."
    if result.stopped:
        return "Nothing is written until every stop is resolved."
    if result.is_pending:
        return f"No patch is stopped any more, and {series} isn't written yet."
    return f"{series} needs no change."


def _title(result: RebaseResult) -> str:
    if result.incoming:
        return f"{result.action} into {result.project}@{result.version}"
    onto = result.base
    place = onto.commit[:12] if onto.commit.startswith(onto.ref) else f"{onto.ref} ({onto.commit[:12]})"
    return f"{result.project}@{result.from_version} onto {place}"


def _add_next_steps(document: Document, result: RebaseResult, stop: Judgement) -> None:
    command = partial(Command, "rebase", result.project)
    kinds = {ConflictKind.CONTENT if conflict.moved_to else conflict.kind for conflict in stop.conflicts}
    document.gap()
    document.heading("Next steps", only=Only.PAGES)
    document.add("Stopped at ", (stop.name, "name"), ".")
    if result.is_pending and not result.workdir:
        document.command(command("--continue"), "Its files aren't in the work folder yet. To get them:")
    elif stop.name == result.paused_at:
        document.add("Edit the files in", indent=2)
        document.add((result.workdir or "", "code"), indent=4, wraps=False)
        document.command(command("--continue"), "Then:")
    elif stop.verdict is Verdict.LIKELY_UPSTREAMED:
        document.command(command("--drop", stop.name), "If that commit does the patch's job:")
        document.command(command("--keep", stop.name), "If the patch is still needed:")
        if sum(patch.stops and patch.verdict is stop.verdict for patch in result.patches) > 1:
            document.command(command("--accept-likely"), "To drop every likely-upstreamed patch above:")
    else:
        if kinds - {ConflictKind.SUBMODULE_GONE}:
            document.add("Edit the files in", indent=2)
            document.add((result.workdir or "", "code"), indent=4, wraps=False)
            for advice in dict.fromkeys(_ADVICE[kind] for kind in _ADVICE if kind in kinds):
                document.add(advice, indent=2)
            for conflict in stop.conflicts:
                if (
                    conflict.elsewhere
                    and conflict.kind is ConflictKind.DELETED_UPSTREAM
                    and not (conflict.moved_to or conflict.added_by)
                ):
                    document.command(
                        command("--open", conflict.elsewhere),
                        "To make the change in that file instead:",
                    )
            document.command(command("--continue"), "Then:")
            document.command(command("--mergetool"), "To use your merge tool instead:")
            document.command(
                Command("checkout", result.project, "DIR", "--pending"), "To work in the whole tree:"
            )
        if suggestions := [one for conflict in stop.conflicts for one in conflict.suggestions]:
            document.command(command("--accept", suggestions[0].id), "To accept one suggestion:")
            document.command(command("--accept-suggestions"), "To accept all of them, in every patch:")
        document.command(command("--drop", stop.name), "If the patch is no longer needed:")
    document.command(command("--abort"), "To give up:")


def _add_prerequisites(document: Document, needs: Prerequisites) -> None:
    if needs.are_in_vain:
        document.gap()
        document.add(
            "The search found no upstream commits that make it apply. The cause may be a patch of "
            "the series, or a change that only the base has."
        )
    if not needs.commits:
        return
    number = count(len(needs.commits), "upstream commit")
    document.gap()
    if not needs.is_complete:
        document.add(f"The search for prerequisites stopped at its bound of {number}. The chain so far:")
    else:
        document.add(f"{'It came with' if needs.are_taken else 'It applies after'} {number}, oldest first:")
    for commit in needs.commits:
        document.add((commit.id, "commit"), f" {commit.subject}", indent=2)
    document.add("These are prerequisites of the text alone. A build may need more.")
    if not needs.is_complete:
        document.add("Port the change by hand, or rebase onto a newer base.")
    elif not needs.are_taken:
        document.add("To take them too, run the same command with ", ("--with-deps", "bold"), ".")
