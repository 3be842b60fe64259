"""Prints each command's result, and chooses its exit code.

A printer gets `call`, which runs the API's method with the user's options. Its own keyword parameters
are the flags that only shape the output, such as `--json`. It imports its report when it runs, so that
a command loads no other command's report.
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
from patchq.cli.terminal import write_document, write_page
from patchq.model.errors import BadInput
from patchq.report.page import Page

Result = TypeVar("Result")
Call = partial[Any]


class OutputFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    HTML = "html"
    CSV = "csv"


class ReviewFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    HTML = "html"


Json = Annotated[bool, Option("Print one JSON object.")]
FormatFlag = Annotated[
    str, Option("For a terminal, a PR comment, a browser or a spreadsheet.", choices=OutputFormat)
]


def _print(
    result: Result,
    as_json: bool,
    data: Callable[[Result], Mapping[str, object]],
    text: Callable[[Result], Page],
) -> None:
    if as_json:
        from patchq.report.json_data import to_json

        write_document(to_json(data(result)))
    else:
        write_page(text(result))


def _refuse_two_formats(format: str, as_json: bool) -> None:
    if as_json and format != OutputFormat.TEXT:
        raise BadInput(f"--json and --format {format} exclude each other", "Leave one of them out.")


def print_done(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    """The printer of every command that returns `Done`."""
    from patchq.report.json_data import done_data
    from patchq.report.text import done_text

    _print(call(), json, done_data, done_text)
    return 0


def _demo(call: Call, space: OpenWorkspace) -> int:
    from patchq.report.demo_text import demo_text

    write_page(demo_text(*call()))
    return 0


def _list(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    from patchq.report.json_data import listing_data
    from patchq.report.text import listing_text

    listing = call()
    if call.keywords["drift"] and (listing.projects or json):
        from patchq.report.drift import drift_data, drift_text

        _print(listing, json, drift_data, drift_text)
    else:
        _print(listing, json, listing_data, listing_text)
    return 0


def _migrate(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    from patchq.report.migration import migration_data, migration_text

    result = call()
    _print(result, json, migration_data, migration_text)
    return 1 if result.failed else 0


def _rebase(call: Call, space: OpenWorkspace, *, format: FormatFlag = "text", json: Json = False) -> int:
    from patchq.report.json_data import rebase_data
    from patchq.report.text import rebase_text
    from patchq.report.verdict_text import resurfaced_warning

    _refuse_two_formats(format, json)
    if call.keywords.get("abort"):
        return print_done(call, space, json=json)
    result = call()
    if format == OutputFormat.TEXT:
        _print(result, json, rebase_data, rebase_text)
    else:
        from patchq.report.triage_table import rebase_csv, rebase_html, rebase_markdown

        write_document({"csv": rebase_csv, "html": rebase_html}.get(format, rebase_markdown)(result))
        if result.workdir:
            space.events.note(f"the rebase has stopped, and its work folder is {result.workdir}")
    for patch in result.resurfaced:
        space.events.warn(resurfaced_warning(patch))
    return 1 if result.stopped else 0


def _like_rebase(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    return _rebase(call, space, json=json)


def _bump(call: Call, space: OpenWorkspace, *, format: FormatFlag = "text", json: Json = False) -> int:
    from patchq.report.bump_text import bump_data, bump_text
    from patchq.report.verdict_text import resurfaced_warning

    _refuse_two_formats(format, json)
    if call.keywords["abort"]:
        return print_done(call, space, json=json)
    result = call()
    if format == OutputFormat.TEXT:
        _print(result, json, bump_data, bump_text)
    else:
        from patchq.report.bump_table import bump_csv, bump_html, bump_markdown

        write_document({"csv": bump_csv, "html": bump_html}.get(format, bump_markdown)(result))
    for project in result.projects:
        for patch in project.resurfaced:
            space.events.warn(f"{project.project}: {resurfaced_warning(patch)}")
    for failure in result.failed:
        space.events.warn(f"{failure.project} wasn't bumped: {failure.error}")
    return int(result.exit_code)


def _status(
    call: Call,
    space: OpenWorkspace,
    *,
    exit_code: Annotated[bool, Option("Exit 1 when a patch landed or conflicts.")] = False,
    format: FormatFlag = "text",
    json: Json = False,
) -> int:
    from patchq.report.json_data import status_data
    from patchq.report.status_text import status_text
    from patchq.report.verdict_text import resurfaced_warning

    _refuse_two_formats(format, json)
    result = call()
    if format == OutputFormat.TEXT:
        _print(result, json, status_data, status_text)
    else:
        from patchq.report.status_html import status_html
        from patchq.report.status_markdown import status_markdown
        from patchq.report.triage_table import status_csv

        write_document({"csv": status_csv, "html": status_html}.get(format, status_markdown)(result))
    is_on_screen = format == OutputFormat.TEXT and not json  # then the user has just read each error
    for series in result.series:
        for patch in series.resurfaced:
            space.events.warn(f"{series.project}@{series.version}: {resurfaced_warning(patch)}")
        if series.error and not is_on_screen:
            space.events.warn(f"{series.project}@{series.version} wasn't judged: {series.error}")
    if is_on_screen and (failed := [f"{one.project}@{one.version}" for one in result.series if one.error]):
        space.events.warn(f"the report has no verdicts for {', '.join(failed)}")
    if result.failure_code:
        return int(result.failure_code)
    return 1 if exit_code and result.calls_for_action else 0


def _show(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    from patchq.report.json_data import show_data
    from patchq.report.text import show_text

    _print(call(), json, show_data, show_text)
    return 0


def _export(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    from patchq.report.export import export_data, export_text

    result = call()
    _print(result, json, export_data, export_text)
    return 1 if result.out_of_date else 0


def _test(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    from patchq.report.testing import tests_data, tests_text

    result = call()
    _print(result, json, tests_data, tests_text)
    return 0 if result.passed else 1


def _diff(
    call: Call,
    space: OpenWorkspace,
    *,
    format: Annotated[
        str, Option("For a terminal, a PR comment or a browser.", choices=ReviewFormat)
    ] = "text",
    json: Json = False,
) -> int:
    from patchq.report.review_data import review_data
    from patchq.report.review_html import review_html
    from patchq.report.review_markdown import review_markdown
    from patchq.report.review_text import review_text

    _refuse_two_formats(format, json)
    review = call()
    if format == OutputFormat.TEXT:
        _print(review, json, review_data, review_text)
    else:
        write_document(review_html(review) if format == OutputFormat.HTML else review_markdown(review))
    for series in review.series:
        for warning in series.warnings:
            space.events.warn(f"{series.label}: {warning}")
    return 0


def _check(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    from patchq.git.revision_files import folder_in_repository
    from patchq.report.check_output import annotations, check_data, check_markdown, check_text

    # A pre-commit hook that was set up before --staged existed passes only --offline.
    is_old_hook = (
        call.keywords["offline"] and not call.keywords["since"] and os.environ.get("PRE_COMMIT") == "1"
    )
    result = call(staged=True) if is_old_hook else call()
    _print(result, json, check_data, check_text)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        # GitHub reads annotations from both streams, and JSON must be alone on standard output.
        folder = folder_in_repository(space.root) or ""
        print(annotations(result, folder), end="", file=sys.stderr if json else sys.stdout)
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(path).open("ab") as summary:
                summary.write(check_markdown(result).encode("utf8", "backslashreplace") + b"\n")
        except OSError as error:  # the check's own result matters more
            space.events.warn(f"can't write the job summary to {path}: {error.strerror}")
    return int(result.exit_code)


def _pr(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    from patchq.report.submit import plan_text, submission_data, submission_text

    stream = sys.stderr if json else sys.stdout
    submission = call(on_plan=lambda plan: write_page(plan_text(plan), stream))
    _print(submission, json, submission_data, submission_text)
    return 0


def _cache(call: Call, space: OpenWorkspace, *, json: Json = False) -> int:
    from patchq.report.cache_text import cache_data, cache_text

    _print(call(), json, cache_data, cache_text)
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
    "export": _export,
    "test": _test,
    "diff": _diff,
    "check": _check,
    "pr": _pr,
    "cache": _cache,
}
