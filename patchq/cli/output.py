"""Prints each command's result, and chooses its exit code.

A printer gets `call`, which runs the API's method with the user's options. Its own keyword parameters
are the flags that only shape the output, such as `--json`. It imports its report when it runs, so that
a command loads no other command's report. It returns the exit code.
"""

import os
import sys
from collections.abc import Callable, Mapping
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

from patchq.api.options import Option
from patchq.api.workspace import OpenWorkspace
from patchq.cli.terminal import write_text, write_utf8
from patchq.model.errors import BadInput
from patchq.report import json_data
from patchq.report.document import Document

Result = TypeVar("Result")
Call = partial[Any]


class OutputFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    HTML = "html"
    CSV = "csv"


Json = Annotated[bool, Option("Print one JSON object.")]
FormatFlag = Annotated[
    str, Option("For a terminal, a PR comment, a browser or a spreadsheet.", choices=OutputFormat)
]


def _print(
    space: OpenWorkspace,
    result: Result,
    to_data: Callable[[Result], Mapping[str, object]],
    to_document: Callable[[Result], Document],
    as_json: bool,
    format: str = OutputFormat.TEXT,
) -> None:
    document = to_document(result)
    if as_json:
        write_utf8(json_data.to_json(to_data(result)))
    elif format == OutputFormat.MARKDOWN:
        from patchq.report.markdown import render_markdown

        write_utf8(render_markdown(document))
    elif format == OutputFormat.HTML:
        from patchq.report.html import render_html

        write_utf8(render_html(document))
    elif format == OutputFormat.CSV:
        from patchq.report.csv import render_csv

        write_utf8(render_csv(document))
    else:
        write_text(document)
    for warning in document.warnings:
        space.events.warn(warning)


def _refuse_two_formats(format: str, as_json: bool) -> None:
    if as_json and format != OutputFormat.TEXT:
        raise BadInput(f"--json and --format {format} exclude each other", "Leave one of them out.")


def print_done(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    """The printer of every command that returns `Done`."""
    from patchq.report.done import done_document

    _print(space, call(), json_data.done_data, done_document, json)
    return 0


def _demo(call: Call, space: OpenWorkspace) -> int:
    from patchq.report.bump import demo_document

    write_text(demo_document(*call()))
    return 0


def _list(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    from patchq.report.listing import drift_document, listing_document

    listing = call()
    if call.keywords["drift"] and (listing.projects or json):
        _print(space, listing, json_data.drift_data, drift_document, json)
    else:
        _print(space, listing, json_data.listing_data, listing_document, json)
    return 0


def _migrate(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    from patchq.report.migration import migration_document

    result = call()
    _print(space, result, json_data.migration_data, migration_document, json)
    return 1 if result.failed else 0


def _rebase(call: Call, space: OpenWorkspace, *, format: FormatFlag = "text", json: Json = False) -> int:
    _refuse_two_formats(format, json)
    if call.keywords.get("abort"):
        return print_done(call, space, json=json)
    result = call()
    from patchq.report.rebase import rebase_document  # only now, so that git starts as early as possible

    _print(space, result, json_data.rebase_data, rebase_document, json, format)
    if result.workdir and format != OutputFormat.TEXT:
        space.events.note(f"the rebase has stopped, and its work folder is {result.workdir}")
    return 1 if result.stopped or result.is_pending else 0


def _like_rebase(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    return _rebase(call, space, json=json)


def _bump(call: Call, space: OpenWorkspace, *, format: FormatFlag = "text", json: Json = False) -> int:
    from patchq.report.bump import bump_document

    _refuse_two_formats(format, json)
    if call.keywords["abort"]:
        return print_done(call, space, json=json)
    result = call()
    _print(space, result, json_data.bump_data, bump_document, json, format)
    return int(result.exit_code)


def _status(
    call: Call,
    space: OpenWorkspace,
    *,
    exit_code: Annotated[bool, Option("Exit 1 when a patch landed or conflicts.")] = False,
    format: FormatFlag = "text",
    json: Json = False,
) -> int:
    from patchq.report.status import status_document

    _refuse_two_formats(format, json)
    result = call()
    _print(space, result, json_data.status_data, status_document, json, format)
    errors = {f"{one.project}@{one.version}": one.error for one in result.series if one.error}
    if json or format != OutputFormat.TEXT:
        for label, error in errors.items():
            space.events.warn(f"{label} wasn't judged: {error}")
    elif errors:  # the text on the screen already gives each reason
        space.events.warn(f"the report has no verdicts for {', '.join(errors)}")
    if result.failure_code:
        return int(result.failure_code)
    return 1 if exit_code and result.calls_for_action else 0


def _show(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    from patchq.report.show import show_document

    _print(space, call(), json_data.show_data, show_document, json)
    return 0


def _blame(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    from patchq.report.blame import blame_data, blame_document

    _print(space, call(), blame_data, blame_document, json)
    return 0


def _enable(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    from patchq.report.targets import enable_data, enable_document

    result = call()
    _print(space, result, enable_data, enable_document, json)
    return 1 if result.needs_person else 0


def _export(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    from patchq.report.export import export_document

    result = call()
    _print(space, result, json_data.export_data, export_document, json)
    return 1 if result.out_of_date else 0


def _test(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    from patchq.report.testing import tests_document

    result = call()
    _print(space, result, json_data.tests_data, tests_document, json)
    return 0 if result.passed else 1


def _diff(call: Call, space: OpenWorkspace, *, format: FormatFlag = "text", json: Json = False) -> int:
    from patchq.report.review import review_document

    _refuse_two_formats(format, json)
    _print(space, call(), json_data.review_data, review_document, json, format)
    return 0


def _check(
    call: Call,
    space: OpenWorkspace,
    *,
    all_notes: Annotated[bool, Option("List every note, even if there are many.")] = False,
    json: Json = False,
) -> int:
    from patchq.git.revision_files import folder_in_repository
    from patchq.report.check import annotations, check_document

    # A pre-commit hook that was set up before --staged existed passes only --offline.
    in_hook = os.environ.get("PRE_COMMIT") == "1"
    is_old_hook = in_hook and call.keywords["offline"] and not call.keywords["since"]
    result = call(staged=True) if is_old_hook else call()
    _print(space, result, json_data.check_data, partial(check_document, all_notes=all_notes), json)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        _annotate(annotations(result, folder_in_repository(space.root) or ""), json)
    _add_to_job_summary(space, check_document(result, all_notes=all_notes))
    return int(result.exit_code)


def _apply(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    from patchq.report.apply import apply_annotations, apply_data, apply_document

    result = call()
    _print(space, result, apply_data, apply_document, json)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        _annotate(apply_annotations(result), json)
    _add_to_job_summary(space, apply_document(result))
    return 1 if result.stopped else 0


def _annotate(annotations: str, as_json: bool) -> None:
    # GitHub reads annotations from both streams, and JSON must be alone on standard output.
    print(annotations, end="", file=sys.stderr if as_json else sys.stdout)


def _add_to_job_summary(space: OpenWorkspace, document: Document) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        from patchq.report.markdown import render_markdown

        try:
            with Path(path).open("ab") as summary:
                summary.write(render_markdown(document).encode("utf8", "backslashreplace") + b"\n")
        except OSError as error:  # the command's own result matters more
            space.events.warn(f"can't write the job summary to {path}: {error.strerror}")


def _pr(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    from patchq.report.submit import plan_document, submission_document

    stream = sys.stderr if json else sys.stdout
    submission = call(on_plan=lambda plan: write_text(plan_document(plan), stream))
    _print(space, submission, json_data.submission_data, submission_document, json)
    return 0


def _cache(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    from patchq.report.listing import cache_document

    _print(space, call(), json_data.cache_data, cache_document, json)
    return 0


# A command that isn't listed here uses `print_done`.
PRINTERS: dict[str, Callable[..., int]] = {
    "demo": _demo,
    "list": _list,
    "migrate": _migrate,
    "pick": _like_rebase,
    "copy": _like_rebase,
    "restack": _like_rebase,
    "bump": _bump,
    "rebase": _rebase,
    "status": _status,
    "show": _show,
    "blame": _blame,
    "enable": _enable,
    "export": _export,
    "apply": _apply,
    "test": _test,
    "diff": _diff,
    "check": _check,
    "pr": _pr,
    "cache": _cache,
}
